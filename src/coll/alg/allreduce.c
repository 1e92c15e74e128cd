#include "coll/alg/builders.h"

/* log P rounds of N bytes, and two more unless P is a power of two. Partners work out the same expression. */
void allreduce_doubling(schedule_t *schedule, const coll_call_t *call)
{
    int rank = schedule->rank;
    fold_t fold = fold_of(schedule->size, 0);
    span_t span = phase_slice(schedule, call->length, PHASE_SLICE, call->kernel->size);
    place_t out = place_out(span.offset), theirs = schedule_scratch(schedule, span.length);
    place_t own = phase_fold(schedule, fold, place_in(span.offset), out, span.length);

    for (int level = 0; level < fold.levels && fold_is_proxy(fold, rank); level++) {
        int peer = fold_partner(fold, rank, level);

        schedule_send(schedule, peer, own, span.length);
        schedule_receive(schedule, peer, theirs, span.length);
        schedule_wait(schedule);
        schedule_reduce(schedule, out, peer < rank ? theirs : own, peer < rank ? own : theirs, span.length);
        own = out;
    }
    phase_unfold(schedule, fold, out, span.length);
}

/* Recursive halving, then the same way back: 2 log P rounds a slice. A member sends under 2N, and N more if it is a
 * pair's proxy. */
void allreduce_halving(schedule_t *schedule, const coll_call_t *call)
{
    int rank = schedule->rank;
    fold_t fold = fold_of(schedule->size, 0);
    span_t span = phase_slice(schedule, call->length, ALLREDUCE_SLICE, call->kernel->size);
    place_t out = place_out(span.offset), own = phase_fold(schedule, fold, place_in(span.offset), out, span.length);
    halving_t halving;

    if (fold_is_proxy(fold, rank)) {
        halving_even(&halving, fold, rank, span.length, call->kernel->size);
        phase_halve(schedule, fold, &halving, own, out);
        for (int level = fold.levels - 1; level >= 0; level--) {
            int peer = fold_partner(fold, rank, level);

            schedule_receive(schedule, peer, place_after(out, halving.give[level].offset), halving.give[level].length);
            schedule_send(schedule, peer, place_after(out, halving.keep[level].offset), halving.keep[level].length);
            schedule_wait(schedule);
        }
    }
    phase_unfold(schedule, fold, out, span.length);
}

/* 2 (P - 1) rounds, in which a member sends 2N (P - 1) / P for any P. */
static void scatter_then_gather(schedule_t *schedule, const coll_call_t *call, phase_scatter_fn *scatter)
{
    blocks_t blocks = blocks_even(call->length, call->kernel->size, schedule->size);

    phase_slice_blocks(schedule, &blocks, call->kernel->size);
    place_t result = place_out(blocks_at(&blocks, schedule->rank).offset);
    scatter(schedule, &blocks, result);
    phase_gather_ring(schedule, &blocks, result);
}

void allreduce_ring(schedule_t *schedule, const coll_call_t *call)
{
    scatter_then_gather(schedule, call, phase_scatter_ring);
}

void allreduce_direct(schedule_t *schedule, const coll_call_t *call)
{
    scatter_then_gather(schedule, call, phase_scatter_direct);
}
