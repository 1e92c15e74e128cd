/*
 * Which lanes carry traffic, and which are dialled. A connection starts with one lane, goes wide, to about one for
 * each device, when it has much to move, and searches further only when nothing that it has tried shows any promise.
 * A slow peer shows promise, so a crowded job dials no more than an idle one.
 */
#include "base/text.h"
#include "proto/multilane/state.h"

/* A connection needs a turn to dial. One that gets no answer passes its turn on, and leaves its dials open. */
#define TURN_TIME (500 * MILLISECOND)
/* How long a stalled dial has, if nothing is known of its devices and if they have worked before. */
#define PATIENCE_MIN (2 * SECOND)
#define PATIENCE_MAX (7 * SECOND)

/* ---- What earlier connections have shown of a pair of devices ---- */

typedef enum {
    PAIR_UNKNOWN,
    PAIR_KNOWN_ELSEWHERE, /* devices of these names have worked, towards another host */
    PAIR_KNOWN,
    PAIR_PROVEN /* on this connection */
} standing_t;

static uint64_t pair_key(const lane_t *lane, uint64_t host)
{
    /* The addresses of one interface share its name. */
    const uint64_t key = hash_mix(hash_mix(host, lane->local), (uint64_t)(lane->remote - lane->remote_wire));

    return hash_text(key, lane->conn->remotes[lane->remote].header.name);
}

static standing_t standing_of(const lane_t *lane)
{
    const map_t *pairs = &lane->conn->net->pairs;

    if (lane_is_proven(lane))
        return PAIR_PROVEN;
    if (map_get(pairs, pair_key(lane, lane->conn->host)))
        return PAIR_KNOWN;
    return map_get(pairs, pair_key(lane, 0)) ? PAIR_KNOWN_ELSEWHERE : PAIR_UNKNOWN;
}

/* Without memory the next connection has to find out for itself. */
void lane_remember(const lane_t *lane)
{
    multilane_t *net = lane->conn->net;

    (void)map_put(&net->pairs, pair_key(lane, lane->conn->host), net);
    (void)map_put(&net->pairs, pair_key(lane, 0), net);
}

/* ---- Choosing ---- */

typedef struct {
    unsigned locals, remotes; /* a bit for each wire that has a lane */
    size_t count;
} matching_t;

/* With `share`, it is enough that a direct lane brings in one more device. */
static bool matching_admits(const matching_t *matching, const lane_t *lane, bool share)
{
    const unsigned used = (matching->locals >> lane->local_wire & 1) + (matching->remotes >> lane->remote_wire & 1);

    return used <= (share && lane->reach == REACH_DIRECT) && matching->count < LIMIT_LANES;
}

/* A lane that has worked keeps its devices while it is down. The two sides need not choose alike. */
static void match(conn_t *conn, matching_t *matching, bool reserve)
{
    static const standing_t least[] = {PAIR_PROVEN, PAIR_KNOWN, PAIR_UNKNOWN};

    for (size_t pass = 0; pass < 2 * COUNT_OF(least); pass++) {
        EACH_LANE (lane, conn) {
            if (lane->reserve != reserve || lane->doubtful ||
                !matching_admits(matching, lane, pass >= COUNT_OF(least)) ||
                standing_of(lane) < least[pass % COUNT_OF(least)])
                continue;
            lane->chosen = true;
            matching->locals |= 1U << lane->local_wire;
            matching->remotes |= 1U << lane->remote_wire;
            matching->count++;
        }
    }
}

/* The one lane to begin with, or NULL if a beginning has been made. */
static const lane_t *first_lane(const conn_t *conn)
{
    const lane_t *first = NULL;

    EACH_LANE (lane, conn) {
        if (lane->state != LANE_DOWN || lane->called || lane_is_proven(lane))
            return NULL;
        if (lane->chosen && lane->reserve == conn->lanes->reserve && (!first || standing_of(lane) > standing_of(first)))
            first = lane;
    }
    return first;
}

/* An RDMA dial may take seconds, so at first contact only a host that has needed the reserve before gets it early. */
static bool is_held_back(const lane_t *lane)
{
    const conn_t *conn = lane->conn;

    return lane->reserve && !conn->lanes->reserve && !conn->met && standing_of(lane) < PAIR_KNOWN;
}

static void mark_wanted(conn_t *conn, const matching_t *matching, bool reserve)
{
    const lane_t *first = first_lane(conn);

    EACH_LANE (lane, conn) {
        if (conn->search == SEARCH_ALL)
            lane->wanted = true;
        else if (!conn->wide)
            lane->wanted = lane == first || (lane->chosen && lane_is_proven(lane));
        else if (lane->reserve && (!reserve || is_held_back(lane)))
            lane->wanted = false;
        else
            lane->wanted = lane->chosen || (lane->doubtful && matching_admits(matching, lane, true));
    }
}

static void fill_stripe(conn_t *conn)
{
    conn->stripe_count = 0;
    EACH_LANE (lane, conn)
        if (lane->chosen && lane_is_usable(lane))
            conn->stripe[conn->stripe_count++] = lane;
    /* A spare steps in only when no chosen lane is left. */
    EACH_LANE (lane, conn) {
        if (!conn->stripe_count && lane_is_usable(lane)) {
            lane->chosen = true;
            conn->stripe[conn->stripe_count++] = lane;
        }
    }
    conn->quickest = conn->stripe_count ? conn->stripe[0] : NULL;
}

/* One line serves for all peers, until one of them is back on RDMA. */
static void warn_of_reserve(conn_t *conn)
{
    const bool on_reserve = conn->quickest->reserve;
    char names[160] = "";
    const char *why = "it offers no device that pairs with ours";
    unsigned named = 0;

    if (on_reserve == conn->on_reserve || conn->base.parting)
        return;
    const log_level_t level = conn->net->reserve_logged ? LOG_INFO : LOG_WARN;
    conn->on_reserve = conn->net->reserve_logged = on_reserve;
    if (!on_reserve)
        return;
    EACH_LANE (lane, conn) {
        if (lane->reserve || named >> lane->local & 1)
            continue;
        text_append(names, sizeof names, "%s%s", named ? ", " : "", lane_device(lane)->name);
        named |= 1U << lane->local;
        why = "it does not answer on ";
    }
    log_line(&conn_env(conn)->log, level, "no RDMA lane reaches world rank %d, so its traffic goes over TCP (%s): %s%s",
             conn->base.proc.rank, lane_device(conn->quickest)->name, why, names);
}

/* The lanes of the reserve come last, so this is one of those only if no other is usable. */
static const lane_t *best_usable(const conn_t *conn)
{
    EACH_LANE (lane, conn)
        if (lane_is_usable(lane))
            return lane;
    return NULL;
}

void conn_choose_lanes(conn_t *conn)
{
    const lane_t *best = best_usable(conn);
    /* A search dials the reserve. A lane that was merely reset is back before it comes to that. */
    const bool reserve = conn->search != SEARCH_NONE || (best ? best : conn->lanes)->reserve;
    matching_t matching = {0};

    EACH_LANE (lane, conn) {
        lane->chosen = false;
        lane->striped = 0;
    }
    match(conn, &matching, false);
    if (reserve)
        match(conn, &matching, true);
    mark_wanted(conn, &matching, reserve);
    EACH_LANE (lane, conn)
        lane->chosen &= !lane->reserve || !best || best->reserve;
    fill_stripe(conn);
    if (conn->quickest)
        warn_of_reserve(conn);
    conn_check_reads(conn);
    conn_trouble(conn);
}

void conn_widen(conn_t *conn)
{
    if (conn->wide)
        return;
    conn->wide = true;
    conn_choose_lanes(conn);
}

/* ---- Searching ---- */

bool conn_has_promise(const conn_t *conn)
{
    EACH_LANE (lane, conn) {
        const bool dialled = lane->state == LANE_CONNECTING || lane->wanted || lane->called;

        if (!lane->stalled && !lane->blocked && (lane_is_up(lane) || (dialled && lane->dial == DIAL_UNANSWERED)))
            return true;
    }
    return false;
}

nanos_t lane_patience(const lane_t *lane)
{
    return MIN(standing_of(lane) == PAIR_UNKNOWN ? PATIENCE_MIN : PATIENCE_MAX, conn_timeout(lane->conn) / 4);
}

static void set_search(conn_t *conn, search_t search)
{
    conn->search = search;
    conn->wide = true;
    conn_choose_lanes(conn);
}

/* Whether some dial that may yet get through has not had its time. */
static bool is_worth_waiting(const conn_t *conn)
{
    EACH_LANE (lane, conn)
        if (lane->state != LANE_DOWN && lane->dial == DIAL_UNANSWERED && conn->outage < lane_patience(lane))
            return true;
    return false;
}

/* Something that is not the peer, such as a proxy, may accept a dial and then say nothing. */
static bool may_be_misled(const conn_t *conn)
{
    if (conn->met || conn->outage < MIN(PATIENCE_MAX, conn_timeout(conn) / 4))
        return false;
    EACH_LANE (lane, conn)
        if (lane->state == LANE_CONNECTING && !lane->stalled && standing_of(lane) != PAIR_UNKNOWN)
            return false;
    return true;
}

void conn_search(conn_t *conn)
{
    if (conn->search == SEARCH_NONE && !conn_has_promise(conn))
        set_search(conn, SEARCH_CHOSEN);
    if (conn->search != SEARCH_ALL && (conn_has_promise(conn) ? may_be_misled(conn) : !is_worth_waiting(conn)))
        set_search(conn, SEARCH_ALL);
}

void conn_end_search(conn_t *conn)
{
    if (conn->search != SEARCH_NONE)
        set_search(conn, SEARCH_NONE);
}

/* ---- Turns ---- */

static void grant_turn(conn_t *conn)
{
    list_remove(&conn->in_line);
    conn->turn_left = TURN_TIME;
    conn->net->turns++;
}

bool conn_take_turn(conn_t *conn)
{
    if (!conn->turn_left && conn->net->turns < DIAL_TURNS)
        grant_turn(conn);
    else if (!conn->turn_left && list_empty(&conn->in_line))
        list_append(&conn->net->line, &conn->in_line);
    return conn->turn_left != 0;
}

void conn_spend_turn(conn_t *conn, nanos_t elapsed)
{
    multilane_t *net = conn->net;

    if (!conn->turn_left)
        return;
    conn->turn_left -= MIN(conn->turn_left, elapsed);
    if (conn->turn_left)
        return;
    net->turns--;
    if (list_empty(&net->line))
        return;
    conn_t *next = CONTAINER_OF(net->line.next, conn_t, in_line);
    grant_turn(next);
    conn_choose_lanes(next); /* more may be known by now */
}
