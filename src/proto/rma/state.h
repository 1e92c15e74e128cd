/* What the files of remote memory share. */
#ifndef PROTO_RMA_STATE_H
#define PROTO_RMA_STATE_H

#include "proto/rma/rma.h"
#include "proto/rma/update.h"

enum {
    RMA_ROUTES = 64,
    RMA_SLOTS = 64 /* requests in flight to one peer, which bounds what it holds for us */
};

/* What one turn copies with the lock held. */
#define RMA_CHUNK (256 * KIB)

/* A key that has been checked, and the way to its region. */
typedef struct {
    region_key_t key;
    const _Atomic uint64_t *live; /* the region's id while it is registered; NULL if it cannot be mapped */
    _Atomic uint64_t *hazard;     /* where its owner looks for accesses in progress */
    const doorbell_t *doorbell;   /* the owner's */
    nt_copier_t *copier;
    char *base;
    struct view *view; /* the segment that `base` lies in; NULL in this process */
    peer_t *peer;      /* NULL in an unused entry */
} route_t;

typedef struct rma_op rma_op_t;

typedef struct rma_peer {
    rma_t *rma;
    peer_t *peer;
    list_t views;
    uint64_t taken; /* a bit for each slot */
    rma_op_t *slots[RMA_SLOTS];
    list_t waiting; /* for a slot */
    task_t task;
    list_t locks; /* those that we have asked it for */

    /* Each is written only by the module that it is named after. */
    struct {
        list_t queue, sent;
        unsigned unanswered; /* segments */
        outgoing_t outgoing;
        task_t task;
    } access;
    struct {
        list_t held;
        unsigned held_count, owed; /* the latter: segments that have not been acknowledged */
        task_t task;
    } serve;
} rma_peer_t;

struct rma {
    route_t routes[RMA_ROUTES]; /* a cache, by the key's check word */
    route_t unresolved;
    const env_t *env;
    peers_t *peers;
    heap_t *heap;

    /* For routes to our own regions. The lock guards those, so nobody reads this hazard pointer. */
    const doorbell_t *doorbell;
    _Atomic uint64_t hazard;
    nt_copier_t copier;

    map_t regions;
    list_t region_list, spare_regions;
    pool_t ops, services, atomics;
    list_t atomic_list; /* requests whose atomic is with our card */
    list_t unrouted;    /* accesses whose peer is resolving */
    list_t copies;      /* long direct accesses, in turn */
    task_t task;        /* for both */
    struct signal_wait *signals;
    size_t signal_count, signal_capacity, next_signal;
    task_t signal_task;
    alarm_t signal_alarm;
    nanos_t signals_since; /* the start of the latest wait, or 0 if it has not been noted */
    list_t mappings;
    pool_t accesses;
    update_t update; /* the one selected last */
    void *scratch;   /* for a segment's runs and result; made at first need */
    alarm_t latch_alarm;
    list_t claimed;  /* regions whose lock has been asked for */
    uint64_t serial; /* numbers accesses, flushes and claims */
};

/* NULL when out of memory. */
rma_peer_t *rma_peer_of(rma_t *rma, peer_t *peer);
/* Ends it with the words of route_explain. */
void rma_end_request(comm_request_t *request, const peer_t *peer, comm_status_t status);

bool rma_check_signals(task_t *task);
void rma_on_signal_alarm(alarm_t *alarm);
void rma_cancel_signals(rma_t *rma);

#endif
