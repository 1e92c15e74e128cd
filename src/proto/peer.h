/* A peer: another process, or this one. It is made at first use, and reached by one ring or by one link. */
#ifndef PROTO_PEER_H
#define PROTO_PEER_H

#include "proto/engine.h"

typedef enum {
    PEER_IDLE,    /* known, not contacted */
    PEER_OPEN,    /* takes frames */
    PEER_FAILING, /* found dead; the next progress delivers what had arrived and ends the rest */
    PEER_FAILED
} peer_state_t;

/* What is known of a failed peer. Any fate but the first is news to the others. */
typedef enum {
    FATE_UNKNOWN, /* it is out of our own reach, and may be well */
    FATE_SILENT,  /* it may still be running, beyond a partition */
    FATE_GONE
} peer_fate_t;

/* Dry lasts until the sends that were queued at the time have gone, by rendezvous. */
typedef enum {
    CREDIT_FLOWING,
    CREDIT_ASKED,
    CREDIT_DRY
} credit_state_t;

/* Something that waits its turn to be written to a peer. */
typedef struct outgoing {
    list_t link;
    /* Tries peer_reserve and peer_commit. False to stay first in line; otherwise it has left the list itself. */
    bool (*emit)(struct outgoing *outgoing, peer_t *peer);
    /* The peer has failed. It is off the list already. */
    void (*drop)(struct outgoing *outgoing, peer_t *peer);
} outgoing_t;

/* Of a peer from another job; see guest.h. */
typedef struct {
    size_t groups, joins; /* those that hold it */
    bool introduced;      /* a join with it has succeeded since it last parted */
    bool parting;         /* we have said our farewell */
    nanos_t close_at;
} guest_t;

struct peer {
    /* What every small message touches. */
    size_t direct_below; /* messages shorter than this may go straight into the ring; 0 while anything is queued */
    size_t credit;       /* what we may still send eagerly */
    ring_writer_t out;
    ring_reader_t in;
    size_t granted, grant_below; /* what it may still send eagerly, and the level at which it gets more */
    arena_t arena;               /* its arena; the header is NULL on a network link */
    uint64_t bytes_sent;
    engine_t *engine;

    nt_copier_t copier;
    link_t *link;
    size_t body_max, eager_max;
    proc_t proc;
    peer_state_t state;
    credit_state_t credit_state;
    bool stuck;      /* the ring had no room */
    bool unsettled;  /* its loss is not marked in every group yet */
    bool starved;    /* idle, because first contact found no memory; each tick tries again */
    bool manual;     /* it has no service thread, so its silence means nothing */
    int leave_stage; /* 0 until it says that it is in finalize or, as a guest, that it has parted */
    size_t arrivals; /* of its messages, those that wait for a receive */
    guest_t guest;

    list_t urgent;  /* control frames that found no room */
    list_t ordered; /* messages, in the order sent */
    list_t streams; /* transfers being copied into the ring */
    list_t bulks;   /* all transfers under way */
    task_t task;
    struct rma_peer *rma; /* NULL until we access its regions */

    uint32_t pulse;
    nanos_t silence, heard_at;
    comm_status_t failure;
    peer_fate_t fate;
    char *cause;

    void *card; /* only of a peer from another job; the bootstrap has the others' */
    size_t card_length;
    list_t sibling;
};

/* NULL if it is not known. */
peer_t *peer_find(const engine_t *engine, proc_t proc);
/* Finds or makes the record, with no contact. NULL when out of memory. Peers of our own job last as long as the
 * engine; for another job's see guest.h. */
peer_t *peer_get(engine_t *engine, proc_t proc);
/* Opens the ring or link of an idle peer. Not from inside a device's event. A peer that cannot be reached fails,
 * and one that there is no memory for stays idle for a while. */
void peer_connect(peer_t *peer);

/* Declares the peer failed, for good; safe anywhere, since the work follows in progress. `status` is what operations
 * that need it will get, and the text completes "rank 3 ...". */
COLD void peer_fail(peer_t *peer, comm_status_t status, const char *format, ...) PRINTF(3, 4);
/* Likewise, for a peer that is silent or gone. */
COLD void peer_declare(peer_t *peer, peer_fate_t fate);
/* One line: who failed and why. */
const char *peer_cause(const peer_t *peer);

/* As comm_lanes. */
size_t peer_lanes(const peer_t *peer, size_t capacity, comm_lane_info_t *lanes);

/* ---- Writing frames ---- */

/* Room for a body of up to peer->body_max bytes, or NULL for now. Only for an outgoing_t that has its turn. */
void *peer_reserve(peer_t *peer, size_t length);
void peer_commit(peer_t *peer, const frame_t *frame);
/* Sends a copy of a frame, in order with other such frames, and needs no credit. Contacts an idle peer in the next
 * progress, and does nothing for a failed one. If it can neither send nor queue it, the peer fails. */
void peer_post(peer_t *peer, const frame_t *frame, const void *body);
/* Gives `outgoing` its turn after the messages sent so far: at once if it can. The peer must not have failed. */
void peer_enqueue(peer_t *peer, outgoing_t *outgoing);
/* Tries the queues again in the next progress. */
void peer_resume(peer_t *peer);

static inline bool peer_is_local(const peer_t *peer)
{
    return peer->arena.header != NULL;
}

/* After a store to shared memory that a local peer may be waiting for. */
static inline void peer_wake(const peer_t *peer)
{
    if (peer_is_local(peer))
        arena_wake(&peer->arena);
}

/* ---- For the engine ---- */

/* Attends to newly opened rings. */
void peers_admit(engine_t *engine);
/* Takes the peer's card and opens what it describes. Failures set the thread's error line. */
comm_status_t peer_open(peer_t *peer);
/* Delivers a bounded batch of frames from the peer's ring, and returns their number. */
unsigned peer_poll(peer_t *peer);
/* Writes what is queued, as far as there is room; true if it wrote anything. */
bool peer_flush(peer_t *peer);
/* Ends what is queued for a failed peer. */
void peer_drop_queues(peer_t *peer);
/* Closes the lanes of a failing peer, and ends all that needs it. */
void peer_teardown(peer_t *peer);
/* Both after teardown, once no transfer is left. Reset makes it idle again, and keeps its card. */
void peer_reset(peer_t *peer);
void peer_destroy(peer_t *peer);

#endif
