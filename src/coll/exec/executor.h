/* The executor: runs a call as point-to-point schedules, and keeps the small ones for the next call like it. */
#ifndef COLL_EXEC_EXECUTOR_H
#define COLL_EXEC_EXECUTOR_H

#include "coll/alg/algorithm.h"
#include "coll/exec/provider.h"
#include "coll/exec/scratch.h"
#include "proto/request.h"

/* Those who take part: the whole group, or some of its members. */
typedef struct {
    const int *ranks; /* in the group; NULL for all of it */
    int rank, size;
} team_t;

/* A schedule, and all that it follows from. */
typedef struct {
    const coll_algorithm_t *algorithm; /* NULL if it cannot be used again */
    size_t length;
    uint64_t kernel;
    int root;
    bool in_place;
    schedule_t schedule;
} plan_t;

typedef struct {
    comm_request_t request;
    coll_group_t *state;
    int peer;
    step_kind_t kind;
    size_t length;
    char *to;
    const char *own, *staged;
} executor_message_t;

enum {
    EXECUTOR_PLANS = 8
};

/* Zeroed, it is idle. */
typedef struct {
    coll_call_t call;
    const int *ranks;
    uint64_t skip_sends, skip_receives; /* a bit for each peer left out; a small team may set them after beginning */
    const coll_algorithm_t *algorithm;
    plan_t *plan;
    size_t step, offset; /* the next step, and how much of it is done */
    scratch_t *scratch;
    size_t oldest, newest; /* count messages; those between are in the window */
    executor_message_t *window[SCHEDULE_WINDOW];
    unsigned evictions;
    plan_t plans[EXECUTOR_PLANS], passing;
} executor_t;

/* The call is copied; its kernel, its arrays and `team.ranks` are not. `forced` is as in choice.h. */
void executor_begin(coll_group_t *state, const coll_call_t *call, team_t team, uint8_t forced);
turn_t executor_advance(coll_group_t *state);
/* Adds the peers of messages that have not met their other half to the `count` in `ranks`; returns the new count. */
size_t executor_awaited(const executor_t *executor, int ranks[AWAITED_MAX], size_t count);
/* Gives up. False while a lane still holds a buffer; call it again later. */
bool executor_stop(coll_group_t *state);
void executor_destroy(coll_group_t *state);

#endif
