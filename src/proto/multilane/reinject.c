/* Reinjection: sending again what a lost lane held, and what a late one still holds while another could carry it. */
#include "proto/multilane/state.h"

#define TAIL_SLACK (300 * MICROSECOND)

static bool goes_before(const rtx_t *a, const rtx_t *b)
{
    return a->numbered && (!b->numbered || sequence_before(a->frame.sequence, b->frame.sequence));
}

/* Keeps the queues in order of number, since the peer delivers nothing past a missing frame. */
void rtx_reinject(conn_t *conn, rtx_t *rtx)
{
    list_t *queue = rtx->transfer ? &conn->fragment_queue : &conn->frame_queue;
    list_t *before = queue->prev;

    if (list_empty(&rtx->kept) || !list_empty(&rtx->queued))
        return;
    while (before != queue && goes_before(rtx, CONTAINER_OF(before, rtx_t, queued)))
        before = before->prev;
    list_append(before->next, &rtx->queued);
    conn_touch(conn);
}

void lane_reinject(lane_t *lane)
{
    LIST_EACH (node, &lane->packets) {
        sent_t *sent = CONTAINER_OF(node, sent_t, sibling);

        if (sent->rtx && !sent->reinjected)
            rtx_reinject(lane->conn, sent->rtx);
        sent->reinjected = true;
    }
}

/* No packet is due before the first that asks for an answer at once. */
static nanos_t lane_due(const lane_t *lane)
{
    nanos_t due = list_empty(&lane->rdma_ops) ? NEVER : CONTAINER_OF(lane->rdma_ops.next, sent_t, sibling)->due;

    LIST_EACH (node, &lane->packets) {
        const sent_t *sent = CONTAINER_OF(node, sent_t, sibling);

        due = MIN(due, sent->due);
        if (sent->rtx && sent->header.packet.flags & PACKET_URGENT)
            break;
    }
    return due;
}

/* The lanes were meant to finish together. Once one is idle, another gets as long as the idle one would need to do
 * its work over. */
static nanos_t lane_tail_due(const lane_t *lane)
{
    const conn_t *conn = lane->conn;
    nanos_t due = NEVER;

    if (conn->pinned || !list_empty(&conn->uncut) || (list_empty(&conn->numbered) && list_empty(&conn->unnumbered)) ||
        lane->in_flight < METER_FRAGMENT_MIN || list_empty(&lane->packets))
        return NEVER;

    const nanos_t sent = CONTAINER_OF(lane->packets.prev, sent_t, sibling)->time;
    for (size_t i = 0; i < conn->stripe_count; i++) {
        const meter_t *idle = &conn->stripe[i]->meter;

        if (conn->stripe[i]->in_flight < METER_FRAGMENT_MIN)
            due = MIN(due, MAX(sent + meter_patience(&lane->meter, 0), idle->last_arrival + TAIL_SLACK) +
                               idle->latency + meter_duration(idle, lane->in_flight));
    }
    return due;
}

void conn_check_late(conn_t *conn)
{
    const nanos_t now = conn->net->now;
    /* Pinned weights are kept to, short of a lane that has stopped. */
    const nanos_t grace = conn->pinned ? 4 * CONN_TICK : 0;
    nanos_t next = NEVER;
    bool alternative = false;

    if (conn->lane_count == 1)
        return;
    EACH_LANE (lane, conn) {
        const nanos_t usual = lane_due(lane);
        const nanos_t tail = lane_tail_due(lane);
        const nanos_t due = MIN(usual, tail);
        const bool late = due != NEVER && due + grace <= now;

        if (lane_is_usable(lane))
            lane_enter(lane, late ? LANE_LATE : LANE_UP);
        alternative |= lane->chosen && lane->state == LANE_UP;
        if (!late && due != NEVER)
            next = MIN(next, due + grace);
    }
    EACH_LANE (lane, conn)
        if (lane->state == LANE_LATE && alternative)
            lane_reinject(lane);
    if (next < now + CONN_TICK && (list_empty(&conn->overdue.link) || next < conn->overdue.when))
        alarm_set(conn_env(conn)->loop, &conn->overdue, next);
}
