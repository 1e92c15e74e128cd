/* Reduce-scatter, with even and uneven counts. */
#include <stdlib.h>

#include "coll/alg/builders.h"

/* Uneven counts come in elements and without offsets. */
static blocks_t blocks_counted(schedule_t *schedule, const coll_call_t *call, size_t **table)
{
    const size_t size = (size_t)schedule->size;
    size_t *lengths = *table = call->in_lengths ? calloc(2 * size, sizeof *lengths) : NULL;

    schedule->failed |= call->in_lengths && !lengths;
    for (size_t i = 0, offset = 0; lengths && i < size; offset += lengths[i++]) {
        lengths[i] = call->in_lengths[i] * call->kernel->size;
        lengths[size + i] = offset;
    }
    return blocks_of(lengths, lengths ? lengths + size : NULL, call->length);
}

/* The blocks of a virtual rank's members, which lie together. */
static span_t vrank_span(fold_t fold, const blocks_t *blocks, int vrank)
{
    ranks_t members = fold_members(fold, vrank);
    span_t first = blocks_at(blocks, members.first), last = blocks_at(blocks, members.end - 1);

    return (span_t){first.offset, last.offset + last.length - first.offset};
}

static int reverse_bits(int value, int bits)
{
    int reversed = 0;

    for (int bit = 0; bit < bits; bit++)
        reversed = reversed << 1 | (value >> bit & 1);
    return reversed;
}

/* Halving starts with the nearest partner, so it splits the virtual ranks by their lowest bit first. Packed in the
 * order of their reversed bits, each half is one piece. */
static place_t pack(schedule_t *schedule, fold_t fold, const blocks_t *blocks, size_t total)
{
    place_t packed = schedule_scratch(schedule, total), at = packed;

    for (int i = 0; i < fold.vsize; i++) {
        span_t span = vrank_span(fold, blocks, reverse_bits(i, fold.levels));

        schedule_copy(schedule, at, place_in(span.offset), span.length);
        at = place_after(at, span.length);
    }
    return packed;
}

/* log P rounds, and two more unless P is a power of two. It works on a copy of `in`, so this is for short blocks. */
void reduce_scatter_halving(schedule_t *schedule, const coll_call_t *call)
{
    size_t *table;
    const blocks_t all = blocks_counted(schedule, call, &table), *blocks = &all;
    fold_t fold = fold_of(schedule->size, 0);
    int rank = schedule->rank, vrank = fold_vrank(fold, rank), pair = fold_pair(fold, rank);
    span_t last = blocks_at(blocks, schedule->size - 1), span = {0, last.offset + last.length};
    place_t work = pack(schedule, fold, blocks, span.length);
    halving_t halving;

    phase_fold(schedule, fold, work, work, span.length);
    for (int level = 0; level < fold.levels; level++) {
        size_t lower = 0;

        for (int other = vrank % (1 << level); other < fold.vsize; other += 2 << level)
            lower += vrank_span(fold, blocks, other).length;
        span = halving_cut(&halving, vrank, level, span, lower);
    }
    free(table);
    if (!fold_is_proxy(fold, rank)) {
        schedule_receive(schedule, pair, place_out(0), call->length);
        return;
    }
    phase_halve(schedule, fold, &halving, work, work);
    if (pair != COMM_NO_RANK)
        schedule_send(schedule, pair, place_after(work, span.offset + call->length), span.length - call->length);
    schedule_copy(schedule, place_out(0), place_after(work, span.offset), call->length);
}

/* P - 1 rounds. */
static void in_slices(schedule_t *schedule, const coll_call_t *call, phase_scatter_fn *scatter)
{
    size_t *table;
    blocks_t blocks = blocks_counted(schedule, call, &table);

    phase_slice_blocks(schedule, &blocks, call->kernel->size);
    scatter(schedule, &blocks, place_out(slice_of((span_t){0, call->length}, blocks.slice, blocks.limit).offset));
    free(table);
}

void reduce_scatter_ring(schedule_t *schedule, const coll_call_t *call)
{
    in_slices(schedule, call, phase_scatter_ring);
}

void reduce_scatter_direct(schedule_t *schedule, const coll_call_t *call)
{
    in_slices(schedule, call, phase_scatter_direct);
}
