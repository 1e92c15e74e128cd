/* The executor: runs a call as point-to-point schedules, and keeps the small ones for the next call like it. */
#ifndef COLL_EXEC_EXECUTOR_H
#define COLL_EXEC_EXECUTOR_H

#include "coll/alg/algorithm.h"
#include "coll/exec/deferred.h"

/* Some of the group's members. */
typedef struct {
    const int *ranks; /* in the group */
    int rank, size;
} subgroup_t;

/* A schedule, and all that determines it. */
typedef struct {
    const coll_algorithm_t *algorithm; /* NULL if it cannot be used again */
    size_t length;
    size_t unit;
    uint64_t kernel;
    int root;
    coll_kind_t kind;
    uint8_t forced;
    bool in_place;
    schedule_t schedule;
} plan_t;

/* What the executors of a context share. */
typedef struct {
    pool_t messages;
    scratch_t *spares;
} executor_pool_t;

enum {
    EXECUTOR_PLANS = 8
};

/* It starts zeroed, but for the first two fields. */
typedef struct {
    executor_pool_t *pool;
    sequence_t *sequence; /* gives the group and the tag, and takes failures */
    coll_call_t call;
    const int *ranks; /* of its members in the group; if NULL, they follow each other from `first` on */
    int first;
    uint64_t skip_sends, skip_receives; /* a bit for each peer left out; a small team may set them after beginning */
    const coll_algorithm_t *algorithm;
    plan_t *plan;
    size_t step, offset; /* the next step, and how much of it is done */
    scratch_t *scratch;
    size_t oldest, newest; /* count messages; those between are in the window */
    struct executor_message *window[SCHEDULE_WINDOW];
    deferred_t deferred;
    unsigned evictions;
    plan_t plans[EXECUTOR_PLANS], uncached;
} executor_t;

void executor_pool_init(executor_pool_t *pool);
void executor_pool_destroy(executor_pool_t *pool);

/* `subset` is NULL for the members that the call names. The call and the subset are copied; what they point to is not.
 */
void executor_begin(executor_t *executor, const coll_call_t *call, const subgroup_t *subset);
advance_t executor_advance(executor_t *executor);
/* Adds the peers of messages that are unmatched or refused to the `count` in `ranks`; returns the new count. */
size_t executor_awaited(const executor_t *executor, int ranks[AWAITED_MAX], size_t count);
/* Gives up. False while a lane or a chore still holds a buffer; call it again later. */
bool executor_stop(executor_t *executor);
void executor_destroy(executor_t *executor);

#endif
