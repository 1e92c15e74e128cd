/* Requests: completing one returns its status, frees it and sets it to NULL. */
#ifndef COMM_REQUEST_H
#define COMM_REQUEST_H

#include <comm/status.h>

COMM_BEGIN_DECLS

typedef struct {
    int source; /* the peer: also for a send, and the one at fault in an error */
    comm_status_t status;
    uint64_t tag;
    size_t length; /* as sent; a truncated receive fills its buffer and consumes the message */
    uint64_t reserved[3];
} comm_info_t;

/* Completes the request if it has ended, with the errors of the call that made it; otherwise COMM_PENDING.
 * Here and below, completing NULL gives COMM_OK, COMM_NO_RANK and length 0. */
comm_status_t comm_test(comm_request_t **request, comm_info_t *info);

/* What comm_test would give, but the request stays. It makes no progress, so that looking at many requests is cheap:
 * call comm_progress between rounds. */
comm_status_t comm_request_peek(comm_request_t *request, comm_info_t *info);

/* Blocks until the request has ended, and completes it. */
comm_status_t comm_wait(comm_request_t **request, comm_info_t *info);

/* Completes them all and returns the first error. `infos` is NULL or has `count` entries.
 * The requests may belong to different contexts. */
comm_status_t comm_wait_all(size_t count, comm_request_t **requests, comm_info_t *infos);

/* Completes one that has ended and gives its index. Skips NULL entries; if all are NULL, gives COMM_OK and
 * SIZE_MAX. */
comm_status_t comm_wait_any(size_t count, comm_request_t **requests, int timeout_ms, size_t *index, comm_info_t *info);

/* A send, receive, signal wait, accept or connect. It still has to be completed: with COMM_ERR_CANCELED, or as if it
 * never was canceled. Errors: COMM_ERR_UNSUPPORTED for any other request. */
comm_status_t comm_cancel(comm_request_t *request);

/* Gives up the handle, and sets it to NULL. The operation goes on and frees itself, and nobody learns how it ended.
 * comm_finalize waits for released sends, and for released receives that have been matched. Needs no memory. */
comm_status_t comm_request_release(comm_request_t **request);

/* Local. Blocks until no send is pending on `group`, nor any receive that has been matched; released ones count too.
 * NULL stands for all of the context's groups. Requests still have to be completed. */
comm_status_t comm_drain(comm_context_t *context, comm_group_t *group);

COMM_END_DECLS

#endif
