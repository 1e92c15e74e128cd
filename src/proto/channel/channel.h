/*
 * A channel is everything that carries data to one peer: frames, delivered once and in order, and transfers of bulk
 * data. An interface is what the channels of one kind share, such as an arena or a set of devices. The protocols
 * above see only this header, and go by what a channel says that it can do, never by its kind.
 *
 * No call blocks. Operations marked optional are NULL in a kind that has no use for them.
 */
#ifndef PROTO_CHANNEL_CHANNEL_H
#define PROTO_CHANNEL_CHANNEL_H

#include <comm/lanes.h>

#include "proto/channel/access.h"
#include "proto/channel/address.h"
#include "proto/channel/doorbell.h"
#include "proto/channel/frame.h"
#include "proto/memory/layout.h"

enum {
    IFACES_MAX = 2
};

/* The longest description of an exposed buffer. */
#define EXPOSURE_KEY_MAX ((size_t)LIMIT_LANES * (DEVICE_KEY_MAX + 16) + 48)

typedef struct iface iface_t;
typedef struct channel channel_t;

typedef enum {
    TRANSFER_FRAMES, /* the source sends DATA frames */
    TRANSFER_WRITE,  /* the source writes into the sink's exposed buffer; any part may come as DATA frames instead */
    TRANSFER_READ    /* the sink reads from the source's exposed buffer */
} transfer_way_t;

/* The stores that a sink wants its DATA frames written with, where it reads them in place. */
typedef enum {
    STORES_ANY,
    STORES_ORDINARY,
    STORES_STREAMING
} stores_t;

/* What a sink sees of a buffer that its source may have exported. */
typedef enum {
    EXPORT_NONE,    /* it cannot be pulled from, or no longer */
    EXPORT_LEFT,    /* the source has not polled since, so it may have gone to compute */
    EXPORT_ATTENDED /* it has, so it is probably waiting, and will answer a CTS */
} export_state_t;

/* The movement of bytes [start, end) of `data`, by whichever side is active. */
typedef struct transfer {
    transfer_way_t way;
    layout_t *data;    /* in one piece for a read, unless the channel `reads_scattered` */
    size_t start, end; /* start < end */
    uint64_t remote;   /* the `id` of its DATA frames */
    stores_t stores;
    /* Runs once, and from then on nothing touches `data`. COMM_OK: all of it has been or will be delivered, unless
     * the channel fails. COMM_ERR_UNSUPPORTED: the channel can no longer read, so ask for the data instead. */
    void (*done)(struct transfer *transfer, comm_status_t status);

    /* What a read has to add to its status. */
    bool conclusive; /* it could not have succeeded after the source had taken its buffer back */
    size_t landed;   /* data that is not in one piece has had the bytes before this, and no others */

    /* The rest is the channel's. */
    iface_t *iface;
    channel_t *channel; /* NULL once it has ended, though a device may still hold the buffer */
    list_t sibling, turn;
    size_t next; /* the first byte that has not been sent */
    uint32_t unacked, holds, failures;
    comm_status_t status;
    struct rdma_transfer *rdma;
} transfer_t;

/* A local buffer that the peer may write to or read from. */
typedef struct {
    iface_t *iface;
    /* Set by the owner. */
    bool written;               /* the peer writes to it */
    void (*revoked)(void *arg); /* see iface_ops_t.revoke */
    void *arg;
} exposure_t;

/* A long-lived buffer whose registrations with the devices are kept. */
typedef struct registration registration_t;

typedef struct {
    /* Starts to reach the peer. `devices` is the rest of its address. Failure sets the thread's error line:
     * COMM_ERR_PEER_FAILED if the process is gone, and after COMM_ERR_NO_MEMORY it may be called again. */
    comm_status_t (*connect)(channel_t *channel, const address_t *address, const void *devices, size_t length);
    /* Frees the channel, and ends its transfers with an error, now or later. Not from inside an event. */
    void (*close)(channel_t *channel);

    /* Room for a body of up to body_max bytes, or NULL until `writable`. Works as soon as `connect` has returned. */
    void *(*reserve)(channel_t *channel, size_t length);
    /* Sends the body just reserved; `frame->length` is at most what was asked for. */
    void (*commit)(channel_t *channel, const frame_t *frame);
    /* Whether all that was committed would reach the peer if we closed now. Hurries that along. */
    bool (*flushed)(channel_t *channel);

    /* Optional; without it, always TRANSFER_FRAMES. The best way for that many contiguous bytes. */
    transfer_way_t (*choose)(const channel_t *channel, size_t length);
    /* For a way that `choose` gave. Writes the key that the peer needs and returns its length, or 0 on failure. */
    size_t (*expose)(channel_t *channel, void *buffer, size_t length, void *key, exposure_t **exposure);
    /* The caller has filled in the fields up to `done`. `key` is from the peer's `expose`, for a write or a read.
     * After an error, such as COMM_ERR_INVALID for a bad key, `done` does not run. */
    comm_status_t (*start)(channel_t *channel, transfer_t *transfer, const void *key, size_t key_length);
    /* Optional. The caller has filled in the fields up to `done`. False declines it, and `done` does not run. */
    bool (*access)(channel_t *channel, channel_access_t *access);

    /* Optional, all four or none; they need data_in_order. Lets the peer pull from a buffer with no help from us,
     * until `unexport`. `id` is never reused. It may come to nothing, which only the peer learns. */
    void (*export)(channel_t *channel, uint64_t id, const void *buffer, size_t length);
    /* Of the peer's export, once connected. `mapped`: pulling from it is a plain copy. */
    export_state_t (*export_state)(channel_t *channel, uint64_t id, bool *mapped);
    /* Copies from it. After false, `to` may hold anything. */
    bool (*pull)(channel_t *channel, uint64_t id, size_t offset, void *to, size_t length);
    /* Where its first `length` bytes lie here until the next progress, or NULL. What was read from there counts only if
     * a later call still finds it. */
    const void *(*map)(channel_t *channel, uint64_t id, size_t length);

    /* Whether the peer has shown a sign of life since the last call. Called at each liveness tick. */
    bool (*heard)(channel_t *channel);
    /* Optional. Follows `heard`, once `silence` is up to date. True, which needs `may_rest`, if it has no use for
     * either call until it reports `stirred`. */
    bool (*tick)(channel_t *channel, nanos_t elapsed);
    /* Optional; needed by a kind that may never connect. Appends what it knows of the peer's silence: before
     * `connected` to "rank 3 ", and after it to a whole sentence. */
    void (*explain)(const channel_t *channel, char *text, size_t capacity);
    /* As comm_lanes. */
    size_t (*lanes)(const channel_t *channel, size_t capacity, comm_lane_info_t *lanes);
} channel_ops_t;

struct channel {
    const channel_ops_t *ops;
    iface_t *iface;
    proc_t proc;

    /* Written by its owner. */
    void *owner;
    nanos_t silence; /* for how long the peer has not been heard, counting only time in which we listened */
    bool manual;     /* the peer has no service thread, or has a debugger, so its silence means nothing */
    bool parting;    /* its end is expected, and worth no warning */
    bool may_rest;   /* nobody waits for the peer, so it need not be asked for signs of life */
    bool resting;    /* it gets no ticks */

    /* What it can do; written by the channel, and final once it is connected, `rts_data_max` aside. */
    bool data_in_order;       /* DATA frames do not overtake others, and the end of a transfer needs no FIN */
    bool reads_scattered;     /* it can read into data that is not in one piece */
    size_t body_max;          /* at least FRAME_BODY_MIN */
    size_t rts_data_max;      /* how much data is worth sending with an RTS */
    nt_copier_t *copier;      /* set if the peer reads a reserved body where it lies */
    doorbell_t doorbell;      /* `flags` is NULL unless the peer is on this node */
    _Atomic uint64_t *hazard; /* set if the peer's heap can be mapped; see rma/route.h */
    struct shm_channel *ring; /* set if short messages may bypass this table; see tag/direct.h */
};

/* How channels report to their owner. These run inside an interface's `poll` or `drain`, a task or an alarm, except
 * that `connected`, `failed` and `stirred` may also run inside any call on the channel. */
typedef struct {
    /* A process that knows our secret has opened a channel to us. COMM_OK gives the channel of this interface that
     * it belongs to; COMM_PENDING means not yet; an error turns it away. */
    comm_status_t (*incoming)(iface_t *iface, proc_t from, channel_t **channel);
    /* The peer's address has proved to be reachable. */
    void (*connected)(channel_t *channel);
    /* Once for each frame and, DATA aside, in the order sent. COMM_ERR_NO_MEMORY asks for the frame again later,
     * and COMM_ERR_INVALID says that it makes no sense. */
    comm_status_t (*frame)(channel_t *channel, const frame_t *frame, const void *body);
    /* A refused `reserve` may now succeed. */
    void (*writable)(channel_t *channel);
    /* It is of no further use, and has to be closed. `reason` completes "rank 3 ...", or is NULL if the peer's process
     * has ended. May come more than once. */
    void (*failed)(channel_t *channel, comm_status_t status, const char *reason);
    /* It was resting, and needs ticks again. */
    void (*stirred)(channel_t *channel);
} channel_events_t;

typedef struct {
    /* Fills in its part of our address. Returns how many bytes it has written to `devices`. */
    size_t (*pack)(const iface_t *iface, address_t *address, void *devices);
    /* Whether this kind serves that process, whose address has `length` bytes of devices. */
    bool (*reaches)(const iface_t *iface, proc_t proc, const address_t *address, size_t length);
    /* A channel that is not connected yet, though it may deliver frames. NULL when out of memory. */
    channel_t *(*open)(iface_t *iface, proc_t proc);

    /* One bounded round of work; nonzero if anything happened. */
    unsigned (*poll)(iface_t *iface);
    /* Optional. Before a sleep, and after a last `poll`: false when there is work now. */
    bool (*arm)(iface_t *iface);
    /* Housekeeping, before its channels' `heard` at each liveness tick. */
    void (*tick)(iface_t *iface);
    /* Optional. Delivers what a process wrote before it failed, whether or not it has a channel yet. */
    void (*drain)(iface_t *iface, proc_t proc);

    /* Ends a transfer early. `done` follows, perhaps inside this call. Also allowed after the channel's close. */
    void (*stop)(transfer_t *transfer);
    /* Once the peer has said that its transfer is over, or the channel is closed. True if the exposure is gone.
     * Otherwise a lost lane could still reach the buffer, and `revoked` runs once it no longer can. */
    bool (*revoke)(exposure_t *exposure);
    /* Optional. Exposures within this buffer then share its registrations. NULL when out of memory. */
    registration_t *(*register_buffer)(iface_t *iface, void *buffer, size_t length);
    void (*deregister_buffer)(registration_t *registration);
    /* Goes with a channel's `export`, and is allowed after its close. The buffer is the caller's again at once. */
    void (*unexport)(iface_t *iface, uint64_t id);
    /* Optional. Whether a live peer's hazard pointer holds `id`. */
    bool (*hazardous)(const iface_t *iface, uint64_t id);

    /* The rest is optional, and goes with the channel's `access`. */
    /* Lets peers access the buffer under a name that is never reused. Cheap until one does. With `atomics` they may do
     * those too, which then are atomic only with each other and with `own_atomic`. NULL if that cannot be had. */
    exposed_region_t *(*expose_region)(iface_t *iface, uint64_t name, void *buffer, size_t length, bool atomics);
    /* Once no `own_atomic` is under way on it. When this returns no peer reaches the buffer, whatever its state. */
    void (*revoke_region)(exposed_region_t *region);
    void (*own_atomic)(exposed_region_t *region, channel_access_t *access);
    /* Ends the accesses of all its channels, and its own atomics, inside this call. */
    void (*cancel_accesses)(iface_t *iface);
} iface_ops_t;

struct iface {
    const iface_ops_t *ops;
    const env_t *env;
    nanos_t tick_period;   /* the longest that it allows */
    size_t silent_writers; /* not 0 while a peer could write to an exposed region without waking us */

    /* Written by its owner, before the first poll. */
    const channel_events_t *events;
    void *owner;
    size_t index; /* below IFACES_MAX */
};

/* The part of channel_fill for scattered data and a channel with a copier. */
void channel_gather(channel_t *channel, layout_t *data, size_t offset, char *to, size_t length);

/* Reads data into a body that `reserve` gave. */
static inline void channel_fill(channel_t *channel, layout_t *data, size_t offset, void *to, size_t length)
{
    if (length < NT_COPY_FROM || !channel->copier)
        layout_read(data, offset, to, length);
    else if (!data->ops)
        nt_copy(channel->copier, to, (const char *)data->base + offset, length);
    else
        channel_gather(channel, data, offset, to, length);
}

static inline bool channel_is_local(const channel_t *channel)
{
    return channel->doorbell.flags != NULL;
}

/* A peer that is being watched is heard at least this often, if it runs. */
nanos_t channel_heartbeat(const env_t *env);
/* The silence that shows a peer to have been away for the whole time-out, though it was last heard a while before it
 * went; NEVER if there is no time-out. */
nanos_t channel_silence_max(const env_t *env);

/* ---- For the kinds ---- */

static inline void channel_stir(channel_t *channel)
{
    if (UNLIKELY(channel->resting))
        channel->iface->events->stirred(channel);
}

/* The `frame` and `failed` events. */
comm_status_t channel_deliver(channel_t *channel, const frame_t *frame, const void *body);
COLD void channel_fail(channel_t *channel, comm_status_t status, const char *format, ...) PRINTF(3, 4);
COLD void channel_report_gone(channel_t *channel);

#endif
