/*
 * Gathers every rank's snapshot at one rank. The question travels down a binomial tree, whose edges are those that
 * finalize uses too, and each rank answers at once and passes on its children's answers. Where a child is lost or
 * silent, its parent asks the grandchildren. Nothing is ever concluded about a peer's health here.
 */
#ifndef INSPECT_GATHER_H
#define INSPECT_GATHER_H

#include "inspect/snapshot.h"
#include "proto/peer/peer.h"

/* How long a rank has to answer. */
#define GATHER_PATIENCE SECOND

/* The kinds of FRAME_INSPECT. The first three ask for the `value` ranks from the receiver on, and `id` is the asker's
 * token. They differ only in their purpose, which `take` is told. */
typedef enum {
    INSPECT_VIEW,
    INSPECT_REPORT,   /* a stall report may be made of the answers */
    INSPECT_REPORTED, /* it has been */
    INSPECT_ANSWER,   /* to token `id`; the body is a snapshot */
    INSPECT_STALLED,  /* these two are for inspector.h */
    INSPECT_HEARD
} inspect_frame_t;

typedef struct gatherer {
    peers_t *peers;
    /* Takes our own snapshot. It runs from a task. */
    void (*take)(struct gatherer *gatherer, snapshot_t *snapshot, inspect_frame_t purpose);
    list_t relays; /* our parts in gathers, oldest first */
    uint64_t last_token;
    task_t task;
} gatherer_t;

/* Gets one checked snapshot for each rank, in an array that it frees. It runs from a task. */
typedef void gather_done_fn(void *arg, snapshot_t *snapshots, int size);

void gatherer_init(gatherer_t *gatherer, peers_t *peers, void (*take)(gatherer_t *, snapshot_t *, inspect_frame_t));
/* Abandons the gathers under way; their `done` does not run. */
void gatherer_destroy(gatherer_t *gatherer);
/* At each liveness tick. */
void gatherer_tick(gatherer_t *gatherer);
/* For the first four kinds of frame, from a rank of our job. */
comm_status_t gatherer_on_frame(gatherer_t *gatherer, peer_t *peer, const frame_t *frame, const void *body);

/* False when out of memory. Otherwise it always ends, whatever the other ranks do. */
bool gather_start(gatherer_t *gatherer, inspect_frame_t purpose, gather_done_fn *done, void *arg);
/* Sends a FRAME_INSPECT to a rank of our job. False if it is lost, or so far behind that it is better left alone. */
bool gather_post(const gatherer_t *gatherer, int rank, frame_t frame, const snapshot_t *body);

#endif
