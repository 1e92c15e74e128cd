/*
 * Remote memory, as its users see it. An access goes straight to the memory if this process can map the region, to the
 * channel's hardware if that takes it, and otherwise as an RMA request to its owner. Every failure is the request's,
 * which may end inside the call that starts it.
 */
#ifndef PROTO_RMA_RMA_H
#define PROTO_RMA_RMA_H

#include "proto/request/request.h"
#include "proto/rma/wire.h"

typedef struct rma rma_t;

typedef struct {
    rma_request_t access;
    void *buffer;
    uint64_t *previous; /* may be NULL */
} rma_call_t;

/* `request` has been through request_init. Not from inside a device's event. */
void rma_start(rma_t *rma, comm_request_t *request, const comm_key_t *key, const rma_call_t *call);
/* Of a pending request: whether it needs only our own progress. */
bool rma_is_direct(const comm_request_t *request);

extern const request_class_t rma_put_class, rma_get_class, rma_atomic_class;

/* Only fills in the request. */
static inline void rma_begin(comm_request_t *request, const env_t *env, const region_key_t *key,
                             const rma_request_t *access)
{
    const bool atomic = access->atomic != RMA_NO_ATOMIC && access->length == 0;
    const request_class_t *type = rma_is_get(access) ? &rma_get_class : atomic ? &rma_atomic_class : &rma_put_class;

    request_begin(request, type, key->job == env->self.job ? key->rank : COMM_NO_RANK, 0);
    request->length = atomic ? sizeof(uint64_t) : access->length;
}

/* The request ends once `word` compares with `value` as asked. `seen` may be NULL. */
void rma_wait_signal(rma_t *rma, comm_request_t *request, const uint64_t *word, comm_until_t until, uint64_t value,
                     uint64_t *seen);
/* Forgets such a request, which stays COMM_PENDING. */
void rma_forget_signal(comm_request_t *request);
/* For a pending wait that the program asks about: if its word is ready, the next progress looks at it first. */
void rma_hurry_signal(comm_request_t *request);

/* COMM_PENDING while the owner is resolving. Failures set the thread's error line. */
comm_status_t rma_map(rma_t *rma, const comm_key_t *key, unsigned access, void **pointer);
/* False if `pointer` is not mapped. */
bool rma_unmap(rma_t *rma, const void *pointer);

/* ---- For the engine ---- */

/* `doorbell` is our own. */
void rma_init(rma_t *rma, peers_t *peers, heap_t *heap, const doorbell_t *doorbell);
/* For finalize: ends every access and wait, and revokes every region. */
void rma_close(rma_t *rma);
void rma_destroy(rma_t *rma);
/* The peer has failed, and its queues and transfers have been told. */
void rma_lose_peer(rma_t *rma, peer_t *peer);

#endif
