/*
 * Tagged messages. A short one is sent whole, against credit; any other sends an RTS and moves by rendezvous.
 * Arguments are valid here. Every failure is the request's, and a request may end inside the call that starts it.
 */
#ifndef PROTO_TAG_MESSAGE_H
#define PROTO_TAG_MESSAGE_H

#include "proto/request/request.h"
#include "proto/tag/unreceived.h"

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

/* Writes its peer, tag and group, and what has come from that peer unmatched. */
void message_describe(const comm_request_t *request, char *text, size_t capacity);

/* Whether a pending message still needs its peer to make a call. */
static inline bool message_is_unmatched(const comm_request_t *request)
{
    if (request->message.stage == MESSAGE_OFFERED)
        return request->message.rndv.state == RNDV_OFFERED;
    return request->message.stage != MESSAGE_MOVING;
}

/* The two steps of message_receive for a caller who knows that no message waits and that the source is fit. */
static inline void message_prepare_receive(comm_request_t *request, comm_group_t *group, space_t space, int source,
                                           uint64_t tag, layout_t data)
{
    request_begin(request, &message_receive_class, source, tag);
    request->message.space = (uint8_t)space;
    request->message.stage = MESSAGE_POSTED;
    request->message.group = group;
    request->message.data = data;
}

static inline void message_post_receive(comm_request_t *request, uint64_t mask)
{
    request->message.post.key = (match_key_t){request->tag, mask, request->source};
    match_post(&request->message.group->matchers[request->message.space], &request->message.post);
}

/* ---- For the engine ---- */

typedef struct {
    groups_t *groups;
    pool_t unexpected;
    unreceived_t unreceived;
} tags_t;

void tags_init(tags_t *tags, groups_t *groups);
void tags_destroy(tags_t *tags);
/* Ends the operations that can no longer succeed, after the group has changed. */
void messages_review(comm_group_t *group);
/* Has the peers watched that its posted receives name. */
void messages_watch_sources(comm_group_t *group);
/* Ends them all, and drops the messages that nobody has received. */
void messages_close(comm_group_t *group);
/* The `take_short` of the shared-memory interface. */
unsigned messages_take_short(void *tags, struct shm_channel *ring, unsigned most);

#endif
