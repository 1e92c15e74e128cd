/* Sending ordered frames: each is copied, numbered, and kept until the peer has delivered it. */
#include "proto/multilane/state.h"

/* Another lane must be this much quicker, and by a quarter, since frames that change lanes may have to wait for
 * each other. */
#define SWITCH_GAIN (30 * MICROSECOND)
#define MIXED_TIME (20 * MILLISECOND)

/* For a small frame the lane's present queue does not count, since bulk data makes way for small frames. */
static nanos_t time_to_deliver(const lane_t *lane, size_t length)
{
    const size_t queue = length < METER_FRAGMENT_MIN ? 2 * METER_FRAGMENT_MIN : lane->in_flight;
    return (lane->state == LANE_LATE ? 60 * SECOND : 0) +
           (lane->meter.latency ? lane->meter.latency / 2 : MILLISECOND) + meter_duration(&lane->meter, queue + length);
}

static lane_t *route(conn_t *conn, size_t length)
{
    lane_t *best = conn->quickest;

    if (conn->stripe_count <= 1)
        return best;

    const bool small = length < METER_FRAGMENT_MIN;
    nanos_t best_time = time_to_deliver(best, length);

    best_time -= MIN(best_time, best_time / 4 + SWITCH_GAIN);
    for (size_t i = 0; i < conn->stripe_count; i++) {
        const nanos_t time = time_to_deliver(conn->stripe[i], length);

        if (time < best_time) {
            best = conn->stripe[i];
            best_time = time;
        }
    }
    if (small)
        conn->quickest = best;
    return best;
}

void conn_send_frames(conn_t *conn)
{
    while (!list_empty(&conn->frame_queue) && conn->quickest) {
        rtx_t *rtx = CONTAINER_OF(conn->frame_queue.next, rtx_t, queued);
        sent_t *sent = sent_new(route(conn, rtx->frame.length), rtx);

        if (!sent)
            return;
        list_remove(&rtx->queued);
        sent_post_packet(sent, rtx->body);
    }
}

void *conn_reserve(channel_t *channel, size_t length)
{
    conn_t *conn = conn_of(channel);

    channel_stir(channel);
    if (UNLIKELY(conn->reserved))
        rtx_release(conn->net, conn->reserved);
    conn->reserved = conn->kept < CONN_KEPT_MAX ? rtx_new(conn->net, length) : NULL;
    if (LIKELY(conn->reserved))
        return conn->reserved->body;
    conn->starved = true;
    if (conn->kept >= CONN_KEPT_MAX)
        conn_flushed(channel);
    return NULL;
}

static void keep(conn_t *conn, rtx_t *rtx, const frame_t *frame)
{
    rtx->frame = *frame;
    rtx->frame.sequence = conn->next_frame++;
    conn->kept += rtx_size(rtx);
    list_append(&conn->frames, &rtx->kept);
    list_append(&conn->frame_queue, &rtx->queued);
}

void conn_commit(channel_t *channel, const frame_t *frame)
{
    conn_t *conn = conn_of(channel);

    keep(conn, conn->reserved, frame);
    conn->reserved = NULL;
    multilane_read_clock(conn->net);
    if (UNLIKELY(!list_empty(&conn->transfers)) && frame->length < METER_FRAGMENT_MIN &&
        (frame->type == FRAME_EAGER || frame->type >= FRAME_COLL))
        conn->mixed_until = conn->net->now + MIXED_TIME;
    if (UNLIKELY(conn->kept >= CONN_BULK))
        conn_widen(conn);
    conn_send_frames(conn);
}

bool conn_post(conn_t *conn, const frame_t *frame, const void *body)
{
    rtx_t *rtx = rtx_new(conn->net, frame->length);

    if (!rtx)
        return false;
    if (body)
        memcpy(rtx->body, body, frame->length);
    keep(conn, rtx, frame);
    return true;
}

bool conn_on_delivered(conn_t *conn, uint32_t delivered)
{
    if (sequence_before(conn->next_frame, delivered))
        return false;
    LIST_EACH (node, &conn->frames) {
        rtx_t *rtx = CONTAINER_OF(node, rtx_t, kept);

        if (!sequence_before(rtx->frame.sequence, delivered))
            break;
        rtx_retire(conn, rtx);
    }
    if (UNLIKELY(conn->starved))
        conn_touch(conn);
    return true;
}

bool conn_flushed(channel_t *channel)
{
    conn_t *conn = conn_of(channel);
    bool flushed = list_empty(&conn->frames);

    multilane_read_clock(conn->net);
    if (!flushed && conn->hurried != conn->next_frame && list_empty(&conn->frame_queue)) {
        conn->hurried = conn->next_frame;
        EACH_LANE (lane, conn)
            if (lane_is_up(lane) && lane->unasked && !list_empty(&lane->packets))
                lane_signal(lane, PACKET_PING, NULL);
    }
    conn_send_acks(conn, true);
    return flushed && !conn->delivery_owed;
}
