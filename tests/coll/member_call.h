/* Simulated members whose calls may differ, and may end badly. */
#ifndef TESTS_COLL_CORE_PARTY_H
#define TESTS_COLL_CORE_PARTY_H

#include <criterion/criterion.h>

#include "coll/rig.h"

enum {
    PARTY_MAX = 12
};

/* One member's call. */
typedef struct {
    trial_t trial;
    comm_request_t request;
    bool started;
    int ends;
    uint64_t digest; /* of its buffers as it ended */
    char cause[ERROR_LINE_MAX];
} part_t;

/* A group of all ranks that, unlike the world, may be freed. */
void party_group(sim_t *sim, int size, uint64_t id, comm_group_t **groups);

/* These two may be called apart, to change the trial in between. */
void part_prepare(part_t *part, const trial_plan_t *plan, int rank);
void part_start(part_t *part, sim_t *sim, comm_group_t *group);

static inline void part_call(part_t *part, sim_t *sim, comm_group_t *group, const trial_plan_t *plan)
{
    part_prepare(part, plan, group->rank);
    part_start(part, sim, group);
}

/* Runs until all that were started at live ranks have ended, and asserts that they do. */
void party_wait(sim_t *sim, part_t *parts, size_t count, nanos_t limit);
/* Asserts that each ended at most once, that no buffer has changed since, and, if `checked`, that those that
 * succeeded have the right data. Frees the buffers. */
void party_finish(part_t *parts, size_t count, bool checked);

#endif
