/* RMA requests as a channel's hardware takes them; see channel/access.h. */
#ifndef PROTO_RMA_HARDWARE_H
#define PROTO_RMA_HARDWARE_H

#include "proto/channel/access.h"
#include "proto/rma/wire.h"

/* A key's check word covers its length and rights, so one that was edited names no region. */
static inline uint64_t hardware_name(const region_key_t *key)
{
    return key->check;
}

/* Whether hardware may do all of it. An empty request is left to the owner, who alone can say that its key is stale. */
static inline bool hardware_may_serve(const rma_request_t *request, const region_key_t *key)
{
    return request->atomic == RMA_NO_ATOMIC ? request->length != 0 : rma_needs_card(request, key);
}

/* These two fill in all of the caller's part but `done`. */
static inline void hardware_set_copy(channel_access_t *access, const rma_request_t *request, const region_key_t *key,
                                     void *buffer)
{
    access->kind = rma_is_get(request) ? ACCESS_GET : ACCESS_PUT;
    access->region = hardware_name(key);
    access->offset = request->offset;
    access->buffer = buffer;
    access->length = request->length;
}

static inline void hardware_set_atomic(channel_access_t *access, const rma_request_t *request, const region_key_t *key)
{
    const bool swap = request->atomic == RMA_COMPARE_SWAP;

    access->kind = swap ? ACCESS_COMPARE_SWAP : ACCESS_ATOMIC;
    access->region = hardware_name(key);
    access->offset = request->word;
    access->atomic = swap ? COMM_ATOMIC_SWAP : (comm_atomic_t)request->atomic;
    access->operand = request->operand;
    access->expected = request->expected;
}

#endif
