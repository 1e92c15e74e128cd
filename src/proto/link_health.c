/*
 * Heartbeats, and the verdicts that rest on them. A silent path is to blame only while the peer is heard on another;
 * silence everywhere may just as well be a peer that is busy, stopped or, in manual progress, away.
 */
#include "proto/link_state.h"

#define SUSPICION_MAX (450 * MILLISECOND) /* outlasts a retransmission of TCP, yet keeps the pause under a second */
#define REFUSAL_WAIT (500 * MILLISECOND)

static const char *const losses[] = {
    [LOSS_SILENT] = "it fell silent",         [LOSS_BROKEN] = "its connection broke",
    [LOSS_REMOTE] = "the peer gave it up",    [LOSS_GARBLED] = "a packet was missing or malformed",
    [LOSS_MEMORY] = "no memory for a packet",
};

static nanos_t timeout_of(const link_t *link)
{
    const nanos_t timeout = link->links->engine->settings.peer_timeout;

    return timeout ? timeout : 30 * SECOND;
}

static nanos_t heartbeat_of(const link_t *link)
{
    return MIN(timeout_of(link) / 8, SECOND);
}

nanos_t path_patience(const path_t *path)
{
    const link_t *link = path->link;

    if (link->peer->manual && link->silence > SECOND)
        return MIN(link->silence, 300 * SECOND); /* past the kernel's own, so that a dead route shows */
    if (!path->proven && link->met)
        return MIN(SECOND << MIN(path->attempts, 6), path->reach == REACH_DIRECT ? 3 * SECOND : NEVER);
    if (link->stripe_count || !link->met || link->peer->manual)
        return SECOND;
    return MAX(MAX(heartbeat_of(link), link->silence / 16), 2 * LINK_TICK) + 8 * path->meter.latency;
}

static bool worth_logging(const path_t *path)
{
    const link_t *link = path->link;

    return path->loss && link->peer->state == PEER_OPEN && !link->parted && !link->peer->leave_stage &&
           !link->links->engine->leave_stage;
}

static void log_path(const path_t *path, const char *news)
{
    log_line(&path->link->links->engine->log, LOG_WARN, "lane %s to rank %d %s%s", path_device(path)->name,
             path->link->peer->proc.rank, news, path->loss_logged ? "" : losses[path->loss]);
}

void path_log_return(path_t *path)
{
    if (worth_logging(path))
        log_path(path, path->loss_logged ? "is back" : "was down and is back: ");
    path->loss = LOSS_NONE;
    path->loss_logged = false;
}

/* NULL if all of the link's devices still take connections. */
static const device_t *deaf_device(link_t *link)
{
    LINK_EACH_PATH (path, link) {
        device_t *device = path_device(path);

        if (device->ops->deaf && device->ops->deaf(device))
            return device;
    }
    return NULL;
}

void link_judge(link_t *link)
{
    bool gone = false;
    bool refused = false;
    bool all_erred = true;
    bool hopeless = true;

    if (link->peer->state != PEER_OPEN)
        return;
    /* A path that never worked may lead to some other host, whose refusal means nothing. */
    LINK_EACH_PATH (path, link) {
        gone |= path->refused && path->proven && !path->blocked;
        refused |= path->refused;
        all_erred &= path->erred;
        hopeless &=
            path->erred && path->attempts > 3 && (path->reach == REACH_ROUTED || link->silence > timeout_of(link));
    }
    if (gone && link->stripe_count)
        gone = link->silence >= (link->peer->manual ? timeout_of(link) : REFUSAL_WAIT);

    const device_t *deaf = link->parted || !link->met ? deaf_device(link) : NULL;
    if (deaf)
        peer_fail(link->peer, COMM_ERR_LIMIT,
                  "is cut off: %s takes no connections since this process ran out of file descriptors; raise the "
                  "limit with ulimit -n",
                  deaf->name);
    else if (link->parted)
        peer_fail(link->peer, COMM_ERR_PEER_FAILED, "has closed its link to this rank");
    else if (gone || (refused && all_erred && !link->met))
        peer_declare(link->peer, FATE_GONE);
    else if (!link->met && hopeless)
        link_fail_unreachable(link);
}

/* Whether the path owes us an answer that should have come by now. */
static bool is_awaited(const path_t *path)
{
    const list_t *oldest = list_empty(&path->flights) ? &path->moves : &path->flights;

    return path->state == PATH_UP && !path->heard && !list_empty(oldest) &&
           path->link->links->now - CONTAINER_OF(oldest->next, flight_t, sibling)->sent > LINK_TICK / 2;
}

static void tick_up(path_t *path, nanos_t elapsed, bool worried)
{
    link_t *link = path->link;
    const nanos_t now = link->links->now;
    const bool awaited = is_awaited(path);

    path->silence = path->heard ? 0 : path->silence + elapsed;
    path->suspicion = awaited ? path->suspicion + (link->heard_in_tick ? elapsed : 0) : 0;
    /* TCP backs off while a link is out, and might not try again before the time-out; a new connection does. */
    const bool stale = awaited && !link->peer->manual && link->silence >= MIN(timeout_of(link) / 2, 3 * SECOND);

    if (stale || path->suspicion >= SUSPICION_MAX + 4 * path->meter.latency) {
        path_drop(path, LOSS_SILENT);
    } else if ((path->chosen || awaited) && (now >= path->ping_at || link->heard_in_tick) &&
               (worried || path->silence + LINK_TICK > heartbeat_of(link) || !path->meter.latency)) {
        path->ping_at = now + MIN(link->silence / 4, link->peer->manual ? 4 * SECOND : heartbeat_of(link));
        path_signal(path, PACKET_PING, NULL);
    }
}

static void tick_down(path_t *path)
{
    link_t *link = path->link;
    const nanos_t now = link->links->now;

    path->blocked |= path->refused && link->heard_in_tick && link->stripe_count && link->silence == 0 &&
                     now - path->changed_at > 2 * LINK_TICK;
    /* The line waits a little: a peer that has died or left is news of another kind. */
    if (worth_logging(path) && !path->loss_logged &&
        (path->loss == LOSS_SILENT || now - path->changed_at > 2 * LINK_TICK)) {
        log_path(path, "is down: ");
        path->loss_logged = true;
    }
    if (path->state == PATH_GREETING && link->heard_in_tick)
        path->deadline = MIN(path->deadline, now + 2 * path_patience(path));
    if (path->state == PATH_GREETING && now >= path->deadline && !path->heard) {
        path->erred = path->refused = false;
        path_drop(path, LOSS_SILENT);
    }
    /* Another job lets us in only once it has heard of us. */
    if (!link->met && link->age < SECOND && link->peer->proc.job != link->links->engine->self.job)
        path->hello_owed = true;
    link->troubled = true;
}

/* A lane that is given nothing cannot show that it has recovered, so its rate is talked up until it is tried. */
static void age_meters(link_t *link)
{
    double best = 0;

    for (size_t i = 0; i < link->stripe_count; i++)
        if (link->stripe[i]->loaded)
            best = MAX(best, link->stripe[i]->meter.rate);
    for (size_t i = 0; i < link->stripe_count; i++) {
        path_t *path = link->stripe[i];

        meter_age(&path->meter, link->links->now, path->loaded || path->late ? 0 : best);
        path->loaded = false;
    }
}

void link_tick(link_t *link, nanos_t elapsed)
{
    const nanos_t timeout = link->links->engine->settings.peer_timeout;
    bool worried = false;

    link->silence = link->heard_in_tick ? 0 : link->silence + elapsed;
    if (link->age < SECOND) {
        link->age += elapsed;
        LINK_EACH_PATH (path, link)
            if (path->chosen && !path->proven)
                link_choose_paths(link);
    }
    /* Just ahead of the engine, which could only say that the peer is silent. */
    if (!link->met && timeout && !link->peer->manual && link->silence + MIN(3 * LINK_TICK, timeout / 3) >= timeout)
        link_fail_unreachable(link);

    link_send_acks(link, true);
    LINK_EACH_PATH (path, link)
        worried |= (link->path_count > 1 && is_awaited(path)) || (path->refused && path->proven && !path->blocked);
    LINK_EACH_PATH (path, link) {
        if (path->state == PATH_UP)
            tick_up(path, elapsed, worried);
        else
            tick_down(path);
        link->troubled |= path->hello_owed;
        path->heard = false;
    }
    link->heard_in_tick = false;
    age_meters(link);
    /* Whatever found no memory is tried again. */
    if (worried || link->troubled || link->starved || !list_empty(&link->frames) || !list_empty(&link->transfers) ||
        !list_empty(&link->early))
        link_touch(link);
}
