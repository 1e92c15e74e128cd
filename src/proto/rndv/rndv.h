/*
 * The rendezvous: bytes move from a source to a sink once both are ready. The source puts an RTS into a frame of the
 * caller's; the sink accepts or refuses it; and the channel moves the data in whichever way it finds best.
 */
#ifndef PROTO_RNDV_RNDV_H
#define PROTO_RNDV_RNDV_H

#include "proto/rndv/pull.h"

/* Of one side. docs/design.md has the diagram. */
typedef enum {
    RNDV_OFFERED,   /* source: the RTS is sent */
    RNDV_RECEIVING, /* sink: the source moves the data, or we pull it */
    RNDV_MOVING,    /* our channel moves the data */
    RNDV_STOPPING,  /* it has failed here, and the channel has yet to let go of the buffer */
    RNDV_DRAINING,  /* the peer has ended it, and the channel has yet to let go */
    RNDV_CLOSING,   /* we are done, and wait for the peer's FIN */
    RNDV_REVOKING   /* both are done, and a lost lane may still reach the buffer */
} rndv_state_t;

typedef struct rndv {
    /* Runs once, after which the data is not touched and this may be freed. */
    void (*done)(struct rndv *rndv, comm_status_t status);
    peer_t *peer;
    list_t sibling;
    uint64_t id; /* our name for it, never reused; the peer's is transfer.remote, 0 until known */
    rndv_state_t state;
    comm_status_t status; /* COMM_PENDING until the outcome is known */
    bool source;
    size_t missing; /* bytes that a sink still expects as DATA frames */
    exposure_t *exposure;
    iface_t *exporter; /* set if a source has exported its buffer */
    pull_t pull;
    transfer_t transfer;
} rndv_t;

/* An RTS as it arrived. It points into the frame's body. */
typedef struct {
    uint64_t id;
    size_t length;
    const void *key, *prefix; /* of the source's exposed buffer; and the first bytes of the data */
    size_t key_length, prefix_length;
} rts_t;

/* Before rndv_offer or rndv_accept. */
static inline void rndv_prepare(rndv_t *rndv, layout_t *data, void (*done)(rndv_t *rndv, comm_status_t status))
{
    rndv->transfer.data = data;
    rndv->done = done;
}

/* The most data worth sending with an RTS that has no head. */
size_t rndv_prefix_max(const peer_t *peer);
/* From an outgoing_t's emit: writes `frame`, whose body is `head`, the RTS and the first `prefix` bytes of the data
 * (a multiple of LAYOUT_GRAIN, or all). COMM_PENDING if there is no room yet. Only after COMM_OK does `done` run. */
comm_status_t rndv_offer(rndv_t *rndv, peer_t *peer, frame_t *frame, const void *head, size_t head_length,
                         size_t prefix);
/* Reads the part of a body that follows the caller's head. False if it is malformed. */
bool rndv_parse(const void *bytes, size_t length, rts_t *rts);
/* Takes as much as the sink's data holds. `done` may run before this returns. */
void rndv_accept(rndv_t *rndv, peer_t *peer, const rts_t *rts);
/* Ends the source with `status`, without a transfer. */
void rndv_refuse(peer_t *peer, uint64_t id, comm_status_t status);
/* Gives up, on either side; both end with an error, unless the peer has ended it already. `done` may run before this
 * returns. */
void rndv_abort(rndv_t *rndv, comm_status_t status);

/* The first of `count` ids in a row that no transfer has, for exports of the caller's own. */
static inline uint64_t rndv_take_ids(peers_t *peers, unsigned count)
{
    return (peers->rndv.last_id += count) - count + 1;
}

/* ---- For the engine ---- */

void rndv_init(peers_t *peers);
void rndv_destroy(peers_t *peers);
/* Ends the transfers of a failed peer, whose channel is closed. */
void rndv_abandon(peer_t *peer);

#endif
