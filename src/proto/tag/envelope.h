/* What the sending and the receiving half of messages share. */
#ifndef PROTO_TAG_ENVELOPE_H
#define PROTO_TAG_ENVELOPE_H

#include "proto/tag/message.h"

/* Fails a send or receive, with the words that go with `status`. `peer` may be NULL. */
COLD void message_fail(comm_request_t *request, const peer_t *peer, comm_status_t status);
/* Whether an operation goes on although what it needs has that status. */
static inline bool message_tolerates(const comm_request_t *request, comm_status_t status)
{
    if (status == COMM_ERR_PEER_CLOSED)
        return request->message.flags & MESSAGE_PATIENT && request->requests->orphan_policy != COMM_ORPHANS_FAIL;
    return status == COMM_OK || (request->type == &message_resumable_class && status != COMM_ERR_REVOKED);
}

/* The record of a member whose status the request tolerates. Otherwise NULL, and the request has failed. */
member_t *message_find_member(comm_request_t *request, comm_group_t *group, int rank);

static inline member_t *message_member(comm_request_t *request, comm_group_t *group, int rank)
{
    member_t *member = group_ready(group, rank);

    return LIKELY(member) ? member : message_find_member(request, group, rank);
}

static inline void message_tap(const comm_request_t *request)
{
    tap_t *tap = request->requests->tap;

    if (UNLIKELY(tap))
        tap->message(tap, request);
}

/* Before rndv_offer or rndv_accept. */
void message_prepare_rndv(comm_request_t *request);
/* Asks the receiver to drop our RTS, unless it is matched already. */
void message_recall(comm_request_t *request);

/* The request has all the bytes that fit. */
static inline void message_finish(comm_request_t *request)
{
    if (UNLIKELY(request->length > request->message.data.length))
        message_fail(request, NULL, COMM_ERR_TRUNCATED);
    else
        request_succeed(request);
}

#endif
