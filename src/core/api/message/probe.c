/* The public calls that look for a message before it has a buffer. A claimed message is a request of the pool. */
#include "core/api/message/message.h"
#include "proto/memory/data.h"

typedef struct {
    comm_request_t request;
    uint64_t group; /* by id, since it may be freed during the wait */
    match_key_t key;
    unsigned flags;
} probe_t;

static bool probe_ready(waiter_t *waiter)
{
    probe_t *probe = CONTAINER_OF(waiter->arg, probe_t, request);
    comm_group_t *group = group_find(&request_engine(&probe->request)->groups, probe->group);

    if (group)
        message_probe(&probe->request, group, &probe->key, probe->flags);
    else
        request_fail(&probe->request, COMM_ERR_CANCELED, "the group was freed");
    return probe->request.status != COMM_PENDING;
}

/* Each look starts the request afresh, so an orphan fails by losing its patience. */
static bool probe_fail_orphan(waiter_t *waiter)
{
    probe_t *probe = CONTAINER_OF(waiter->arg, probe_t, request);

    if (!probe_ready(waiter) && !message_is_orphan(&probe->request))
        return false;
    probe->flags = 0;
    return true;
}

/* After COMM_OK the probe's request has ended and the lock is held, so what it has found is still there. */
static comm_status_t find(probe_t *probe, const message_call_t *call, int timeout_ms)
{
    comm_group_t *group = call->group;
    comm_status_t status = message_check(call, layout_of(NULL, 0));

    if (status == COMM_OK) /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the check refuses a NULL group */
        status = context_enter(context_of(group->engine), call->name);
    if (status != COMM_OK)
        return status;
    comm_context_t *context = context_of(group->engine);
    waiter_t waiter = {.ready = probe_ready,
                       .describe = wait_describe,
                       .capture = wait_capture,
                       .fail_orphan = probe_fail_orphan,
                       .subject = wait_subject,
                       .arg = &probe->request};
    request_init(&probe->request, &group->engine->requests);
    request_begin(&probe->request, &message_receive_class, call->rank, call->tag);
    probe->group = group->id;
    probe->key = (match_key_t){call->tag, message_call_mask(call), call->rank};
    probe->flags = message_patience(call->rank, timeout_ms < 0);
    if (call->rank == COMM_NO_RANK) {
        message_end_at_once(&probe->request, &message_receive_class, call->rank, call->tag, 0);
        return COMM_OK;
    }
    message_poll_before_wildcard(group, call->rank);
    if (wait_until(context, &waiter, timeout_ms))
        return COMM_OK;
    if (UNLIKELY(!context->watch.polling.seen))
        watch_note_probe(context, probe->group, &probe->key);
    entry_leave_idle(context, true);
    return COMM_PENDING;
}

static void claim(comm_request_t *found, comm_message_t **message)
{
    pool_t *pool = &found->requests->pool;
    comm_request_t *request = pool_get(pool);

    if (!request) {
        request_fail(found, pool->capacity == pool->limit ? COMM_ERR_LIMIT : COMM_ERR_NO_MEMORY,
                     "there is no room for another request, so the message is not claimed");
        return;
    }
    request_init(request, found->requests);
    if (found->source == COMM_NO_RANK)
        message_end_at_once(request, &message_receive_class, found->source, found->tag, 0);
    else
        message_claim(request, found);
    *message = (comm_message_t *)request;
}

static comm_status_t probe_and_claim(const message_call_t *call, int timeout_ms, comm_message_t **message)
{
    OBSERVE_AS(call->group ? context_of(call->group->engine) : NULL, call->name, 0, timeout_ms == 0);
    probe_t probe;
    comm_status_t status = find(&probe, call, timeout_ms);

    if (status != COMM_OK)
        return status;
    if (message && probe.request.status == COMM_OK)
        claim(&probe.request, message);
    status = entry_report(&probe.request, call->info);
    context_leave(context_of(request_engine(&probe.request)));
    return status;
}

comm_status_t comm_probe(comm_group_t *group, int source, uint64_t tag, int timeout_ms, comm_info_t *info)
{
    return probe_and_claim(&(message_call_t){__func__, CALL_RECEIVE, group, source, tag, .info = info}, timeout_ms,
                           NULL);
}

comm_status_t comm_probe_masked(comm_group_t *group, int source, uint64_t tag, uint64_t mask, int timeout_ms,
                                comm_message_t **message, comm_info_t *info)
{
    return probe_and_claim(&(message_call_t){__func__, CALL_RECEIVE, group, source, tag, &mask, .info = info},
                           timeout_ms, message);
}

comm_status_t comm_recv_alloc(comm_group_t *group, int source, uint64_t tag, int timeout_ms, void **buffer,
                              comm_info_t *info)
{
    probe_t probe;
    comm_request_t *request = &probe.request;
    void *memory = NULL;

    if (!buffer)
        return entry_null(__func__, "buffer");
    OBSERVE(group ? context_of(group->engine) : NULL, __func__, 0);
    comm_status_t status =
        find(&probe, &(message_call_t){__func__, CALL_RECEIVE, group, source, tag, .info = info}, timeout_ms);
    if (status != COMM_OK)
        return status;
    comm_context_t *context = context_of(request_engine(request));
    if (source != COMM_NO_RANK && request->status == COMM_OK) {
        if (heap_alloc(&context->engine.heap, request->length, &memory) != COMM_OK)
            request_fail(request, COMM_ERR_NO_MEMORY, "out of memory for a message of %zu bytes", request->length);
        else
            message_receive(request, group, SPACE_USER, request->source, request->tag, TAG_EXACT,
                            layout_of(memory, request->length));
        if (request->status == COMM_PENDING)
            wait_for_request(context, request);
    }
    status = entry_report(request, info);
    observe_length(&observed, status == COMM_OK ? request->length : 0);
    if (status == COMM_OK)
        *buffer = memory;
    else if (memory)
        heap_free(&context->engine.heap, memory);
    context_leave(context);
    return status;
}

static comm_status_t start_claimed(const char *call, comm_message_t **message, const comm_data_t *data,
                                   comm_request_t **handle)
{
    if (!message || !*message || !handle)
        return entry_null(call, handle ? "message" : "request");
    comm_request_t *request = (comm_request_t *)*message;
    comm_context_t *context = context_of(request_engine(request));
    comm_status_t status = data_check(data, false, true);
    if (status != COMM_OK)
        return error_prefix(status, call);
    OBSERVE(context, call, data->length);
    status = context_enter(context, call);
    if (status != COMM_OK)
        return status;
    *message = NULL;
    /* Otherwise it is from COMM_NO_RANK, or has ended with its group. */
    if (request->status == COMM_PENDING) {
        request->message.description = *data;
        message_receive_claimed(request, data_layout(&request->message.description));
    }
    return observe_posted(&observed, entry_end(context, request, handle, NULL), handle);
}

comm_status_t comm_recv_claimed(comm_message_t **message, const comm_data_t *data, comm_info_t *info)
{
    comm_request_t *request;
    const comm_status_t status = start_claimed(__func__, message, data, &request);

    return status == COMM_OK ? comm_wait(&request, info) : status;
}

comm_status_t comm_irecv_claimed(comm_message_t **message, const comm_data_t *data, comm_request_t **request)
{
    return start_claimed(__func__, message, data, request);
}
