/*
 * A team: members of a group on one host, who run calls in the slots of a segment that they share.
 *
 * A context has room for only so many segments, so they go to the teams in use. A team maps one inside a call, where
 * its members agree on the outcome, and runs its calls by messages while it has none. A member that is not using the
 * segment *offers* it, in a word of the segment itself, and withdraws the offer before its next call. Once all have
 * offered it after the same call, any member that needs the room may release it, and the others find that out as they
 * try to withdraw. So nobody waits for an idle member, and a team in use pays nothing.
 */
#ifndef COLL_HIER_TEAM_H
#define COLL_HIER_TEAM_H

#include "coll/exec/provider.h"
#include "coll/shm/slots.h"
#include "transport/os/topology.h"

/* A segment is offered after one to two of these without use. */
#define TEAM_IDLE (200 * MILLISECOND)
/* Address space for segments, or eight times COMM_COLL_QUOTA if that is more. */
#define TEAM_MAPPED_MAX (128 * MIB)

enum {
    /* After losing its segment, or failing to get one, a team makes this many short calls before it tries again. The
     * number doubles each time, so that teams which compete for room spend little of their time on mapping. */
    TEAM_RETRY_MIN = 16,
    TEAM_RETRY_MAX = 2048
};

struct provider_pool {
    engine_t *engine;
    topology_t topology;
    list_t teams;              /* those that have a segment */
    size_t quota_used, mapped; /* bytes of our own rings, and of whole segments */
    uint64_t clock, ticked;    /* counts the teams' calls; its value at the last alarm */
    alarm_t alarm;
    bool warned;
};

typedef enum {
    SEGMENT_NONE,
    SEGMENT_HELD,
    SEGMENT_OFFERED
} segment_state_t;

typedef enum {
    TEAM_RESTING,
    TEAM_IN_SLOTS,
    TEAM_BY_MESSAGES,
    TEAM_SYNCING, /* the steps of mapping a segment: so that all have made their offers */
    TEAM_NAMING,  /* where it is */
    TEAM_VOTING   /* whether all have it */
} team_stage_t;

typedef struct {
    provider_pool_t *pool;
    executor_t *executor;
    segment_state_t state;
    team_stage_t stage;
    uint64_t used; /* the pool's clock at the latest call */
    slots_t slots;

    subgroup_t members;
    bool near;               /* the segment belongs on the first member's NUMA node */
    bool refused;            /* the last try for a segment failed */
    size_t wait, backoff;    /* calls until the next try, and after that */
    const coll_call_t *call; /* that waits for the try */
    segment_t segment;
    list_t link;
    uint64_t name;
    uint8_t vote;
    kernel_t voting;
} team_t;

void team_pool_init(provider_pool_t *pool, engine_t *engine);
void team_pool_destroy(provider_pool_t *pool);

/* `team` is zeroed. There are at least two members, and their ranks outlast the team. */
void team_init(team_t *team, provider_pool_t *pool, executor_t *executor, subgroup_t members, bool near);
/* Also for one that is only zeroed. Members may go on reading our slots: the segment lasts until all have detached. */
void team_destroy(team_t *team);

bool team_begin_slowly(team_t *team, const coll_call_t *call);
advance_t team_advance_slowly(team_t *team, unsigned spins);

/* False, at every member, for a call that slots do not take. Its root is a rank in the team. It is not copied. */
static ALWAYS_INLINE bool team_begin(team_t *team, const coll_call_t *call)
{
    team->used = ++team->pool->clock;
    if (UNLIKELY(team->state != SEGMENT_HELD))
        return team_begin_slowly(team, call);
    if (UNLIKELY(!slots_begin(&team->slots, call, team->executor->sequence->hash)))
        return false;
    team->stage = TEAM_IN_SLOTS;
    return true;
}

static ALWAYS_INLINE advance_t team_advance(team_t *team, unsigned spins)
{
    if (UNLIKELY(team->stage != TEAM_IN_SLOTS || team->slots.labelled))
        return team_advance_slowly(team, spins);
    const advance_t result = slots_advance(&team->slots, spins);
    if (result == ADVANCE_DONE)
        team->stage = TEAM_RESTING;
    return result;
}

/* The members for which it waits in the slots. Returns their number. */
size_t team_awaited(const team_t *team, int ranks[AWAITED_MAX]);

#endif
