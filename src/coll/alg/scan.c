/* Scan and exclusive scan. Both algorithms keep rank order, but they group the operands differently. */
#include "coll/alg/builders.h"

/* Passes `own` on by `distance` ranks, among the members from `first` on. True if something came. */
static bool shift(schedule_t *schedule, int first, int distance, place_t own, place_t theirs, size_t length)
{
    int rank = schedule->rank;

    if (rank + distance < schedule->size)
        schedule_send(schedule, rank + distance, own, length);
    if (rank - distance >= first)
        schedule_receive(schedule, rank - distance, theirs, length);
    schedule_wait(schedule);
    return rank - distance >= first;
}

/* log P rounds of N bytes. An exclusive scan first moves each value to the next rank, and leaves rank 0 out. */
void scan_doubling(schedule_t *schedule, const coll_call_t *call)
{
    int first = call->kind == COLL_EXSCAN;
    span_t span = phase_slice(schedule, call->length, PHASE_SLICE, call->kernel->size);
    place_t own = place_in(span.offset), out = place_out(span.offset), theirs = schedule_scratch(schedule, span.length);

    if (first) {
        if (!shift(schedule, 0, 1, own, theirs, span.length))
            return;
        schedule_copy(schedule, out, theirs, span.length);
        own = out;
    }
    for (int distance = 1; distance < schedule->size - first; distance *= 2) {
        if (shift(schedule, first, distance, own, theirs, span.length)) {
            schedule_reduce(schedule, out, theirs, own, span.length);
            own = out;
        }
    }
    if (schedule->rank == 0)
        schedule_copy(schedule, out, own, span.length);
}

/* A pipeline in which each member sends N: a pass receives one slice while it passes the one before on. */
void scan_chain(schedule_t *schedule, const coll_call_t *call)
{
    int rank = schedule->rank;
    bool exclusive = call->kind == COLL_EXSCAN, last = rank == schedule->size - 1;
    size_t limit = slice_limit(CHAIN_SLICE, call->kernel->size), pass = schedule->pass;
    size_t slices = slice_count(call->length, limit), room = exclusive ? MIN(limit, call->length) : 0;
    span_t whole = {0, call->length}, now = slice_of(whole, pass, limit);
    place_t in = place_in(now.offset), out = place_out(now.offset);
    place_t theirs = schedule_scratch(schedule, room), onward = schedule_scratch(schedule, room);

    schedule->passes = slices + 1;
    if (pass > 0 && !last) {
        span_t before = slice_of(whole, pass - 1, limit);
        place_t from = exclusive ? onward : place_out(before.offset);

        schedule_send(schedule, rank + 1, rank == 0 ? place_in(before.offset) : from, before.length);
    }
    if (pass == slices)
        return;
    if (rank == 0) {
        schedule_copy(schedule, out, in, exclusive ? 0 : now.length);
    } else if (!exclusive) {
        schedule_receive_reduce(schedule, rank - 1, out, in, now.length, true);
    } else if (last) {
        schedule_receive(schedule, rank - 1, out, now.length);
    } else {
        schedule_receive(schedule, rank - 1, theirs, now.length);
        schedule_wait(schedule);
        schedule_reduce(schedule, onward, theirs, in, now.length);
        schedule_copy(schedule, out, theirs, now.length);
    }
}
