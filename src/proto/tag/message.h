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
/* A wildcard receive that outlasts the failures of members; see comm_irecv_resumable. */
extern const request_class_t message_resumable_class;

/* `request` has been through request_init. `dest` is a member, and may be this process. */
void message_send_with(comm_request_t *request, comm_group_t *group, space_t space, int dest, uint64_t tag,
                       layout_t data, unsigned flags);
/* After message_prepare_receive. Only the bits of the tag that are set in `mask` count. */
void message_start_receive(comm_request_t *request, uint64_t mask);
/* Ends `request` with the envelope of the program's message that a receive of `key` would take, or with the error that
 * it would get. Otherwise it stays COMM_PENDING, and is forgotten. */
void message_probe(comm_request_t *request, comm_group_t *group, const match_key_t *key, unsigned flags);
/* Right after a probe has succeeded: makes `request` a pending receive, which holds the message that was found. */
void message_claim(comm_request_t *request, const comm_request_t *probe);
/* Gives a claim that is still pending its buffer. */
void message_receive_claimed(comm_request_t *request, layout_t data);
/* Ends a pending send or receive with `status`, whatever the peer thinks: at once, unless a lane holds the buffer.
 * The request no longer needs its group afterwards. */
void message_abort(comm_request_t *request, comm_status_t status);

/* Whether it is a pending receive or probe for which no message can come, unless the program sends it. */
bool message_is_orphan(const comm_request_t *request);
/* For such a receive. */
void message_fail_orphan(comm_request_t *request);

/* Whether it is a resumable receive that waits for a failure to be acknowledged. */
static inline bool message_is_interrupted(const comm_request_t *request)
{
    return request->type == &message_resumable_class && request->status == COMM_PENDING &&
           request->message.stage == MESSAGE_POSTED && request->message.group->unacknowledged;
}

/* Fills `stand_in` as such a receive would have ended, were it an ordinary one. */
void message_explain_interruption(const comm_request_t *request, comm_request_t *stand_in);

/* Writes its peer, tag and group, and what has come from that peer unmatched. */
void message_describe(const comm_request_t *request, char *text, size_t capacity);

/* Whether a pending message still needs its peer to make a call. */
static inline bool message_is_unmatched(const comm_request_t *request)
{
    if (request->message.stage == MESSAGE_OFFERED)
        return request->message.rndv.state == RNDV_OFFERED;
    return request->message.stage != MESSAGE_MOVING;
}

/* `source` may be COMM_ANY_SOURCE. */
static inline void message_prepare_receive(comm_request_t *request, comm_group_t *group, space_t space, int source,
                                           uint64_t tag, layout_t data, unsigned flags)
{
    request_begin(request, &message_receive_class, source, tag);
    request->message.space = (uint8_t)space;
    request->message.stage = MESSAGE_POSTED;
    request->message.flags = (uint8_t)flags;
    request->message.group = group;
    /* Field by field, for the reason at COPY_FIELD. */
    request->message.data.base = data.base;
    request->message.data.length = data.length;
    request->message.data.ops = data.ops;
}

/* message_start_receive, for a caller who knows that no message waits and that the source is fit. */
static inline void message_post_receive(comm_request_t *request, uint64_t mask)
{
    request->message.post.key = (match_key_t){request->tag, mask, request->source};
    match_post(&request->message.group->matchers[request->message.space], &request->message.post);
}

static inline void message_send(comm_request_t *request, comm_group_t *group, space_t space, int dest, uint64_t tag,
                                layout_t data)
{
    message_send_with(request, group, space, dest, tag, data, 0);
}

static inline void message_receive(comm_request_t *request, comm_group_t *group, space_t space, int source,
                                   uint64_t tag, uint64_t mask, layout_t data)
{
    message_prepare_receive(request, group, space, source, tag, data, 0);
    message_start_receive(request, mask);
}

/* ---- For the engine ---- */

typedef struct {
    groups_t *groups;
    pool_t unexpected;
    unreceived_t unreceived;
} tags_t;

void tags_init(tags_t *tags, groups_t *groups);
void tags_destroy(tags_t *tags);
/* The oldest released send or matched receive that has not ended, or NULL. */
const comm_request_t *tags_first_released(const tags_t *tags);
/* No receive will be posted any more: fails the sends, now and later, that would wait for one. Otherwise two ranks
 * could each wait in finalize for a released send to the other. */
void tags_refuse_offers(tags_t *tags);
/* Ends the operations that can no longer succeed, after the group has changed. */
void messages_review(comm_group_t *group);
/* Has the peers watched that its posted receives name. */
void messages_watch_sources(comm_group_t *group);
/* Ends them all, and drops the messages that nobody has received. */
void messages_close(comm_group_t *group);
/* The `take_short` of the shared-memory interface. */
unsigned messages_take_short(void *tags, struct shm_channel *ring, unsigned most);

#endif
