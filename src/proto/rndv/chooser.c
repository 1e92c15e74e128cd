#include "proto/rndv/chooser.h"

enum {
    TRIAL_MAX = 3,     /* samples */
    TRIAL_EVERY = 32,  /* at most */
    TRIAL_BUDGET = 100 /* the trials of a way add at most one part in this many to the time */
};

/* The first transfers fault the ring's pages in. A way that was judged by those would not be tried again for long. */
#define WARM_UP (2 * MIB)
#define SAMPLE_MAX (16 * MIB) /* for a stream that never ends */
#define COST_MAX (UINT32_MAX / 8)

/* The first bytes after a change find the caches as the other way left them. A long sample outlasts that. */
static unsigned trial_length(const chooser_t *chooser, size_t length)
{
    return chooser->settles_slowly ? TRIAL_MAX : (unsigned)MIN((WARM_UP + length - 1) / length, TRIAL_MAX);
}

static void begin_trial(chooser_t *chooser, copy_way_t way, unsigned samples)
{
    chooser->way = way;
    chooser->trial = samples;
    chooser->cost[way] = COST_MAX;
}

static bool deserves_trial(const chooser_t *chooser, copy_way_t way, copy_way_t best, size_t length)
{
    const uint64_t since = chooser->since[way];

    if (!chooser->cost[way])
        return since >= WARM_UP / length;
    const uint64_t loss = chooser->cost[way] - chooser->cost[best];
    return since >= TRIAL_EVERY && since * chooser->cost[best] >= loss * trial_length(chooser, length) * TRIAL_BUDGET;
}

static void choose(chooser_t *chooser, size_t length)
{
    copy_way_t best = chooser->way;

    for (copy_way_t way = 0; way < COPY_WAYS; way++)
        if (chooser->cost[way] && chooser->cost[way] < chooser->cost[best])
            best = way;
    chooser->way = best;
    for (copy_way_t way = 0; way < COPY_WAYS && !chooser->trial; way++)
        if (way != best && !(chooser->barred >> way & 1) && deserves_trial(chooser, way, best, length))
            begin_trial(chooser, way, trial_length(chooser, length));
}

/* Interrupts and page faults only ever add time. So a trial counts by its best sample, and at other times one sample
 * raises the estimate by at most an eighth. */
static void add_sample(chooser_t *chooser, size_t length, nanos_t time)
{
    const uint32_t sample = (uint32_t)MIN(MIN(time, SECOND) * MIB / length + 1, COST_MAX);
    uint32_t *cost = &chooser->cost[chooser->way];

    /* The very first ones also fault the program's buffers in. */
    if (!*cost)
        begin_trial(chooser, chooser->way, TRIAL_MAX);
    if (chooser->trial) {
        chooser->trial--;
        *cost = MIN(*cost, sample);
    } else {
        *cost = (3 * *cost + MIN(sample, *cost + *cost / 2) + 2) / 4;
    }
    for (copy_way_t way = 0; way < COPY_WAYS; way++)
        chooser->since[way] = way == chooser->way ? 0 : chooser->since[way] + 1;
    if (!chooser->trial)
        choose(chooser, length);
}

void chooser_record(chooser_t *chooser, copy_way_t way, size_t length, nanos_t time, bool more)
{
    if (way != chooser->way)
        return;
    chooser->length += length;
    chooser->time += time;
    if (more && chooser->length < SAMPLE_MAX)
        return;
    add_sample(chooser, chooser->length, chooser->time);
    chooser->length = chooser->time = 0;
}
