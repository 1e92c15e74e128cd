/* Simulated members whose calls may differ, and may end badly. */
#ifndef TESTS_COLL_MEMBER_CALL_H
#define TESTS_COLL_MEMBER_CALL_H

#include <criterion/criterion.h>

#include "coll/rig.h"

enum {
    MEMBERS_MAX = 12
};

/* One member's call. */
typedef struct {
    trial_t trial;
    comm_request_t request;
    bool started;
    int ends;
    uint64_t digest; /* of its buffers as it ended */
    char cause[ERROR_LINE_MAX];
} member_call_t;

/* A group of all ranks that, unlike the world, may be freed. */
void dup_world(sim_t *sim, int size, uint64_t id, comm_group_t **groups);

/* These two may be called apart, to change the trial in between. */
void member_call_prepare(member_call_t *part, const trial_plan_t *plan, int rank);
void member_call_start(member_call_t *part, sim_t *sim, comm_group_t *group);

static inline void member_call(member_call_t *part, sim_t *sim, comm_group_t *group, const trial_plan_t *plan)
{
    member_call_prepare(part, plan, group->rank);
    member_call_start(part, sim, group);
}

/* Runs until all that were started at live ranks have ended, and asserts that they do. */
void member_calls_wait(sim_t *sim, member_call_t *parts, size_t count, nanos_t limit);
/* Asserts that each ended at most once, that no buffer has changed since, and, if `checked`, that those that
 * succeeded have the right data. Frees the buffers. */
void member_calls_finish(member_call_t *parts, size_t count, bool checked);

#endif
