/*
 * Providers: ways of running a collective that beat point-to-point messages where they apply, such as the aggregation
 * tree or a switch that reduces. The members of a group open each provider together, as part of one of their calls,
 * and agree on whether they have it. From then on a provider must take or decline each call alike at every member; what
 * all providers decline goes by point-to-point algorithms, which a provider may use too (executor.h).
 */
#ifndef COLL_EXEC_PROVIDER_H
#define COLL_EXEC_PROVIDER_H

#include "coll/sched/call.h"

typedef struct coll_group coll_group_t;

/* What came of a turn. Work that cannot go on calls failure_declare, and gets no more turns. */
typedef enum {
    TURN_IDLE, /* it waits for others */
    TURN_MOVED,
    TURN_DONE
} turn_t;

enum {
    AWAITED_MAX = 64
};

/* The world opens its providers in its first call; another group after this many, or in one of this length. */
#define PROVIDER_AFTER_CALLS 16
#define PROVIDER_FROM_LENGTH (256 * KIB)

/* A turn copies about this much at most, since the context's lock is held. */
#define TURN_BUDGET (256 * KIB)

/* Calls come one at a time, and their kernels only combine. `self` is what `open` made of it. */
typedef struct {
    const char *name;
    /* Gets turns until it is done. *self starts as NULL, and ends so if the members agree to do without. */
    turn_t (*open)(coll_group_t *state, void **self);
    /* The name of the algorithm that it would use, or NULL. Before `open`, `self` is NULL and this is a forecast. */
    const char *(*offer)(const void *self, comm_group_t *group, const coll_call_t *call);
    /* False to decline. `call` lasts until `advance` is done. */
    bool (*begin)(void *self, const coll_call_t *call);
    /* It may look this many times for what it awaits before it gives the turn up. */
    turn_t (*advance)(void *self, unsigned looks);
    /* The members, messages aside, for which the last idle turn waited. Returns their number. */
    size_t (*awaited)(const void *self, int ranks[AWAITED_MAX]);
    /* Local, and at any stage once no message is under way. The group may be gone. */
    void (*close)(void *self);
} provider_t;

enum {
    PROVIDERS = 1
};

extern const provider_t tree_provider;

/* In order of preference. */
static const provider_t *const providers[PROVIDERS] = {&tree_provider};

#endif
