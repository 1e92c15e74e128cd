#include "proto/request/request.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static PRINTF(4, 0) void fail(comm_request_t *request, uint64_t counted_in, comm_status_t status, const char *format,
                              va_list args)
{
    requests_t *requests = request->requests;
    char text[ERROR_LINE_MAX];

    vsnprintf(text, sizeof text, format, args);
    /* One event often ends many requests, which then share its text. */
    if (strcmp(text, requests->causes[requests->last_cause % REQUEST_CAUSES]) != 0)
        memcpy(requests->causes[++requests->last_cause % REQUEST_CAUSES], text, strlen(text) + 1);
    requests->failures++;
    request->cause = requests->last_cause;
    request->counted_in = counted_in;
    request->status = status;
    if (request->on_end)
        request->on_end(request);
}

void request_fail(comm_request_t *request, comm_status_t status, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    fail(request, COUNTED_UNKNOWN, status, format, args);
    va_end(args);
}

void request_fail_in(comm_request_t *request, uint64_t counted_in, comm_status_t status, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    fail(request, counted_in, status, format, args);
    va_end(args);
}

const char *request_cause(const comm_request_t *request)
{
    const requests_t *requests = request->requests;

    return requests->last_cause - request->cause < REQUEST_CAUSES ? requests->causes[request->cause % REQUEST_CAUSES]
                                                                  : comm_strerror(request->status);
}

static void free_at_end(comm_request_t *request)
{
    request->on_end = request->before_free;
    if (request->on_end)
        request->on_end(request);
    pool_put(&request->requests->pool, request);
}

void request_release(comm_request_t *request)
{
    if (request->status != COMM_PENDING) {
        pool_put(&request->requests->pool, request);
        return;
    }
    request->before_free = request->on_end;
    request->on_end = free_at_end;
}

bool request_is_released(const comm_request_t *request)
{
    return request->on_end == free_at_end;
}
