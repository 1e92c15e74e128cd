/* A peer: another process, or this one. Its record is made at first use, and one channel leads to it. */
#ifndef PROTO_PEER_PEER_H
#define PROTO_PEER_PEER_H

#include "base/map.h"
#include "proto/channel/channel.h"

typedef struct peer peer_t;
typedef struct peers peers_t;

typedef enum {
    PEER_IDLE,      /* known, not contacted */
    PEER_RESOLVING, /* its address is being fetched, or there was no memory to connect; frames wait in its queues */
    PEER_OPEN,      /* takes frames */
    PEER_FAILING,   /* found dead; the next progress delivers what had arrived and ends the rest */
    PEER_FAILED
} peer_state_t;

/* What is known of a failed peer. Other ranks are told of any fate but the first. */
typedef enum {
    FATE_UNKNOWN, /* it is out of our own reach, and may be well */
    FATE_SILENT,  /* it may still be running, beyond a partition */
    FATE_GONE
} peer_fate_t;

/* Something that waits its turn to be written to a peer. */
typedef struct outgoing {
    list_t link;
    /* Tries peer_reserve and peer_commit. False to stay first in line; otherwise it has left the list itself. */
    bool (*emit)(struct outgoing *outgoing, peer_t *peer);
    /* The peer has failed. It is off the list already. */
    void (*drop)(struct outgoing *outgoing, peer_t *peer);
} outgoing_t;

typedef enum {
    CREDIT_FLOWING,
    CREDIT_ASKED,
    CREDIT_DRY /* lasts until the sends that were queued at the time have gone, by rendezvous */
} credit_state_t;

/* Each of the inner structs is written only by the module that it is named after. */
struct peer {
    /* The first cache line is what every short message touches. */
    struct {
        size_t available;            /* what we may still send eagerly */
        size_t granted, grant_below; /* what it may still send eagerly, and the level at which it gets more */
        credit_state_t state;
    } credit;
    struct shm_channel *ring; /* its channel's, or NULL */
    peers_t *peers;
    struct {
        size_t direct_below; /* shorter messages may go straight into the ring; 0 while anything is queued */
        list_t control;      /* frames from peer_post that found no room */
        list_t ordered;      /* outgoing_t, in the order sent */
    } queue;

    proc_t proc;
    peer_state_t state;
    channel_t *channel; /* NULL before first contact and after teardown */
    size_t eager_max;
    task_t task;
    alarm_t retry;      /* while it is resolving */
    unsigned shortages; /* attempts to connect that found no memory */
    bool unsettled;     /* its loss has not been marked in every group yet */
    bool borrowed;      /* nothing but peer_borrow has asked for it */
    comm_status_t failure;
    peer_fate_t fate;
    char *cause;
    list_t sibling;

    struct {
        list_t link; /* in one of the two lists of `peers`, while it is open */
        nanos_t heard_at, watched_until;
        bool connected;
    } liveness;
    struct {
        int stage; /* 0 until it says that it is in finalize or, if it is foreign, that it has parted */
    } leave;
    struct {
        size_t groups, joins; /* those that hold it */
        bool introduced;      /* a join with it has succeeded since it last parted */
        bool parting;         /* we have sent it FRAME_LEAVE */
        nanos_t close_at;
        void *address; /* the bootstrap has those of our own job */
        size_t address_length;
    } foreign;
    struct {
        list_t all; /* transfers under way */
        struct puller *puller;
        uint64_t pulled; /* bytes that it has taken from our buffers by itself */
    } rndv;
    struct {
        uint64_t given; /* bytes that collectives have left for it in shared memory */
    } slots;
    struct {
        size_t unexpected; /* its messages that wait for a receive */
    } tag;
    struct {
        list_t pending;
        comm_status_t failure;
    } flush;
    struct rma_peer *rma; /* NULL until we access its regions, or it sends us a segment */
};

/* Handlers check what they read, and never run progress. They return COMM_OK; COMM_ERR_NO_MEMORY, having changed
 * nothing, to be given the frame again later; or COMM_ERR_INVALID for a frame that makes no sense. */
typedef comm_status_t (*frame_handler_t)(void *arg, peer_t *peer, const frame_t *frame, const void *body);

/* How the modules above hear of peers. A failure gives the first three in this order. */
typedef struct {
    /* Its channel is closed: end the operations that need it. */
    void (*closed)(peer_t *peer);
    /* It has failed or is in finalize. False if memory ran out, to be called again. */
    bool (*lost)(peer_t *peer);
    /* It has failed: tell whom it concerns. */
    void (*failed)(peer_t *peer);
    void (*tick)(peers_t *peers);
    /* Call liveness_watch for each peer that an operation is waiting for. */
    void (*survey)(peers_t *peers);
} peer_events_t;

/* All the peers of an engine, and the interfaces that lead to them. */
struct peers {
    struct {
        size_t free, initial;
    } credit;
    iface_t *ifaces[IFACES_MAX]; /* best first */
    size_t iface_count;
    const env_t *env;
    const peer_events_t *events;
    map_t by_proc;
    list_t all;
    struct {
        frame_handler_t run;
        void *arg;
    } handlers[FRAME_TYPES];

    struct {
        alarm_t tick;
        list_t awake, resting; /* the latter by how long they have been */
        nanos_t ticked_at, survey_at;
        bool suspicious;    /* the next survey watches every peer */
        nanos_t fresh_from; /* what was heard before this may date from before a pause of ours */
    } liveness;
    struct {
        size_t count;
    } foreign;
    struct {
        int stage; /* 0 until finalize */
        nanos_t deadline;
    } leave;
    struct {
        map_t by_id;
        uint64_t last_id;
    } rndv;
    /* Room to queue one control frame when there is no memory, since losing one costs the peer. */
    struct {
        bool taken;
        _Alignas(max_align_t) char bytes[FRAME_BODY_MIN + CACHE_LINE];
    } queue;
};

void peers_init(peers_t *peers, const env_t *env, const peer_events_t *events);
void peers_add_iface(peers_t *peers, iface_t *iface);
/* Fails every peer and closes its channel. The interfaces are destroyed after this, and the records last. */
void peers_close(peers_t *peers);
void peers_destroy(peers_t *peers);
/* Writes our address, at most ADDRESS_MAX bytes, and returns its length. */
size_t peers_pack_address(const peers_t *peers, void *bytes);

static inline void peers_handle(peers_t *peers, frame_type_t type, frame_handler_t run, void *arg)
{
    peers->handlers[type].run = run;
    peers->handlers[type].arg = arg;
}

/* NULL if it is not known. */
peer_t *peer_find(const peers_t *peers, proc_t proc);
/* Finds or makes the record, with no contact. NULL when out of memory. Peers of our own job last as long as the
 * engine; for another job's see foreign.h. */
peer_t *peer_get(peers_t *peers, proc_t proc);
/* The same, for contact that the program has not asked for. If there turns out to be no way to the peer, and nothing
 * else has wanted it by then, it is idle again and has not failed. */
peer_t *peer_borrow(peers_t *peers, proc_t proc);
/* Contacts an idle peer, which is then open, resolving or failing. Not from inside a frame handler. */
void peer_connect(peer_t *peer);
/* Has the next progress contact it, and try its queues again. */
void peer_resume(peer_t *peer);

/* Declares the peer failed, for good; safe anywhere, since the work follows in progress. `status` is what operations
 * that need it will get, and the text completes "rank 3 ...". */
COLD void peer_fail(peer_t *peer, comm_status_t status, const char *format, ...) PRINTF(3, 4);
/* Likewise, for a peer that is silent or gone. */
COLD void peer_declare(peer_t *peer, peer_fate_t fate);
/* One line: who failed and why. */
const char *peer_cause(const peer_t *peer);
/* As comm_lanes. */
size_t peer_lanes(const peer_t *peer, size_t capacity, comm_lane_info_t *lanes);
/* Likewise in any state, if it has a channel. */
size_t peer_channel_lanes(const peer_t *peer, size_t capacity, comm_lane_info_t *lanes);

/* False once it is known that peer_wake cannot wake it. */
static inline bool peer_may_be_local(const peer_t *peer)
{
    return peer->state == PEER_RESOLVING || (peer->channel && channel_is_local(peer->channel));
}

/* After a store to shared memory that a peer on this node may be waiting for. One that is still resolving is woken
 * when its channel connects. */
static inline void peer_wake(const peer_t *peer)
{
    if (peer->channel && channel_is_local(peer->channel))
        doorbell_wake(&peer->channel->doorbell);
}

/* ---- Writing frames ---- */

/* Room for a body of up to the channel's body_max, or NULL for now. Only for an outgoing_t that has its turn. */
static inline void *peer_reserve(peer_t *peer, size_t length)
{
    return LIKELY(peer->state == PEER_OPEN) ? peer->channel->ops->reserve(peer->channel, length) : NULL;
}

static inline void peer_commit(peer_t *peer, const frame_t *frame)
{
    peer->channel->ops->commit(peer->channel, frame);
}

/* Sends a copy of a frame, in order with other such frames, and needs no credit. Contacts an idle peer in the next
 * progress, and does nothing for a failed one. If it can neither send nor queue it, the peer fails. */
void peer_post(peer_t *peer, const frame_t *frame, const void *body);
/* Gives `outgoing` its turn after the messages sent so far: at once if it can. The peer must not have failed. */
void peer_enqueue(peer_t *peer, outgoing_t *outgoing);

/* ---- Within this folder ---- */

extern const channel_events_t peer_channel_events;
/* The `ring` of a resolving peer's alarm. */
void peer_retry(alarm_t *alarm);
/* Writes what is queued, as far as there is room; true if it wrote anything. */
bool peer_flush(peer_t *peer);
void peer_drop_queues(peer_t *peer);
/* Has the next progress tell the modules above that the peer is in finalize. */
void peer_announce_leaving(peer_t *peer);
/* Both after teardown, once no transfer is left. Reset makes it idle again, but keeps what holds the record. */
void peer_reset(peer_t *peer);
void peer_destroy(peer_t *peer);

#endif
