/*
 * A region's lock. A process that maps the region takes it with no help, if nobody is in the way: it writes its name
 * into the region's record, and then looks for others. Everybody else asks the owner, who keeps them in line. The owner
 * first shuts the record's gate and then looks at the names. All those steps are sequentially consistent, so of two who
 * come at once at least one sees the other; and nobody passes those who wait.
 *
 * A holder that fails keeps the lock, since what it guarded may be half changed. Those whom it would hold up fail.
 */
#ifndef PROTO_RMA_LOCK_H
#define PROTO_RMA_LOCK_H

#include "proto/rma/state.h"

/* The short path. After false, lock_start has to follow. */
bool lock_try(rma_t *rma, const comm_key_t *key, bool exclusive);
/* `request` has been through request_init. It may end inside the call. */
void lock_start(rma_t *rma, comm_request_t *request, const comm_key_t *key, bool exclusive);
/* Failure sets the thread's error line. */
comm_status_t lock_give_back(rma_t *rma, const comm_key_t *key);

/* World ranks. */
typedef struct {
    int32_t waiter, holder;
} lock_wait_t;

/* Who of this job waits for whom at our regions' locks. Returns how many it has written. */
size_t locks_list_waits(const rma_t *rma, size_t capacity, lock_wait_t *waits);

/* ---- For the rest of remote memory ---- */

void locks_init(rma_t *rma);
/* As a region is registered, and as it is revoked. */
void lock_open(comm_region_t *region);
void lock_close(comm_region_t *region, comm_status_t status);
/* Ends our waits for a peer's locks, and forgets those that we hold. */
void locks_abandon(rma_peer_t *target, comm_status_t status);
void locks_lose_peer(rma_t *rma, const peer_t *peer);
/* At each liveness tick: watches the holders that others wait for. */
void locks_tick(rma_t *rma);

#endif
