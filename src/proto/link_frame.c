/* Sending ordered frames: each is copied, numbered, and kept until the peer has delivered it. */
#include "proto/link_state.h"

/* Another lane must be this much quicker, and by a quarter, since frames that change lanes may have to wait for
 * each other. */
#define SWITCH_GAIN (30 * MICROSECOND)
#define CHAT_TIME (20 * MILLISECOND)

size_t link_body_max(const link_t *link)
{
    return MIN(link->packet_max, LINK_BODY_MAX);
}

/* A small frame does not go by the queue of the moment, but by the shortest that bulk data can leave. */
static nanos_t time_to_deliver(const path_t *path, size_t length)
{
    const size_t queue = length < METER_FRAGMENT_MIN ? 2 * METER_FRAGMENT_MIN : path->in_flight;
    return (path->late ? 60 * SECOND : 0) + (path->meter.latency ? path->meter.latency / 2 : MILLISECOND) +
           meter_duration(&path->meter, queue + length);
}

static path_t *route(link_t *link, size_t length)
{
    path_t *best = link->quickest;

    if (link->stripe_count <= 1)
        return best;

    const bool small = length < METER_FRAGMENT_MIN;
    nanos_t best_time = time_to_deliver(best, length);

    best_time -= MIN(best_time, best_time / 4 + SWITCH_GAIN);
    for (size_t i = 0; i < link->stripe_count; i++) {
        const nanos_t time = time_to_deliver(link->stripe[i], length);

        if (time < best_time) {
            best = link->stripe[i];
            best_time = time;
        }
    }
    if (small)
        link->quickest = best;
    return best;
}

void link_send_frames(link_t *link)
{
    while (!list_empty(&link->frame_queue) && link->quickest) {
        cargo_t *cargo = CONTAINER_OF(link->frame_queue.next, cargo_t, queued);
        flight_t *flight = flight_new(route(link, cargo->frame.length), cargo);

        if (!flight)
            return;
        list_remove(&cargo->queued);
        flight_send(flight, cargo->body);
    }
}

void *link_reserve(link_t *link, size_t length)
{
    if (UNLIKELY(link->reserved))
        cargo_release(link->links, link->reserved);
    link->reserved = link->kept < LINK_KEPT_MAX ? cargo_new(link->links, length) : NULL;
    if (LIKELY(link->reserved))
        return link->reserved->body;
    link->starved = true;
    if (link->kept >= LINK_KEPT_MAX)
        link_flushed(link);
    return NULL;
}

static void keep(link_t *link, cargo_t *cargo, const frame_t *frame)
{
    cargo->frame = *frame;
    cargo->frame.sequence = link->next_frame++;
    link->kept += cargo_size(cargo);
    list_append(&link->frames, &cargo->kept);
    list_append(&link->frame_queue, &cargo->queued);
}

void link_commit(link_t *link, const frame_t *frame)
{
    keep(link, link->reserved, frame);
    link->reserved = NULL;
    links_read_clock(link->links);
    if (UNLIKELY(!list_empty(&link->transfers)) && frame->length < METER_FRAGMENT_MIN &&
        (frame->type == FRAME_EAGER || frame->type >= FRAME_COLL))
        link->chat_until = link->links->now + CHAT_TIME;
    link_send_frames(link);
}

bool link_post(link_t *link, const frame_t *frame)
{
    cargo_t *cargo = cargo_new(link->links, 0);

    if (cargo)
        keep(link, cargo, frame);
    return cargo != NULL;
}

bool link_on_delivered(link_t *link, uint32_t delivered)
{
    if (sequence_before(link->next_frame, delivered))
        return false;
    LIST_EACH (node, &link->frames) {
        cargo_t *cargo = CONTAINER_OF(node, cargo_t, kept);

        if (!sequence_before(cargo->frame.sequence, delivered))
            break;
        cargo_settle(link, cargo);
    }
    if (UNLIKELY(link->starved))
        link_touch(link);
    return true;
}

bool link_flushed(link_t *link)
{
    bool flushed = list_empty(&link->frames);

    links_read_clock(link->links);
    if (!flushed && link->hurried != link->next_frame && list_empty(&link->frame_queue)) {
        link->hurried = link->next_frame;
        LINK_EACH_PATH (path, link)
            if (path->state == PATH_UP && path->unasked && !list_empty(&path->flights))
                path_signal(path, PACKET_PING, NULL);
    }
    link_send_acks(link, true);
    return flushed && !link->delivery_owed;
}
