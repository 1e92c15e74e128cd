/*
 * A lane counts the bytes that it carries to the peer. Those that the peer reads by RDMA leave unseen, so the reader
 * says how many they were.
 */
#include "proto/multilane/state.h"

/* A peer that is stopped can be read for ever, and frames must not pile up for it. */
static void tell(lane_t *lane)
{
    conn_t *conn = lane->conn;
    const frame_t frame = {
        .type = FRAME_LANE_READ, .kind = (uint8_t)lane->local, .pad = lane->remote, .value = lane->read_untold};

    if (conn->kept < CONN_KEPT_MAX / 16 && conn_post(conn, &frame, NULL)) {
        lane->read_untold = 0;
        conn_touch(conn);
    }
}

void lane_count_sent(lane_t *lane, size_t length)
{
    lane->bytes_sent += length;
    conn_env(lane->conn)->loop->counters[COUNTER_NETWORK_BYTES] += length;
}

void lane_count_read(lane_t *lane, size_t length)
{
    lane->read_untold += length;
    if (lane->read_untold >= TALLY_BATCH)
        tell(lane);
}

void conn_tell_reads(conn_t *conn)
{
    EACH_LANE (lane, conn)
        if (lane->read_untold)
            tell(lane);
}

void conn_on_read_frame(conn_t *conn, const frame_t *frame)
{
    EACH_LANE (lane, conn)
        if (lane->local == frame->pad && lane->remote == frame->kind)
            lane_count_sent(lane, frame->value);
}
