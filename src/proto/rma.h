/*
 * Remote memory, as its users see it. An access goes straight to the memory if this process can map the region, and
 * otherwise as an order to its owner. Every failure is the request's, which may end inside the call that starts it.
 */
#ifndef PROTO_RMA_H
#define PROTO_RMA_H

#include "proto/request.h"
#include "proto/rma_order.h"

typedef struct {
    rma_order_t order;
    void *buffer;
    uint64_t *previous; /* may be NULL */
} rma_call_t;

/* `request` has been through request_init. Not from inside a device's event. */
void rma_start(comm_request_t *request, const comm_key_t *key, const rma_call_t *call);
/* Of a pending request: whether it needs only our own progress. */
bool rma_is_direct(const comm_request_t *request);

extern const request_class_t rma_put_class, rma_get_class, rma_atomic_class;

/* Only fills in the request. */
static inline void rma_begin(comm_request_t *request, const region_key_t *key, const rma_order_t *order)
{
    const bool atomic = order->change != CHANGE_NONE && order->length == 0;
    const request_class_t *type = order_is_get(order) ? &rma_get_class : atomic ? &rma_atomic_class : &rma_put_class;

    request_begin(request, type, key->job == request->engine->self.job ? key->rank : COMM_NO_RANK, 0);
    request->length = atomic ? sizeof(uint64_t) : order->length;
}

/* The request ends once `word` compares with `value` as asked. `seen` may be NULL. */
void rma_watch(comm_request_t *request, const uint64_t *word, comm_until_t until, uint64_t value, uint64_t *seen);
/* Forgets such a request, which stays COMM_PENDING. */
void rma_unwatch(comm_request_t *request);

/* Failures set the thread's error line. */
comm_status_t rma_map(engine_t *engine, const comm_key_t *key, unsigned access, void **pointer);
/* False if `pointer` is not mapped. */
bool rma_unmap(engine_t *engine, const void *pointer);

/* ---- For the engine ---- */

/* The peer has failed, and its queues and transfers have been told. */
void rma_lose_peer(peer_t *peer);
comm_status_t rma_on_frame(peer_t *peer, const frame_t *frame, const void *body);

#endif
