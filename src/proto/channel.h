/* Frames in a ring: the few steps that the small-message path shares with the general one. */
#ifndef PROTO_CHANNEL_H
#define PROTO_CHANNEL_H

#include "proto/peer.h"

/* Reads data into a body that peer_reserve gave. */
static inline void channel_fill(peer_t *peer, layout_t *data, size_t offset, void *to, size_t length)
{
    if (length >= NT_COPY_FROM && !data->ops && !peer->link)
        nt_copy(&peer->copier, to, (const char *)data->base + offset, length);
    else
        layout_read(data, offset, to, length);
}

/* Publishes the record at `slot`, whose body is in place. The first word is the ring's stamp.
 * The caller then wakes the peer. */
static ALWAYS_INLINE void channel_publish(peer_t *peer, frame_t *slot, const frame_t *frame)
{
    slot->type = frame->type;
    slot->kind = frame->kind;
    slot->pad = frame->pad;
    slot->length = frame->length;
    slot->source = frame->source;
    slot->id = frame->id;
    slot->value = frame->value;
    peer->bytes_sent += frame->length;
    ring_commit(&peer->out, sizeof *frame + frame->length);
}

/* After consuming from the peer's ring: wakes it if it sleeps for lack of room. */
static ALWAYS_INLINE void channel_relieve(const peer_t *peer)
{
    atomic_signal_fence(memory_order_seq_cst);
    if (LIKELY(peer_is_local(peer)) &&
        UNLIKELY(atomic_load_explicit(&peer->arena.header->asleep, memory_order_relaxed)) &&
        atomic_load(&peer->in.control->stuck))
        arena_ring_doorbell(&peer->arena);
}

#endif
