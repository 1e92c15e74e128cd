/* The ordered channel to a peer: frames in and out of its ring or link, and the queues of what has to wait. */
#include "proto/channel.h"

#include <stdlib.h>

#include "proto/message.h"

/* What one call moves before it lets others have the lock. */
enum {
    BATCH_FRAMES = 64
};
#define BATCH_BYTES (128 * KIB)

typedef struct {
    list_t link;
    frame_t frame;
    char body[];
} posted_t;

static void set_stuck(peer_t *peer, bool stuck)
{
    if (peer->stuck != stuck)
        atomic_store_explicit(&peer->out.control->stuck, stuck, memory_order_relaxed);
    peer->stuck = stuck;
}

void *peer_reserve(peer_t *peer, size_t length)
{
    if (UNLIKELY(peer->state != PEER_OPEN))
        return NULL;
    if (peer->link)
        return link_reserve(peer->link, length);
    frame_t *slot = ring_reserve(&peer->out, sizeof *slot + length);
    if (LIKELY(slot))
        return slot + 1;
    set_stuck(peer, true);
    return NULL;
}

void peer_commit(peer_t *peer, const frame_t *frame)
{
    if (peer->link) {
        link_commit(peer->link, frame);
    } else {
        channel_publish(peer, ring_next(&peer->out), frame);
        arena_wake(&peer->arena);
    }
}

static bool write_frame(peer_t *peer, const frame_t *frame, const void *body)
{
    void *room = peer_reserve(peer, frame->length);

    if (!room)
        return false;
    if (body)
        channel_fill(peer, &(layout_t){.base = (void *)body}, 0, room, frame->length);
    peer_commit(peer, frame);
    return true;
}

static void wait_in(peer_t *peer, list_t *queue, list_t *link)
{
    list_append(queue, link);
    peer->direct_below = 0;
    peer_resume(peer);
}

static posted_t *posted_new(engine_t *engine, size_t length)
{
    posted_t *posted = malloc(sizeof *posted + length);

    if (posted || engine->reserve_taken || sizeof *posted + length > sizeof engine->reserve)
        return posted;
    engine->reserve_taken = true;
    return (void *)engine->reserve;
}

static void posted_free(engine_t *engine, posted_t *posted)
{
    if ((char *)posted == engine->reserve)
        engine->reserve_taken = false;
    else
        free(posted);
}

void peer_post(peer_t *peer, const frame_t *frame, const void *body)
{
    if (peer->state >= PEER_FAILING || (list_empty(&peer->urgent) && write_frame(peer, frame, body)))
        return;
    posted_t *posted = posted_new(peer->engine, frame->length);
    if (!posted) {
        peer_fail(peer, COMM_ERR_NO_MEMORY, "was cut off, because this process ran out of memory");
        return;
    }
    posted->frame = *frame;
    if (body)
        memcpy(posted->body, body, frame->length);
    wait_in(peer, &peer->urgent, &posted->link);
}

void peer_enqueue(peer_t *peer, outgoing_t *outgoing)
{
    list_init(&outgoing->link);
    if (peer->state != PEER_OPEN || !list_empty(&peer->urgent) || !list_empty(&peer->ordered) ||
        !outgoing->emit(outgoing, peer))
        wait_in(peer, &peer->ordered, &outgoing->link);
}

bool peer_flush(peer_t *peer)
{
    unsigned written = 0;

    LIST_EACH (node, &peer->urgent) {
        posted_t *posted = CONTAINER_OF(node, posted_t, link);
        if (!write_frame(peer, &posted->frame, posted->body))
            return written;
        list_remove(node);
        posted_free(peer->engine, posted);
        written++;
    }
    while (written < BATCH_FRAMES && !list_empty(&peer->ordered)) {
        outgoing_t *outgoing = CONTAINER_OF(peer->ordered.next, outgoing_t, link);
        if (!outgoing->emit(outgoing, peer))
            break;
        written++;
    }
    if (bulk_stream(peer))
        written++;
    if (!list_empty(&peer->ordered) || !list_empty(&peer->urgent) || peer->state != PEER_OPEN)
        return written;
    if (peer->credit_state == CREDIT_DRY)
        peer->credit_state = CREDIT_FLOWING;
    if (peer_is_local(peer)) {
        peer->direct_below = peer->eager_max + 1;
        if (list_empty(&peer->streams))
            set_stuck(peer, false);
    }
    return written;
}

void peer_drop_queues(peer_t *peer)
{
    LIST_EACH (node, &peer->urgent)
        posted_free(peer->engine, CONTAINER_OF(node, posted_t, link));
    list_init(&peer->urgent);
    while (!list_empty(&peer->ordered)) {
        outgoing_t *outgoing = CONTAINER_OF(peer->ordered.next, outgoing_t, link);
        list_remove(&outgoing->link);
        outgoing->drop(outgoing, peer);
    }
}

unsigned peer_poll(peer_t *peer)
{
    const size_t body_max = ring_record_max(peer->in.mask + 1) - sizeof(frame_t);
    const uint64_t enough = peer->in.head + BATCH_BYTES;
    unsigned count = messages_drain_short(peer, BATCH_FRAMES);

    for (const frame_t *slot; count < BATCH_FRAMES && peer->in.head < enough && (slot = ring_peek(&peer->in));) {
        /* A copy, so that what was checked is what is used. */
        const frame_t frame = *slot;
        const comm_status_t status =
            frame.length <= body_max ? frame_deliver(peer, &frame, slot + 1) : COMM_ERR_INVALID;
        if (UNLIKELY(status != COMM_OK)) {
            if (status != COMM_ERR_NO_MEMORY)
                peer_fail(peer, COMM_ERR_PEER_FAILED, "wrote a malformed frame of type %u", frame.type);
            break;
        }
        ring_consume(&peer->in, sizeof frame + frame.length);
        count++;
    }
    if (count)
        channel_relieve(peer);
    return count;
}
