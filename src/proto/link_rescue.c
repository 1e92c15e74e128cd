/* Sending again: what a lost lane held, and what a late one still holds while another could carry it. */
#include "proto/link_state.h"

#define TAIL_SLACK (300 * MICROSECOND)

/* Keeps the queues in order of number, since the peer delivers nothing past a missing frame. */
void cargo_requeue(link_t *link, cargo_t *cargo)
{
    list_t *queue = cargo->transfer ? &link->fragment_queue : &link->frame_queue;
    list_t *before = queue->prev;

    if (list_empty(&cargo->kept) || !list_empty(&cargo->queued))
        return;
    while (before != queue &&
           sequence_before(cargo->frame.sequence, CONTAINER_OF(before, cargo_t, queued)->frame.sequence))
        before = before->prev;
    list_append(before->next, &cargo->queued);
    link_touch(link);
}

void path_replace_flights(path_t *path)
{
    LIST_EACH (node, &path->flights) {
        flight_t *flight = CONTAINER_OF(node, flight_t, sibling);

        if (flight->cargo && !flight->replaced)
            cargo_requeue(path->link, flight->cargo);
        flight->replaced = true;
    }
}

/* No flight is due before the first that asks for an answer at once. */
static nanos_t path_due(const path_t *path)
{
    nanos_t due = list_empty(&path->moves) ? NEVER : CONTAINER_OF(path->moves.next, flight_t, sibling)->due;

    LIST_EACH (node, &path->flights) {
        const flight_t *flight = CONTAINER_OF(node, flight_t, sibling);

        due = MIN(due, flight->due);
        if (flight->cargo && flight->header.packet.flags & PACKET_URGENT)
            break;
    }
    return due;
}

/* The lanes were meant to finish together. Once one is idle, another gets as long as the idle one would need to do
 * its work over. */
static nanos_t path_tail_due(const path_t *path)
{
    const link_t *link = path->link;
    nanos_t due = NEVER;

    if (link->pinned || !list_empty(&link->uncut) || list_empty(&link->fragments) ||
        path->in_flight < METER_FRAGMENT_MIN || list_empty(&path->flights))
        return NEVER;

    const nanos_t sent = CONTAINER_OF(path->flights.prev, flight_t, sibling)->sent;
    for (size_t i = 0; i < link->stripe_count; i++) {
        const meter_t *idle = &link->stripe[i]->meter;

        if (link->stripe[i]->in_flight < METER_FRAGMENT_MIN)
            due = MIN(due, MAX(sent + meter_patience(&path->meter, 0), idle->last_arrival + TAIL_SLACK) +
                               idle->latency + meter_duration(idle, path->in_flight));
    }
    return due;
}

void link_rescue(link_t *link)
{
    const nanos_t now = link->links->now;
    /* Pinned weights are kept to, short of a lane that has stopped. */
    const nanos_t grace = link->pinned ? 4 * LINK_TICK : 0;
    nanos_t next = NEVER;
    bool refuge = false;

    if (link->path_count == 1)
        return;
    LINK_EACH_PATH (path, link) {
        const nanos_t usual = path_due(path);
        const nanos_t tail = path_tail_due(path);
        const nanos_t due = MIN(usual, tail);

        path->late = due != NEVER && due + grace <= now;
        refuge |= !path->late && path->chosen && path->state == PATH_UP;
        if (!path->late && due != NEVER)
            next = MIN(next, due + grace);
    }
    LINK_EACH_PATH (path, link)
        if (path->late && refuge)
            path_replace_flights(path);
    if (next < now + LINK_TICK && (list_empty(&link->overdue.link) || next < link->overdue.when))
        alarm_set(link->links->engine, &link->overdue, next);
}
