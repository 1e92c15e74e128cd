/* The state of an engine's collectives and of each group's, which coll.c changes and inquiry.c reads. */
#ifndef COLL_STATE_H
#define COLL_STATE_H

#include "coll/coll.h"
#include "coll/exec/widen.h"
#include "coll/hier/tree.h"

typedef struct coll {
    engine_t *engine;
    uint8_t forced[COLL_ALL_KINDS];
    executor_pool_t executors;
    provider_pool_t providers;
    stall_monitor_t monitor;
    pool_t queued;
    list_t groups;
    observer_t observer;
} coll_t;

typedef enum {
    STAGE_OPENING, /* the provider, before the call itself */
    STAGE_PROVIDER,
    STAGE_EXECUTOR
} stage_t;

typedef struct coll_group {
    coll_t *coll;

    /* The running call. */
    comm_request_t *request; /* NULL if there is none */
    stage_t stage;
    coll_call_t call;
    kernel_t kernel;
    coll_options_t options;
    scratch_t *widened; /* set while the call runs a segment at a time */

    bool opened;       /* the members have settled whether they have the provider */
    void *provided;    /* its state, or NULL */
    list_t queue;      /* calls behind the running one */
    uint64_t accepted; /* calls so far, the queued ones included */
    task_t task;
    sequence_t sequence;
    widen_t widen;
    executor_t executor;
    list_t sibling;
} coll_group_t;

static const provider_t *const provider = &tree_provider;

/* Marks a group for whose first call there was no memory, so that all its calls fail. Never read. */
extern coll_group_t coll_no_memory;

static inline coll_group_t *state_of(const comm_group_t *group)
{
    return group->coll == &coll_no_memory ? NULL : group->coll;
}

/* The members that the running call needs next. */
size_t coll_list_awaited(const sequence_t *sequence, int ranks[AWAITED_MAX]);
/* As a request class's `describe`. */
void coll_describe(const comm_request_t *request, char *text, size_t capacity);

#endif
