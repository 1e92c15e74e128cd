/*
 * Heartbeats, and what is concluded from them. A silent lane is to blame only while the peer is heard on another;
 * silence everywhere may just as well be a peer that is busy, stopped or, in manual progress, away.
 */
#include "proto/multilane/state.h"

#define SUSPICION_MAX (450 * MILLISECOND) /* outlasts a retransmission of TCP, yet keeps the pause under a second */
#define REFUSAL_WAIT (500 * MILLISECOND)

static const char *const losses[] = {
    [LOSS_SILENT] = "it fell silent",         [LOSS_BROKEN] = "its connection broke",
    [LOSS_REMOTE] = "the peer gave it up",    [LOSS_GARBLED] = "a packet was missing or malformed",
    [LOSS_MEMORY] = "no memory for a packet",
};

static nanos_t timeout_of(const conn_t *conn)
{
    const nanos_t timeout = conn_env(conn)->settings.peer_timeout;

    return timeout ? timeout : 30 * SECOND;
}

/* Whether anything came in the period that this tick ends. */
static bool was_heard(const conn_t *conn)
{
    return conn->base.silence == 0;
}

static nanos_t heartbeat_of(const conn_t *conn)
{
    return MIN(timeout_of(conn) / 8, SECOND);
}

nanos_t lane_dial_timeout(const lane_t *lane)
{
    const conn_t *conn = lane->conn;

    if (conn->base.manual && conn->base.silence > SECOND)
        return MIN(conn->base.silence, 300 * SECOND); /* past the kernel's own, so that a dead route shows */
    if (!lane_is_proven(lane) && conn->met)
        return MIN(SECOND << MIN(lane->attempts, 6), lane->reach == REACH_DIRECT ? 3 * SECOND : NEVER);
    if (conn->stripe_count || !conn->met || conn->base.manual)
        return SECOND;
    return MAX(MAX(heartbeat_of(conn), conn->base.silence / 16), 2 * CONN_TICK) + 8 * lane->meter.latency;
}

static bool worth_logging(const lane_t *lane)
{
    return lane->loss && !lane->conn->base.parting && !lane->conn->parted;
}

static void log_lane(const lane_t *lane, const char *event)
{
    log_line(&conn_env(lane->conn)->log, LOG_WARN, "lane %s to rank %d %s%s", lane_device(lane)->name,
             lane->conn->base.proc.rank, event, lane->loss_logged ? "" : losses[lane->loss]);
}

void lane_log_return(lane_t *lane)
{
    if (worth_logging(lane))
        log_lane(lane, lane->loss_logged ? "is back" : "was down and is back: ");
    lane->loss = LOSS_NONE;
    lane->loss_logged = false;
}

/* NULL if all of the connection's devices still take connections. */
static const device_t *deaf_device(conn_t *conn)
{
    EACH_LANE (lane, conn) {
        device_t *device = lane_device(lane);

        if (device->ops->deaf && device->ops->deaf(device))
            return device;
    }
    return NULL;
}

void conn_judge(conn_t *conn)
{
    channel_t *channel = &conn->base;
    bool gone = false;
    bool refused = false;
    bool all_failed = true;
    bool hopeless = true;

    /* A lane that never worked may lead to some other host, whose refusal means nothing. */
    EACH_LANE (lane, conn) {
        const bool failed = lane->dial != DIAL_UNANSWERED;

        gone |= lane->dial == DIAL_REFUSED && lane_is_proven(lane);
        refused |= lane->dial == DIAL_REFUSED;
        all_failed &= failed;
        hopeless &=
            failed && lane->attempts > 3 && (lane->reach == REACH_ROUTED || channel->silence > timeout_of(conn));
    }
    if (gone && conn->stripe_count)
        gone = channel->silence >= (channel->manual ? timeout_of(conn) : REFUSAL_WAIT);

    const device_t *deaf = conn->parted || !conn->met ? deaf_device(conn) : NULL;
    if (deaf) {
        channel_fail(channel, COMM_ERR_LIMIT,
                     "is cut off: %s takes no connections since this process ran out of file descriptors; raise the "
                     "limit with ulimit -n",
                     deaf->name);
    } else if (conn->parted) {
        channel_fail(channel, COMM_ERR_PEER_FAILED, "has closed its link to this rank");
    } else if (gone || (refused && all_failed && !conn->met)) {
        channel_report_gone(channel);
    } else if (!conn->met && hopeless) {
        conn_explain(channel);
        channel_fail(channel, COMM_ERR_UNREACHABLE, "%s", comm_last_error());
    }
}

/* Whether the lane owes us an answer that should have come by now. */
static bool is_awaited(const lane_t *lane)
{
    const list_t *oldest = list_empty(&lane->packets) ? &lane->rdma_ops : &lane->packets;

    return lane_is_up(lane) && !lane->heard && !list_empty(oldest) &&
           lane->conn->net->now - CONTAINER_OF(oldest->next, sent_t, sibling)->time > CONN_TICK / 2;
}

static void tick_up(lane_t *lane, nanos_t elapsed, bool worried)
{
    conn_t *conn = lane->conn;
    const nanos_t now = conn->net->now;
    const bool awaited = is_awaited(lane);

    lane->silence = lane->heard ? 0 : lane->silence + elapsed;
    lane->suspicion = awaited ? lane->suspicion + (was_heard(conn) ? elapsed : 0) : 0;
    /* TCP backs off while a link is out, and might not try again before the time-out; a new connection does. */
    const bool stale = awaited && !conn->base.manual && conn->base.silence >= MIN(timeout_of(conn) / 2, 3 * SECOND);

    if (stale || lane->suspicion >= SUSPICION_MAX + 4 * lane->meter.latency) {
        lane_drop(lane, LOSS_SILENT);
    } else if ((lane->chosen || awaited) && (now >= lane->ping_at || was_heard(conn)) &&
               (worried || lane->silence + CONN_TICK > heartbeat_of(conn) || !lane->meter.latency)) {
        lane->ping_at = now + MIN(conn->base.silence / 4, conn->base.manual ? 4 * SECOND : heartbeat_of(conn));
        lane_signal(lane, PACKET_PING, NULL);
    }
}

static void tick_down(lane_t *lane)
{
    conn_t *conn = lane->conn;
    const nanos_t now = conn->net->now;

    if (lane->dial == DIAL_REFUSED && was_heard(conn) && conn->stripe_count && now - lane->changed_at > 2 * CONN_TICK)
        lane->dial = DIAL_FIREWALLED;
    /* The warning waits a little, in case the peer turns out to have died or left. */
    if (worth_logging(lane) && !lane->loss_logged &&
        (lane->loss == LOSS_SILENT || now - lane->changed_at > 2 * CONN_TICK)) {
        log_lane(lane, "is down: ");
        lane->loss_logged = true;
    }
    if (lane->state == LANE_CONNECTING && was_heard(conn))
        lane->deadline = MIN(lane->deadline, now + 2 * lane_dial_timeout(lane));
    if (lane->state == LANE_CONNECTING && now >= lane->deadline && !lane->heard) {
        if (lane->dial != DIAL_FIREWALLED)
            lane->dial = DIAL_UNANSWERED;
        lane_drop(lane, LOSS_SILENT);
    }
    /* A process of another job ignores our hello until the join has told it of us. */
    if (!conn->met && conn->age < SECOND && conn->base.proc.job != conn_env(conn)->self.job)
        lane->hello_owed = true;
    conn->troubled = true;
}

/* A lane that is given nothing cannot show that it has recovered, so its estimated rate rises until it is tried. */
static void age_meters(conn_t *conn)
{
    double best = 0;

    for (size_t i = 0; i < conn->stripe_count; i++)
        if (conn->stripe[i]->loaded)
            best = MAX(best, conn->stripe[i]->meter.rate);
    for (size_t i = 0; i < conn->stripe_count; i++) {
        lane_t *lane = conn->stripe[i];

        meter_age(&lane->meter, conn->net->now, lane->loaded || lane->state == LANE_LATE ? 0 : best);
        lane->loaded = false;
    }
}

void conn_tick(channel_t *channel, nanos_t elapsed)
{
    conn_t *conn = conn_of(channel);
    bool worried = false;

    multilane_read_clock(conn->net);
    if (conn->age < SECOND) {
        conn->age += elapsed;
        EACH_LANE (lane, conn)
            if (lane->chosen && !lane_is_proven(lane))
                conn_choose_lanes(conn);
    }

    conn_send_acks(conn, true);
    EACH_LANE (lane, conn)
        worried |= (conn->lane_count > 1 && is_awaited(lane)) || (lane->dial == DIAL_REFUSED && lane_is_proven(lane));
    EACH_LANE (lane, conn) {
        if (lane_is_up(lane))
            tick_up(lane, elapsed, worried);
        else
            tick_down(lane);
        conn->troubled |= lane->hello_owed;
        lane->heard = false;
    }
    age_meters(conn);
    /* Whatever found no memory is tried again. */
    if (worried || conn->troubled || conn->starved || !list_empty(&conn->frames) || !list_empty(&conn->transfers) ||
        !list_empty(&conn->early))
        conn_touch(conn);
}
