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
#ifndef CORE_ENTRY_H
#define CORE_ENTRY_H

#include "core/context.h"

/* Takes the lock and readies a request. On failure the lock is not held. */
comm_status_t entry_begin(comm_context_t *context, const char *call, comm_request_t **handle, comm_request_t *own,
                          comm_request_t **request);
/* Hands the request out through `handle` or waits for it and reports it. Releases the lock. */
comm_status_t entry_end(comm_context_t *context, comm_request_t *request, comm_request_t **handle, comm_info_t *info);
/* Instead of entry_end, when the operation could not be started: releases the request and the lock. */
void entry_abandon(comm_context_t *context, comm_request_t *request, comm_request_t **handle);

#endif
