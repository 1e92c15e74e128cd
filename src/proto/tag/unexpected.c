#include "proto/tag/unexpected.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"
#include "proto/peer/credit.h"

/* A pool never shrinks, so it takes only the first few of a flood. */
enum {
    POOLED_SIZE = 256,
    POOLED_COUNT = 1024,
    DESCRIBED = 4
};

_Static_assert(sizeof(unexpected_t) + 128 <= CREDIT_OVERHEAD, "credit must cover a record and its buckets");

void unexpected_init(tags_t *tags)
{
    pool_init(&tags->unexpected, POOLED_SIZE, POOLED_COUNT);
}

bool unexpected_hold(tags_t *tags, comm_group_t *group, peer_t *peer, const frame_t *frame, const void *body,
                     size_t length, size_t cost)
{
    const size_t size = sizeof(unexpected_t) + frame->length;
    unexpected_t *unexpected = size <= POOLED_SIZE ? pool_get(&tags->unexpected) : NULL;
    pool_t *pool = unexpected ? &tags->unexpected : NULL;

    if (!pool)
        unexpected = malloc(size);
    if (!unexpected)
        return false;
    unexpected->match.entries[PATTERN_EXACT].source = frame->source;
    unexpected->match.entries[PATTERN_EXACT].tag = frame->value;
    unexpected->peer = peer;
    peer->tag.unexpected++;
    unexpected->length = length;
    unexpected->stored = frame->length;
    unexpected->cost = (uint32_t)cost;
    unexpected->offered = frame->type == FRAME_RTS;
    unexpected->pool = pool;
    copy_bytes(unexpected->body, body, frame->length);
    match_hold(&group->matchers[frame->kind], &unexpected->match);
    if (frame->kind == SPACE_ACTIVE && group->tag.inbox)
        task_start(peer->peers->env->loop, group->tag.inbox);
    return true;
}

void unexpected_free(unexpected_t *unexpected)
{
    unexpected->peer->tag.unexpected--;
    credit_release(unexpected->peer, unexpected->cost);
    if (unexpected->pool)
        pool_put(unexpected->pool, unexpected);
    else
        free(unexpected);
}

rts_t unexpected_rts(const unexpected_t *unexpected)
{
    rts_t rts = {0};

    rndv_parse(unexpected->body, unexpected->stored, &rts);
    return rts;
}

void unexpected_drop(matcher_t *matcher, unexpected_t *unexpected, comm_status_t status)
{
    match_release(matcher, &unexpected->match);
    if (unexpected->offered)
        rndv_refuse(unexpected->peer, unexpected_rts(unexpected).id, status);
    unexpected_free(unexpected);
}

void unexpected_describe(const matcher_t *matcher, int source, char *text, size_t capacity)
{
    size_t count = 0;

    LIST_EACH (node, &matcher->unexpected) {
        const unexpected_t *unexpected = CONTAINER_OF(node, unexpected_t, match.all);
        const match_entry_t *key = &unexpected->match.entries[PATTERN_EXACT];
        if ((source == COMM_ANY_SOURCE || source == key->source) && ++count <= DESCRIBED)
            text_append(text, capacity, "%s tag %" PRIu64 " from rank %d (%zu bytes)",
                        count == 1 ? "; unmatched:" : ",", key->tag, key->source, unexpected->length);
    }
    if (count > DESCRIBED)
        text_append(text, capacity, " and %zu more", count - DESCRIBED);
}
