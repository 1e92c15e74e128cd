/*
 * Matching of receives and messages, in a time that does not grow with their number. While both come in the same
 * order, each side is a queue. Otherwise posted receives are hashed by their key, and numbered, so that a message
 * looks up one candidate for each pattern in use and the oldest wins. The other side is in queue.h.
 */
#ifndef PROTO_MATCH_MATCH_H
#define PROTO_MATCH_MATCH_H

#include "proto/match/queue.h"

/* A posted receive. The caller sets `key`. Hashed ones of one key form a ring, oldest first, and only the oldest is on
 * its bucket's chain. */
typedef struct match_post {
    list_t same;
    struct match_post *chain;
    match_key_t key;
    uint64_t order; /* 0 while it is fresh */
} match_post_t;

/* If it cannot grow, its chains do. */
typedef struct {
    match_post_t **buckets;
    size_t size, keys;
    match_post_t *first_buckets[8];
} match_table_t;

typedef struct {
    match_key_t example;
    size_t posts;
} match_pattern_t;

typedef struct {
    size_t posted;
    list_t fresh;         /* the newest receives, oldest first, not hashed yet */
    size_t pattern_count; /* of the other receives */
    match_queue_t unexpected;
    match_pattern_t *patterns;
    size_t pattern_capacity;
    uint64_t last_order;
    match_table_t table;
} matcher_t;

void match_init(matcher_t *matcher);
void match_destroy(matcher_t *matcher);

static inline void match_post(matcher_t *matcher, match_post_t *post)
{
    post->order = 0;
    matcher->posted++;
    list_append(&matcher->fresh, &post->same);
}

void match_unpost(matcher_t *matcher, match_post_t *post);
match_post_t *match_search_posts(matcher_t *matcher, int source, uint64_t tag);

/* Removes and returns the oldest receive that takes this message, or NULL. */
static inline match_post_t *match_take_post(matcher_t *matcher, int source, uint64_t tag)
{
    if (!matcher->posted)
        return NULL;
    match_post_t *first = CONTAINER_OF(matcher->fresh.next, match_post_t, same);
    if (UNLIKELY(matcher->pattern_count || !match_accepts(&first->key, source, tag)))
        return match_search_posts(matcher, source, tag);
    matcher->posted--;
    list_remove(&first->same);
    return first;
}

/* Calls `visit` on each posted receive, in no order. It may not change the matcher. */
void match_each_post(const matcher_t *matcher, void (*visit)(match_post_t *post, void *arg), void *arg);

#endif
