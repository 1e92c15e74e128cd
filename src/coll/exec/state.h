/* What src/coll keeps for an engine and for each group, and how a call finds its way to a provider or the executor. */
#ifndef COLL_EXEC_STATE_H
#define COLL_EXEC_STATE_H

#include "coll/exec/executor.h"
#include "coll/exec/failure.h"
#include "coll/exec/signature.h"
#include "coll/widen.h"

typedef struct coll {
    engine_t *engine;
    uint8_t forced[COLL_KINDS];
    pool_t messages, queued;
    scratch_t *spares;
    size_t quota_used; /* of COMM_COLL_QUOTA */
    list_t groups;
    observer_t observer;
} coll_t;

typedef enum {
    STAGE_PLAIN,   /* a provider or the executor runs it */
    STAGE_WIDENED, /* they run it a segment at a time */
    STAGE_OPENING
} stage_t;

struct coll_group {
    coll_t *coll;
    comm_group_t *group; /* NULL once it is freed; we stay while a lane holds a buffer */

    /* The call that is running. */
    comm_request_t *request; /* NULL if there is none */
    uint64_t hash;           /* of it and all before: the tag of its messages, so a mismatched one matches nothing */
    uint64_t failed_from;    /* calls from this one on fail; UINT64_MAX while all is well */
    stage_t stage;
    uint8_t forced;
    coll_call_t call;
    kernel_t kernel;

    size_t opened;   /* providers */
    size_t provider; /* the one at work, or PROVIDERS */
    void *provided[PROVIDERS];

    list_t queue;      /* calls that wait their turn */
    uint64_t accepted; /* calls so far, those among them */
    task_t task;
    failure_t failure;
    history_t history;
    widen_t widen;
    executor_t executor;
    list_t sibling;
};

/* The number of the call that is running, from 0. */
static inline uint64_t state_sequence(const coll_group_t *state)
{
    return state->history.started - 1;
}

/* Whether the call that is running must fail. */
static inline bool state_is_ending(const coll_group_t *state)
{
    return state->history.started > state->failed_from;
}

static inline team_t state_team(const coll_group_t *state)
{
    return (team_t){.rank = state->group->rank, .size = state->group->size};
}

/* Finds or makes it. NULL when out of memory. */
coll_group_t *state_of(comm_group_t *group);
/* Whether that failed for one of our own calls, so that all the group's collectives do. */
bool state_is_lost(const comm_group_t *group);

/* Starts a call whose kernel only combines, and gives it turns. */
void state_begin_plain(coll_group_t *state, const coll_call_t *call);
turn_t state_advance_plain(coll_group_t *state, unsigned looks);
/* The members for which the running call waits. Returns their number. */
size_t state_awaited(const coll_group_t *state, int ranks[AWAITED_MAX]);

#endif
