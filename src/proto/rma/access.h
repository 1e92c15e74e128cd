/*
 * The origin's side of a comm_access_t. A put or get with nothing scattered is left to rma.h. The others to one peer
 * wait in one queue, and from its head are applied directly if their region is mapped, or else sent as segments.
 */
#ifndef PROTO_RMA_ACCESS_H
#define PROTO_RMA_ACCESS_H

#include "proto/rma/latch.h"
#include "proto/rma/route.h"

static inline size_t access_length(const comm_access_t *access)
{
    return MAX(access->operand.length, access->result.length);
}

static inline bool access_is_plain(const comm_access_t *access)
{
    return !access->block_count && !access->operand.packer && !access->result.packer;
}

/* A value that does not fit its field becomes one that update_select refuses. */
static inline update_code_t access_code(const comm_access_t *access)
{
    const unsigned action = access->action, flags = access->flags;

    return (update_code_t){
        .action = (uint8_t)MIN(action, UINT8_MAX),
        .type = action >= COMM_ACCUMULATE ? (uint8_t)MIN((unsigned)access->type, UINT8_MAX) : 0,
        .op = action == COMM_ACCUMULATE ? (uint8_t)MIN((unsigned)access->op, UINT8_MAX) : 0,
        .flags = (uint8_t)(MIN(flags, UPDATE_FETCHES - 1U) | (access->result.length ? UPDATE_FETCHES : 0))};
}

/* The short path, for a plain accumulate whose buffers have been checked: does all of it, or nothing. */
static ALWAYS_INLINE bool access_try(rma_t *rma, const comm_key_t *key, const comm_access_t *access)
{
    const route_t *route = route_cached(rma, key);
    const update_code_t code = access_code(access);
    const size_t length = access_length(access);

    if (UNLIKELY(!route || !list_empty(&route->peer->rma->access.queue) || length - 1 >= LATCH_CHUNK ||
                 update_select(&rma->update, code) != COMM_OK || !update_takes(&rma->update, length) ||
                 update_needs(code) & ~route->key.access || update_defies_card(code, &route->key) ||
                 access->offset > route->key.length || length > route->key.length - access->offset))
        return false;
    region_record_t *record = route_record(route);
    if (UNLIKELY(!latch_try(rma, record)))
        return false;
    const bool live = atomic_load(&record->id) == route->key.id;
    if (LIKELY(live))
        update_plain(&rma->update, route->base + access->offset, access->operand.base,
                     access->result.length ? access->result.base : NULL, access->expected, length);
    latch_release(record);
    route_wake(route);
    return live;
}

/* What needs no key, for an access whose buffers have been checked. Failure sets the thread's error line. */
comm_status_t access_check(rma_t *rma, const comm_access_t *access);
/* After that check, and otherwise as rma_start. */
void access_start(rma_t *rma, comm_request_t *request, const comm_key_t *key, const comm_access_t *access);

/* ---- For the rest of remote memory ---- */

void accesses_init(rma_t *rma);
void accesses_open(rma_peer_t *target);
/* Ends those to one peer. */
void accesses_abandon(rma_peer_t *target, comm_status_t status);

#endif
