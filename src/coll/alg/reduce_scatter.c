/* Reduce-scatter, with even and uneven counts. */
#include <stdlib.h>

#include "coll/alg/builders.h"

typedef void scatter_fn(schedule_t *schedule, const coll_call_t *call, blocks_t *blocks);

/* Uneven counts come in elements and without offsets. */
static void with_blocks(schedule_t *schedule, const coll_call_t *call, scatter_fn *scatter)
{
    size_t size = (size_t)schedule->size, *lengths = NULL;
    blocks_t blocks = blocks_equal(call->length);

    if (call->in_lengths) {
        lengths = calloc(2 * size, sizeof(*lengths));
        if (!lengths) {
            schedule->failed = true;
            return;
        }
        for (size_t i = 0, offset = 0; i < size; offset += lengths[i++]) {
            lengths[i] = call->in_lengths[i] * call->kernel->size;
            lengths[size + i] = offset;
        }
        blocks = blocks_listed(lengths, lengths + size);
    }
    scatter(schedule, call, &blocks);
    free(lengths);
}

/* The blocks of a seat's members, which lie together. */
static span_t seat_span(fold_t fold, const blocks_t *blocks, int seat)
{
    run_t members = fold_members(fold, seat);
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

/* Halving starts with the nearest partner, so it parts the seats by their lowest bit first. Packed in the order of
 * their reversed bits, each half is one piece. */
static place_t pack(schedule_t *schedule, fold_t fold, const blocks_t *blocks, size_t total)
{
    place_t packed = schedule_scratch(schedule, total), at = packed;

    for (int i = 0; i < fold.seats; i++) {
        span_t span = seat_span(fold, blocks, reverse_bits(i, fold.levels));

        schedule_copy(schedule, at, place_in(span.offset), span.length);
        at = place_after(at, span.length);
    }
    return packed;
}

static void by_halving(schedule_t *schedule, const coll_call_t *call, blocks_t *blocks)
{
    fold_t fold = fold_of(schedule->size, 0);
    int rank = schedule->rank, seat = fold_seat(fold, rank), mate = fold_mate(fold, rank);
    span_t last = blocks_at(blocks, schedule->size - 1), span = {0, last.offset + last.length};
    place_t work = pack(schedule, fold, blocks, span.length);
    halving_t halving;

    phase_fold(schedule, fold, work, work, span.length);
    if (!fold_is_seated(fold, rank)) {
        schedule_receive(schedule, mate, place_out(0), call->length);
        return;
    }
    for (int level = 0; level < fold.levels; level++) {
        size_t lower = 0;

        for (int other = seat % (1 << level); other < fold.seats; other += 2 << level)
            lower += seat_span(fold, blocks, other).length;
        span = halving_cut(&halving, seat, level, span, lower);
    }
    phase_halve(schedule, fold, &halving, work, work);
    if (mate != COMM_NO_RANK)
        schedule_send(schedule, mate, place_after(work, span.offset + call->length), span.length - call->length);
    schedule_copy(schedule, place_out(0), place_after(work, span.offset), call->length);
}

/* Gives where this pass's slice of the result goes. */
static place_t slice_blocks(schedule_t *schedule, const coll_call_t *call, blocks_t *blocks)
{
    phase_slice_blocks(schedule, blocks, call->kernel->size);
    return place_out(slice_of((span_t){0, call->length}, blocks->slice, blocks->limit).offset);
}

static void by_ring(schedule_t *schedule, const coll_call_t *call, blocks_t *blocks)
{
    phase_scatter_ring(schedule, blocks, slice_blocks(schedule, call, blocks));
}

static void by_direct(schedule_t *schedule, const coll_call_t *call, blocks_t *blocks)
{
    phase_scatter_direct(schedule, blocks, slice_blocks(schedule, call, blocks));
}

/* log P rounds, and two more unless P is a power of two. It works on a copy of `in`, so this is for short blocks. */
void reduce_scatter_halving(schedule_t *schedule, const coll_call_t *call)
{
    with_blocks(schedule, call, by_halving);
}

/* P - 1 rounds, as has the next. */
void reduce_scatter_ring(schedule_t *schedule, const coll_call_t *call)
{
    with_blocks(schedule, call, by_ring);
}

void reduce_scatter_direct(schedule_t *schedule, const coll_call_t *call)
{
    with_blocks(schedule, call, by_direct);
}
