/* The queues of what waits to be written to a peer. */
#include <stdlib.h>

#include "proto/peer/credit.h"

enum {
    BATCH_FRAMES = 64 /* what one call writes before other threads may have the lock */
};

typedef struct {
    list_t link;
    frame_t frame;
    char body[];
} posted_t;

static bool write_frame(peer_t *peer, const frame_t *frame, const void *body)
{
    void *room = peer_reserve(peer, frame->length);

    if (!room)
        return false;
    if (body)
        channel_fill(peer->channel, &(layout_t){.base = (void *)body}, 0, room, frame->length);
    peer_commit(peer, frame);
    return true;
}

static void wait_in(peer_t *peer, list_t *queue, list_t *link)
{
    list_append(queue, link);
    peer->queue.direct_below = 0;
    peer_resume(peer);
}

static posted_t *posted_new(peers_t *peers, size_t length)
{
    posted_t *posted = malloc(sizeof *posted + length);

    if (posted || peers->queue.taken || sizeof *posted + length > sizeof peers->queue.bytes)
        return posted;
    peers->queue.taken = true;
    return (void *)peers->queue.bytes;
}

static void posted_free(peers_t *peers, posted_t *posted)
{
    if ((char *)posted == peers->queue.bytes)
        peers->queue.taken = false;
    else
        free(posted);
}

void peer_post(peer_t *peer, const frame_t *frame, const void *body)
{
    if (peer->state >= PEER_FAILING || (list_empty(&peer->queue.control) && write_frame(peer, frame, body)))
        return;
    posted_t *posted = posted_new(peer->peers, frame->length);
    if (!posted) {
        peer_fail(peer, COMM_ERR_NO_MEMORY, "was cut off, because this process ran out of memory");
        return;
    }
    posted->frame = *frame;
    if (body)
        memcpy(posted->body, body, frame->length);
    wait_in(peer, &peer->queue.control, &posted->link);
}

void peer_enqueue(peer_t *peer, outgoing_t *outgoing)
{
    list_init(&outgoing->link);
    if (peer->state != PEER_OPEN || !list_empty(&peer->queue.control) || !list_empty(&peer->queue.ordered) ||
        !outgoing->emit(outgoing, peer))
        wait_in(peer, &peer->queue.ordered, &outgoing->link);
}

bool peer_flush(peer_t *peer)
{
    unsigned written = 0;

    LIST_EACH (node, &peer->queue.control) {
        posted_t *posted = CONTAINER_OF(node, posted_t, link);
        if (!write_frame(peer, &posted->frame, posted->body))
            return written;
        list_remove(node);
        posted_free(peer->peers, posted);
        written++;
    }
    while (written < BATCH_FRAMES && !list_empty(&peer->queue.ordered)) {
        outgoing_t *outgoing = CONTAINER_OF(peer->queue.ordered.next, outgoing_t, link);
        if (!outgoing->emit(outgoing, peer))
            break;
        written++;
    }
    if (!list_empty(&peer->queue.ordered) || !list_empty(&peer->queue.control) || peer->state != PEER_OPEN)
        return written;
    credit_on_drained(peer);
    if (peer->ring)
        peer->queue.direct_below = peer->eager_max + 1;
    return written;
}

void peer_drop_queues(peer_t *peer)
{
    LIST_EACH (node, &peer->queue.control)
        posted_free(peer->peers, CONTAINER_OF(node, posted_t, link));
    list_init(&peer->queue.control);
    while (!list_empty(&peer->queue.ordered)) {
        outgoing_t *outgoing = CONTAINER_OF(peer->queue.ordered.next, outgoing_t, link);
        list_remove(&outgoing->link);
        outgoing->drop(outgoing, peer);
    }
}
