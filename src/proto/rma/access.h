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

_Static_assert(offsetof(comm_access_t, offset) == sizeof((update_t *)NULL)->source, "its first members give its kind");

/* Whether the access is of the kind that `rma->update` holds. */
static ALWAYS_INLINE bool access_repeats(const rma_t *rma, const comm_access_t *access)
{
    const volatile comm_access_t *fresh =
        access; /* a load that spanned two of its members would wait for their stores */
    const uint32_t *source = rma->update.source;

    return fresh->action == source[0] && fresh->type == source[1] && fresh->op == source[2] &&
           fresh->flags == source[3] && !access->result.length == !(rma->update.code.flags & UPDATE_FETCHES);
}

/* Makes it so. False if it is no accumulate, or makes no sense. */
bool access_select(rma_t *rma, const comm_access_t *access);

/* The short path, for an accumulate whose data has neither packers nor blocks: does all of it, or nothing. */
static ALWAYS_INLINE bool access_try(rma_t *rma, const comm_key_t *key, const comm_access_t *access)
{
    const route_t *route = route_cached(rma, key);
    const update_t *update = &rma->update;
    const size_t fetched = access->result.length;

    if (UNLIKELY(!route || !(LIKELY(access_repeats(rma, access)) || access_select(rma, access))))
        return false;
    const bool writes = update->code.action != COMM_FETCH;
    const size_t length = writes ? access->operand.length : fetched;
    if (UNLIKELY((writes ? !access->operand.base : access->operand.length != 0) ||
                 (fetched && (fetched != length || !access->result.base)) || length - 1 >= LATCH_CHUNK ||
                 !update_takes(update, length) || (route->key.access & update->heeds) != update->needs ||
                 access->offset > route->key.length || length > route->key.length - access->offset ||
                 !list_empty(&route->peer->rma->access.queue)))
        return false;
    region_record_t *record = route_record(route);
    if (UNLIKELY(!latch_try(rma, record)))
        return false;
    const bool live = atomic_load(&record->id) == route->key.id;
    if (LIKELY(live))
        update_plain(update, route->base + access->offset, access->operand.base, fetched ? access->result.base : NULL,
                     access->expected, length);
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
