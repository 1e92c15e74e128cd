/*
 * The inside of a connection, shared by the files of this folder.
 *
 * A lane is a pair of devices, ours and theirs, with the endpoint that joins them. A retransmit buffer is what has to
 * get across: an ordered frame with a copy of its body, or a fragment of a transfer. A sent record is one attempt at
 * that on one lane. When the lane is lost or late, the buffer is reinjected: queued again for any lane. The receiver
 * drops what comes twice.
 */
#ifndef PROTO_MULTILANE_STATE_H
#define PROTO_MULTILANE_STATE_H

#include "base/map.h"
#include "base/pool.h"
#include "proto/multilane/meter.h"
#include "proto/multilane/multilane.h"
#include "proto/multilane/weight.h"
#include "proto/multilane/wire.h"

#define CONN_TICK (50 * MILLISECOND) /* also the longest that an acknowledgement is held back */
#define CONN_KEPT_MAX (256 * KIB)    /* memory of the ordered frames that a peer has not acknowledged */
#define CONN_BODY_MAX (64 * KIB)
#define FRAGMENT_MAX MIB
#define TALLY_BATCH MIB        /* reading so much is worth a frame that says so */
#define CONN_BULK (64 * KIB)   /* so much at once is worth more than one lane */
#define STAGE_SIZE (256 * KIB) /* see rdma.c */

enum {
    FRAGMENT_SPAN = 4096, /* DATA frames in flight are numbered within this of each other */
    RTX_CLASSES = 6,
    DIAL_TURNS = 32 /* connections that may be dialling at once */
};

typedef struct conn conn_t;
typedef struct multilane multilane_t;

/* A retransmit buffer. It also holds a frame that came early, a connection request, or a copy of a fragment. */
typedef struct {
    list_t kept;          /* in conn->frames, numbered or unnumbered, until it is acknowledged or no longer wanted */
    list_t queued;        /* in conn->frame_queue or conn->fragment_queue while it has to be sent */
    transfer_t *transfer; /* of a fragment that is kept */
    uint32_t references;  /* its sent records, and one while it is kept */
    uint8_t size_class;
    bool numbered; /* a fragment is only once it goes as DATA, since the peer sees no number of a read or a write */
    uint16_t lane; /* by which an early frame came */
    frame_t frame;
    char body[];
} rtx_t;

/* Only lane_enter changes it. docs/design.md has the diagram. */
typedef enum {
    LANE_DOWN,       /* dialled from `deadline` on, if it is wanted */
    LANE_CONNECTING, /* dialled, and in the handshake, for as long as the peer's host answers */
    LANE_TESTING,    /* up again after a loss, but of no use until a long packet has got through */
    LANE_UP,
    LANE_LATE,   /* up, but an acknowledgement is overdue, so other lanes are preferred */
    LANE_CLOSING /* was up; the endpoint is closed once the device's progress has returned */
} lane_state_t;

/* How the last attempt to connect ended. */
typedef enum {
    DIAL_UNANSWERED,
    DIAL_FAILED,
    DIAL_REFUSED,   /* the peer's host says that nothing listens there */
    DIAL_FIREWALLED /* refused while the peer was heard on another lane; stands until the lane is up */
} dial_result_t;

typedef enum {
    ACK_NONE,
    ACK_LAZY, /* rides on the next packet, or goes at the next tick */
    ACK_NOW
} ack_t;

/* Why a lane went down. */
typedef enum {
    LOSS_NONE,
    LOSS_SILENT,
    LOSS_BROKEN,
    LOSS_REMOTE,
    LOSS_GARBLED,
    LOSS_MEMORY,
    LOSS_LONG,   /* it keeps failing its test */
    LOSS_ONE_WAY /* the peer's hellos keep coming, and ours do not arrive */
} loss_t;

/* How far a connection looks for a lane that works. */
typedef enum {
    SEARCH_NONE,
    SEARCH_CHOSEN, /* about one lane for each device, those of the reserve too */
    SEARCH_ALL     /* every pair of devices */
} search_t;

typedef struct {
    conn_t *conn;
    endpoint_t *endpoint;
    lane_state_t state;
    uint64_t token, remote_token;

    list_t packets;            /* sent records that are not acknowledged, oldest first */
    list_t rdma_ops;           /* likewise, of reads and writes */
    size_t in_flight, unasked; /* bytes of both; and bytes sent since an acknowledgement was last asked for */
    uint32_t sent, received;   /* sequence numbers */
    nanos_t received_at;
    ack_t ack;
    meter_t meter;
    uint64_t bytes_sent, read_untold;
    size_t striped; /* bytes of fragments since the stripe last changed */

    struct guard *guard; /* see exposure.c */
    bool peer_guards;
    list_t keys; /* that transfers have unpacked on its endpoint */

    uint16_t local, remote;          /* the devices */
    uint8_t local_wire, remote_wire; /* the same, but an alias counts as the first device of its interface */
    reach_t reach;
    bool rdma;           /* both devices have it */
    bool reserve;        /* its device is one of the reserve */
    bool chosen;         /* it carries traffic when it is up; the others are spares */
    bool wanted, called; /* either has it dialled: our own choice, or the peer's hello */
    bool doubtful;       /* it has never worked and has had its chance, so other lanes may have its devices */
    uint32_t epoch;
    bool hello_owed;
    dial_result_t dial;
    unsigned attempts, blocked; /* the latter counts those that got halfway */
    nanos_t deadline;
    nanos_t changed_at; /* when it last came up or went down; 0 if it has never been up */

    bool heard, advanced, loaded; /* since the last tick: a packet came; one was acknowledged; a large one was sent */
    nanos_t waited;               /* for an answer to its dial, or to the oldest thing in flight */
    nanos_t check_at, hello_at;   /* values of `waited` */
    bool stalled;                 /* the network is to blame for that, and not a slow peer; outlasts a new dial */
    nanos_t silence, suspicion;   /* the latter counts only while the peer is heard on other lanes */
    nanos_t ping_at;
    loss_t loss, logged; /* until it is back */
} lane_t;

/* A sent record: a packet, a read or a write that was handed to a lane. */
typedef struct {
    device_op_t op;
    list_t sibling;
    multilane_t *net;
    lane_t *lane; /* NULL once nothing more is expected from the peer */
    rtx_t *rtx;
    rtx_t *copy;         /* holds a fragment's bytes, in place of the user's buffer */
    transfer_t *holder;  /* whose buffer the device is using */
    struct stage *stage; /* that a read goes into */
    nanos_t time, due;
    size_t length;
    bool pending;    /* the device has it */
    bool alone;      /* nothing was in flight before it */
    bool reinjected; /* its retransmit buffer has been queued again */
    union {
        header_t header;
        struct {
            packet_t packet;
            hello_t hello;
        } greeting;
    };
} sent_t;

/* The two ends of a read or a write. */
typedef struct {
    char *local;
    memory_handle_t *handle;
    uint64_t remote;
    remote_key_t *key;
} rdma_work_t;

typedef struct {
    device_header_t header;
    const char *address;
} remote_device_t;

struct conn {
    channel_t base;
    multilane_t *net;
    list_t dirty; /* in net->dirty while conn_serve has work */

    /* Sending ordered frames. */
    list_t frames, frame_queue; /* by number */
    rtx_t *reserved;
    size_t kept;
    uint32_t next_frame, hurried; /* the latter is next_frame as of the last conn_flushed that sent a ping */
    bool starved;                 /* a reserve was refused */
    lane_t *quickest;
    nanos_t mixed_until; /* small messages have met bulk data lately, so that lane keeps its queue short */

    /* Receiving. */
    uint32_t delivered;
    list_t early; /* ordered frames that wait for earlier ones, or for memory; by number */
    size_t early_size;
    bool delivery_owed; /* `delivered` has risen since the peer was told */
    bool heard;         /* since the last tick */

    /* Sending fragments. */
    list_t transfers, uncut, unnumbered;
    list_t numbered, fragment_queue; /* by number; in the queue, those without one come last */
    size_t backlog;                  /* bytes not cut into fragments yet */
    uint32_t next_fragment;
    nanos_t answered; /* when the newest packet that has been acknowledged was sent */
    alarm_t overdue;
    lane_t *stripe[LIMIT_LANES]; /* the chosen lanes that are up */
    size_t stripe_count;
    bool pinned; /* the weights are those of COMM_LANES */

    /* Dialling. */
    bool wide; /* it wants all its chosen lanes, and not just one */
    search_t search;
    nanos_t outage;    /* for how long no lane has kept up with what it was given */
    nanos_t turn_left; /* 0 unless it has a turn to dial */
    list_t in_line;    /* in net->line while it waits for one */
    uint64_t traffic;  /* as of the last tick, while it is not wide */
    bool on_reserve;

    lane_t *lanes; /* best first; followed by the peer's address */
    size_t lane_count;
    remote_device_t remotes[LIMIT_LANES];
    size_t remote_count;
    list_t exposures;
    uint64_t id, remote_id, secret, host;
    size_t packet_max;
    bool met, parted; /* a lane has been up; the peer has closed its end */
    bool troubled;    /* lanes_mend has work */

    struct {
        struct origin *origin; /* both are made at first use */
        struct target *target;
        size_t accesses; /* under way */
        bool completed;  /* an access has, since the last tick */
        bool only_card;  /* and at the last tick, that was the peer's only sign of life */
    } one_sided;

    uint32_t fragments_end; /* one past the highest DATA number that came */
    uint64_t fragments_seen[FRAGMENT_SPAN / 64];
};

typedef struct {
    device_t *device;
    unsigned idle, skips; /* polls that found nothing; and rounds left before the next */
    nanos_t polled_at;
    size_t endpoints;
} port_t;

struct multilane {
    iface_t base;
    port_t ports[LIMIT_LANES];
    size_t count;
    nanos_t now;  /* as of the latest entry, or packet */
    bool polling; /* inside multilane_poll */
    list_t dirty;
    list_t finished;     /* transfers whose `done` is due */
    list_t requests;     /* hellos from processes that have no connection yet */
    map_t conns, tokens; /* by proc_key; and the lanes that have one */
    map_t pairs;         /* a set: the pairs of devices that have worked */
    size_t turns;        /* connections that have a turn to dial */
    list_t line;         /* those that wait for one */
    bool reserve_logged;
    pool_t records, rtx[RTX_CLASSES];
    list_t stages; /* spare ones */
    size_t stage_count;
    uint64_t losses;      /* of lanes that had a guard */
    list_t closing;       /* the guards of those whose queue pairs are not gone yet */
    list_t lingering;     /* exposures that those may still reach */
    list_t registrations; /* newest first */
    struct {
        map_t regions; /* exposed, by name */
        list_t retired, origins;
        struct origin *loopback;
        pool_t pieces;
    } one_sided;
};

static inline multilane_t *multilane_of(const iface_t *iface)
{
    return CONTAINER_OF(iface, multilane_t, base);
}

static inline conn_t *conn_of(const channel_t *channel)
{
    return CONTAINER_OF(channel, conn_t, base);
}

static inline const env_t *conn_env(const conn_t *conn)
{
    return conn->net->base.env;
}

static inline nanos_t multilane_read_clock(multilane_t *net)
{
    net->now = loop_now(net->base.env->loop);
    return net->now;
}

/* Has conn_serve run once the devices' progress has returned. */
static inline void conn_touch(conn_t *conn)
{
    channel_stir(&conn->base);
    if (list_empty(&conn->dirty))
        list_append(&conn->net->dirty, &conn->dirty);
}

/* Likewise lanes_mend. */
static inline void conn_trouble(conn_t *conn)
{
    conn->troubled = true;
    conn_touch(conn);
}

/* What paces dialling, even where peers are never judged. */
static inline nanos_t conn_timeout(const conn_t *conn)
{
    const nanos_t timeout = conn_env(conn)->settings.peer_timeout;

    return timeout ? timeout : 30 * SECOND;
}

/* Whether the peer's process sent anything in the period that this tick ends. */
static inline bool conn_was_heard(const conn_t *conn)
{
    return conn->base.silence == 0 && !conn->one_sided.only_card;
}

static inline device_t *lane_device(const lane_t *lane)
{
    return lane->conn->net->ports[lane->local].device;
}

/* Whether it may be given frames and fragments. */
static inline bool lane_is_usable(const lane_t *lane)
{
    return lane->state == LANE_UP || lane->state == LANE_LATE;
}

/* Whether its handshake is over. */
static inline bool lane_is_up(const lane_t *lane)
{
    return lane_is_usable(lane) || lane->state == LANE_TESTING;
}

/* Whether it has ever been up. */
static inline bool lane_is_proven(const lane_t *lane)
{
    return lane->changed_at != 0;
}

/* For numbers that wrap. */
static inline bool sequence_before(uint32_t a, uint32_t b)
{
    return (int32_t)(a - b) < 0;
}

/* `lanes` is NULL until the peer's address is known. */
#define EACH_LANE(lane, conn)                                                                                          \
    for (lane_t *lane = (conn)->lanes; (conn)->lane_count && lane < (conn)->lanes + (conn)->lane_count; lane++)

/* ---- iface.c: the devices ---- */

/* Polls every device, idle or not. Nonzero if anything happened. */
unsigned multilane_poll_all(multilane_t *net);

/* ---- connection.c ---- */

channel_t *conn_open(iface_t *iface, proc_t proc);
void conn_explain(const channel_t *channel, char *text, size_t capacity);
/* Does what had to wait for the devices' progress to return. */
void conn_serve(conn_t *conn);

/* ---- dial.c: which lanes to use, and when to dial them ---- */

/* Decides which lanes carry traffic and which are wanted, after any has come up or gone down. */
void conn_choose_lanes(conn_t *conn);
/* There is enough to move for all the chosen lanes. */
void conn_widen(conn_t *conn);
/* Whether some lane works or may be about to, for all that we know. */
bool conn_has_promise(const conn_t *conn);
/* Wants more lanes, if those so far show no promise. */
void conn_search(conn_t *conn);
void conn_end_search(conn_t *conn);
/* How long a stalled dial has before other pairs of devices are tried. */
nanos_t lane_patience(const lane_t *lane);
/* It has come up, so later connections prefer its pair of devices. */
void lane_remember(const lane_t *lane);
/* False if it has to wait in line; lanes_mend then runs when its turn has come. */
bool conn_take_turn(conn_t *conn);
/* NEVER ends the turn. */
void conn_spend_turn(conn_t *conn, nanos_t elapsed);

/* ---- lane.c: a lane's states, and the handshake ---- */

void lane_enter(lane_t *lane, lane_state_t state);
void lane_on_hello(conn_t *conn, const packet_t *packet, const hello_t *hello);
void lane_on_lost_frame(conn_t *conn, const frame_t *frame);
void lane_on_failure(lane_t *lane, bool refused);
/* Gives it up, and reinjects what was in flight. Safe inside a device's event. */
void lane_drop(lane_t *lane, loss_t loss);
/* Closes its endpoint, if it has one. */
void lane_close_endpoint(lane_t *lane);
/* Closes, dials and sends hellos as is due. */
void lanes_mend(conn_t *conn);

/* ---- health.c: whether lanes make progress, and what follows if they do not ---- */

bool conn_tick(channel_t *channel, nanos_t elapsed);
/* Fails the channel if the state of its lanes shows that the peer is gone or out of reach. */
void conn_judge(conn_t *conn);
/* How long a stalled dial is kept, and twice the longest pause between two. */
nanos_t lane_dial_timeout(const lane_t *lane);
void lane_log_return(lane_t *lane);

/* ---- packet.c: retransmit buffers and sent records ---- */

void rtx_pools_init(multilane_t *net);
/* With one reference. NULL when out of memory. */
rtx_t *rtx_new(multilane_t *net, size_t length);
size_t rtx_size(const rtx_t *rtx);
void rtx_release(multilane_t *net, rtx_t *rtx);
/* It has arrived, or is no longer wanted. */
void rtx_retire(conn_t *conn, rtx_t *rtx);
/* NULL when out of memory; the tick tries again. */
sent_t *sent_new(lane_t *lane, rtx_t *rtx);
void sent_free(sent_t *sent);
/* Sends the retransmit buffer's frame with `body`. A failure drops the lane. */
void sent_post_packet(sent_t *sent, const void *body);
/* Has the device read or write the fragment. False if it refused at once, which drops the lane. */
bool sent_post_rdma(sent_t *sent, const rdma_work_t *work);
/* A packet with no frame; `hello` only for that kind. False when out of memory. */
bool lane_signal(lane_t *lane, packet_kind_t kind, const hello_t *hello);
/* False if it acknowledges what was never sent. */
bool lane_on_ack(lane_t *lane, const packet_t *packet);
/* Before its endpoint is closed. Reinjects its packets, and expects nothing more of its sent records. */
void lane_abandon(lane_t *lane);

/* ---- reinject.c ---- */

/* Does nothing if it is retired or queued. */
void rtx_reinject(conn_t *conn, rtx_t *rtx);
void lane_reinject(lane_t *lane);
/* Marks the lanes that are late, and reinjects their packets if another lane can take them. */
void conn_check_late(conn_t *conn);

/* ---- send.c: ordered frames ---- */

void *conn_reserve(channel_t *channel, size_t length);
void conn_commit(channel_t *channel, const frame_t *frame);
bool conn_flushed(channel_t *channel);
void conn_send_frames(conn_t *conn);
/* False if it counts frames that were never sent. */
bool conn_on_delivered(conn_t *conn, uint32_t delivered);
/* Queues a frame of the connection's own, whatever the limit. False when out of memory. */
bool conn_post(conn_t *conn, const frame_t *frame, const void *body);

/* ---- receive.c ---- */

void multilane_on_packet(void *arg, device_t *device, const void *header, size_t header_length, const void *data,
                         size_t length);
void multilane_accept(multilane_t *net);
void conn_deliver_early(conn_t *conn);
/* With `all`, also those that could wait for a packet to ride on. */
void conn_send_acks(conn_t *conn, bool all);

/* ---- stripe.c: cutting transfers into fragments ---- */

void conn_weigh(const conn_t *conn, weights_t *weights);
void conn_send_fragments(conn_t *conn);

/* ---- transfer.c ---- */

transfer_way_t conn_choose(const channel_t *channel, size_t length);
comm_status_t conn_start(channel_t *channel, transfer_t *transfer, const void *key, size_t key_length);
/* Ends the reads, if a lane that has to carry its share cannot read. */
void conn_check_reads(conn_t *conn);
/* Moves it on to net->finished if nothing is left to wait for. */
void transfer_check(transfer_t *transfer);
void transfer_end(transfer_t *transfer, comm_status_t status);
void transfer_stop(transfer_t *transfer);
void multilane_finish_transfers(multilane_t *net);

/* ---- tally.c: counting the bytes that the peer reads ---- */

/* We have read so many by RDMA. */
void lane_count_read(lane_t *lane, size_t length);
void lane_count_sent(lane_t *lane, size_t length);
void conn_tell_reads(conn_t *conn);
void conn_on_read_frame(conn_t *conn, const frame_t *frame);

/* ---- one_sided*.c: puts, gets and atomics by the cards ---- */

void one_sided_init(multilane_t *net);
/* After every region was revoked and every connection closed, and before the devices go. */
void one_sided_destroy(multilane_t *net);
void one_sided_close(conn_t *conn);
void one_sided_tick(conn_t *conn);
comm_status_t one_sided_on_frame(conn_t *conn, const frame_t *frame, const void *body);
bool conn_access(channel_t *channel, channel_access_t *access);
exposed_region_t *multilane_expose_region(iface_t *iface, uint64_t name, void *buffer, size_t length, bool atomics);
void multilane_revoke_region(exposed_region_t *region);
void multilane_own_atomic(exposed_region_t *region, channel_access_t *access);
void multilane_cancel_accesses(iface_t *iface);

/* ---- registration.c ---- */

registration_t *multilane_register(iface_t *iface, void *buffer, size_t length);
void multilane_deregister(registration_t *registration);
/* A long-lived one that covers the buffer, or else a new one. NULL when out of memory. */
registration_t *registration_get(multilane_t *net, void *buffer, size_t length, bool keyed);
void registration_release(registration_t *registration);
/* NULL if that device cannot register it. */
memory_handle_t *registration_handle(registration_t *registration, size_t port);
/* For a keyed one. Writes that device's key and returns its length, or 0. */
size_t registration_pack(registration_t *registration, size_t port, void *key);

/* ---- rdma.c: the side of a transfer that reads or writes ---- */

comm_status_t transfer_open_rdma(conn_t *conn, transfer_t *transfer, const void *key, size_t length);
/* Once no device has an operation of it. */
void transfer_close_rdma(transfer_t *transfer);
/* The longest read or write of it on that lane; 0 if the lane has to carry frames. */
size_t transfer_rdma_max(const transfer_t *transfer, const lane_t *lane);
/* Whether its next fragment has to wait until earlier ones have landed. */
bool transfer_awaits_stages(const transfer_t *transfer);
/* Takes a stage that has been read into. */
void transfer_land(transfer_t *transfer, struct stage *stage);
/* Posts a queued fragment, or else changes the lane or the transfer so that it is not asked again. False when out of
 * memory. */
bool lane_post_rdma(lane_t *lane, rtx_t *rtx);
void lane_forget_keys(lane_t *lane);
void stage_release(multilane_t *net, struct stage *stage);
/* As the interface is destroyed. */
void multilane_free_stages(multilane_t *net);

/* ---- exposure.c: the side that is read or written ---- */

size_t conn_expose(channel_t *channel, void *buffer, size_t length, void *key, exposure_t **exposure);
bool multilane_revoke(exposure_t *exposure);
void conn_orphan_exposures(conn_t *conn);
/* While a packet without data is being received on it. */
void lane_try_guard(lane_t *lane);
void lane_retire_guard(lane_t *lane);

#endif
