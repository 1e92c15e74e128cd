#include "proto/arrival.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"
#include "proto/active.h"
#include "proto/credit.h"

/* A pool never shrinks, so it takes only the first few of a flood. */
enum {
    POOLED_SIZE = 256,
    POOLED_COUNT = 1024,
    DESCRIBED = 4
};

_Static_assert(sizeof(arrival_t) + 128 <= CREDIT_OVERHEAD, "credit must cover a record and its buckets");

void arrivals_init(engine_t *engine)
{
    pool_init(&engine->arrivals, POOLED_SIZE, POOLED_COUNT);
}

bool arrival_hold(matcher_t *matcher, peer_t *peer, const frame_t *frame, const void *body, size_t length, size_t cost)
{
    const size_t size = sizeof(arrival_t) + frame->length;
    arrival_t *arrival = size <= POOLED_SIZE ? pool_get(&peer->engine->arrivals) : NULL;
    const bool pooled = arrival != NULL;

    if (!pooled)
        arrival = malloc(size);
    if (!arrival)
        return false;
    arrival->match.entries[PATTERN_EXACT].source = frame->source;
    arrival->match.entries[PATTERN_EXACT].tag = frame->value;
    arrival->peer = peer;
    peer->arrivals++;
    arrival->length = length;
    arrival->stored = frame->length;
    arrival->cost = (uint32_t)cost;
    arrival->offered = frame->type == FRAME_OFFER;
    arrival->pooled = pooled;
    copy_bytes(arrival->body, body, frame->length);
    match_hold(matcher, &arrival->match);
    if (frame->kind == SPACE_ACTIVE)
        active_wake(CONTAINER_OF(matcher, comm_group_t, matchers[SPACE_ACTIVE]));
    return true;
}

void arrival_free(arrival_t *arrival)
{
    engine_t *engine = arrival->peer->engine;

    arrival->peer->arrivals--;
    engine->credit_free += arrival->cost;
    if (arrival->pooled)
        pool_put(&engine->arrivals, arrival);
    else
        free(arrival);
}

offer_t arrival_offer(const arrival_t *arrival)
{
    offer_t offer = {0};

    bulk_parse(arrival->body, arrival->stored, &offer);
    return offer;
}

void arrival_drop(matcher_t *matcher, arrival_t *arrival, comm_status_t status)
{
    match_release(matcher, &arrival->match);
    if (arrival->offered)
        bulk_refuse(arrival->peer, arrival_offer(arrival).id, status);
    arrival_free(arrival);
}

void arrivals_describe(const matcher_t *matcher, int source, char *text, size_t capacity)
{
    size_t count = 0;

    LIST_EACH (node, &matcher->arrivals) {
        const arrival_t *arrival = CONTAINER_OF(node, arrival_t, match.all);
        const match_entry_t *key = &arrival->match.entries[PATTERN_EXACT];
        if ((source == COMM_ANY_SOURCE || source == key->source) && ++count <= DESCRIBED)
            text_append(text, capacity, "%s tag %" PRIu64 " from rank %d (%zu bytes)",
                        count == 1 ? "; unmatched:" : ",", key->tag, key->source, arrival->length);
    }
    if (count > DESCRIBED)
        text_append(text, capacity, " and %zu more", count - DESCRIBED);
}
