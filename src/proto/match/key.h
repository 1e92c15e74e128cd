/* What a receive asks for. Its pattern is its mask, and whether it takes any source. */
#ifndef PROTO_MATCH_KEY_H
#define PROTO_MATCH_KEY_H

#include <comm/group.h>
#include <comm/message.h>

#include "base/util.h"

typedef struct {
    uint64_t tag;
    uint64_t mask; /* all ones for an exact tag, 0 for any */
    int source;    /* may be COMM_ANY_SOURCE */
} match_key_t;

static inline bool match_accepts(const match_key_t *key, int source, uint64_t tag)
{
    return (key->source == source || key->source == COMM_ANY_SOURCE) && ((key->tag ^ tag) & key->mask) == 0;
}

static inline bool match_same_pattern(const match_key_t *a, const match_key_t *b)
{
    return a->mask == b->mask && (a->source == COMM_ANY_SOURCE) == (b->source == COMM_ANY_SOURCE);
}

/* The one key of that pattern that accepts this message. */
static inline match_key_t match_key_for(const match_key_t *pattern, int source, uint64_t tag)
{
    return (match_key_t){tag, pattern->mask, pattern->source == COMM_ANY_SOURCE ? COMM_ANY_SOURCE : source};
}

/* In [0, buckets), which is at most 2^32. */
static inline size_t match_hash(const match_key_t *key, size_t buckets)
{
    const uint64_t tag = key->tag & key->mask;
    const uint64_t mixed =
        (tag ^ (tag >> 32)) * 0x9e3779b97f4a7c15U + (key->mask + (uint32_t)key->source) * 0xd6e8feb86659fd93U;

    return (mixed >> 32) * buckets >> 32;
}

#endif
