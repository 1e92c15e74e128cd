#include "coll/alg/builders.h"

/* log P rounds. After each, a member has heard, directly or through others, from twice as many before it. */
void barrier_dissemination(schedule_t *schedule, const coll_call_t *call)
{
    int rank = schedule->rank, size = schedule->size;

    (void)call;
    for (int distance = 1; distance < size; distance *= 2) {
        schedule_send(schedule, ring_shift(rank, distance, size), place_in(0), 0);
        schedule_receive(schedule, ring_shift(rank, -distance, size), place_out(0), 0);
        schedule_wait(schedule);
    }
}
