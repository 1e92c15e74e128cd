/*
 * The inside of a link, shared by the link_*.c files.
 *
 * A path is a pair of devices, ours and theirs, with the lane that joins them. Cargo is what has to get across: an
 * ordered frame, or a fragment of a transfer. A flight is one attempt at that on one path. Cargo whose flight is lost
 * or late is queued again, and the receiver drops what comes twice.
 */
#ifndef PROTO_LINK_STATE_H
#define PROTO_LINK_STATE_H

#include "proto/link_meter.h"
#include "proto/link_wire.h"
#include "proto/peer.h"
#include "proto/weight.h"

#define LINK_TICK (50 * MILLISECOND) /* also the longest that an acknowledgement is held back */
#define LINK_KEPT_MAX (256 * KIB)    /* memory of the ordered frames that a peer has not acknowledged */
#define LINK_BODY_MAX (64 * KIB)
#define MOVE_MAX MIB

enum {
    LINK_FRAGMENT_SPAN = 4096, /* fragments in flight are numbered within this of each other */
    CARGO_CLASSES = 6
};

typedef struct transfer transfer_t;

typedef struct {
    list_t kept;          /* in link->frames or link->fragments; on neither once it is settled */
    list_t queued;        /* in link->frame_queue or link->fragment_queue while it needs a flight */
    transfer_t *transfer; /* of a fragment that is not settled */
    uint32_t references;  /* its flights, and one until it is settled */
    uint16_t size_class;
    uint16_t path; /* by which an early frame came */
    frame_t frame;
    char body[];
} cargo_t;

typedef enum {
    PATH_DOWN,     /* until `deadline`, when it is dialled */
    PATH_GREETING, /* dialled; until `deadline`, when it is given up */
    PATH_UP
} path_state_t;

typedef enum {
    LOSS_NONE,
    LOSS_SILENT,
    LOSS_BROKEN,
    LOSS_REMOTE,
    LOSS_GARBLED,
    LOSS_MEMORY
} loss_t;

typedef struct {
    link_t *link;
    endpoint_t *lane; /* may outlast PATH_UP until the device's progress has returned */
    path_state_t state;
    uint64_t token, remote_token;

    list_t flights;            /* packets that are not acknowledged, oldest first */
    list_t moves;              /* puts and gets under way, oldest first */
    size_t in_flight, unasked; /* bytes of both; and bytes sent since an acknowledgement was last asked for */
    uint32_t sent, received;   /* sequence numbers */
    nanos_t received_at;
    bool ack_owed, ack_urgent;
    bool late; /* a flight is overdue, so others are preferred */
    meter_t meter;
    uint64_t bytes_sent;
    size_t striped; /* bytes of fragments since the stripe last changed */
    bool loaded;    /* it was given a large packet since the last tick */

    uint16_t local, remote; /* the devices */
    reach_t reach;
    bool one_sided; /* both can put and get; otherwise link_access.c stands in */
    uint32_t epoch;
    uint64_t dials, remote_dials; /* see must_match_dials */
    bool proven;                  /* it has been up */
    bool carried;                 /* likewise, with this lane */
    bool chosen;                  /* it is one of the link's lanes, and not a spare */
    bool hello_owed, notice_owed;
    bool erred, refused; /* how the last attempt ended */
    bool blocked;        /* the peer was heard after a refusal, which thus came from a firewall */
    unsigned attempts;
    nanos_t deadline, changed_at;

    bool heard;
    nanos_t silence, suspicion; /* the latter counts only while the peer is heard on other paths */
    nanos_t ping_at;
    loss_t loss; /* why it went, until it is back */
    bool loss_logged;
} path_t;

typedef struct {
    device_op_t op;
    list_t sibling;
    links_t *links;
    path_t *path; /* NULL once nothing more is expected from the peer */
    cargo_t *cargo;
    cargo_t *copy;      /* holds a fragment's bytes, in place of the user's buffer */
    transfer_t *holder; /* whose buffer the device is using */
    remote_key_t *key;
    nanos_t sent, due;
    size_t length;
    bool pending;    /* the device has it */
    bool alone;      /* nothing was in flight before it */
    bool replaced;   /* its cargo was queued again, or must not be while this may still arrive */
    bool by_packets; /* a put or get of link_access.c, which ends with its path */
    union {
        header_t header;
        struct {
            packet_t packet;
            hello_t hello;
        } greeting;
    };
} flight_t;

/* The link's side of a link_job_t. */
struct transfer {
    list_t sibling; /* in link->transfers, then in links->finished */
    list_t turn;    /* in link->uncut while bytes remain to be cut into fragments */
    links_t *links;
    link_t *link; /* NULL once it has ended, though a device may still hold the buffer */
    link_job_t *job;
    size_t next;
    size_t unsettled, holds;
    unsigned failures; /* lanes that its puts or gets have broken since one last succeeded */
    comm_status_t status;
    window_card_t window;
    char *keys;
};

typedef struct {
    device_card_t card;
    const char *address;
} remote_device_t;

struct link {
    links_t *links;
    peer_t *peer;
    list_t dirty; /* in links->dirty while link_serve has work */

    list_t frames, frame_queue; /* by number */
    cargo_t *reserved;
    size_t kept;
    uint32_t next_frame, hurried; /* the latter is next_frame as of the last link_flushed that sent a ping */
    bool starved;                 /* link_reserve was refused */
    path_t *quickest;
    nanos_t chat_until; /* small messages have met bulk data lately, so that lane keeps its queue short */

    uint32_t delivered;
    list_t early; /* ordered frames that wait for earlier ones, or for memory; by number */
    size_t early_size;
    bool delivery_owed; /* `delivered` has risen since the peer was told */
    bool heard, heard_in_tick;

    list_t transfers, uncut, fragments, fragment_queue;
    size_t backlog; /* bytes not cut yet */
    uint32_t next_fragment;
    nanos_t answered; /* when the newest acknowledged flight was sent */
    alarm_t overdue;

    path_t *stripe[LIMIT_LANES]; /* the chosen paths that are up */
    size_t stripe_count;
    bool pinned;

    list_t sibling, windows;
    uint64_t id, remote_id, secret;
    size_t packet_max, move_max; /* the longest fragment; and put or get */
    nanos_t age, silence;        /* as far as we were listening */
    nanos_t lost_at;             /* when a working lane was last given up; 0 for never */
    bool met, parted;            /* a path has been up; the peer said goodbye */
    bool troubled;               /* paths_mend has work */
    remote_device_t remotes[LIMIT_LANES];
    size_t remote_count;

    uint32_t fragments_end; /* one past the highest DATA number that came */
    uint64_t fragments_seen[LINK_FRAGMENT_SPAN / 64];

    size_t path_count;
    path_t paths[]; /* best first; followed by the peer's address */
};

typedef struct {
    device_t *device;
    unsigned idle, skips; /* polls that found nothing; and rounds left before the next */
    nanos_t polled_at;
} port_t;

struct links {
    engine_t *engine;
    port_t ports[LIMIT_LANES];
    size_t count;
    nanos_t now; /* as of the latest entry, or packet */
    bool busy;   /* inside links_progress */
    list_t dirty, finished, knocks;
    map_t tokens, windows; /* the paths that have one; and those that are open, by id */
    pool_t flights, transfers, cargo[CARGO_CLASSES];
    list_t all, lingering;
    list_t pins; /* newest first */
    alarm_t tick;
    nanos_t ticked_at;
};

static inline nanos_t links_read_clock(links_t *links)
{
    links->now = engine_now(links->engine);
    return links->now;
}

/* Has link_serve run once the devices' progress has returned. */
static inline void link_touch(link_t *link)
{
    if (list_empty(&link->dirty))
        list_append(&link->links->dirty, &link->dirty);
}

static inline device_t *path_device(const path_t *path)
{
    return path->link->links->ports[path->local].device;
}

/* For numbers that wrap. */
static inline bool sequence_before(uint32_t a, uint32_t b)
{
    return (int32_t)(a - b) < 0;
}

#define LINK_EACH_PATH(path, link) for (path_t *path = (link)->paths; path < (link)->paths + (link)->path_count; path++)

/* ---- link_set.c ---- */

/* Makes the next progress poll every device. */
void links_rouse(links_t *links);

/* ---- link.c ---- */

/* Decides which paths are lanes, after any has changed its state. */
void link_choose_paths(link_t *link);
void link_fail_unreachable(link_t *link);
/* Does what had to wait for the devices' progress to return. */
void link_serve(link_t *link);

/* ---- link_path.c: the handshake ---- */

void path_on_hello(link_t *link, const packet_t *packet, const hello_t *hello);
void path_on_notice(link_t *link, const frame_t *frame);
void path_on_failure(path_t *path, bool refused);
/* Safe inside a device's event. What was in flight is queued again. */
void path_drop(path_t *path, loss_t loss);
/* Closes its lane, if it has one. */
void path_hang_up(path_t *path);
/* Closes, dials and greets as is due. */
void paths_mend(link_t *link);

/* ---- link_health.c: heartbeats and verdicts ---- */

void link_tick(link_t *link, nanos_t elapsed);
/* Fails the peer if the state of its paths shows that it is gone or out of reach. */
void link_judge(link_t *link);
/* How long an attempt to connect may take, and the longest pause between two. */
nanos_t path_patience(const path_t *path);
void path_log_return(path_t *path);

/* ---- link_flight.c: packets on their way ---- */

void cargo_pools_init(links_t *links);
/* With one reference. NULL when out of memory. */
cargo_t *cargo_new(links_t *links, size_t length);
size_t cargo_size(const cargo_t *cargo);
void cargo_release(links_t *links, cargo_t *cargo);
/* It has arrived, or is no longer wanted. */
void cargo_settle(link_t *link, cargo_t *cargo);
/* NULL when out of memory; the tick tries again. */
flight_t *flight_new(path_t *path, cargo_t *cargo);
void flight_free(flight_t *flight);
/* Books the flight in one of its path's lists, and works out when its answer is overdue. */
void flight_board(flight_t *flight, list_t *list, bool urgent);
/* Sends the cargo's frame with `body`. A failure drops the path. */
void flight_send(flight_t *flight, const void *body);
/* Likewise with any frame, and with or without cargo. */
void flight_send_as(flight_t *flight, packet_kind_t kind, const frame_t *frame, const void *body);
/* Has the device put or get the cargo's bytes. */
void flight_move(flight_t *flight, const void *key, size_t key_length);
/* The bytes of a put or get are in place. Frees the flight. */
void flight_moved(flight_t *flight);
/* A packet with no cargo; `hello` only for that kind. False when out of memory. */
bool path_signal(path_t *path, packet_kind_t kind, const hello_t *hello);
/* False if it acknowledges what was never sent. */
bool path_on_ack(path_t *path, const packet_t *packet);
/* Lets go of all flights. */
void path_abandon(path_t *path);

/* ---- link_access.c: puts and gets as packets ---- */

void access_start(flight_t *flight);
comm_status_t access_on_put(link_t *link, const frame_t *frame, const void *body);
comm_status_t access_on_get(path_t *path, const frame_t *frame);
comm_status_t access_on_got(path_t *path, const frame_t *frame, const void *body);

/* ---- link_rescue.c ---- */

/* Does nothing if it is settled or queued. */
void cargo_requeue(link_t *link, cargo_t *cargo);
void path_replace_flights(path_t *path);
/* Marks the paths that are late, and queues their cargo again if another can take it. */
void link_rescue(link_t *link);

/* ---- link_frame.c: ordered frames ---- */

void link_send_frames(link_t *link);
/* False if it counts frames that were never sent. */
bool link_on_delivered(link_t *link, uint32_t delivered);
/* Queues a frame of the link's own, whatever the limit. False when out of memory. */
bool link_post(link_t *link, const frame_t *frame);

/* ---- link_receive.c ---- */

void links_on_packet(void *arg, device_t *device, const void *header, size_t header_length, const void *data,
                     size_t length);
void links_admit(links_t *links);
void link_deliver_early(link_t *link);
/* With `all`, also those that could wait for a packet to ride on. */
void link_send_acks(link_t *link, bool all);

/* ---- link_job.c: transfers ---- */

void link_weigh(const link_t *link, weights_t *weights);
void link_send_fragments(link_t *link);
/* Moves it on to links->finished if nothing is left to wait for. */
void transfer_check(transfer_t *transfer);
void transfer_end(transfer_t *transfer, comm_status_t status);
void links_finish_transfers(links_t *links);

/* ---- link_window.c ---- */

/* Where those bytes are; NULL unless there is such a window, and it allows this. */
void *link_window_find(const link_t *link, move_t move, uint64_t id, uint64_t offset, size_t length);
void link_orphan_windows(link_t *link);
/* Ends the windows that no lost lane can reach any more by `now`. */
void links_expire_windows(links_t *links, nanos_t now);

#endif
