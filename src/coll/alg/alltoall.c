/* Alltoall and alltoallv. */
#include "coll/alg/builders.h"

enum {
    PARTNERS = 4 /* with whom an exchange is under way at once */
};

/* Bounds the scratch of a call in place. */
#define EXCHANGE_SLICE (4 * MIB)

/* Copies the blocks whose index has the bit `distance`, into `packed` or back. Gives their length. */
static size_t repack(schedule_t *schedule, place_t all, place_t packed, size_t each, int distance, bool back)
{
    size_t length = 0;

    for (int first = distance; first < schedule->size; first += 2 * distance) {
        size_t run = (size_t)MIN(distance, schedule->size - first) * each;
        place_t there = place_after(all, (size_t)first * each), here = place_after(packed, length);

        schedule_copy(schedule, back ? there : here, back ? here : there, run);
        length += run;
    }
    return length;
}

/* log P rounds of half the blocks each, so this is for short ones. A block that has to go i ranks onward stays at
 * index i, and hops once for each bit of i. */
void alltoall_bruck(schedule_t *schedule, const coll_call_t *call)
{
    int rank = schedule->rank, size = schedule->size;
    size_t each = call->length, total = (size_t)size * each, before = (size_t)rank * each;
    place_t all = schedule_scratch(schedule, total);
    place_t outbound = schedule_scratch(schedule, total / 2), inbound = schedule_scratch(schedule, total / 2);

    schedule_copy(schedule, all, place_in(before), total - before);
    schedule_copy(schedule, place_after(all, total - before), place_in(0), before);
    for (int distance = 1; distance < size; distance *= 2) {
        size_t length = repack(schedule, all, outbound, each, distance, false);

        schedule_receive(schedule, ring_shift(rank, -distance, size), inbound, length);
        schedule_send(schedule, ring_shift(rank, distance, size), outbound, length);
        schedule_wait(schedule);
        repack(schedule, all, inbound, each, distance, true);
    }
    for (int i = 0; i < size; i++)
        schedule_copy(schedule, place_out((size_t)ring_shift(rank, -i, size) * each),
                      place_after(all, (size_t)i * each), each);
}

/* A block's last slice is short, if need be empty, so that members who disagree on its length find out. */
static bool has_slice(span_t block, size_t pass)
{
    return pass <= block.length / EXCHANGE_SLICE;
}

/* Each block moves once. Both ways between two members are in one round, so in place a block is saved just before
 * the receive that overwrites it. */
void alltoall_pairwise(schedule_t *schedule, const coll_call_t *call)
{
    int rank = schedule->rank, size = schedule->size;
    blocks_t in = blocks_of(call->in_lengths, call->in_offsets, call->length),
             out = blocks_of(call->out_lengths, call->out_offsets, call->length);
    size_t longest = MAX(blocks_longest(&in, size), blocks_longest(&out, size)), pass = schedule->pass;
    place_t saved = schedule_scratch(schedule, call->in_place ? MIN(longest, EXCHANGE_SLICE) : 0);
    span_t own = slice_of(blocks_at(&in, rank), pass, EXCHANGE_SLICE);

    schedule->passes = longest / EXCHANGE_SLICE + 1;
    for (int round = 0; round < size; round++) {
        int peer = ring_shift(round, -rank, size); /* in this round we are its peer too */
        span_t give = slice_of(blocks_at(&in, peer), pass, EXCHANGE_SLICE);
        span_t take = slice_of(blocks_at(&out, peer), pass, EXCHANGE_SLICE);

        if (peer == rank)
            continue;
        if (call->in_place) {
            schedule_wait(schedule);
            schedule_copy(schedule, saved, place_in(give.offset), give.length);
        } else if (round >= PARTNERS) {
            schedule_add(schedule, (step_t){.kind = STEP_WAIT, .length = (size_t)2 * (PARTNERS - 1)});
        }
        if (has_slice(blocks_at(&out, peer), pass))
            schedule_receive(schedule, peer, place_out(take.offset), take.length);
        if (has_slice(blocks_at(&in, peer), pass))
            schedule_send(schedule, peer, call->in_place ? saved : place_in(give.offset), give.length);
    }
    schedule_copy(schedule, place_out(slice_of(blocks_at(&out, rank), pass, EXCHANGE_SLICE).offset),
                  place_in(own.offset), own.length);
}
