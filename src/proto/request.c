#include "proto/request.h"

#include <stdarg.h>
#include <stdio.h>

void request_fail(comm_request_t *request, comm_status_t status, const char *format, ...)
{
    engine_t *engine = request->engine;
    char text[ERROR_LINE_MAX];
    va_list args;

    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    /* One event often ends many requests, which then share its text. */
    if (strcmp(text, engine->causes[engine->last_cause % ENGINE_CAUSES]) != 0)
        memcpy(engine->causes[++engine->last_cause % ENGINE_CAUSES], text, strlen(text) + 1);
    engine->failed_requests++;
    request->cause = engine->last_cause;
    request->status = status;
    if (request->on_end)
        request->on_end(request);
}

const char *request_cause(const comm_request_t *request)
{
    const engine_t *engine = request->engine;

    return engine->last_cause - request->cause < ENGINE_CAUSES ? engine->causes[request->cause % ENGINE_CAUSES]
                                                               : comm_strerror(request->status);
}
