/*
 * A provider runs collectives faster than point-to-point messages where it can: in shared memory, or in a switch that
 * reduces. The members of a group open it together, inside one of their calls, and agree on whether they have it. From
 * then on it takes or declines each call alike at every member. A provider may use the executor for parts of a call.
 */
#ifndef COLL_EXEC_PROVIDER_H
#define COLL_EXEC_PROVIDER_H

#include "coll/exec/executor.h"

/* The world opens its provider in its first call; another group after this many, or in one of this length. */
#define PROVIDER_AFTER_CALLS 16
#define PROVIDER_FROM_LENGTH (256 * KIB)

/* What the provider keeps for all groups of a context. */
typedef struct provider_pool provider_pool_t;

/* Calls come one at a time, and their kernels only combine. To give up, a provider fails the executor's sequence. */
typedef struct {
    const char *name;
    /* Called until it is done. *self starts as NULL, and ends so if the members agree to do without. */
    advance_t (*open)(provider_pool_t *pool, executor_t *executor, void **self);
    /* The name of the algorithm that it would use, or NULL. Before `open`, `self` is NULL and this is a forecast. */
    const char *(*query)(const void *self, comm_group_t *group, const coll_call_t *call);
    /* False to decline. `call` lasts until `advance` is done. */
    bool (*begin)(void *self, const coll_call_t *call);
    /* May poll `spins` more times for other members before it reports that it is blocked. */
    advance_t (*advance)(void *self, unsigned spins);
    /* The members that block it, other than by the executor's messages. Returns their number. */
    size_t (*awaited)(const void *self, int ranks[AWAITED_MAX]);
    /* The call has failed, and its buffers go back to the program. */
    void (*stop)(void *self);
    /* Local, and at any stage once no message is under way. The group may be gone. */
    void (*close)(void *self);
} provider_t;

#endif
