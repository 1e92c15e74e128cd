/* An unexpected message, which came before its receive: the whole of an eager one, or the RTS of a longer one. */
#ifndef PROTO_TAG_UNEXPECTED_H
#define PROTO_TAG_UNEXPECTED_H

#include "proto/tag/message.h"

typedef struct {
    match_message_t match;
    peer_t *peer;
    pool_t *pool;    /* NULL if it is from malloc */
    size_t length;   /* of the message */
    uint32_t stored; /* bytes of `body` */
    uint32_t cost;   /* the credit that it holds */
    bool offered;    /* `body` is an RTS */
    char body[];
} unexpected_t;

void unexpected_init(tags_t *tags);
/* Keeps a copy of a checked frame. False when out of memory. */
bool unexpected_hold(tags_t *tags, comm_group_t *group, peer_t *peer, const frame_t *frame, const void *body,
                     size_t length, size_t cost);
/* After match_release. */
void unexpected_free(unexpected_t *unexpected);
/* Only of an offered one. */
rts_t unexpected_rts(const unexpected_t *unexpected);
/* Removes it; the sender of an offered one gets `status`. */
void unexpected_drop(matcher_t *matcher, unexpected_t *unexpected, comm_status_t status);
/* Appends a few of the messages from `source`, which may be the wildcard, to the string in `text`. */
void unexpected_describe(const matcher_t *matcher, int source, char *text, size_t capacity);

#endif
