#include "proto/match/queue.h"

#include <stdlib.h>
#include <string.h>

#define HOLE COMM_NO_RANK /* as a source */

enum {
    FEW = 16,    /* so many are searched sooner than hashed */
    KEPT = 1024, /* a queue that never held more keeps its memory, so that it needs no allocation */
    INDEXES_MAX = 8,
    CAPACITY_MAX = 1 << 30
};

/* The messages of a bucket form a ring, oldest first. Holes stay on it until a search comes across them. */
typedef struct {
    list_t link;
    match_key_t pattern;
    uint32_t hashed; /* all before this position are */
    uint32_t bucket_count;
    uint32_t *next;     /* for each of twice `bucket_count` positions, the next on its ring */
    uint32_t buckets[]; /* the position of the newest, plus one; or 0 */
} index_t;

static void index_free(list_t *link)
{
    list_remove(link);
    free(CONTAINER_OF(link, index_t, link));
}

/* Finds or makes one that covers all positions in use. NULL when out of memory. */
static index_t *index_for(match_queue_t *queue, const match_key_t *pattern)
{
    size_t count = 0;

    LIST_EACH (node, &queue->indexes) {
        index_t *index = CONTAINER_OF(node, index_t, link);

        if (queue->end > 2 * index->bucket_count) {
            index_free(node);
        } else if (match_same_pattern(&index->pattern, pattern)) {
            list_remove(node);
            list_append(&queue->indexes, node);
            return index;
        } else {
            count++;
        }
    }
    if (count == INDEXES_MAX)
        index_free(queue->indexes.next);
    index_t *index = malloc(sizeof *index + 3 * sizeof(uint32_t) * queue->end);
    if (!index)
        return NULL;
    *index = (index_t){.pattern = *pattern, .bucket_count = queue->end, .next = index->buckets + queue->end};
    memset(index->buckets, 0, index->bucket_count * sizeof(uint32_t));
    list_append(&queue->indexes, &index->link);
    return index;
}

static void index_add(index_t *index, const match_message_t *message, uint32_t at)
{
    const match_key_t key = match_key_for(&index->pattern, message->source, message->tag);
    uint32_t *bucket = &index->buckets[match_hash(&key, index->bucket_count)];
    uint32_t *oldest = &index->next[*bucket ? *bucket - 1 : at];

    index->next[at] = *bucket ? *oldest : at;
    *oldest = at;
    *bucket = at + 1;
}

static match_message_t *index_find(index_t *index, match_message_t *messages, const match_key_t *key)
{
    uint32_t *bucket = &index->buckets[match_hash(key, index->bucket_count)];
    const uint32_t newest = *bucket - 1;

    if (!*bucket)
        return NULL;
    for (uint32_t before = newest;;) {
        const uint32_t at = index->next[before];

        if (messages[at].source == HOLE) {
            index->next[before] = index->next[at];
            if (at == newest)
                *bucket = before == at ? 0 : before + 1;
        } else if (match_accepts(key, messages[at].source, messages[at].tag)) {
            return &messages[at];
        } else {
            before = at;
        }
        if (at == newest)
            return NULL;
    }
}

/* After positions have changed. */
static void forget_indexes(match_queue_t *queue)
{
    LIST_EACH (node, &queue->indexes) {
        index_t *index = CONTAINER_OF(node, index_t, link);

        if (index->bucket_count > KEPT) {
            index_free(node);
        } else if (index->hashed) {
            memset(index->buckets, 0, index->bucket_count * sizeof(uint32_t));
            index->hashed = 0;
        }
    }
}

void match_queue_init(match_queue_t *queue)
{
    *queue = (match_queue_t){0};
    list_init(&queue->indexes);
}

void match_queue_destroy(match_queue_t *queue)
{
    LIST_EACH (node, &queue->indexes)
        index_free(node);
    free(queue->messages);
    match_queue_init(queue);
}

static NOINLINE void close_holes(match_queue_t *queue)
{
    uint32_t end = 0;

    for (uint32_t at = queue->first; at < queue->end; at++)
        if (queue->messages[at].source != HOLE)
            queue->messages[end++] = queue->messages[at];
    queue->first = 0;
    queue->end = end;
    forget_indexes(queue);
}

static COLD bool grow(match_queue_t *queue)
{
    const uint32_t capacity = MAX(FEW, 2 * queue->capacity);
    match_message_t *messages = capacity <= CAPACITY_MAX ? realloc(queue->messages, capacity * sizeof *messages) : NULL;

    if (!messages)
        return false;
    queue->messages = messages;
    queue->capacity = capacity;
    return true;
}

bool match_hold(match_queue_t *queue, const match_message_t *message)
{
    if (queue->end - queue->count > FEW + queue->count / 3)
        close_holes(queue);
    if (queue->end == queue->capacity && !grow(queue))
        return false;
    queue->messages[queue->end++] = *message;
    queue->count++;
    return true;
}

void match_release(match_queue_t *queue, match_message_t *message)
{
    message->source = HOLE;
    if (--queue->count) {
        while (queue->messages[queue->first].source == HOLE)
            queue->first++;
    } else if (queue->capacity > KEPT) {
        match_queue_destroy(queue);
    } else {
        queue->first = queue->end = 0;
        forget_indexes(queue);
    }
}

match_message_t *match_next(const match_queue_t *queue, const match_message_t *message)
{
    for (size_t at = (size_t)(message - queue->messages) + 1; at < queue->end; at++)
        if (queue->messages[at].source != HOLE)
            return &queue->messages[at];
    return NULL;
}

match_message_t *match_find(match_queue_t *queue, const match_key_t *key)
{
    match_message_t *found = match_first(queue);

    if (!found || match_accepts(key, found->source, found->tag))
        return found;
    index_t *index = queue->end - queue->first > FEW ? index_for(queue, key) : NULL;
    found = index ? index_find(index, queue->messages, key) : NULL;
    for (uint32_t at = index ? MAX(index->hashed, queue->first) : queue->first; !found && at < queue->end; at++) {
        match_message_t *message = &queue->messages[at];

        if (message->source != HOLE && match_accepts(key, message->source, message->tag))
            found = message;
        if (index && message->source != HOLE)
            index_add(index, message, at);
        if (index)
            index->hashed = at + 1;
    }
    return found;
}
