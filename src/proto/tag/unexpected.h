/*
 * An unexpected message, which came before its receive: the whole of an eager one, or the RTS of a longer one.
 * Whatever needs a record of its own is paid for with credit. An RTS that has none is only an element of the queue.
 */
#ifndef PROTO_TAG_UNEXPECTED_H
#define PROTO_TAG_UNEXPECTED_H

#include "proto/tag/message.h"

/* The `length` of a message in the queue that has a `record`. Any other is an RTS of that length, with its `id`. */
#define UNEXPECTED_RECORDED UINT32_MAX

typedef struct {
    peer_t *peer;
    pool_t *pool;    /* NULL if it is from malloc */
    size_t length;   /* of the message */
    uint32_t stored; /* bytes of `body` */
    uint32_t cost;   /* the credit that it holds */
    bool offered;    /* `body` is an RTS */
    char body[];
} unexpected_t;

/* NULL if it has none. */
static inline unexpected_t *unexpected_record(const match_message_t *message)
{
    return message->length == UNEXPECTED_RECORDED ? message->record : NULL;
}

static inline size_t unexpected_length(const match_message_t *message)
{
    return unexpected_record(message) ? unexpected_record(message)->length : message->length;
}

static inline bool unexpected_is_rts(const match_message_t *message)
{
    return !unexpected_record(message) || unexpected_record(message)->offered;
}

void unexpected_init(tags_t *tags);
/* Keeps a checked frame, which has spent `cost` of its sender's credit. `rts` is NULL for an eager one. False when out
 * of memory. */
bool unexpected_hold(tags_t *tags, comm_group_t *group, peer_t *peer, const frame_t *frame, const void *body,
                     const rts_t *rts, size_t cost);
peer_t *unexpected_peer(const comm_group_t *group, const match_message_t *message);
rts_t unexpected_rts(const match_message_t *message);
/* Gives up what the message holds, apart from its place in the queue. */
void unexpected_free(peer_t *peer, const match_message_t *message);
/* The sender of an RTS gets `status`. */
void unexpected_refuse(const comm_group_t *group, const match_message_t *message, comm_status_t status);
/* Refuses it and frees it. */
void unexpected_discard(const comm_group_t *group, const match_message_t *message, comm_status_t status);
/* Discards it, and takes it out of the queue. */
void unexpected_drop(comm_group_t *group, space_t space, match_message_t *message, comm_status_t status);
/* Appends a few of the messages from `source`, which may be the wildcard, to the string in `text`. */
void unexpected_describe(const comm_group_t *group, space_t space, int source, char *text, size_t capacity);

#endif
