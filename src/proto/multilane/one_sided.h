/*
 * Puts, gets and atomics by the network cards, shared by the files one_sided_*.c.
 *
 * An origin opens a queue pair beside each RDMA lane, and asks the target once for each region's keys. Both take the
 * target's processor; from then on nothing does. Safety rests on two things that the target does alone, in hardware:
 * it closes a region's keys when that is revoked, and it destroys its end of a queue pair that the origin has given up.
 * The origin asks for that in an ordered frame, so it happens before the target sees the access again as a request.
 */
#ifndef PROTO_MULTILANE_ONE_SIDED_H
#define PROTO_MULTILANE_ONE_SIDED_H

#include "proto/multilane/state.h"
#include "transport/queue_pair.h"

/* The `kind` of a FRAME_ONE_SIDED. Its `id` is a queue pair's number or a region's name. */
typedef enum {
    ONE_SIDED_OPEN,      /* to the target, whose device is `pad`; body: a qp_address_t */
    ONE_SIDED_OPENED,    /* body: the target's qp_address_t, or none to refuse */
    ONE_SIDED_CLOSE,     /* to the target */
    ONE_SIDED_ASK,       /* to the target, which answers with one of the next two */
    ONE_SIDED_KEYS,      /* body: a region_keys_t */
    ONE_SIDED_FORGET,    /* the region is unknown, or has been revoked */
    ONE_SIDED_FORGOTTEN, /* to the target: nothing with its keys is on the way any more */
} one_sided_kind_t;

typedef struct {
    uint64_t address;
    uint32_t devices, atomics; /* a bit for each of the target's devices that has a key; the one that does atomics */
    uint64_t keys[LIMIT_LANES];
} region_keys_t;

typedef enum {
    REMOTE_ASKED,
    REMOTE_KNOWN,
    REMOTE_GONE /* it is freed when its accesses have ended */
} remote_state_t;

/* A target's region, as an origin knows it. */
typedef struct remote_region {
    uint64_t name;
    remote_state_t state;
    region_keys_t keys;
    list_t waiting; /* accesses, until the keys have come */
    size_t accesses;
} remote_region_t;

typedef struct origin rdma_origin_t;

typedef enum {
    PAIR_CLOSED, /* until an access after `retry_at` */
    PAIR_OPENING,
    PAIR_OPEN
} pair_state_t;

/* An origin's end of a queue pair. */
typedef struct {
    list_t sibling;
    rdma_origin_t *origin;
    pair_state_t state;
    uint64_t number;
    uint16_t local, remote;       /* the devices */
    queue_pair_t *qp, *other_end; /* the latter only on the loopback */
    nanos_t retry_at, pause;
    bool proven; /* something has completed since it was opened */

    list_t pieces;
    size_t in_flight;
    uint64_t striped; /* bytes since a pair last opened */
    unsigned stalls;  /* ticks since a piece last completed */
} pair_t;

/* The part of an access that a queue pair carries at a time. */
typedef struct {
    qp_work_t work;
    list_t sibling;
    pair_t *pair;
    channel_access_t *access;
} piece_t;

/* Our accesses to one target. */
struct origin {
    list_t sibling;
    multilane_t *net;
    conn_t *conn; /* NULL for the loopback, by which a process does atomics on its own regions */
    list_t pairs;
    uint64_t last_number;
    map_t regions;
    list_t ready, ended; /* accesses with something to post; and those whose `done` is due */
    bool settling;
};

static inline device_t *pair_device(const pair_t *pair)
{
    return pair->origin->net->ports[pair->local].device;
}

/* ---- one_sided_access.c: the origin's accesses ---- */

/* NULL when out of memory. */
rdma_origin_t *origin_new(multilane_t *net, conn_t *conn);
/* Ends its accesses with `status`, and tells the target nothing. */
void origin_free(rdma_origin_t *origin, comm_status_t status);
/* NULL when out of memory. */
remote_region_t *origin_add_region(rdma_origin_t *origin, uint64_t name);
void origin_forget_region(rdma_origin_t *origin, remote_region_t *region);
void origin_start(rdma_origin_t *origin, remote_region_t *region, channel_access_t *access);
/* Closes the pair, and ends the accesses that were using it. */
void origin_drop_pair(pair_t *pair);
/* Posts what can be posted, and reports what has ended. The last step of every call and event. */
void origin_settle(rdma_origin_t *origin);
comm_status_t origin_on_keys(rdma_origin_t *origin, const frame_t *frame, const void *body);

/* ---- one_sided_pair.c: the origin's queue pairs ---- */

/* Opens a pair beside each RDMA lane that carries traffic, unless there is one. */
void pairs_open(rdma_origin_t *origin);
/* Has the connection dial a lane to one of these devices of the target's. True while that may still succeed. */
bool pairs_await_lane(rdma_origin_t *origin, uint32_t devices);
/* False if there is none, and none can be made now. */
bool pair_open_loopback(rdma_origin_t *origin, size_t device);
/* Destroys our end, with whatever is under way, and has the target destroy its own. */
void pair_close(pair_t *pair);
/* NULL on the loopback. */
lane_t *pair_lane(const pair_t *pair);
comm_status_t pair_on_opened(rdma_origin_t *origin, const frame_t *frame, const void *body);

/* ---- one_sided_target.c ---- */

comm_status_t target_on_frame(conn_t *conn, const frame_t *frame, const void *body);
void target_free(conn_t *conn);

/* ---- one_sided.c ---- */

/* Sends an ordered frame, or fails the channel: the other side's safety depends on each. */
void one_sided_post(conn_t *conn, frame_t frame, const void *body);

#endif
