/* The public calls for active messages and completion callbacks. */
#include "proto/am/active.h"
#include "core/api/message/message.h"
#include "core/progress/entry.h"
#include "proto/am/upcall.h"

typedef struct {
    upcall_t upcall;
    comm_completion_fn callback;
    void *arg;
    void (*on_end)(comm_request_t *request); /* these two are what the request had before */
    void *owner;
} completion_t;

_Static_assert(sizeof(completion_t) <= ATTACHMENT_SIZE, "it comes from the pool of attachments");

comm_status_t comm_set_handler(comm_group_t *group, comm_handler_fn handler, void *arg)
{
    if (!group || !handler)
        return entry_null(__func__, group ? "handler" : "group");
    comm_context_t *context = context_of(group->engine);
    const comm_status_t status = context_enter(context, __func__);

    return status == COMM_OK
               ? entry_leave(context, __func__,
                             active_open(group, &group->engine->requests, &group->engine->upcalls, handler, arg))
               : status;
}

comm_status_t comm_send_active(comm_group_t *group, int dest, uint64_t tag, const void *buffer, size_t length)
{
    return message_call(&(message_call_t){__func__, CALL_SEND_ACTIVE, group, dest, tag, .handle = NULL},
                        layout_of(buffer, length));
}

comm_status_t comm_isend_active(comm_group_t *group, int dest, uint64_t tag, const void *buffer, size_t length,
                                comm_request_t **request)
{
    const message_call_t call = {__func__, CALL_SEND_ACTIVE, group, dest, tag, .handle = request};

    return request ? message_call(&call, layout_of(buffer, length)) : entry_null(__func__, "request");
}

static void call_back(const upcall_t *upcall, const comm_info_t *info)
{
    const completion_t *completion = CONTAINER_OF(upcall, completion_t, upcall);

    completion->callback(info, completion->arg);
}

static void release(upcall_t *upcall)
{
    comm_context_t *context = context_of(request_engine(upcall->request));

    pool_put(&context->engine.requests.pool, upcall->request);
    pool_put(&context->attachments, CONTAINER_OF(upcall, completion_t, upcall));
}

static void queue_callback(comm_request_t *request)
{
    completion_t *completion = request->owner;

    request->owner = completion->owner;
    if (completion->on_end)
        completion->on_end(request);
    list_append(&request_engine(request)->upcalls, &completion->upcall.link);
}

comm_status_t comm_on_completion(comm_request_t **request, comm_completion_fn callback, void *arg)
{
    if (!request || !*request || !callback)
        return entry_null(__func__, callback ? "request" : "callback");
    comm_request_t *taken = *request;
    comm_context_t *context = context_of(request_engine(taken));
    const comm_status_t status = context_enter(context, __func__);
    if (status != COMM_OK)
        return status;
    completion_t *completion = pool_get(&context->attachments);
    if (!completion)
        return entry_leave(context, __func__, error_set(COMM_ERR_NO_MEMORY, "out of memory"));
    *completion = (completion_t){
        .upcall = {.request = taken, .call = call_back, .release = release}, .callback = callback, .arg = arg};
    if (taken->status == COMM_PENDING) {
        completion->on_end = taken->on_end;
        completion->owner = taken->on_end ? taken->owner : NULL;
        taken->on_end = queue_callback;
        taken->owner = completion;
    } else {
        list_append(&context->engine.upcalls, &completion->upcall.link);
    }
    /* Under the lock, since the callback may free the memory that holds the handle. */
    *request = NULL;
    context_leave(context);
    return COMM_OK;
}
