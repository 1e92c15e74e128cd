/*
 * The small-message path: straight into a local peer's ring and straight out of it, with no request. Each step either
 * does the whole job or changes nothing, and then the caller takes the general path.
 */
#ifndef PROTO_DIRECT_H
#define PROTO_DIRECT_H

#include "proto/channel.h"
#include "proto/credit.h"
#include "proto/group.h"

/* The longest message that shares a cache line with its frame. */
#define DIRECT_LINE (CACHE_LINE - sizeof(frame_t))
/* More lines than this at once hold up the message that was just sent. */
#define DIRECT_CLAIM_MAX (16 * CACHE_LINE)

/* The peer, which the caller wakes, or NULL. */
static ALWAYS_INLINE peer_t *direct_write(comm_group_t *group, int dest, uint64_t tag, const void *buffer,
                                          size_t length)
{
    const member_t *member = group_ready(group, dest);

    if (UNLIKELY(!member))
        return NULL;
    peer_t *peer = member->peer;
    if (UNLIKELY(length >= peer->direct_below || credit_cost(length) > peer->credit))
        return NULL;
    frame_t *slot = ring_reserve(&peer->out, sizeof *slot + length);
    if (UNLIKELY(!slot))
        return NULL;
    peer->credit -= credit_cost(length);
    copy_across(&peer->copier, slot + 1, buffer, length);
    channel_publish(peer, slot,
                    &(frame_t){.type = FRAME_EAGER,
                               .kind = SPACE_USER,
                               .length = (uint32_t)length,
                               .source = group->rank,
                               .id = group->id,
                               .value = tag});
    /* Lengths tend to repeat, so fetch lines for later messages: any but the one that the reader is polling. */
    if (length <= DIRECT_LINE)
        claim_lines((const char *)ring_next(&peer->out) + 3 * CACHE_LINE, CACHE_LINE);
    else if (length <= DIRECT_CLAIM_MAX)
        claim_lines((const char *)ring_next(&peer->out) + CACHE_LINE, sizeof *slot + length);
    return peer;
}

static ALWAYS_INLINE bool direct_send(comm_group_t *group, int dest, uint64_t tag, const void *buffer, size_t length)
{
    const peer_t *peer = direct_write(group, dest, tag, buffer, length);

    if (peer)
        arena_wake(&peer->arena);
    return peer != NULL;
}

/* Looks at the source's ring up to `looks` times, for a next frame that is this very message and fits. */
static ALWAYS_INLINE bool direct_receive(comm_group_t *group, int source, uint64_t *tag, void *buffer, size_t capacity,
                                         unsigned looks, size_t *length)
{
    const member_t *member = group_ready(group, source);
    const matcher_t *matcher = &group->matchers[SPACE_USER];
    const frame_t *slot;

    if (UNLIKELY(!member || matcher->posted || !list_empty(&matcher->arrivals) || !member->peer->in.data))
        return false;
    peer_t *peer = member->peer;
    while (!(slot = ring_peek(&peer->in))) {
        if (--looks == 0)
            return false;
        cpu_relax();
    }
    const size_t found = slot->length;
    const uint64_t found_tag = slot->value;
    if (UNLIKELY(slot->type != FRAME_EAGER || slot->kind != SPACE_USER || slot->id != group->id ||
                 slot->source != source || (found_tag != *tag && *tag != COMM_ANY_TAG) || found > capacity ||
                 (found > DIRECT_LINE && sizeof *slot + found > ring_record_max(peer->in.mask + 1)) ||
                 credit_cost(found) > peer->granted))
        return false;
    copy_bytes(buffer, slot + 1, found);
    ring_consume(&peer->in, sizeof *slot + found);
    channel_relieve(peer);
    credit_charge(peer, credit_cost(found), false);
    *tag = found_tag;
    *length = found;
    return true;
}

#endif
