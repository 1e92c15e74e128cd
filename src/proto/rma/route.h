/*
 * From a key to its region, and direct access to one that is mapped here.
 *
 * A hazard pointer guards the access. The origin writes the region's id beside its ring in the owner's arena, then
 * reads the region's record. An owner that deregisters clears the record, then reads every hazard pointer. All four
 * steps are sequentially consistent, so the origin turns back or the owner waits for it: until it is done, or its
 * process has ended.
 */
#ifndef PROTO_RMA_ROUTE_H
#define PROTO_RMA_ROUTE_H

#include "proto/rma/state.h"

/* Checks the key, and contacts its owner. The route is good until the next call or progress; a copy of it, until its
 * peer is lost. COMM_PENDING while the owner is resolving, with a route that has only its key and peer.
 * On failure `why` says what is wrong. */
comm_status_t route_find(rma_t *rma, const region_key_t *key, const route_t **route, const char **why);
/* Why a direct access was turned back. */
comm_status_t route_refusal(const route_t *route);
/* The words for an error from the region's owner. */
const char *route_explain(const peer_t *peer, comm_status_t status);
/* Drops the routes to a peer, and its segments unless the program has mapped them. */
void routes_forget(rma_t *rma, rma_peer_t *target);
void routes_destroy(rma_t *rma);

static ALWAYS_INLINE void route_unprotect(const route_t *route)
{
    atomic_store_explicit(route->hazard, 0, memory_order_release);
}

static ALWAYS_INLINE bool route_protect(const route_t *route)
{
    atomic_store(route->hazard, route->key.id);
    if (LIKELY(atomic_load(route->live) == route->key.id))
        return true;
    route_unprotect(route);
    return false;
}

/* Of a route that is mapped. */
static inline region_record_t *route_record(const route_t *route)
{
    return CONTAINER_OF((_Atomic uint64_t *)route->live, region_record_t, id);
}

/* After a store to the region, which its owner may be waiting for. */
static ALWAYS_INLINE void route_wake(const route_t *route)
{
    if (UNLIKELY(atomic_load(&route->doorbell->flags->watching)))
        doorbell_wake(route->doorbell);
}

/* With vectors, which GCC's memcmp does not use. */
static ALWAYS_INLINE bool route_has_key(const route_t *route, const comm_key_t *key)
{
    typedef uint64_t pair_t __attribute__((vector_size(16), aligned(8), may_alias));
    const pair_t *a = (const void *)&route->key, *b = (const void *)key;
    const pair_t difference = (a[0] ^ b[0]) | (a[1] ^ b[1]) | (a[2] ^ b[2]) | (a[3] ^ b[3]);

    return !(difference[0] | difference[1]);
}

/* NULL unless the key's route is in the cache, and mapped. */
static ALWAYS_INLINE const route_t *route_cached(const rma_t *rma, const comm_key_t *key)
{
    const route_t *route = &rma->routes[key->opaque[COUNT_OF(key->opaque) - 1] % RMA_ROUTES];

    return LIKELY(route->live && route_has_key(route, key)) ? route : NULL;
}

/* Does `length` bytes of an allowed call from `done` on and, after the last, its atomic. False if the region is
 * gone. */
static ALWAYS_INLINE bool route_access(const route_t *route, const rma_call_t *call, size_t done, size_t length)
{
    const rma_request_t *access = &call->access;

    if (UNLIKELY(!route_protect(route)))
        return false;
    if (length && rma_is_get(access))
        copy_bytes((char *)call->buffer + done, route->base + access->offset + done, length);
    else if (length)
        copy_across(route->copier, route->base + access->offset + done, (const char *)call->buffer + done, length);
    const bool last_write = done + length == access->length && !rma_is_get(access);
    const uint64_t old = last_write ? rma_apply_atomic(access, route->base) : 0;
    route_unprotect(route);
    if (call->previous)
        *call->previous = old;
    if (last_write)
        route_wake(route);
    return true;
}

/* The short path: does the whole call and returns its route, or changes nothing and returns NULL. */
static ALWAYS_INLINE const route_t *rma_try(const rma_t *rma, const comm_key_t *key, const rma_call_t *call)
{
    const route_t *route = route_cached(rma, key);

    return LIKELY(route && call->access.length <= RMA_CHUNK && rma_allowed(&call->access, &route->key) &&
                  !rma_needs_card(&call->access, &route->key) && route_access(route, call, 0, call->access.length))
               ? route
               : NULL;
}

#endif
