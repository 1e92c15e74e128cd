/*
 * Whether lanes make progress, and what is concluded if they do not. Health is that what was sent gets acknowledged,
 * whatever else arrives. A lane that waits for that is to blame only if its device finds it stalled, or the peer is
 * long heard on another. Otherwise the peer may just as well be busy, stopped or, in manual progress, away, and
 * nothing is closed or dialled on its account.
 */
#include "proto/multilane/state.h"

#define SUSPICION_MAX (450 * MILLISECOND) /* outlasts a retransmission of TCP, yet keeps the pause under a second */
#define REFUSAL_WAIT (500 * MILLISECOND)
#define CHECK_PERIOD (2 * CONN_TICK) /* the shortest between two questions to a device */
#define RDMA_DIAL_TIME (300 * MILLISECOND)
#define RDMA_HEARTBEAT (200 * MILLISECOND) /* the end of a process resets no queue pair, so only silence shows it */
#define FRAME_WORTH (2 * KIB)              /* a stream of short frames gains from the choice of a quicker lane */

static const char *const losses[] = {
    [LOSS_SILENT] = "it fell silent",
    [LOSS_BROKEN] = "its connection broke",
    [LOSS_REMOTE] = "the peer gave it up",
    [LOSS_GARBLED] = "a packet was missing or malformed",
    [LOSS_MEMORY] = "no memory for a packet",
    [LOSS_LONG] = "short packets pass and long ones vanish; check that hosts and switches agree on the MTU",
    [LOSS_ONE_WAY] = "packets come by it, but ours do not arrive; check routes and firewalls",
};

static nanos_t heartbeat_of(const conn_t *conn)
{
    const nanos_t usual = channel_heartbeat(conn_env(conn));

    return conn->lanes->rdma && conn->lanes[conn->lane_count - 1].reserve ? MIN(usual, RDMA_HEARTBEAT) : usual;
}

/* Whether everything waits for some lane to come back. */
static bool is_urgent(const conn_t *conn)
{
    return !conn->stripe_count || conn->outage > CHECK_PERIOD;
}

/* TCP backs off while a link is out, and might not try again before the time-out; a new connection does. */
nanos_t lane_dial_timeout(const lane_t *lane)
{
    const conn_t *conn = lane->conn;
    const nanos_t doubled = SECOND << MIN(lane->attempts, 6);
    /* The last round trip may have spanned a pause of this process. */
    const nanos_t round_trips = MIN(8 * lane->meter.latency, conn_timeout(conn) / 16);

    if (is_urgent(conn))
        return MAX(MIN(doubled, conn_timeout(conn) / 16), 2 * CONN_TICK) + round_trips;
    return lane_is_proven(lane) || lane->reach == REACH_DIRECT ? MIN(doubled, 3 * SECOND) : doubled;
}

static bool worth_logging(const lane_t *lane)
{
    return lane->loss && !lane->conn->base.parting && !lane->conn->parted;
}

static void tap_lane(const lane_t *lane, const char *event, bool failure)
{
    tap_t *tap = conn_env(lane->conn)->tap;

    if (tap)
        tap->lane(tap, lane_device(lane)->name, lane->conn->base.proc.rank, event, failure);
}

static void log_lane(const lane_t *lane, const char *event, const char *reason)
{
    conn_env(lane->conn)->loop->counters[COUNTER_LANE_FAILURES] += !lane->logged;
    if (!lane->logged)
        tap_lane(lane, "down", true);
    log_line(&conn_env(lane->conn)->log, LOG_WARN, "lane %s to world rank %d %s%s", lane_device(lane)->name,
             lane->conn->base.proc.rank, event, reason);
}

void lane_log_return(lane_t *lane)
{
    if (worth_logging(lane))
        log_lane(lane, lane->logged ? "is back" : "was down and is back: ", lane->logged ? "" : losses[lane->loss]);
    tap_lane(lane, "up", false);
    lane->loss = lane->logged = LOSS_NONE;
}

/* The warning waits a little, in case the peer turns out to have died or left. */
static void log_loss(lane_t *lane)
{
    if (!worth_logging(lane) || lane->logged == lane->loss || lane->logged >= LOSS_LONG ||
        (lane->loss != LOSS_SILENT && lane->loss < LOSS_LONG &&
         lane->conn->net->now - lane->changed_at <= 2 * CONN_TICK))
        return;
    log_lane(lane, lane->logged ? "stays down: " : "is down: ", losses[lane->loss]);
    lane->logged = lane->loss;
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

/* A refusal may also come from a firewall or, on a lane that never worked, from some other host. So it counts only
 * when no lane is left on which the peer's host still answers for the process. */
static bool is_gone(const conn_t *conn)
{
    bool refused = false;
    bool credible = false;
    bool all_failed = true;

    EACH_LANE (lane, conn) {
        refused |= lane->dial == DIAL_REFUSED;
        credible |=
            lane->dial == DIAL_REFUSED && (lane_is_proven(lane) || (lane->reserve && lane->reach == REACH_DIRECT));
        all_failed &= lane->dial != DIAL_UNANSWERED;
    }
    if (!conn->met)
        return refused && all_failed;
    return credible && !conn_has_promise(conn) && (!conn->stripe_count || conn->base.silence >= REFUSAL_WAIT);
}

static bool is_hopeless(const conn_t *conn)
{
    EACH_LANE (lane, conn)
        if (lane->dial == DIAL_UNANSWERED || lane->attempts <= 3 ||
            (lane->reach != REACH_ROUTED && conn->base.silence <= conn_timeout(conn)))
            return false;
    return !conn->met;
}

/* The lane by which the peer is still heard, if nothing has got through to it for the whole time-out. */
static const lane_t *blocked_lane(const conn_t *conn)
{
    const env_t *env = conn_env(conn);

    if (conn->outage <= channel_silence_max(env) || conn->base.silence > env->settings.peer_timeout / 2)
        return NULL;
    EACH_LANE (lane, conn)
        if (lane->loss >= LOSS_LONG)
            return lane;
    return NULL;
}

void conn_judge(conn_t *conn)
{
    channel_t *channel = &conn->base;
    const device_t *deaf = conn->parted || !conn->met ? deaf_device(conn) : NULL;
    const lane_t *blocked = blocked_lane(conn);

    if (deaf) {
        channel_fail(channel, COMM_ERR_LIMIT,
                     "is cut off: %s takes no connections since this process ran out of file descriptors; raise the "
                     "limit with ulimit -n",
                     deaf->name);
    } else if (conn->parted) {
        channel_fail(channel, COMM_ERR_PEER_FAILED, "has closed its link to this rank");
    } else if (blocked) {
        channel_fail(channel, COMM_ERR_UNREACHABLE, "cannot be reached by %s: %s", lane_device(blocked)->name,
                     losses[blocked->loss]);
    } else if (is_gone(conn)) {
        channel_report_gone(channel);
    } else if (is_hopeless(conn)) {
        char text[ERROR_LINE_MAX] = "";

        conn_explain(channel, text, sizeof text);
        channel_fail(channel, COMM_ERR_UNREACHABLE, "%s", text);
    }
}

/* Whether the lane owes us an answer that should have come by now. */
static bool is_awaited(const lane_t *lane)
{
    const list_t *oldest = list_empty(&lane->rdma_ops) ? &lane->packets : &lane->rdma_ops;

    return lane_is_up(lane) && !lane->advanced && !list_empty(oldest) &&
           lane->conn->net->now - CONTAINER_OF(oldest->next, sent_t, sibling)->time > CONN_TICK / 2;
}

/* Asks the device whose fault the wait is, more and more seldom while that is the peer's. */
static void keep_waiting(lane_t *lane, nanos_t elapsed)
{
    const nanos_t longest = channel_heartbeat(conn_env(lane->conn));

    lane->waited += elapsed;
    if (lane->waited < MAX(lane->check_at, CHECK_PERIOD))
        return;
    /* An RDMA dial needs the peer's processor, so there the two cannot be told apart. */
    if (lane->rdma && lane->state == LANE_CONNECTING)
        lane->stalled = lane->waited >= RDMA_DIAL_TIME;
    else
        lane->stalled = lane_device(lane)->ops->stalled(lane->endpoint);
    lane->check_at = lane->waited + (lane->stalled ? CHECK_PERIOD : MAX(MIN(lane->waited / 3, longest), CHECK_PERIOD));
}

static bool is_lost(const lane_t *lane)
{
    const conn_t *conn = lane->conn;
    const nanos_t enough = SUSPICION_MAX + 4 * lane->meter.latency;
    bool alternative = false;

    EACH_LANE (other, conn)
        alternative |= other != lane && lane_is_usable(other);
    if (!lane->stalled)
        return alternative && lane->suspicion >= 8 * enough;
    if (lane->state == LANE_TESTING)
        return lane->waited >= MIN(conn_timeout(conn) / 8, enough);
    return (alternative && lane->suspicion >= enough) || lane->waited >= MIN(conn_timeout(conn) / 4, 3 * SECOND);
}

static void tick_up(lane_t *lane, nanos_t elapsed, bool worried, bool quiet)
{
    conn_t *conn = lane->conn;
    const nanos_t now = conn->net->now;
    const bool awaited = is_awaited(lane);

    if (awaited) {
        keep_waiting(lane, elapsed);
    } else {
        lane->waited = lane->check_at = 0;
        lane->stalled = false;
    }
    lane->silence = lane->heard ? 0 : lane->silence + elapsed;
    /* On RDMA a lane that is only very slow looks stalled too. */
    const bool suspect = awaited && (!lane->heard || (lane->stalled && !lane->rdma));
    lane->suspicion = suspect ? lane->suspicion + (conn_was_heard(conn) ? elapsed : 0) : 0;

    const bool beat = !quiet && lane->silence + CONN_TICK > heartbeat_of(conn);
    const bool unmeasured = conn->stripe_count > 1 && !lane->meter.latency;
    if (awaited && is_lost(lane)) {
        lane_drop(lane, LOSS_SILENT);
    } else if (lane_is_usable(lane) && (now >= lane->ping_at || conn_was_heard(conn)) &&
               (worried || ((lane->chosen || awaited) && (beat || unmeasured)))) {
        lane->ping_at = now + MIN(conn->base.silence / 4, conn->base.manual ? 4 * SECOND : heartbeat_of(conn));
        lane_signal(lane, PACKET_PING, NULL);
    }
}

static void tick_connecting(lane_t *lane, nanos_t elapsed)
{
    conn_t *conn = lane->conn;
    const nanos_t heartbeat = channel_heartbeat(conn_env(conn));

    keep_waiting(lane, elapsed);
    if (lane->stalled && !lane->doubtful && !lane_is_proven(lane) && lane->waited >= lane_patience(lane)) {
        lane->doubtful = true;
        conn_choose_lanes(conn);
    }
    /* An RDMA device keeps trying by itself, and reports it when it gives up. */
    if (lane->stalled && !lane->rdma && conn->net->now >= lane->deadline) {
        if (lane->dial != DIAL_FIREWALLED)
            lane->dial = DIAL_UNANSWERED;
        lane->doubtful = !lane_is_proven(lane);
        lane_drop(lane, LOSS_SILENT);
        return;
    }
    /* The peer ignores a hello while it lacks memory or our address, or until a join has told it of us. */
    if (!conn->met && lane->waited < SECOND && conn->base.proc.job != conn_env(conn)->self.job) {
        lane->hello_owed = true;
    } else if (lane->waited >= MAX(lane->hello_at, heartbeat)) {
        lane->hello_at = lane->waited + MIN(lane->waited, conn->base.manual ? NEVER : conn_timeout(conn) / 4);
        lane->hello_owed = true;
    }
}

static void tick_down(lane_t *lane, nanos_t elapsed)
{
    const conn_t *conn = lane->conn;

    if (lane->dial == DIAL_REFUSED && conn_was_heard(conn) && conn->stripe_count &&
        conn->net->now - lane->changed_at > 2 * CONN_TICK)
        lane->dial = DIAL_FIREWALLED;
    /* Its deadline may date from a time when other lanes worked. */
    if (is_urgent(conn))
        lane->deadline = MIN(lane->deadline, conn->net->now + lane_dial_timeout(lane) / 4 * 5);
    if (lane->state == LANE_CONNECTING)
        tick_connecting(lane, elapsed);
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

/* Many short messages are worth more lanes too. */
static void weigh_traffic(conn_t *conn)
{
    uint64_t traffic = conn->next_frame * (uint64_t)FRAME_WORTH;

    EACH_LANE (lane, conn)
        traffic += lane->bytes_sent;
    if (traffic - conn->traffic >= CONN_BULK)
        conn_widen(conn);
    conn->traffic = traffic;
}

static bool needs_mending(const lane_t *lane)
{
    if (lane->state == LANE_DOWN)
        return lane->wanted || lane->called;
    return !lane_is_usable(lane) || lane->stalled || lane->hello_owed;
}

static bool has_work(const conn_t *conn)
{
    return conn->starved || !list_empty(&conn->frames) || !list_empty(&conn->transfers) || !list_empty(&conn->early) ||
           conn->one_sided.accesses;
}

/* Whether it needs no heartbeat. A lane that is down then stays so until the connection is used again. */
static bool is_quiet(const conn_t *conn)
{
    if (!conn->base.may_rest || !conn->stripe_count || conn->search != SEARCH_NONE || conn->turn_left || has_work(conn))
        return false;
    EACH_LANE (lane, conn)
        if (lane->in_flight || lane->dial == DIAL_REFUSED)
            return false;
    return true;
}

bool conn_tick(channel_t *channel, nanos_t elapsed)
{
    conn_t *conn = conn_of(channel);
    bool worried = false;
    bool keeping_up = false;

    multilane_read_clock(conn->net);
    conn_spend_turn(conn, elapsed);
    if (!conn->wide)
        weigh_traffic(conn);
    conn_send_acks(conn, true);
    EACH_LANE (lane, conn) {
        const bool awaited = is_awaited(lane);

        /* A peer that calls by a stalled lane may have lost those that we, being idle, still believe in. */
        worried |= (conn->stripe_count > 1 && awaited) || (lane->stalled && (lane_is_up(lane) || lane->heard)) ||
                   lane->dial == DIAL_REFUSED;
        keeping_up |= lane->chosen && lane_is_usable(lane) && !awaited;
    }
    if (keeping_up)
        conn->outage = 0;
    else if (list_empty(&conn->in_line))
        conn->outage += elapsed;
    if (keeping_up)
        conn_end_search(conn);
    one_sided_tick(conn);
    conn_tell_reads(conn);

    const bool quiet = is_quiet(conn);
    EACH_LANE (lane, conn) {
        if (lane_is_up(lane))
            tick_up(lane, elapsed, worried, quiet);
        else
            tick_down(lane, elapsed);
        log_loss(lane);
        conn->troubled |= needs_mending(lane);
        lane->heard = lane->advanced = false;
    }
    age_meters(conn);
    if (quiet && channel->silence + CONN_TICK > heartbeat_of(conn))
        return true;
    /* Whatever found no memory is tried again. */
    if (worried || conn->troubled || has_work(conn))
        conn_touch(conn);
    return false;
}
