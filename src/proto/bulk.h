/*
 * The rendezvous: bytes move from a source to a sink once both are ready. The source writes an offer into a frame of
 * the caller's; the sink accepts or refuses it. Through a ring the data is then copied in chunks, both sides working
 * at once; over a link it is striped as fragments, puts or gets.
 */
#ifndef PROTO_BULK_H
#define PROTO_BULK_H

#include "proto/peer.h"

typedef struct bulk {
    /* The caller sets these two. `done` runs once, after which `data` is not touched and the bulk may be freed. */
    layout_t *data;
    void (*done)(struct bulk *bulk, comm_status_t status);

    peer_t *peer;
    list_t sibling;
    uint64_t id, remote; /* the transfer's names here and there; never reused */
    size_t missing;      /* bytes that a sink still expects as fragments */
    comm_status_t status;
    bool source;
    bool moving;    /* our job or stream is running */
    bool listening; /* the peer still has to say END */
    bool owing;     /* we still have to */
    link_window_t *window;
    link_job_t job;
    list_t stream;
} bulk_t;

/* An offer as it arrived. It points into the frame's body. */
typedef struct {
    uint64_t id;
    size_t length;
    const void *window, *prefix; /* the first bytes travel with the offer */
    size_t window_length, prefix_length;
} offer_t;

/* The most data that an offer can carry behind `head_length` bytes of the caller's. */
size_t bulk_prefix_max(const peer_t *peer, size_t head_length);
/* From an outgoing_t's emit: writes `frame`, whose body is `head`, the offer and the first `prefix` bytes of the data
 * (a multiple of LAYOUT_GRAIN, or all). COMM_PENDING if there is no room yet. Only after COMM_OK does `done` run. */
comm_status_t bulk_offer(bulk_t *bulk, peer_t *peer, frame_t *frame, const void *head, size_t head_length,
                         size_t prefix);
/* Reads the part of a body that follows the caller's head. False if it is malformed. */
bool bulk_parse(const void *bytes, size_t length, offer_t *offer);
/* Takes as much of the offer as `data` holds. `done` may run before this returns. */
void bulk_accept(bulk_t *bulk, peer_t *peer, const offer_t *offer);
/* Ends the source with `status`, without a transfer. */
void bulk_refuse(peer_t *peer, uint64_t id, comm_status_t status);
/* Gives up, on either side; both end with an error. `done` may run before this returns. */
void bulk_abort(bulk_t *bulk, comm_status_t status);

/* ---- For the engine ---- */

/* Ends the transfers of a failed peer, whose link is closed. */
void bulks_abandon(peer_t *peer);
/* Copies a few chunks into the peer's ring; true if any. */
bool bulk_stream(peer_t *peer);
comm_status_t bulk_on_pull(peer_t *peer, const frame_t *frame, const void *body);
comm_status_t bulk_on_data(peer_t *peer, const frame_t *frame, const void *body);
comm_status_t bulk_on_end(peer_t *peer, const frame_t *frame, const void *body);

#endif
