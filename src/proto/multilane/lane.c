/*
 * A lane's states, and the handshake. Each side dials and sends a hello with a fresh token; the lane is up for a side
 * once the other has shown that token, which proves both directions. Giving up a working lane starts a new epoch, with
 * new tokens and sequence numbers, so nothing that still comes by the old endpoint is believed.
 */
#include "proto/multilane/state.h"

/* A lane that fails sooner than this after coming up counts as a failed attempt. */
#define STEADY SECOND

static void trouble(conn_t *conn)
{
    conn->troubled = true;
    conn_touch(conn);
}

static void forget_tokens(lane_t *lane)
{
    map_remove(&lane->conn->net->tokens, lane->token);
    lane->token = 0;
    lane->remote_token = 0;
}

void lane_close_endpoint(lane_t *lane)
{
    const device_ops_t *ops = lane_device(lane)->ops;

    if (!lane->endpoint)
        return;
    /* Only a lane that has been up can have a backlog. */
    if (lane->state != LANE_DOWN && lane->state != LANE_CONNECTING && ops->sever)
        ops->sever(lane->endpoint);
    ops->close(lane->endpoint);
    lane->endpoint = NULL;
}

/* Without this frame the peer could hand back a buffer that the old endpoint still reaches. */
static void announce_loss(const lane_t *lane)
{
    conn_t *conn = lane->conn;
    const frame_t frame = {
        .type = FRAME_LANE_LOST, .kind = (uint8_t)lane->local, .pad = lane->remote, .value = lane->epoch};

    if (conn->lane_count > 1 && !conn_post(conn, &frame) && !list_empty(&conn->transfers))
        channel_fail(&conn->base, COMM_ERR_NO_MEMORY, "was given up: no memory to move its traffic to another lane");
}

void lane_enter(lane_t *lane, lane_state_t state)
{
    conn_t *conn = lane->conn;
    const nanos_t now = conn->net->now;
    const lane_state_t from = lane->state;

    if (from == LANE_CLOSING) {
        lane_close_endpoint(lane);
        announce_loss(lane);
    }
    lane->state = state;
    switch (state) {
    case LANE_CONNECTING: {
        const nanos_t timeout = lane_dial_timeout(lane);
        lane->hello_owed = true;
        /* With jitter, so that the two sides do not keep closing on each other. */
        lane->deadline = now + timeout + loop_random(conn_env(conn)->loop) % (timeout / 4);
        break;
    }
    case LANE_UP:
        if (from != LANE_CONNECTING)
            break;
        lane->sent = lane->received = 0;
        lane->ack = ACK_NONE;
        lane->dial = DIAL_UNANSWERED;
        lane->silence = lane->suspicion = lane->ping_at = 0;
        lane->changed_at = now;
        meter_init(&lane->meter, now);
        lane_log_return(lane);
        conn_choose_lanes(conn);
        if (!conn->met)
            conn->base.iface->events->connected(&conn->base);
        conn->met = true;
        break;
    case LANE_CLOSING:
        if (now - lane->changed_at >= STEADY)
            lane->attempts = 0;
        lane_abandon(lane);
        forget_tokens(lane);
        lane->epoch++;
        lane->changed_at = conn->lost_at = now;
        break;
    case LANE_LATE:
    case LANE_DOWN:
        break;
    }
}

void lane_drop(lane_t *lane, loss_t loss)
{
    if (lane->state == LANE_DOWN || lane->state == LANE_CLOSING)
        return;
    if (lane_is_up(lane))
        lane->loss = lane->chosen ? loss : LOSS_NONE;
    lane_enter(lane, lane_is_up(lane) ? LANE_CLOSING : LANE_DOWN);
    /* The first attempt is at once, since a refusal is how a death shows. Silence has been a pause already. */
    lane->deadline = lane->conn->net->now;
    if (lane->attempts && loss != LOSS_SILENT)
        lane->deadline += MIN(CONN_TICK / 4 << MIN(lane->attempts, 16), lane_dial_timeout(lane) / 2);
    lane->attempts++;
    conn_choose_lanes(lane->conn);
    trouble(lane->conn);
}

void lane_on_failure(lane_t *lane, bool refused)
{
    if (!lane_is_up(lane) && lane->dial != DIAL_FIREWALLED)
        lane->dial = refused ? DIAL_REFUSED : DIAL_FAILED;
    lane_drop(lane, LOSS_BROKEN);
    trouble(lane->conn);
}

static lane_t *find_lane(conn_t *conn, unsigned local, unsigned remote)
{
    EACH_LANE (lane, conn)
        if (lane->local == local && lane->remote == remote)
            return lane;
    return NULL;
}

/* An endpoint that is still connecting is kept: closing it could break the peer's new one, and so on for ever. */
static void adopt_epoch(lane_t *lane, uint32_t epoch)
{
    if (!sequence_before(lane->epoch, epoch))
        return;
    if (lane_is_up(lane))
        lane_drop(lane, LOSS_REMOTE);
    else if (lane->remote_token)
        lane->conn->lost_at = lane->conn->net->now; /* it may have been up for the peer */
    forget_tokens(lane);
    lane->epoch = epoch;
    lane->hello_owed = true;
    trouble(lane->conn);
}

void lane_on_lost_frame(conn_t *conn, const frame_t *frame)
{
    lane_t *lane = find_lane(conn, frame->pad, frame->kind);

    if (lane)
        adopt_epoch(lane, (uint32_t)frame->value);
}

static void send_hello(lane_t *lane)
{
    conn_t *conn = lane->conn;

    if (!lane->token) {
        const uint64_t token = loop_random(conn_env(conn)->loop) | 1;

        if (!map_put(&conn->net->tokens, token, lane))
            return;
        lane->token = token;
    }
    const hello_t hello = {.from = conn_env(conn)->self,
                           .to = conn->base.proc,
                           .secret = conn->secret,
                           .token = lane->token,
                           .conn = conn->id,
                           .to_conn = conn->remote_id,
                           .epoch = lane->epoch,
                           .from_device = lane->local,
                           .to_device = lane->remote};

    lane->hello_owed = !lane_signal(lane, PACKET_HELLO, &hello);
}

void lane_on_hello(conn_t *conn, const packet_t *packet, const hello_t *hello)
{
    lane_t *lane = find_lane(conn, hello->to_device, hello->from_device);

    if (!lane || !hello->token || (hello->to_conn && hello->to_conn != conn->id))
        return;
    trouble(conn);
    if (conn->remote_id && conn->remote_id != hello->conn) {
        /* It has forgotten the connection that we know, and with it what was delivered. */
        conn->parted = true;
        return;
    }
    conn->remote_id = hello->conn;
    conn->heard = lane->heard = true;
    adopt_epoch(lane, hello->epoch);
    if (hello->epoch == lane->epoch) {
        lane->remote_token = hello->token;
        if (lane->state == LANE_CONNECTING && lane->token && packet->token == lane->token)
            lane_enter(lane, LANE_UP);
    }
    lane->hello_owed |= packet->flags & PACKET_URGENT;
    /* The answer must be ahead of any frame that a handler sends in this same progress. */
    if (lane_is_up(lane) && lane->hello_owed)
        send_hello(lane);
    /* The way works again, so there is no need to sit out the back-off. */
    if (!lane_is_up(lane) && lane->state != LANE_CONNECTING && lane->loss != LOSS_GARBLED && lane->loss != LOSS_MEMORY)
        lane->deadline = MIN(lane->deadline, conn->net->now + (lane->attempts > 2 ? CONN_TICK : 0));
}

static void dial(lane_t *lane)
{
    conn_t *conn = lane->conn;
    device_t *device = lane_device(lane);
    const remote_device_t *remote = &conn->remotes[lane->remote];
    const comm_status_t status =
        device->ops->connect(device, remote->address, remote->header.length, lane, &lane->endpoint);

    lane_enter(lane, LANE_CONNECTING);
    if (status == COMM_OK)
        return;
    lane->endpoint = NULL;
    log_line(&conn_env(conn)->log, LOG_DEBUG, "lane %s to rank %d: %s", device->name, conn->base.proc.rank,
             comm_last_error());
    if (status == COMM_ERR_LIMIT && !conn->met)
        channel_fail(&conn->base, status, "cannot be contacted: %s", comm_last_error());
    if (status == COMM_ERR_NO_MEMORY)
        lane_drop(lane, LOSS_MEMORY);
    else
        lane_on_failure(lane, false);
}

void lanes_mend(conn_t *conn)
{
    conn->troubled = false;
    EACH_LANE (lane, conn) {
        if (lane->state == LANE_CLOSING)
            lane_enter(lane, LANE_DOWN);
        if (lane->state == LANE_DOWN)
            lane_close_endpoint(lane); /* of an attempt that failed */
        if (lane->state == LANE_DOWN && lane->deadline <= conn->net->now && !conn->parted)
            dial(lane);
        if (lane->state != LANE_DOWN && lane->hello_owed)
            send_hello(lane);
    }
    conn_judge(conn);
}
