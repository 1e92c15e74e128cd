/*
 * The unexpected queue: messages that came before their receives, oldest first. A sender can put any number here, so
 * each takes little room: an element of an array, where one that leaves makes a hole.
 *
 * A receive that has to look past the first few hashes what it passes over, into an index for its pattern. So messages
 * that are received in the order they came are never hashed, and none is passed over twice for one pattern.
 */
#ifndef PROTO_MATCH_QUEUE_H
#define PROTO_MATCH_QUEUE_H

#include "base/list.h"
#include "proto/match/key.h"

/* A pointer to one in a queue lasts until the next match_hold, or until the queue is empty. */
typedef struct {
    uint64_t tag;
    int source;
    /* The rest is the caller's. */
    uint32_t length;
    union {
        void *record;
        uint64_t id;
    };
} match_message_t;

typedef struct {
    uint32_t count;
    uint32_t first, end, capacity; /* positions in `messages` */
    match_message_t *messages;
    list_t indexes; /* the last used comes last */
} match_queue_t;

void match_queue_init(match_queue_t *queue);
void match_queue_destroy(match_queue_t *queue);
/* False when out of memory. */
bool match_hold(match_queue_t *queue, const match_message_t *message);
void match_release(match_queue_t *queue, match_message_t *message);
/* The oldest message that this receive would take, or NULL. */
match_message_t *match_find(match_queue_t *queue, const match_key_t *key);
/* The message after `message`, or NULL. */
match_message_t *match_next(const match_queue_t *queue, const match_message_t *message);

static inline match_message_t *match_first(const match_queue_t *queue)
{
    return queue->count ? &queue->messages[queue->first] : NULL;
}

#endif
