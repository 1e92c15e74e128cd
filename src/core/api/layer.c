/* The public calls for libraries built on this one. */
#include "core/api/layer.h"

#include <stdarg.h>
#include <stdio.h>

#include "core/progress/entry.h"
#include "proto/envelope.h"

/* Nameless, since the filter writes the whole line. */
static const request_class_t filtered_class = {"", NULL, NULL};

comm_status_t comm_set_last_error(comm_status_t status, const char *format, ...)
{
    char line[ERROR_LINE_MAX] = "";
    va_list arguments;

    va_start(arguments, format);
    if (format)
        vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    return error_set(status, "%s", line);
}

static void run_filter(comm_request_t *request)
{
    char line[ERROR_LINE_MAX];
    comm_info_t info;

    line[0] = '\0';
    if (request->status != COMM_OK)
        snprintf(line, sizeof line, "%s", request_cause(request));
    entry_fill_info(&info, request->source, request->status, request->tag, request->length);
    request->filter(&info, line, sizeof line, request->owner);
    request->type = &filtered_class;
    request->on_end = NULL; /* or request_fail would end it a second time */
    request->source = info.source;
    request->tag = info.tag;
    request->length = info.length;
    if (info.status >= COMM_OK)
        request->status = COMM_OK;
    else
        request_fail(request, info.status, "%.*s", (int)sizeof line - 1, line);
}

bool layer_has_filter(const comm_request_t *request)
{
    return request->type == &filtered_class || request->on_end == run_filter;
}

comm_status_t comm_request_filter(comm_request_t *request, comm_filter_fn filter, void *arg)
{
    if (!request || !filter)
        return entry_null(__func__, request ? "filter" : "request");
    comm_context_t *context = context_of(request->engine);
    const comm_status_t status = context_enter(context, __func__);
    if (status != COMM_OK)
        return status;
    if (request->type != &message_receive_class || request->on_end)
        return entry_leave(context, __func__,
                           error_set(COMM_ERR_UNSUPPORTED, "the request is not from comm_irecv, or has a filter"));
    request->filter = filter;
    request->owner = arg;
    if (request->status == COMM_PENDING)
        request->on_end = run_filter;
    else
        run_filter(request);
    context_leave(context);
    return COMM_OK;
}
