/* Reduce. Only the root has an `out`, so the others work in scratch, a slice at a time. */
#include "coll/alg/builders.h"

static place_t result_place(schedule_t *schedule, const coll_call_t *call, span_t span)
{
    return schedule->rank == call->root ? place_out(span.offset) : schedule_scratch(schedule, span.length);
}

/* Who collects for the 2^level virtual ranks around this one: the root if it is among them, else the first. */
static int subtree_root(fold_t fold, int vrank, int level)
{
    return fold_vrank(fold, fold.root) >> level == vrank >> level ? fold.root
                                                                  : fold_proxy(fold, vrank >> level << level);
}

/* log P rounds; the root receives N log P. */
void reduce_binomial(schedule_t *schedule, const coll_call_t *call)
{
    fold_t fold = fold_of(schedule->size, call->root);
    int rank = schedule->rank, vrank = fold_vrank(fold, rank);
    span_t span = phase_slice(schedule, call->length, REDUCE_SLICE, call->kernel->size);
    place_t work = result_place(schedule, call, span);
    place_t own = phase_fold(schedule, fold, place_in(span.offset), work, span.length);

    for (int level = 0; level < fold.levels && subtree_root(fold, vrank, level) == rank; level++) {
        int peer = subtree_root(fold, vrank ^ (1 << level), level);

        if (subtree_root(fold, vrank, level + 1) == rank)
            schedule_receive_reduce(schedule, peer, work, own, span.length, peer < rank);
        else
            schedule_send(schedule, peer, own, span.length);
        schedule_wait(schedule);
        own = work;
    }
}

/* Recursive halving, then the same way back toward the root: 2 log P rounds, in which it receives 2N, or 3N if it is
 * in a pair. */
void reduce_halving(schedule_t *schedule, const coll_call_t *call)
{
    fold_t fold = fold_of(schedule->size, call->root);
    int rank = schedule->rank, off_root = fold_vrank(fold, rank) ^ fold_vrank(fold, call->root);
    span_t span = phase_slice(schedule, call->length, REDUCE_SLICE, call->kernel->size);
    place_t work = result_place(schedule, call, span);
    place_t own = phase_fold(schedule, fold, place_in(span.offset), work, span.length);
    halving_t halving;

    if (!fold_is_proxy(fold, rank))
        return;
    halving_even(&halving, fold, rank, span.length, call->kernel->size);
    phase_halve(schedule, fold, &halving, own, work);
    for (int level = fold.levels - 1; level >= 0; level--) {
        int peer = fold_partner(fold, rank, level);

        if (off_root >> level) {
            schedule_wait(schedule);
            schedule_send(schedule, peer, place_after(work, halving.keep[level].offset), halving.keep[level].length);
            return;
        }
        schedule_receive(schedule, peer, place_after(work, halving.give[level].offset), halving.give[level].length);
    }
}

/* Reduce-scatter, then gather: P rounds, in which the root receives under 2N for any P. */
void reduce_direct(schedule_t *schedule, const coll_call_t *call)
{
    blocks_t blocks = blocks_even(call->length, call->kernel->size, schedule->size);

    phase_slice_blocks(schedule, &blocks, call->kernel->size);
    span_t mine = blocks_at(&blocks, schedule->rank);
    place_t result = result_place(schedule, call, mine);
    phase_scatter_direct(schedule, &blocks, result);
    if (schedule->rank == call->root)
        phase_collect(schedule, &blocks);
    else
        schedule_send(schedule, call->root, result, mine.length);
}
