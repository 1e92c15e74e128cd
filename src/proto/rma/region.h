/* The owner's side of remote memory: its regions, and the requests that peers send for them. */
#ifndef PROTO_RMA_REGION_H
#define PROTO_RMA_REGION_H

#include "proto/rma/rma.h"

/* Recycled as a region only, because a cached route may point at `own`. */
struct comm_region {
    rma_t *rma;
    char *base;
    region_key_t key;
    region_record_t *record; /* `shared` if the buffer is in the heap, else &own */
    region_record_t *shared; /* made at first need, and kept through recycling */
    region_record_t own;
    registration_t *registrations[IFACES_MAX]; /* each made for the first long transfer on that interface */
    exposed_region_t *exposed[IFACES_MAX];     /* for peers' hardware */
    size_t atomic_iface, atomics;              /* with COMM_ACCESS_NIC_ATOMICS: whose card does them; those under way */
    list_t services;                           /* long puts and gets under way */
    list_t claims;                             /* to its lock, in order */
    list_t claimed;                            /* in the list of regions that have any */
    bool waited_for;                           /* some have not been granted */
    list_t sibling;
};

/* Failure sets the thread's error line. */
comm_status_t region_register(rma_t *rma, void *buffer, size_t length, unsigned access, comm_region_t **region);

/* Deregistration: revoke, make progress until it is idle, free. A peer that ends a direct access wakes nobody. */
void region_revoke(comm_region_t *region);
bool region_idle(const comm_region_t *region);
void region_free(comm_region_t *region);

/* ---- For the rest of remote memory ---- */

/* NULL unless it is registered. */
comm_region_t *region_find(const rma_t *rma, uint64_t id);
void regions_init(rma_t *rma);
/* Revokes them all, for finalize, once the interfaces have canceled their accesses. */
void regions_close(rma_t *rma);
void regions_destroy(rma_t *rma);
void regions_lose_peer(rma_t *rma, const peer_t *peer);
comm_status_t region_on_request(rma_t *rma, peer_t *peer, const frame_t *frame, const void *body);

#endif
