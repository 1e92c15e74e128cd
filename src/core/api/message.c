/* The public calls for tagged messages. */
#include "core/api/message.h"

#include <stdlib.h>

#include "core/progress/entry.h"
#include "proto/memory/scatter.h"
#include "proto/tag/direct.h"

static inline bool is_member(const comm_group_t *group, int rank)
{
    return (unsigned)rank < (unsigned)group->size;
}

static inline uint64_t mask_of(uint64_t tag)
{
    return tag == COMM_ANY_TAG ? 0 : TAG_EXACT;
}

static comm_status_t check(const char *call, const comm_group_t *group, int rank, uint64_t tag, const void *buffer,
                           size_t length, bool receiving)
{
    if (tag == COMM_ANY_TAG && !receiving)
        return error_set(COMM_ERR_INVALID, "%s: COMM_ANY_TAG is reserved for receives", call);
    if (!group)
        return entry_null(call, "group");
    if (!is_member(group, rank) && rank != COMM_NO_RANK && !(receiving && rank == COMM_ANY_SOURCE))
        return error_set(COMM_ERR_INVALID, "%s: there is no rank %d in a group of %d", call, rank, group->size);
    if (!buffer && length)
        return error_set(COMM_ERR_INVALID, "%s: the buffer of %zu bytes is NULL", call, length);
    if (length > PTRDIFF_MAX && !receiving)
        return error_set(COMM_ERR_INVALID, "%s: no buffer has %zu bytes; was the length negative?", call, length);
    return COMM_OK;
}

static inline void finish_at_once(comm_request_t *request, const request_class_t *type, int peer, uint64_t tag,
                                  size_t length)
{
    request_begin(request, type, peer, tag);
    request->length = length;
    request->status = COMM_OK;
}

static void start_send(comm_request_t *request, comm_group_t *group, space_t space, int dest, uint64_t tag,
                       layout_t data)
{
    if (dest == COMM_NO_RANK)
        finish_at_once(request, &message_send_class, dest, tag, 0);
    else
        message_send(request, group, space, dest, tag, data);
}

/* Once a member has failed or left, a wildcard receive that matches nothing fails. So poll first, for messages that
 * have arrived but have not been read. */
static void poll_before_wildcard(comm_group_t *group, int source)
{
    if (source == COMM_ANY_SOURCE && (group->failed || group->closed))
        context_progress(context_of(group->engine));
}

static void start_receive(comm_request_t *request, comm_group_t *group, int source, uint64_t tag, uint64_t mask,
                          layout_t data)
{
    poll_before_wildcard(group, source);
    if (source == COMM_NO_RANK)
        finish_at_once(request, &message_receive_class, source, tag, 0);
    else
        message_receive(request, group, SPACE_USER, source, tag, mask, data);
}

static void release_pooled(comm_request_t *request)
{
    pool_put(&context_of(request_engine(request))->attachments, request->owner);
}

static void release_allocated(comm_request_t *request)
{
    free(request->owner);
}

/* Copies the description, since the caller may free its own before the request ends. False when out of memory. */
static bool copy_description(comm_request_t *request, layout_t *data)
{
    const size_t size = scatter_size(data);
    const bool pooled = size <= ATTACHMENT_SIZE;

    request->owner = pooled ? pool_get(&context_of(request_engine(request))->attachments) : malloc(size);
    if (!request->owner)
        return false;
    request->on_end = pooled ? release_pooled : release_allocated;
    *data = scatter_copy(data, request->owner);
    return true;
}

NOINLINE comm_status_t message_call(const message_call_t *call, layout_t data)
{
    comm_group_t *group = call->group;
    const bool receiving = call->op == CALL_RECEIVE;
    const uint64_t mask = call->mask ? *call->mask : mask_of(call->tag);
    comm_request_t own, *request;
    comm_status_t status = check(call->name, group, call->rank, call->tag, data.base, data.length, receiving);

    if (status == COMM_OK && mask == TAG_EXACT && call->tag == COMM_ANY_TAG)
        status =
            error_set(COMM_ERR_INVALID, "%s: no message has the tag COMM_ANY_TAG; a mask of 0 takes any", call->name);
    if (status == COMM_OK)
        status = entry_begin(context_of(group->engine), call->name, call->handle, &own, &request);
    if (status != COMM_OK)
        return status;
    comm_context_t *context = context_of(group->engine);
    if (data.ops && call->handle && call->rank != COMM_NO_RANK && !copy_description(request, &data)) {
        entry_abandon(context, request, call->handle);
        return error_set(COMM_ERR_NO_MEMORY, "%s: out of memory for a copy of the description", call->name);
    }
    if (receiving)
        start_receive(request, group, call->rank, call->tag, mask, data);
    else
        start_send(request, group, call->op == CALL_SEND_ACTIVE ? SPACE_ACTIVE : SPACE_USER, call->rank, call->tag,
                   data);
    return entry_end(context, request, call->handle, call->info);
}

/*
 * The four commonest calls try the direct path twice. The `first` try is for a message that fits one cache line. It is
 * inlined and calls nothing, so it saves no registers. The second, out of line, takes any length.
 */

static ALWAYS_INLINE bool enter_direct(const comm_group_t *group, int rank, const void *buffer, size_t length,
                                       bool first)
{
    if (UNLIKELY(!group || !is_member(group, rank) || (!buffer && (first || length))))
        return false;
    return context_enter_direct(context_of(group->engine), !first);
}

static ALWAYS_INLINE bool try_send(comm_group_t *group, int dest, uint64_t tag, const void *buffer, size_t length,
                                   comm_request_t **handle, bool first)
{
    if (UNLIKELY((first && length > DIRECT_LINE) || tag == COMM_ANY_TAG ||
                 !enter_direct(group, dest, buffer, length, first)))
        return false;
    engine_t *engine = group->engine;
    const shm_channel_t *ring =
        !handle || engine->requests.pool.free ? direct_write(group, dest, tag, buffer, length) : NULL;
    if (LIKELY(ring)) {
        if (handle) {
            comm_request_t *done = pool_take(&engine->requests.pool);
            request_init(done, &engine->requests);
            finish_at_once(done, &message_send_class, dest, tag, length);
            *handle = done;
        }
        shm_wake(ring);
    }
    lock_release_biased(&context_of(engine)->lock);
    return ring != NULL;
}

static NOINLINE comm_status_t send_any(comm_group_t *group, int dest, uint64_t tag, const void *buffer, size_t length,
                                       comm_request_t **handle)
{
    if (try_send(group, dest, tag, buffer, length, handle, false))
        return COMM_OK;
    return message_call(
        &(message_call_t){handle ? "comm_isend" : "comm_send", CALL_SEND, group, dest, tag, .handle = handle},
        layout_of(buffer, length));
}

comm_status_t comm_send(comm_group_t *group, int dest, uint64_t tag, const void *buffer, size_t length)
{
    if (LIKELY(try_send(group, dest, tag, buffer, length, NULL, true)))
        return COMM_OK;
    return send_any(group, dest, tag, buffer, length, NULL);
}

comm_status_t comm_isend(comm_group_t *group, int dest, uint64_t tag, const void *buffer, size_t length,
                         comm_request_t **request)
{
    if (UNLIKELY(!request))
        return entry_null("comm_isend", "request");
    if (LIKELY(try_send(group, dest, tag, buffer, length, request, true)))
        return COMM_OK;
    return send_any(group, dest, tag, buffer, length, request);
}

static ALWAYS_INLINE bool try_receive(comm_group_t *group, int source, uint64_t tag, void *buffer, size_t capacity,
                                      comm_info_t *info, bool first)
{
    size_t length;

    if (UNLIKELY((first && capacity > DIRECT_LINE) || !enter_direct(group, source, buffer, capacity, first)))
        return false;
    comm_context_t *context = context_of(group->engine);
    const bool received = direct_receive(group, source, &tag, buffer, capacity, wait_direct_polls(context), &length);
    lock_release_biased(&context->lock);
    if (LIKELY(received))
        entry_fill_info(info, source, COMM_OK, tag, length);
    return received;
}

static NOINLINE comm_status_t receive_any(comm_group_t *group, int source, uint64_t tag, void *buffer, size_t capacity,
                                          comm_info_t *info)
{
    if (try_receive(group, source, tag, buffer, capacity, info, false))
        return COMM_OK;
    return message_call(&(message_call_t){"comm_recv", CALL_RECEIVE, group, source, tag, .info = info},
                        layout_of(buffer, capacity));
}

comm_status_t comm_recv(comm_group_t *group, int source, uint64_t tag, void *buffer, size_t capacity, comm_info_t *info)
{
    if (LIKELY(try_receive(group, source, tag, buffer, capacity, info, true)))
        return COMM_OK;
    return receive_any(group, source, tag, buffer, capacity, info);
}

static ALWAYS_INLINE bool try_post(comm_group_t *group, int source, uint64_t tag, void *buffer, size_t capacity,
                                   comm_request_t **handle, bool first)
{
    if (UNLIKELY(!enter_direct(group, source, buffer, capacity, first)))
        return false;
    engine_t *engine = group->engine;
    const bool simple =
        engine->requests.pool.free && group_ready(group, source) && !group->matchers[SPACE_USER].unexpected.count;
    if (LIKELY(simple)) {
        comm_request_t *posted = pool_take(&engine->requests.pool);
        request_init(posted, &engine->requests);
        message_prepare_receive(posted, group, SPACE_USER, source, tag, layout_of(buffer, capacity));
        message_post_receive(posted, mask_of(tag));
        *handle = posted;
    }
    lock_release_biased(&context_of(engine)->lock);
    return simple;
}

static NOINLINE comm_status_t post_any(comm_group_t *group, int source, uint64_t tag, void *buffer, size_t capacity,
                                       comm_request_t **handle)
{
    if (try_post(group, source, tag, buffer, capacity, handle, false))
        return COMM_OK;
    return message_call(&(message_call_t){"comm_irecv", CALL_RECEIVE, group, source, tag, .handle = handle},
                        layout_of(buffer, capacity));
}

comm_status_t comm_irecv(comm_group_t *group, int source, uint64_t tag, void *buffer, size_t capacity,
                         comm_request_t **request)
{
    if (UNLIKELY(!request))
        return entry_null("comm_irecv", "request");
    if (LIKELY(try_post(group, source, tag, buffer, capacity, request, true)))
        return COMM_OK;
    return post_any(group, source, tag, buffer, capacity, request);
}

comm_status_t comm_recv_masked(comm_group_t *group, int source, uint64_t tag, uint64_t mask, void *buffer,
                               size_t capacity, comm_info_t *info)
{
    return message_call(&(message_call_t){__func__, CALL_RECEIVE, group, source, tag, &mask, .info = info},
                        layout_of(buffer, capacity));
}

comm_status_t comm_irecv_masked(comm_group_t *group, int source, uint64_t tag, uint64_t mask, void *buffer,
                                size_t capacity, comm_request_t **request)
{
    if (!request)
        return entry_null("comm_irecv_masked", "request");
    return message_call(&(message_call_t){__func__, CALL_RECEIVE, group, source, tag, &mask, .handle = request},
                        layout_of(buffer, capacity));
}

comm_status_t comm_sendrecv(comm_group_t *group, int dest, uint64_t send_tag, const void *in, size_t length, int source,
                            uint64_t recv_tag, void *out, size_t capacity, comm_info_t *info)
{
    comm_request_t sending, receiving;
    comm_status_t status = check(__func__, group, dest, send_tag, in, length, false);

    if (status == COMM_OK)
        status = check(__func__, group, source, recv_tag, out, capacity, true);
    if (status == COMM_OK && dest != COMM_NO_RANK && source != COMM_NO_RANK && length && capacity &&
        ((uintptr_t)in - (uintptr_t)out < capacity || (uintptr_t)out - (uintptr_t)in < length))
        status = error_set(COMM_ERR_INVALID, "%s: the two buffers overlap", __func__);
    if (status == COMM_OK)
        status = context_enter(context_of(group->engine), __func__);
    if (status != COMM_OK)
        return status;
    comm_context_t *context = context_of(group->engine);
    request_init(&sending, &group->engine->requests);
    request_init(&receiving, &group->engine->requests);
    if (dest != COMM_NO_RANK && direct_send(group, dest, send_tag, in, length))
        sending.status = COMM_OK;
    else
        start_send(&sending, group, SPACE_USER, dest, send_tag, layout_of(in, length));
    start_receive(&receiving, group, source, recv_tag, mask_of(recv_tag), layout_of(out, capacity));
    if (sending.status == COMM_PENDING)
        wait_for_request(context, &sending);
    if (receiving.status == COMM_PENDING)
        wait_for_request(context, &receiving);
    status = entry_report(receiving.status == COMM_OK && sending.status != COMM_OK ? &sending : &receiving, info);
    context_leave(context);
    return status;
}

typedef struct {
    comm_request_t request;
    uint64_t group; /* by id, since it may be freed during the wait */
    int source;
    uint64_t tag;
} probe_t;

static bool probe_ready(waiter_t *waiter)
{
    probe_t *probe = CONTAINER_OF(waiter->arg, probe_t, request);
    comm_group_t *group = group_find(&request_engine(&probe->request)->groups, probe->group);

    if (group)
        message_probe(&probe->request, group, SPACE_USER, probe->source, probe->tag, mask_of(probe->tag));
    else
        request_fail(&probe->request, COMM_ERR_CANCELED, "the group was freed");
    return probe->request.status != COMM_PENDING;
}

/* With a `buffer` it also receives the message. The lock is held from finding the message to taking it. */
static comm_status_t probe(const char *call, comm_group_t *group, int source, uint64_t tag, int timeout_ms,
                           void **buffer, comm_info_t *info)
{
    probe_t probe = {.source = source, .tag = tag};
    comm_request_t *request = &probe.request;
    comm_status_t status = check(call, group, source, tag, NULL, 0, true);
    void *memory = NULL;

    if (status == COMM_OK)
        status = context_enter(context_of(group->engine), call);
    if (status != COMM_OK)
        return status;
    comm_context_t *context = context_of(group->engine);
    request_init(request, &group->engine->requests);
    probe.group = group->id;
    poll_before_wildcard(group, source);
    if (source == COMM_NO_RANK) {
        finish_at_once(request, &message_receive_class, source, tag, 0);
    } else if (!wait_until(context, &(waiter_t){.ready = probe_ready, .describe = wait_describe, .arg = request},
                           timeout_ms)) {
        entry_leave_idle(context, true);
        return COMM_PENDING;
    } else if (buffer && request->status == COMM_OK) {
        if (heap_alloc(&context->engine.heap, request->length, &memory) != COMM_OK)
            request_fail(request, COMM_ERR_NO_MEMORY, "out of memory for a message of %zu bytes", request->length);
        else
            message_receive(request, group, SPACE_USER, request->source, request->tag, TAG_EXACT,
                            layout_of(memory, request->length));
        if (request->status == COMM_PENDING)
            wait_for_request(context, request);
    }
    status = entry_report(request, info);
    if (status != COMM_OK && memory)
        heap_free(&context->engine.heap, memory);
    else if (status == COMM_OK && buffer)
        *buffer = memory;
    context_leave(context);
    return status;
}

comm_status_t comm_probe(comm_group_t *group, int source, uint64_t tag, int timeout_ms, comm_info_t *info)
{
    return probe("comm_probe", group, source, tag, timeout_ms, NULL, info);
}

comm_status_t comm_recv_alloc(comm_group_t *group, int source, uint64_t tag, int timeout_ms, void **buffer,
                              comm_info_t *info)
{
    return buffer ? probe(__func__, group, source, tag, timeout_ms, buffer, info) : entry_null(__func__, "buffer");
}
