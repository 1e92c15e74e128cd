#include "proto/rndv/chooser.h"

enum {
    TRIAL_LENGTH = 3,  /* the first transfers after a change find the caches as the other way left them */
    TRIAL_EVERY = 32,  /* at most */
    TRIAL_BUDGET = 100 /* the trials of a way add at most one part in this many to the time */
};

/* The first transfers fault the ring's pages in. A way that was judged by those would not be tried again for long. */
#define WARM_UP (2 * MIB)

static bool deserves_trial(const chooser_t *chooser, copy_way_t way, copy_way_t best, size_t length)
{
    const uint64_t since = chooser->since[way];

    if (!chooser->cost[way])
        return since >= WARM_UP / length;
    const uint64_t loss = chooser->cost[way] - chooser->cost[best];
    return since >= TRIAL_EVERY && since * chooser->cost[best] >= loss * TRIAL_LENGTH * TRIAL_BUDGET;
}

static void choose(chooser_t *chooser, size_t length)
{
    copy_way_t best = chooser->way;

    for (copy_way_t way = 0; way < COPY_WAYS; way++)
        if (chooser->cost[way] && chooser->cost[way] < chooser->cost[best])
            best = way;
    chooser->way = best;
    for (copy_way_t way = 0; way < COPY_WAYS && !chooser->trial; way++) {
        if (way != best && (way != COPY_PULL || chooser->pulls) && deserves_trial(chooser, way, best, length)) {
            chooser->way = way;
            chooser->trial = TRIAL_LENGTH;
        }
    }
}

/* Interrupts and page faults only ever add time. So a trial counts by its best transfer, and at other times one
 * transfer raises the estimate by at most an eighth. */
void chooser_record(chooser_t *chooser, copy_way_t way, size_t length, nanos_t time)
{
    const uint32_t sample = (uint32_t)MIN(MIN(time, SECOND) * MIB / length + 1, UINT32_MAX / 8);
    uint32_t *cost = &chooser->cost[way];

    if (way != chooser->way)
        return;
    if (!*cost && !chooser->trial)
        chooser->trial = TRIAL_LENGTH;
    if (chooser->trial)
        *cost = chooser->trial-- == TRIAL_LENGTH ? sample : MIN(*cost, sample);
    else
        *cost = (3 * *cost + MIN(sample, *cost + *cost / 2) + 2) / 4;
    for (copy_way_t other = 0; other < COPY_WAYS; other++)
        chooser->since[other] = other == way ? 0 : chooser->since[other] + 1;
    if (!chooser->trial)
        choose(chooser, length);
}
