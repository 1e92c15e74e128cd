/* What the files of remote memory share. All of it is made at first use. */
#ifndef PROTO_RMA_STATE_H
#define PROTO_RMA_STATE_H

#include "proto/rma.h"

enum {
    RMA_ROUTES = 64,
    RMA_SLOTS = 64 /* orders in flight to one peer, which bounds what it holds for us */
};

/* What one turn copies with the lock held. */
#define RMA_CHUNK (256 * KIB)

/* A key that has been checked, and the way to its region. */
typedef struct {
    region_key_t key;
    const _Atomic uint64_t *live; /* the region's id while it is registered; NULL if it cannot be mapped */
    _Atomic uint64_t *visiting;   /* where its owner looks for accesses in progress */
    const arena_t *arena;         /* the owner's */
    char *base;
    struct view *view; /* the segment that `base` lies in; NULL in this process */
    peer_t *peer;      /* NULL in an unused entry */
} route_t;

typedef struct rma_op rma_op_t;

typedef struct rma_peer {
    peer_t *peer;
    list_t views;
    uint64_t taken; /* a bit for each slot */
    rma_op_t *slots[RMA_SLOTS];
    list_t waiting; /* for a slot */
    task_t task;
} rma_peer_t;

typedef struct rma {
    route_t routes[RMA_ROUTES]; /* a cache, by the key's check word */
    _Atomic uint64_t visiting;  /* for our own regions, which the lock guards */
    engine_t *engine;
    observer_t observer;
    map_t regions;
    list_t region_list, spare_regions;
    pool_t ops, services;
    list_t copies; /* long direct accesses, in turn */
    task_t copier;
    list_t watches; /* requests that wait for a word */
    task_t watcher;
    list_t mappings;
} rma_t;

/* Both give NULL when out of memory. */
rma_t *rma_of(engine_t *engine);
rma_peer_t *rma_peer_of(peer_t *peer);

bool rma_run_watches(task_t *task);
void rma_cancel_watches(rma_t *rma);

#endif
