/*
 * A lane's states, and the handshake. Each side dials and sends a hello with a fresh token; the lane is up for a side
 * once the other has shown that token, which proves both directions. Giving up a working lane starts a new epoch, with
 * new tokens and sequence numbers, so nothing that still comes by the old endpoint is believed.
 */
#include "proto/multilane/state.h"

/* A lane that fails sooner than this after coming up counts as a failed attempt. */
#define STEADY SECOND
#define BLOCKED_PAUSE_MAX (60 * SECOND)

static nanos_t jitter(const conn_t *conn, nanos_t most)
{
    return loop_random(conn_env(conn)->loop) % (most + 1);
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
    lane->conn->net->ports[lane->local].endpoints--;
}

/* Without this frame the peer could hand back a buffer that the old endpoint still reaches. */
static void announce_loss(const lane_t *lane)
{
    conn_t *conn = lane->conn;
    const frame_t frame = {
        .type = FRAME_LANE_LOST, .kind = (uint8_t)lane->local, .pad = lane->remote, .value = lane->epoch};

    if (conn->lane_count > 1 && !conn_post(conn, &frame, NULL) && !list_empty(&conn->transfers))
        channel_fail(&conn->base, COMM_ERR_NO_MEMORY, "was given up: no memory to move its traffic to another lane");
}

static void begin_epoch(lane_t *lane)
{
    lane->sent = lane->received = 0;
    lane->ack = ACK_NONE;
    lane->dial = DIAL_UNANSWERED;
    lane->called = lane->doubtful = lane->stalled = false;
    lane->silence = lane->suspicion = lane->ping_at = 0;
    lane->changed_at = lane->conn->net->now;
    meter_init(&lane->meter, lane->changed_at);
}

static void put_to_use(lane_t *lane)
{
    conn_t *conn = lane->conn;
    const bool first = !conn->met;

    lane->blocked = 0;
    meter_init(&lane->meter, conn->net->now); /* a test says little of the round trip */
    conn->met = true;
    conn->outage = 0;
    /* Or else the reserve, which was held back until now, would be dialled. */
    if (first)
        conn->search = SEARCH_NONE;
    lane_log_return(lane);
    lane_remember(lane);
    conn_choose_lanes(conn);
    if (first)
        conn->base.iface->events->connected(&conn->base);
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
    if (!lane_is_usable(lane))
        lane->waited = lane->check_at = 0;
    lane->state = state;
    switch (state) {
    case LANE_CONNECTING:
        lane->hello_owed = true;
        lane->called = false;
        lane->hello_at = 0;
        /* With jitter, so that the two sides do not keep closing on each other. */
        lane->deadline = now + lane_dial_timeout(lane) + jitter(conn, lane_dial_timeout(lane) / 4);
        break;
    case LANE_TESTING:
        begin_epoch(lane);
        break;
    case LANE_UP:
        if (from == LANE_CONNECTING)
            begin_epoch(lane);
        if (from == LANE_CONNECTING || from == LANE_TESTING)
            put_to_use(lane);
        break;
    case LANE_CLOSING:
        if (from != LANE_TESTING && now - lane->changed_at >= STEADY)
            lane->attempts = 0;
        lane_abandon(lane);
        forget_tokens(lane);
        lane->epoch++;
        lane->changed_at = now;
        break;
    case LANE_LATE:
    case LANE_DOWN:
        break;
    }
}

/* The first attempt is at once, since a refusal is how a death shows. Silence has been a pause already. */
static nanos_t back_off(const lane_t *lane, loss_t loss)
{
    const nanos_t longest = lane->blocked && lane->conn->stripe_count ? BLOCKED_PAUSE_MAX : lane_dial_timeout(lane) / 2;
    const nanos_t pause = MIN(CONN_TICK / 4 << MIN(lane->attempts, 16), longest);

    return lane->attempts && (loss != LOSS_SILENT || lane->blocked) ? pause - jitter(lane->conn, pause / 2) : 0;
}

void lane_drop(lane_t *lane, loss_t loss)
{
    if (lane->state == LANE_DOWN || lane->state == LANE_CLOSING)
        return;
    if (lane_is_usable(lane))
        lane->loss = lane->chosen ? loss : LOSS_NONE;
    /* Once may be a link that went out just then. */
    else if (lane->stalled && (lane->state == LANE_TESTING || lane->called) && ++lane->blocked > 1)
        lane->loss = lane->state == LANE_TESTING ? LOSS_LONG : LOSS_ONE_WAY;
    lane_enter(lane, lane_is_up(lane) ? LANE_CLOSING : LANE_DOWN);
    conn_choose_lanes(lane->conn);
    lane->deadline = lane->conn->net->now + back_off(lane, loss);
    lane->attempts++;
}

void lane_on_failure(lane_t *lane, bool refused)
{
    if (!lane_is_up(lane) && lane->dial != DIAL_FIREWALLED)
        lane->dial = refused ? DIAL_REFUSED : DIAL_FAILED;
    lane->doubtful = !lane_is_proven(lane);
    lane_drop(lane, LOSS_BROKEN);
    conn_trouble(lane->conn);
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
    forget_tokens(lane);
    lane->epoch = epoch;
    lane->hello_owed = true;
    conn_trouble(lane->conn);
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
    conn_trouble(conn);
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
            lane_enter(lane, lane_is_proven(lane) ? LANE_TESTING : LANE_UP);
    }
    lane->hello_owed |= packet->flags & PACKET_URGENT;
    /* The answer must be ahead of any frame that a handler sends in this same progress. */
    if (lane_is_up(lane) && lane->hello_owed)
        send_hello(lane);
    lane->called = !lane_is_up(lane);
    if (lane->state == LANE_DOWN)
        conn_choose_lanes(conn);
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
    if (status == COMM_OK) {
        conn->net->ports[lane->local].endpoints++;
        return;
    }
    lane->endpoint = NULL;
    log_line(&conn_env(conn)->log, LOG_DEBUG, "lane %s to world rank %d: %s", device->name, conn->base.proc.rank,
             comm_last_error());
    if (status == COMM_ERR_LIMIT && !conn->met)
        channel_fail(&conn->base, status, "cannot be contacted: %s", comm_last_error());
    if (status == COMM_ERR_NO_MEMORY)
        lane_drop(lane, LOSS_MEMORY);
    else
        lane_on_failure(lane, false);
}

static bool is_due(const lane_t *lane)
{
    const conn_t *conn = lane->conn;

    return lane->state == LANE_DOWN && (lane->wanted || lane->called) && lane->deadline <= conn->net->now &&
           !conn->parted;
}

void lanes_mend(conn_t *conn)
{
    bool dialling = false;

    if (!conn->lane_count)
        return;
    conn_search(conn);
    conn->troubled = false;
    EACH_LANE (lane, conn) {
        if (lane->state == LANE_CLOSING)
            lane_enter(lane, LANE_DOWN);
        if (lane->state == LANE_DOWN)
            lane_close_endpoint(lane); /* of an attempt that failed */
        /* An answer needs no turn: the peer has spent one on it. */
        if (is_due(lane) && (lane->called || conn_take_turn(conn)))
            dial(lane);
        if (lane->state != LANE_DOWN && lane->hello_owed)
            send_hello(lane);
        if (lane->state == LANE_TESTING && !lane->sent && !lane->hello_owed)
            lane_signal(lane, PACKET_PING, NULL);
        dialling |= lane->state == LANE_CONNECTING && !(lane->stalled && lane->waited);
    }
    if (!dialling)
        conn_spend_turn(conn, NEVER);
    conn_judge(conn);
}
