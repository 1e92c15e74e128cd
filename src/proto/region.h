/* The owner's side of remote memory: its regions, and the orders that peers send for them. */
#ifndef PROTO_REGION_H
#define PROTO_REGION_H

#include "proto/peer.h"
#include "proto/rma_order.h"

/* Recycled as a region only, because a cached route may point at `own`. */
struct comm_region {
    engine_t *engine;
    char *base;
    region_key_t key;
    region_record_t *record; /* `shared` if the buffer is in the heap, else &own */
    region_record_t *shared; /* made at first need, and kept through recycling */
    region_record_t own;
    link_pin_t *pin; /* made for the first long transfer over a link */
    list_t services; /* long puts and gets under way */
    list_t sibling;
};

/* Failure sets the thread's error line. */
comm_status_t region_register(engine_t *engine, void *buffer, size_t length, unsigned access, comm_region_t **region);

/* Deregistration: withdraw, make progress until it is idle, free. A peer that ends a direct access wakes nobody. */
void region_withdraw(comm_region_t *region);
bool region_idle(const comm_region_t *region);
void region_free(comm_region_t *region);

/* ---- For the rest of remote memory ---- */

/* NULL unless it is registered. */
comm_region_t *region_find(const engine_t *engine, uint64_t id);
void regions_init(struct rma *rma);
/* Withdraws them all, for finalize. */
void regions_close(struct rma *rma);
void regions_destroy(struct rma *rma);
comm_status_t region_on_order(peer_t *peer, const frame_t *frame, const void *body);

#endif
