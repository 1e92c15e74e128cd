/*
 * What every public call does: check, lock, start an operation on the engine, and either wait for it or hand out its
 * request.
 *
 *     comm_request_t own, *request;
 *     comm_status_t status = entry_begin(context, "comm_NAME", handle, &own, &request);
 *     if (status != COMM_OK)
 *         return status;
 *     operation_start(request, ...);
 *     return entry_end(context, request, handle, info);
 *
 * `handle` is NULL in a blocking call, which then uses `own`.
 */
#ifndef CORE_PROGRESS_ENTRY_H
#define CORE_PROGRESS_ENTRY_H

#include <sched.h>

#include "core/progress/wait.h"

/* COMM_ERR_INVALID, with a line that names the argument. */
static inline comm_status_t entry_null(const char *call, const char *argument)
{
    return error_set(COMM_ERR_INVALID, "%s: `%s` is NULL", call, argument);
}

/* Checks the context and takes its lock, for a call that needs no request. */
static inline comm_status_t entry_lock(comm_context_t *context, const char *call)
{
    return UNLIKELY(!context) ? entry_null(call, "context") : context_enter(context, call);
}

/* group_name, for a check that comes before the lock. */
COLD group_name_t entry_group_name(const comm_group_t *group);
/* COMM_ERR_INVALID, with a line that names the group. Not under the lock. */
COLD comm_status_t entry_no_rank(const char *call, const comm_group_t *group, int rank);

/* Releases the lock. If `status` is an error, puts the call's name before the thread's error line. */
static inline comm_status_t entry_leave(comm_context_t *context, const char *call, comm_status_t status)
{
    context_leave(context);
    return status == COMM_OK ? status : error_prefix(status, call);
}

/* Makes progress once, for a call that does not block. True if anything happened. It may release the lock meanwhile. */
bool entry_poll(comm_context_t *context);

/* Releases the lock. A call that found nothing also yields if the program may be polling for a rank that needs this
 * core, or beside a thread of its own that waits or has just lost the core. */
static inline void entry_leave_idle(comm_context_t *context, bool idle)
{
    const bool yield =
        idle && (context->patience.oversubscribed || context->yields_owed || !list_empty(&context->waiters));

    if (yield && context->yields_owed)
        context->yields_owed--;
    context_leave(context);
    if (yield)
        sched_yield();
}

/* Sets the error line for a request that has failed. */
COLD void entry_explain(const comm_request_t *request);

static inline void entry_fill_info(comm_info_t *info, int source, comm_status_t status, uint64_t tag, size_t length)
{
    if (info)
        *info = (comm_info_t){.source = source, .status = status, .tag = tag, .length = length};
}

/* The outcome of a request that has ended. */
static inline comm_status_t entry_report(const comm_request_t *request, comm_info_t *info)
{
    entry_fill_info(info, request->source, request->status, request->tag, request->length);
    if (UNLIKELY(request->status != COMM_OK))
        entry_explain(request);
    return request->status;
}

/* Takes the lock and initializes a request. On failure the lock is not held. */
comm_status_t entry_begin(comm_context_t *context, const char *call, comm_request_t **handle, comm_request_t *own,
                          comm_request_t **request);
/* Returns the request through `handle`, or waits for it and reports it. Releases the lock. */
comm_status_t entry_end(comm_context_t *context, comm_request_t *request, comm_request_t **handle, comm_info_t *info);
/* Instead of entry_end, when the operation could not be started: releases the request and the lock. */
void entry_abandon(comm_context_t *context, comm_request_t *request, comm_request_t **handle);

#endif
