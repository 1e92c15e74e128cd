/* The public calls that allocate memory for peers to map, and that expose, watch and map regions. */
#include <stdio.h>

#include "core/api/rma/rma.h"
#include "proto/rma/region.h"
#include "proto/rma/route.h"

comm_status_t comm_alloc(comm_context_t *context, size_t length, void **buffer)
{
    const comm_status_t status = buffer ? entry_lock(context, __func__) : entry_null(__func__, "buffer");

    return status == COMM_OK ? entry_leave(context, __func__, heap_alloc(&context->engine.heap, length, buffer))
                             : status;
}

void comm_free(comm_context_t *context, void *buffer)
{
    if (!buffer || entry_lock(context, __func__) != COMM_OK)
        return;
    if (!heap_free(&context->engine.heap, buffer))
        log_line(&context->engine.env.log, LOG_WARN,
                 "comm_free: %p is not from this context's comm_alloc, or is free already", buffer);
    context_leave(context);
}

static comm_status_t check_access(const char *call, unsigned access, unsigned options)
{
    const unsigned rights = access & ~options;

    return rights && !(rights & ~(unsigned)(COMM_ACCESS_READ | COMM_ACCESS_WRITE))
               ? COMM_OK
               : error_set(COMM_ERR_INVALID, "%s: `access` is %u, not COMM_ACCESS_READ, COMM_ACCESS_WRITE or both",
                           call, access);
}

comm_status_t comm_region_register(comm_context_t *context, void *buffer, size_t length, unsigned access,
                                   comm_region_t **region)
{
    if (!region || (!buffer && length))
        return entry_null(__func__, region ? "buffer" : "region");
    if (length > PTRDIFF_MAX)
        return error_set(COMM_ERR_INVALID, "%s: no buffer has %zu bytes; was the length negative?", __func__, length);
    comm_status_t status = check_access(__func__, access, COMM_ACCESS_NIC_ATOMICS);
    if (status == COMM_OK)
        status = entry_lock(context, __func__);
    if (status != COMM_OK)
        return status;
    return entry_leave(context, __func__, region_register(&context->engine.rma, buffer, length, access, region));
}

comm_key_t comm_region_key(const comm_region_t *region)
{
    comm_key_t key = {{0}};

    if (region)
        memcpy(&key, &region->key, sizeof key);
    return key;
}

static bool is_idle(waiter_t *waiter)
{
    return region_idle(waiter->arg);
}

static void describe_deregistering(const waiter_t *waiter, char *text, size_t capacity)
{
    const comm_region_t *region = waiter->arg;

    snprintf(text, capacity, "comm_region_deregister of %p, %s", (void *)region->base,
             list_empty(&region->services) && !region->atomics
                 ? "which a process on this node is copying; it may have been stopped"
                 : "which a peer's access can still reach");
}

/* A process that finishes its copy wakes nobody, so the wait must keep polling. */
static void yield_to_copier(waiter_t *waiter)
{
    (void)waiter;
    sched_yield();
}

comm_status_t comm_region_deregister(comm_region_t *region)
{
    if (!region)
        return entry_null("comm_region_deregister", "region");
    comm_context_t *context = context_of(CONTAINER_OF(region->rma, engine_t, rma));
    const comm_status_t status = context_enter(context, "comm_region_deregister");
    if (status != COMM_OK)
        return status;
    region_revoke(region);
    wait_until(
        context,
        &(waiter_t){
            .ready = is_idle, .describe = describe_deregistering, .between_polls = yield_to_copier, .arg = region},
        -1);
    region_free(region);
    context_leave(context);
    return COMM_OK;
}

static comm_status_t signal_wait(const char *call, comm_context_t *context, const uint64_t *word, comm_until_t until,
                                 uint64_t value, int timeout_ms, uint64_t *seen, comm_request_t **handle)
{
    comm_request_t own, *request;

    if (!word || (uintptr_t)word % sizeof *word)
        return error_set(COMM_ERR_INVALID, "%s: `word` is NULL, or not aligned to 8 bytes", call);
    if ((unsigned)until > COMM_UNTIL_AT_LEAST)
        return error_set(COMM_ERR_INVALID, "%s: %d is not a comm_until_t", call, (int)until);
    OBSERVE_AS(context, call, 0, !handle && timeout_ms == 0);
    const comm_status_t status = entry_begin(context, call, handle, &own, &request);
    if (status != COMM_OK)
        return status;
    rma_wait_signal(&request_engine(request)->rma, request, word, until, value, seen);
    if (!handle && request->status == COMM_PENDING && !wait_for_request_within(context, request, timeout_ms)) {
        rma_forget_signal(request);
        entry_leave_idle(context, true);
        return COMM_PENDING;
    }
    return entry_end(context, request, handle, NULL);
}

comm_status_t comm_signal_wait(comm_context_t *context, const uint64_t *word, comm_until_t until, uint64_t value,
                               int timeout_ms, uint64_t *seen)
{
    return signal_wait("comm_signal_wait", context, word, until, value, timeout_ms, seen, NULL);
}

comm_status_t comm_isignal_wait(comm_context_t *context, const uint64_t *word, comm_until_t until, uint64_t value,
                                uint64_t *seen, comm_request_t **request)
{
    if (!request)
        return entry_null("comm_isignal_wait", "request");
    return signal_wait("comm_isignal_wait", context, word, until, value, -1, seen, request);
}

static bool is_resolved(waiter_t *waiter)
{
    const peer_t *owner = waiter->arg;

    return owner->state != PEER_RESOLVING;
}

void rma_await_route(comm_context_t *context, const comm_key_t *key)
{
    const region_key_t read = region_key_read(key);
    const route_t *route;
    const char *why;

    while (route_find(&context->engine.rma, &read, &route, &why) == COMM_PENDING)
        wait_until(context, &(waiter_t){.ready = is_resolved, .arg = route->peer}, -1);
}

comm_status_t comm_region_map(comm_context_t *context, const comm_key_t *key, unsigned access, void **pointer,
                              size_t *length)
{
    comm_status_t status = key && pointer ? check_access(__func__, access, COMM_ACCESS_ANY_LANE)
                                          : entry_null(__func__, key ? "pointer" : "key");

    if (status == COMM_OK)
        status = entry_lock(context, __func__);
    if (status != COMM_OK)
        return status;
    rma_await_route(context, key);
    status = entry_leave(context, __func__, rma_map(&context->engine.rma, key, access, pointer));
    if (status == COMM_OK && length)
        *length = region_key_read(key).length;
    return status;
}

comm_status_t comm_region_unmap(comm_context_t *context, void *pointer)
{
    comm_status_t status = entry_lock(context, __func__);

    if (status != COMM_OK)
        return status;
    if (!rma_unmap(&context->engine.rma, pointer))
        status = error_set(COMM_ERR_INVALID, "%p is not from this context's comm_region_map, or is unmapped", pointer);
    return entry_leave(context, __func__, status);
}
