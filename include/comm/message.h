/* Tagged messages: those from one sender in one group match in the order sent. Self-sends work.
 *
 * Buffers stay the caller's. The library uses one until the blocking call returns or the request has ended.
 * Errors of every call here: COMM_ERR_PEER_FAILED, COMM_ERR_PEER_CLOSED, COMM_ERR_UNREACHABLE, COMM_ERR_REVOKED,
 * COMM_ERR_CANCELED and COMM_ERR_LIMIT; of every receive, COMM_ERR_TRUNCATED. */
#ifndef COMM_MESSAGE_H
#define COMM_MESSAGE_H

#include <comm/request.h>

COMM_BEGIN_DECLS

#define COMM_ANY_TAG UINT64_MAX /* every other 64-bit value is a tag */

/* Returns when `buffer` may be reused, which may be only once the receive is posted. */
comm_status_t comm_send(comm_group_t *group, int dest, uint64_t tag, const void *buffer, size_t length);
comm_status_t comm_isend(comm_group_t *group, int dest, uint64_t tag, const void *buffer, size_t length,
                         comm_request_t **request);

/* comm_isend without the request where none is needed. COMM_OK: the send has succeeded already, and `request` is not
 * written. COMM_PENDING: it is, and has to be completed. */
comm_status_t comm_send_begin(comm_group_t *group, int dest, uint64_t tag, const void *buffer, size_t length,
                              comm_request_t **request);

/* `source` may be COMM_ANY_SOURCE and `tag` COMM_ANY_TAG. Never writes past `capacity`. */
comm_status_t comm_recv(comm_group_t *group, int source, uint64_t tag, void *buffer, size_t capacity,
                        comm_info_t *info);
comm_status_t comm_irecv(comm_group_t *group, int source, uint64_t tag, void *buffer, size_t capacity,
                         comm_request_t **request);

/* Receives the first message whose tag equals `tag` in the bits that are set in `mask`. */
comm_status_t comm_recv_masked(comm_group_t *group, int source, uint64_t tag, uint64_t mask, void *buffer,
                               size_t capacity, comm_info_t *info);
comm_status_t comm_irecv_masked(comm_group_t *group, int source, uint64_t tag, uint64_t mask, void *buffer,
                                size_t capacity, comm_request_t **request);

/* A send and a receive at once, on buffers that do not overlap. `info` is the receive's, unless only the send
 * failed. */
comm_status_t comm_sendrecv(comm_group_t *group, int dest, uint64_t send_tag, const void *in, size_t length, int source,
                            uint64_t recv_tag, void *out, size_t capacity, comm_info_t *info);

/* Describes the message that the same receive would take, and leaves it in place. */
comm_status_t comm_probe(comm_group_t *group, int source, uint64_t tag, int timeout_ms, comm_info_t *info);

/* The same for a masked receive. Unless `message` is NULL, it also claims what it finds: no other receive or probe sees
 * that message, its sender can no longer cancel it, and comm_recv_claimed has to follow. */
comm_status_t comm_probe_masked(comm_group_t *group, int source, uint64_t tag, uint64_t mask, int timeout_ms,
                                comm_message_t **message, comm_info_t *info);

/* A message of unknown length, with no race between threads. The timeout covers the wait for it to be announced.
 * Release `buffer` with comm_free. After COMM_ERR_NO_MEMORY the message is still there. */
comm_status_t comm_recv_alloc(comm_group_t *group, int source, uint64_t tag, int timeout_ms, void **buffer,
                              comm_info_t *info);

COMM_END_DECLS

#endif
