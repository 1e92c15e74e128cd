/* What the sending and the receiving half of messages share. */
#ifndef PROTO_ENVELOPE_H
#define PROTO_ENVELOPE_H

#include "proto/message.h"

/* Fails a send or receive, with the words that go with `status`. `peer` may be NULL. */
COLD void message_fail(comm_request_t *request, const peer_t *peer, comm_status_t status);
/* The record of a member that can be talked to. Otherwise NULL, and the request has failed. */
member_t *message_find_member(comm_request_t *request, comm_group_t *group, int rank);

static inline member_t *message_member(comm_request_t *request, comm_group_t *group, int rank)
{
    member_t *member = group_ready(group, rank);

    return LIKELY(member) ? member : message_find_member(request, group, rank);
}

/* The `done` of every message's transfer, and the `emit` of every queued send. */
void message_moved(bulk_t *bulk, comm_status_t status);
bool message_emit(outgoing_t *outgoing, peer_t *peer);
/* Asks the receiver to drop our offer, unless it is matched already. */
void message_recall(comm_request_t *request);
/* Writes "group ..., tag ..." and what has come from that peer unmatched. */
void message_describe(const comm_request_t *request, char *text, size_t capacity);

/* The request has all the bytes that fit. */
static inline void message_finish(comm_request_t *request)
{
    if (UNLIKELY(request->length > request->data.length))
        message_fail(request, NULL, COMM_ERR_TRUNCATED);
    else
        request_succeed(request);
}

#endif
