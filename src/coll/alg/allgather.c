/* Allgather and allgatherv. In each algorithm a member receives every other's block once. */
#include "coll/alg/builders.h"

/* log P rounds. */
void allgather_bruck(schedule_t *schedule, const coll_call_t *call)
{
    blocks_t blocks = blocks_of(NULL, NULL, call->length);

    schedule_copy(schedule, place_out(blocks_start(&blocks, schedule->rank)), place_in(0), call->length);
    phase_gather_bruck(schedule, &blocks, COMM_NO_RANK);
}

static size_t length_from(const coll_call_t *call, int size, int first, int count)
{
    size_t length = 0;

    for (int i = 0; i < count; i++)
        length += call->out_lengths[ring_shift(first, i, size)];
    return length;
}

/* log P rounds. Members may lay their blocks out differently, so these travel packed, from our own onward. */
void allgatherv_bruck(schedule_t *schedule, const coll_call_t *call)
{
    int rank = schedule->rank, size = schedule->size;
    place_t packed = schedule_scratch(schedule, length_from(call, size, 0, size));

    schedule_copy(schedule, packed, place_in(0), call->length);
    for (int held = 1; held < size; held *= 2) {
        int source = ring_shift(rank, held, size), count = MIN(held, size - held);

        schedule_receive(schedule, source, place_after(packed, length_from(call, size, rank, held)),
                         length_from(call, size, source, count));
        schedule_send(schedule, ring_shift(rank, -held, size), packed, length_from(call, size, rank, count));
        schedule_wait(schedule);
    }
    for (int step = 0; step < size; step++) {
        int owner = ring_shift(rank, step, size);

        schedule_copy(schedule, place_out(call->out_offsets[owner]), packed, call->out_lengths[owner]);
        packed = place_after(packed, call->out_lengths[owner]);
    }
}

/* P - 1 rounds between neighbours, so that only one block at a time enters or leaves a node. */
void allgather_ring(schedule_t *schedule, const coll_call_t *call)
{
    blocks_t blocks = blocks_of(call->out_lengths, call->out_offsets, call->length);

    phase_gather_ring(schedule, &blocks, place_in(0));
}
