/*
 * Tagged messages. A short one is sent whole, against credit; any other is announced and moves by rendezvous.
 * Arguments are valid here. Every failure is the request's, and a request may end inside the call that starts it.
 */
#ifndef PROTO_MESSAGE_H
#define PROTO_MESSAGE_H

#include "proto/request.h"

#define TAG_EXACT UINT64_MAX /* as a mask */

extern const request_class_t message_send_class, message_receive_class;

/* `request` has been through request_init. `dest` is a member, and may be this process. */
void message_send(comm_request_t *request, comm_group_t *group, space_t space, int dest, uint64_t tag, layout_t data);
/* `source` may be COMM_ANY_SOURCE. Only the bits of `tag` that are set in `mask` count. */
void message_receive(comm_request_t *request, comm_group_t *group, space_t space, int source, uint64_t tag,
                     uint64_t mask, layout_t data);
/* Ends `request` with the envelope of the message that such a receive would take, or the error that it would get.
 * Otherwise it stays COMM_PENDING, and is forgotten. */
void message_probe(comm_request_t *request, comm_group_t *group, space_t space, int source, uint64_t tag,
                   uint64_t mask);
/* Ends a pending send or receive with `status`, whatever the peer thinks: at once, unless a lane holds the buffer.
 * The request no longer needs its group afterwards. */
void message_abort(comm_request_t *request, comm_status_t status);

/* Whether a pending message still needs its peer to make a call. */
static inline bool message_is_unmatched(const comm_request_t *request)
{
    if (request->stage == MESSAGE_OFFERED)
        return !request->bulk.remote && request->bulk.status == COMM_PENDING;
    return request->stage != MESSAGE_MOVING;
}

/* The two steps of message_receive for a caller who knows that no message waits and that the source is fit. */
static inline void message_prepare_receive(comm_request_t *request, comm_group_t *group, space_t space, int source,
                                           uint64_t tag, layout_t data)
{
    request_begin(request, &message_receive_class, source, tag);
    request->space = (uint8_t)space;
    request->stage = MESSAGE_POSTED;
    request->group = group;
    request->data = data;
}

static inline void message_post_receive(comm_request_t *request, uint64_t mask)
{
    request->post.entry.source = request->source;
    request->post.entry.tag = request->tag;
    request->post.mask = mask;
    match_post(&request->group->matchers[request->space], &request->post);
}

/* ---- For groups and the engine ---- */

/* Ends the group's operations that can no longer succeed; all of them if `status` is an error. */
void messages_review(comm_group_t *group, comm_status_t status);
/* Drops the messages of that space that nobody has received. */
void messages_discard(comm_group_t *group, space_t space, comm_status_t status);
/* Delivers the one-line messages at the head of a ring with no call for each, and returns their number. */
unsigned messages_drain_short(peer_t *peer, unsigned most);
comm_status_t message_on_eager(peer_t *peer, const frame_t *frame, const void *body);
comm_status_t message_on_offer(peer_t *peer, const frame_t *frame, const void *body);
comm_status_t message_on_cancel(peer_t *peer, const frame_t *frame, const void *body);

#endif
