/* Alltoall and alltoallv. */
#include "coll/alg/builders.h"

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
static bool has_slice(span_t block, size_t slice, bool skip_empty)
{
    return slice <= block.length / EXCHANGE_SLICE && (block.length || !skip_empty);
}

/* One slice of every block; returns the number of slices. Both ways between two members are in one round, so in place
 * a block is saved just before the receive that overwrites it. */
static size_t exchange(schedule_t *schedule, const coll_call_t *call, size_t slice, bool skip_empty)
{
    const int rank = schedule->rank, size = schedule->size;
    const blocks_t in = blocks_of(call->in_lengths, call->in_offsets, call->length);
    const blocks_t out = blocks_of(call->out_lengths, call->out_offsets, call->length);
    const size_t longest = MAX(blocks_longest(&in, size), blocks_longest(&out, size));
    const place_t saved = schedule_scratch(schedule, call->in_place ? MIN(longest, EXCHANGE_SLICE) : 0);
    const span_t own = slice_of(blocks_at(&in, rank), slice, EXCHANGE_SLICE);
    /* A block that may fall short of its room ends with the first slice that does. */
    const bool notes = call->at_most && longest >= EXCHANGE_SLICE;
    const place_t came = schedule_scratch(schedule, notes ? (size_t)size * sizeof(uint64_t) : 0);

    for (int peer = 0; notes && slice == 0 && peer < size; peer++)
        schedule_store(schedule, place_word(came, peer), 0);
    for (int round = 0; round < size; round++) {
        const int peer = ring_shift(round, -rank, size); /* in this round we are its peer too */
        const span_t give = slice_of(blocks_at(&in, peer), slice, EXCHANGE_SLICE);
        const span_t take = slice_of(blocks_at(&out, peer), slice, EXCHANGE_SLICE);
        const bool gives = has_slice(blocks_at(&in, peer), slice, skip_empty);
        const bool takes = has_slice(blocks_at(&out, peer), slice, skip_empty) &&
                           (!notes || slice == 0 || schedule_words(schedule, came)[peer] == EXCHANGE_SLICE);

        if (peer == rank || (!gives && !takes))
            continue;
        schedule_add(schedule,
                     (step_t){.kind = STEP_WAIT, .length = call->in_place ? 0 : 2 * (alltoall_partners(longest) - 1)});
        if (call->in_place)
            schedule_copy(schedule, saved, place_in(give.offset), give.length);
        if (takes && notes)
            schedule_receive_noting(schedule, peer, place_out(take.offset), take.length, place_word(came, peer));
        else if (takes)
            schedule_receive(schedule, peer, place_out(take.offset), take.length);
        if (gives)
            schedule_send(schedule, peer, call->in_place ? saved : place_in(give.offset), give.length);
    }
    schedule_copy(schedule, place_out(slice_of(blocks_at(&out, rank), slice, EXCHANGE_SLICE).offset),
                  place_in(own.offset), own.length);
    return longest / EXCHANGE_SLICE + 1;
}

/* Each block moves once. */
void alltoall_pairwise(schedule_t *schedule, const coll_call_t *call)
{
    schedule->passes = exchange(schedule, call, schedule->pass, false);
}

static uint64_t hash_block(int from, int to, size_t length)
{
    return length ? hash_mix((uint64_t)from << 32 | (uint32_t)to, length) : 0;
}

/*
 * Pairwise with no messages for empty blocks. Those messages are what shows that one end of a pair expects nothing and
 * the other does not. So first each block is hashed at both its ends, and all hashes are XORed in log P rounds. They
 * cancel if the members agree; if not, the exchange sends every message, and the mismatch is found where it is.
 */
void alltoallv_sparse(schedule_t *schedule, const coll_call_t *call)
{
    const int rank = schedule->rank;
    const fold_t fold = fold_of(schedule->size, 0);
    const place_t sum = schedule_scratch(schedule, 2 * sizeof(uint64_t)), theirs = place_word(sum, 1);
    const int pair = fold_pair(fold, rank);
    uint64_t own = 0;

    if (schedule->pass > 0) {
        schedule->passes = 1 + exchange(schedule, call, schedule->pass - 1, *schedule_words(schedule, sum) == 0);
        return;
    }
    schedule->passes = 2;
    for (int peer = 0; peer < schedule->size; peer++)
        own ^= hash_block(rank, peer, call->in_lengths[peer]) ^ hash_block(peer, rank, call->out_lengths[peer]);
    schedule_store(schedule, sum, own);
    if (!fold_is_proxy(fold, rank)) {
        schedule_send(schedule, pair, sum, sizeof own);
        schedule_wait(schedule);
    }
    for (int level = pair == COMM_NO_RANK ? 0 : -1; level < fold.levels && fold_is_proxy(fold, rank); level++) {
        const int peer = level < 0 ? pair : fold_partner(fold, rank, level);

        if (level >= 0)
            schedule_send(schedule, peer, sum, sizeof own);
        schedule_receive(schedule, peer, theirs, sizeof own);
        schedule_wait(schedule);
        schedule_add(schedule, (step_t){.kind = STEP_XOR, .to = sum, .left = theirs});
    }
    phase_unfold(schedule, fold, sum, sizeof own);
}
