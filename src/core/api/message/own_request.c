#include "core/api/message/own_request.h"

#include <stdio.h>

#include "core/progress/entry.h"

static void describe(const comm_request_t *request, char *text, size_t capacity)
{
    snprintf(text, capacity, "%s", (const char *)request->operation.state);
}

/* Before and after its end. The latter has no name, since the program writes the whole error line. */
static const request_class_t pending_class = {REQUEST_OPERATION, "a request of the program's own", NULL, describe};
static const request_class_t ended_class = {REQUEST_OPERATION, "", NULL, NULL};

comm_status_t comm_request_create(comm_context_t *context, const char *what, comm_request_t **request)
{
    comm_request_t *made;

    if (!what || !request)
        return entry_null(__func__, what ? "request" : "what");
    const comm_status_t status = entry_begin(context, __func__, request, NULL, &made);
    if (status != COMM_OK)
        return status;
    request_begin(made, &pending_class, COMM_NO_RANK, COMM_ANY_TAG);
    made->operation.group = NULL;
    made->operation.state = (void *)what;
    *request = made;
    return entry_leave(context, __func__, COMM_OK);
}

comm_status_t comm_request_end(comm_request_t *request, const comm_info_t *info)
{
    if (!request)
        return entry_null(__func__, "request");
    if (info && info->status > COMM_OK)
        return error_set(COMM_ERR_INVALID, "%s: the status is neither COMM_OK nor an error", __func__);
    comm_context_t *context = context_of(request_engine(request));
    const comm_status_t status = context_enter(context, __func__);
    if (status != COMM_OK)
        return status;
    if (request->type != &pending_class || request->status != COMM_PENDING)
        return entry_leave(context, __func__,
                           error_set(COMM_ERR_INVALID, "the request is not from comm_request_create, or has ended"));
    if (info) {
        request->source = info->source;
        request->tag = info->tag;
        request->length = info->length;
    }
    if (info && info->status != COMM_OK) {
        request->type = &ended_class;
        request_fail(request, info->status, "%s", comm_last_error());
    } else {
        request_succeed(request);
    }
    context->progressed = true;
    sleep_wake_ready(context);
    return entry_leave(context, __func__, COMM_OK);
}

/* A free object of the pool has a link in place of its class. */
static void cancel(void *object, void *arg)
{
    comm_request_t *request = object;

    (void)arg;
    if (request->type == &pending_class && request->status == COMM_PENDING)
        request_fail(request, COMM_ERR_CANCELED, "the context was finalized");
}

void own_requests_cancel(comm_context_t *context)
{
    pool_each(&context->engine.requests.pool, cancel, NULL);
}
