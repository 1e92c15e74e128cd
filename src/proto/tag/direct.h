/*
 * The short-message path: straight into a local peer's ring and straight out of it, with no request. Each step either
 * does the whole job or changes nothing, and then the caller takes the general path. This is the one
 * place where a protocol goes past the channel's table.
 */
#ifndef PROTO_TAG_DIRECT_H
#define PROTO_TAG_DIRECT_H

#include "proto/group/group.h"
#include "proto/peer/credit.h"
#include "proto/shm/shm.h"

/* The longest message that shares a cache line with its frame. */
#define DIRECT_LINE (CACHE_LINE - sizeof(frame_t))

/* The channel, whose peer the caller wakes with shm_wake, or NULL. */
static ALWAYS_INLINE shm_channel_t *direct_write(comm_group_t *group, int dest, uint64_t tag, const void *buffer,
                                                 size_t length)
{
    const member_t *member = group_ready(group, dest);

    if (UNLIKELY(!member))
        return NULL;
    peer_t *peer = member->peer;
    if (UNLIKELY(length >= peer->queue.direct_below || credit_cost(length) > peer->credit.available))
        return NULL;
    shm_channel_t *ring = peer->ring;
    frame_t *slot = ring_reserve(&ring->out, sizeof *slot + length);
    if (UNLIKELY(!slot))
        return NULL;
    credit_spend(peer, length);
    copy_across(&ring->copier, slot + 1, buffer, length);
    shm_publish(ring, slot,
                &(frame_t){.type = FRAME_EAGER,
                           .kind = SPACE_USER,
                           .length = (uint32_t)length,
                           .source = group->rank,
                           .id = group->id,
                           .value = tag});
    return ring;
}

static ALWAYS_INLINE bool direct_send(comm_group_t *group, int dest, uint64_t tag, const void *buffer, size_t length)
{
    const shm_channel_t *ring = direct_write(group, dest, tag, buffer, length);

    if (ring)
        shm_wake(ring);
    return ring != NULL;
}

/* Whether that member has a ring on which nothing waits to be read. */
static inline bool direct_is_quiet(const comm_group_t *group, int source)
{
    const member_t *member = group_ready(group, source);
    shm_channel_t *ring = member ? member->peer->ring : NULL;

    return ring && ring->in.data && !ring_peek(&ring->in);
}

/* Looks at the source's ring up to `looks` times, for a next frame that is this very message and fits. */
static ALWAYS_INLINE bool direct_receive(comm_group_t *group, int source, uint64_t *tag, void *buffer, size_t capacity,
                                         unsigned looks, size_t *length)
{
    const member_t *member = group_ready(group, source);
    const matcher_t *matcher = &group->matchers[SPACE_USER];
    const frame_t *slot;

    if (UNLIKELY(!member || matcher->posted || matcher->unexpected.count))
        return false;
    peer_t *peer = member->peer;
    shm_channel_t *ring = peer->ring;
    if (UNLIKELY(!ring || !ring->in.data))
        return false;
    while (!(slot = ring_peek(&ring->in))) {
        if (--looks == 0)
            return false;
        cpu_relax();
    }
    const size_t found = slot->length;
    const uint64_t found_tag = slot->value;
    if (UNLIKELY(slot->type != FRAME_EAGER || slot->kind != SPACE_USER || slot->id != group->id ||
                 slot->source != source || (found_tag != *tag && *tag != COMM_ANY_TAG) || found > capacity ||
                 (found > DIRECT_LINE && sizeof *slot + found > ring_record_max(ring->in.mask + 1)) ||
                 credit_cost(found) > peer->credit.granted))
        return false;
    copy_bytes(buffer, slot + 1, found);
    ring_consume(&ring->in, sizeof *slot + found);
    shm_wake_writer(ring);
    credit_charge(peer, credit_cost(found), false);
    *tag = found_tag;
    *length = found;
    return true;
}

#endif
