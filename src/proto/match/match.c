#include "proto/match/match.h"

#include <stdlib.h>

static inline bool same_key(const match_key_t *a, const match_key_t *b)
{
    return a->source == b->source && a->mask == b->mask && ((a->tag ^ b->tag) & a->mask) == 0;
}

/* The link that points, or would point, to the oldest receive of that key. */
static inline match_post_t **table_slot(const match_table_t *table, const match_key_t *key)
{
    match_post_t **slot = &table->buckets[match_hash(key, table->size)];

    while (*slot && !same_key(&(*slot)->key, key))
        slot = &(*slot)->chain;
    return slot;
}

static COLD void table_grow(match_table_t *table)
{
    match_post_t **old = table->buckets;
    const size_t size = table->size;
    match_post_t **buckets = calloc(4 * size, sizeof(match_post_t *));

    if (!buckets)
        return;
    table->buckets = buckets;
    table->size = 4 * size;
    for (size_t i = 0; i < size; i++) {
        while (old[i]) {
            match_post_t *post = old[i];
            old[i] = post->chain;
            post->chain = NULL;
            *table_slot(table, &post->key) = post;
        }
    }
    if (old != table->first_buckets)
        free(old);
}

static void table_add(match_table_t *table, match_post_t *post)
{
    match_post_t **slot = table_slot(table, &post->key);

    if (*slot) {
        list_append(&(*slot)->same, &post->same);
        return;
    }
    post->chain = NULL;
    *slot = post;
    if (UNLIKELY(++table->keys >= table->size))
        table_grow(table);
}

static void table_remove(match_table_t *table, match_post_t *post)
{
    match_post_t **slot = table_slot(table, &post->key);

    if (list_empty(&post->same)) {
        *slot = post->chain;
        table->keys--;
        return;
    }
    if (*slot == post) {
        *slot = CONTAINER_OF(post->same.next, match_post_t, same);
        (*slot)->chain = post->chain;
    }
    list_remove(&post->same);
}

void match_init(matcher_t *matcher)
{
    match_table_t *table = &matcher->table;

    *matcher = (matcher_t){.table = {.buckets = table->first_buckets, .size = COUNT_OF(table->first_buckets)}};
    list_init(&matcher->fresh);
    match_queue_init(&matcher->unexpected);
}

void match_destroy(matcher_t *matcher)
{
    if (matcher->table.buckets != matcher->table.first_buckets)
        free(matcher->table.buckets);
    free(matcher->patterns);
    match_queue_destroy(&matcher->unexpected);
}

/* `pattern_count` if it is not in use. */
static size_t find_pattern(const matcher_t *matcher, const match_key_t *key)
{
    size_t at = 0;

    while (at < matcher->pattern_count && !match_same_pattern(&matcher->patterns[at].example, key))
        at++;
    return at;
}

/* False when out of memory. */
static bool hash_post(matcher_t *matcher, match_post_t *post)
{
    const size_t at = find_pattern(matcher, &post->key);

    if (at == matcher->pattern_capacity) {
        match_pattern_t *patterns = realloc(matcher->patterns, (2 * at + 4) * sizeof *patterns);
        if (!patterns)
            return false;
        matcher->patterns = patterns;
        matcher->pattern_capacity = 2 * at + 4;
    }
    if (at == matcher->pattern_count)
        matcher->patterns[matcher->pattern_count++] = (match_pattern_t){.example = post->key};
    matcher->patterns[at].posts++;
    post->order = ++matcher->last_order;
    list_remove(&post->same);
    table_add(&matcher->table, post);
    return true;
}

void match_unpost(matcher_t *matcher, match_post_t *post)
{
    matcher->posted--;
    if (!post->order) {
        list_remove(&post->same);
        return;
    }
    match_pattern_t *pattern = &matcher->patterns[find_pattern(matcher, &post->key)];
    if (--pattern->posts == 0)
        *pattern = matcher->patterns[--matcher->pattern_count];
    table_remove(&matcher->table, post);
}

static match_post_t *oldest_hashed(const matcher_t *matcher, int source, uint64_t tag)
{
    match_post_t *oldest = NULL;

    for (size_t i = 0; i < matcher->pattern_count; i++) {
        const match_key_t key = match_key_for(&matcher->patterns[i].example, source, tag);
        match_post_t *post = *table_slot(&matcher->table, &key);
        if (post && (!oldest || post->order < oldest->order))
            oldest = post;
    }
    return oldest;
}

/* Hashes those that it passes over. Hashed ones must be older than fresh ones, so it hashes none after a failure. */
static match_post_t *oldest_fresh(matcher_t *matcher, int source, uint64_t tag)
{
    bool hashing = true;

    LIST_EACH (node, &matcher->fresh) {
        match_post_t *post = CONTAINER_OF(node, match_post_t, same);
        if (match_accepts(&post->key, source, tag))
            return post;
        hashing = hashing && hash_post(matcher, post);
    }
    return NULL;
}

match_post_t *match_search_posts(matcher_t *matcher, int source, uint64_t tag)
{
    match_post_t *found = oldest_hashed(matcher, source, tag);

    if (!found)
        found = oldest_fresh(matcher, source, tag);
    if (found)
        match_unpost(matcher, found);
    return found;
}

void match_each_post(const matcher_t *matcher, void (*visit)(match_post_t *post, void *arg), void *arg)
{
    for (size_t i = 0; matcher->pattern_count && i < matcher->table.size; i++) {
        for (match_post_t *post = matcher->table.buckets[i]; post; post = post->chain) {
            visit(post, arg);
            LIST_EACH (node, &post->same)
                visit(CONTAINER_OF(node, match_post_t, same), arg);
        }
    }
    LIST_EACH (node, &matcher->fresh)
        visit(CONTAINER_OF(node, match_post_t, same), arg);
}
