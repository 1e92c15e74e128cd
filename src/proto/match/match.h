/*
 * Matching of receives and messages, in constant time for exact and wildcard receives. While both come in the same
 * order, each side is a queue. Otherwise posted receives are hashed by their pattern, and numbered so that the oldest
 * of up to four candidates wins; messages that came first are hashed under each kind of pattern that has been asked
 * for. Receives under a partial mask are searched in a line.
 */
#ifndef PROTO_MATCH_MATCH_H
#define PROTO_MATCH_MATCH_H

#include <comm/group.h>
#include <comm/message.h>

#include "base/list.h"

/* Bit 0: any source. Bit 1: any tag. */
enum {
    PATTERN_EXACT = 0,
    PATTERN_ANY_SOURCE = 1,
    PATTERN_ANY_TAG = 2,
    PATTERN_ANY = 3,
    PATTERN_MASKED = 4
};

/* Entries of one key form a ring, oldest first, and only the oldest is on its bucket's chain. */
typedef struct match_entry {
    list_t same;
    struct match_entry *chain;
    uint64_t tag;
    int source;
} match_entry_t;

/* Never fails: if it cannot grow, its chains do. */
typedef struct {
    match_entry_t **buckets;
    size_t mask, keys;
    match_entry_t *first_buckets[8];
} match_table_t;

/* A posted receive. The caller sets entry.source, entry.tag (within the mask) and mask. */
typedef struct {
    match_entry_t entry;
    uint64_t mask;  /* all ones for an exact tag, 0 for any */
    uint64_t order; /* 0 while it is fresh */
} match_post_t;

/* A message that waits for its receive. The caller sets source and tag in entries[PATTERN_EXACT]. */
typedef struct {
    match_entry_t entries[PATTERN_ANY];
    list_t all;
} match_message_t;

typedef struct {
    size_t posted;
    list_t fresh;                               /* the newest receives, oldest first, not hashed yet */
    list_t unexpected;                          /* oldest first */
    size_t filed, filed_as[PATTERN_MASKED + 1]; /* the other receives */
    uint64_t last_order;
    match_table_t posts;
    list_t masked;
    unsigned indexed; /* a bit for each pattern under which unexpected messages are hashed */
    match_table_t index;
} matcher_t;

void match_init(matcher_t *matcher);
void match_destroy(matcher_t *matcher);

static inline bool match_accepts(const match_post_t *post, int source, uint64_t tag)
{
    return (post->entry.source == source || post->entry.source == COMM_ANY_SOURCE) &&
           ((post->entry.tag ^ tag) & post->mask) == 0;
}

static inline void match_post(matcher_t *matcher, match_post_t *post)
{
    post->order = 0;
    matcher->posted++;
    list_append(&matcher->fresh, &post->entry.same);
}

void match_unpost(matcher_t *matcher, match_post_t *post);
match_post_t *match_search_posts(matcher_t *matcher, int source, uint64_t tag);

/* Removes and returns the oldest receive that takes this message, or NULL. */
static inline match_post_t *match_take_post(matcher_t *matcher, int source, uint64_t tag)
{
    if (!matcher->posted)
        return NULL;
    match_post_t *first = CONTAINER_OF(matcher->fresh.next, match_post_t, entry.same);
    if (UNLIKELY(matcher->filed || !match_accepts(first, source, tag)))
        return match_search_posts(matcher, source, tag);
    matcher->posted--;
    list_remove(&first->entry.same);
    return first;
}

/* Calls `visit` on each posted receive, in no order. It may not change the matcher. */
void match_each_post(const matcher_t *matcher, void (*visit)(match_post_t *post, void *arg), void *arg);

void match_hold(matcher_t *matcher, match_message_t *message);
void match_release(matcher_t *matcher, match_message_t *message);
/* The oldest message that this receive would take, or NULL. */
match_message_t *match_find_unexpected(matcher_t *matcher, int source, uint64_t tag, uint64_t mask);

#endif
