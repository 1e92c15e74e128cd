#include "proto/match/match.h"

#include <stdlib.h>

static void table_init(match_table_t *table)
{
    *table = (match_table_t){.buckets = table->first_buckets, .mask = COUNT_OF(table->first_buckets) - 1};
}

static void table_destroy(match_table_t *table)
{
    if (table->buckets != table->first_buckets)
        free(table->buckets);
}

/* The link that points, or would point, to the oldest entry of that key. */
static inline match_entry_t **table_slot(const match_table_t *table, int source, uint64_t tag)
{
    const uint64_t mixed = (tag ^ (tag >> 32)) * 0x9e3779b97f4a7c15U + (uint32_t)source * 0xd6e8feb86659fd93U;
    match_entry_t **slot = &table->buckets[(mixed >> 32) & table->mask];

    while (*slot && ((*slot)->tag != tag || (*slot)->source != source))
        slot = &(*slot)->chain;
    return slot;
}

static COLD void table_grow(match_table_t *table)
{
    match_entry_t **old = table->buckets;
    const size_t count = table->mask + 1;
    match_entry_t **buckets = calloc(4 * count, sizeof(match_entry_t *));

    if (!buckets)
        return;
    table->buckets = buckets;
    table->mask = 4 * count - 1;
    for (size_t i = 0; i < count; i++) {
        while (old[i]) {
            match_entry_t *entry = old[i];
            old[i] = entry->chain;
            entry->chain = NULL;
            *table_slot(table, entry->source, entry->tag) = entry;
        }
    }
    if (old != table->first_buckets)
        free(old);
}

static inline void table_add(match_table_t *table, match_entry_t *entry)
{
    match_entry_t **slot = table_slot(table, entry->source, entry->tag);

    if (*slot) {
        list_append(&(*slot)->same, &entry->same);
        return;
    }
    list_init(&entry->same);
    entry->chain = NULL;
    *slot = entry;
    if (UNLIKELY(++table->keys > table->mask))
        table_grow(table);
}

static void table_remove(match_table_t *table, match_entry_t *entry)
{
    match_entry_t **slot = table_slot(table, entry->source, entry->tag);

    if (list_empty(&entry->same)) {
        *slot = entry->chain;
        table->keys--;
        return;
    }
    if (*slot == entry) {
        *slot = CONTAINER_OF(entry->same.next, match_entry_t, same);
        (*slot)->chain = entry->chain;
    }
    list_remove(&entry->same);
}

static inline unsigned pattern_of(int source, uint64_t mask)
{
    if (mask != UINT64_MAX && mask != 0)
        return PATTERN_MASKED;
    return (source == COMM_ANY_SOURCE ? PATTERN_ANY_SOURCE : 0U) | (mask == 0 ? PATTERN_ANY_TAG : 0U);
}

/* No message has the wildcard source or tag, so they serve as keys, and all patterns share one table. */
static inline int key_source(unsigned pattern, int source)
{
    return pattern & PATTERN_ANY_SOURCE ? COMM_ANY_SOURCE : source;
}

static inline uint64_t key_tag(unsigned pattern, uint64_t tag)
{
    return pattern & PATTERN_ANY_TAG ? COMM_ANY_TAG : tag;
}

void match_init(matcher_t *matcher)
{
    *matcher = (matcher_t){0};
    list_init(&matcher->unexpected);
    list_init(&matcher->fresh);
    list_init(&matcher->masked);
    table_init(&matcher->posts);
    table_init(&matcher->index);
}

void match_destroy(matcher_t *matcher)
{
    table_destroy(&matcher->posts);
    table_destroy(&matcher->index);
}

static void file_post(matcher_t *matcher, match_post_t *post)
{
    const unsigned pattern = pattern_of(post->entry.source, post->mask);

    post->order = ++matcher->last_order;
    matcher->filed++;
    matcher->filed_as[pattern]++;
    if (pattern == PATTERN_MASKED) {
        list_append(&matcher->masked, &post->entry.same);
    } else {
        post->entry.tag = key_tag(pattern, post->entry.tag);
        table_add(&matcher->posts, &post->entry);
    }
}

void match_unpost(matcher_t *matcher, match_post_t *post)
{
    const unsigned pattern = pattern_of(post->entry.source, post->mask);

    matcher->posted--;
    if (post->order) {
        matcher->filed--;
        matcher->filed_as[pattern]--;
    }
    if (post->order && pattern != PATTERN_MASKED)
        table_remove(&matcher->posts, &post->entry);
    else
        list_remove(&post->entry.same);
}

static match_post_t *oldest_filed(const matcher_t *matcher, int source, uint64_t tag)
{
    match_post_t *oldest = NULL;

    for (unsigned pattern = PATTERN_EXACT; pattern <= PATTERN_ANY; pattern++) {
        if (!matcher->filed_as[pattern])
            continue;
        match_entry_t *entry = *table_slot(&matcher->posts, key_source(pattern, source), key_tag(pattern, tag));
        if (entry && (!oldest || CONTAINER_OF(entry, match_post_t, entry)->order < oldest->order))
            oldest = CONTAINER_OF(entry, match_post_t, entry);
    }
    LIST_EACH (node, &matcher->masked) {
        match_post_t *post = CONTAINER_OF(node, match_post_t, entry.same);
        if (oldest && oldest->order < post->order)
            break;
        if (match_accepts(post, source, tag))
            oldest = post;
    }
    return oldest;
}

match_post_t *match_search_posts(matcher_t *matcher, int source, uint64_t tag)
{
    match_post_t *found = oldest_filed(matcher, source, tag);

    /* A fresh receive is passed over at most once, and is hashed then. */
    while (!found && !list_empty(&matcher->fresh)) {
        match_post_t *post = CONTAINER_OF(matcher->fresh.next, match_post_t, entry.same);
        if (match_accepts(post, source, tag)) {
            found = post;
        } else {
            list_remove(&post->entry.same);
            file_post(matcher, post);
        }
    }
    if (found)
        match_unpost(matcher, found);
    return found;
}

void match_each_post(const matcher_t *matcher, void (*visit)(match_post_t *post, void *arg), void *arg)
{
    for (size_t i = 0; matcher->filed && i <= matcher->posts.mask; i++) {
        for (match_entry_t *entry = matcher->posts.buckets[i]; entry; entry = entry->chain) {
            visit(CONTAINER_OF(entry, match_post_t, entry), arg);
            LIST_EACH (node, &entry->same)
                visit(CONTAINER_OF(node, match_post_t, entry.same), arg);
        }
    }
    LIST_EACH (node, &matcher->fresh)
        visit(CONTAINER_OF(node, match_post_t, entry.same), arg);
    LIST_EACH (node, &matcher->masked)
        visit(CONTAINER_OF(node, match_post_t, entry.same), arg);
}

static void index_message(matcher_t *matcher, match_message_t *message, unsigned pattern)
{
    match_entry_t *entry = &message->entries[pattern];

    entry->source = key_source(pattern, message->entries[PATTERN_EXACT].source);
    entry->tag = key_tag(pattern, message->entries[PATTERN_EXACT].tag);
    table_add(&matcher->index, entry);
}

void match_hold(matcher_t *matcher, match_message_t *message)
{
    list_append(&matcher->unexpected, &message->all);
    for (unsigned pattern = PATTERN_EXACT; matcher->indexed >> pattern; pattern++)
        if (matcher->indexed >> pattern & 1)
            index_message(matcher, message, pattern);
}

void match_release(matcher_t *matcher, match_message_t *message)
{
    list_remove(&message->all);
    for (unsigned pattern = PATTERN_EXACT; matcher->indexed >> pattern; pattern++)
        if (matcher->indexed >> pattern & 1)
            table_remove(&matcher->index, &message->entries[pattern]);
    /* Messages that are received in the order they came are never hashed at all. */
    if (list_empty(&matcher->unexpected))
        matcher->indexed = 0;
}

match_message_t *match_find_unexpected(matcher_t *matcher, int source, uint64_t tag, uint64_t mask)
{
    const unsigned pattern = pattern_of(source, mask);
    const match_post_t wanted = {.entry = {.source = source, .tag = tag}, .mask = mask};

    LIST_EACH (node, &matcher->unexpected) {
        match_message_t *message = CONTAINER_OF(node, match_message_t, all);
        if (match_accepts(&wanted, message->entries[PATTERN_EXACT].source, message->entries[PATTERN_EXACT].tag))
            return message;
        if (pattern != PATTERN_MASKED)
            break;
    }
    if (pattern >= PATTERN_ANY || list_empty(&matcher->unexpected))
        return NULL;
    if (!(matcher->indexed >> pattern & 1)) {
        matcher->indexed |= 1U << pattern;
        LIST_EACH (node, &matcher->unexpected)
            index_message(matcher, CONTAINER_OF(node, match_message_t, all), pattern);
    }
    match_entry_t *entry = *table_slot(&matcher->index, source, key_tag(pattern, tag));
    return entry ? CONTAINER_OF(entry - pattern, match_message_t, entries) : NULL;
}
