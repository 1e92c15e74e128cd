#include "proto/peer/liveness.h"

#include "proto/peer/foreign.h"
#include "proto/peer/leave.h"

nanos_t liveness_period(const env_t *env)
{
    const nanos_t usual = 100 * MILLISECOND;
    const nanos_t timeout = env->settings.peer_timeout;

    return timeout ? MAX(MIN(usual, timeout / 8), MILLISECOND) : usual;
}

static nanos_t tick_period(const peers_t *peers)
{
    nanos_t period = liveness_period(peers->env);

    for (size_t i = 0; i < peers->iface_count; i++)
        period = MIN(period, peers->ifaces[i]->tick_period);
    return period;
}

/* Whether this process has not ticked for so long that its peers may have given it up. */
static bool was_paused(const peers_t *peers, nanos_t now)
{
    const settings_t *settings = &peers->env->settings;

    return settings->peer_timeout && settings->progress != PROGRESS_MANUAL &&
           now - peers->liveness.ticked_at > settings->peer_timeout / 2;
}

bool liveness_out_of_touch(const peer_t *peer)
{
    const peers_t *peers = peer->peers;
    const channel_t *channel = peer->channel;
    const nanos_t timeout = peers->env->settings.peer_timeout;

    /* Within a node no partition can hide us. */
    return peer->liveness.heard_at < peers->liveness.fresh_from || was_paused(peers, loop_now(peers->env->loop)) ||
           (timeout && channel && !channel_is_local(channel) && !channel->manual && channel->silence > timeout / 2);
}

void liveness_wake(peer_t *peer)
{
    peer->channel->resting = false;
    list_remove(&peer->liveness.link);
    list_append(&peer->peers->liveness.awake, &peer->liveness.link);
}

void liveness_watch(peer_t *peer)
{
    peer->liveness.watched_until = peer->peers->liveness.ticked_at + 2 * channel_heartbeat(peer->peers->env);
    if (peer->channel && peer->channel->resting)
        liveness_wake(peer);
}

static void watch_all(peers_t *peers)
{
    LIST_EACH (node, &peers->all)
        liveness_watch(CONTAINER_OF(node, peer_t, sibling));
}

/* Failures come together, as a host or a switch goes. Finding them one by one would take a time-out for each. */
void liveness_on_closed(peer_t *peer)
{
    peers_t *peers = peer->peers;

    list_remove(&peer->liveness.link);
    if (peer->channel)
        peer->channel->resting = false;
    peers->liveness.survey_at = 0;
    peers->liveness.suspicious |= peer->fate == FATE_SILENT;
}

/* Also watches the peer that has rested longest, so that even a wait that no survey shows comes to an end. */
static void survey(peers_t *peers)
{
    const list_t *resting = &peers->liveness.resting;

    peers->liveness.survey_at = peers->liveness.ticked_at + channel_heartbeat(peers->env);
    if (peers->liveness.suspicious)
        watch_all(peers);
    peers->liveness.suspicious = false;
    if (!list_empty(resting))
        peers->events->survey(peers);
    if (!list_empty(resting))
        liveness_watch(CONTAINER_OF(resting->next, peer_t, liveness.link));
}

static bool is_watched(const peer_t *peer)
{
    const peers_t *peers = peer->peers;

    return peer->liveness.watched_until > peers->liveness.ticked_at ||
           peer->liveness.heard_at < peers->liveness.fresh_from || !list_empty(&peer->queue.ordered) ||
           !list_empty(&peer->rndv.all);
}

static void check_peer(peer_t *peer, nanos_t listened)
{
    channel_t *channel = peer->channel;
    const bool heard = channel->ops->heard(channel);

    channel->silence = heard ? 0 : channel->silence + listened;
    if (heard)
        peer->liveness.heard_at = peer->peers->liveness.ticked_at;
    channel->may_rest = !is_watched(peer);
    if (channel->ops->tick && channel->ops->tick(channel, listened)) {
        channel->resting = true;
        channel->silence = 0;
        list_remove(&peer->liveness.link);
        list_append(&peer->peers->liveness.resting, &peer->liveness.link);
    }
    if (channel->silence <= channel_silence_max(peer->peers->env) || channel->manual)
        return;
    if (peer->liveness.connected) {
        peer_declare(peer, FATE_SILENT);
    } else {
        char text[ERROR_LINE_MAX] = "";

        channel->ops->explain(channel, text, sizeof text);
        peer_fail(peer, COMM_ERR_UNREACHABLE, "%s", text);
    }
}

static void take_reported_deaths(peers_t *peers)
{
    const env_t *env = peers->env;

    for (int rank; (rank = env->bootstrap->ops->next_death(env->bootstrap)) >= 0;) {
        const bool other = rank < env->bootstrap->size && rank != env->self.rank;
        peer_t *peer = other ? peer_get(peers, env_proc(env, rank)) : NULL;

        if (peer)
            peer_declare(peer, FATE_GONE);
    }
}

static void tick(alarm_t *alarm)
{
    peers_t *peers = CONTAINER_OF(alarm, peers_t, liveness.tick);
    loop_t *loop = peers->env->loop;
    const nanos_t now = loop_now(loop);
    const nanos_t period = tick_period(peers);
    /* Silence counts only while we were listening, so a job that was suspended does not accuse itself. */
    const nanos_t listened = MIN(now - peers->liveness.ticked_at, 2 * period);

    if (was_paused(peers, now)) {
        peers->liveness.fresh_from = now + 2 * liveness_period(peers->env);
        peers->liveness.suspicious = true;
    }
    peers->liveness.ticked_at = now;
    alarm_set(loop, alarm, now + period);
    for (size_t i = 0; i < peers->iface_count; i++)
        peers->ifaces[i]->ops->tick(peers->ifaces[i]);
    if (now >= peers->liveness.survey_at || peers->liveness.suspicious)
        survey(peers);
    LIST_EACH (node, &peers->liveness.awake)
        if (CONTAINER_OF(node, peer_t, liveness.link)->state == PEER_OPEN)
            check_peer(CONTAINER_OF(node, peer_t, liveness.link), listened);
    take_reported_deaths(peers);
    peers->events->tick(peers);
    foreign_sweep(peers);
    leave_advance(peers); /* in case it ran out of memory */
}

void liveness_init(peers_t *peers)
{
    list_init(&peers->liveness.awake);
    list_init(&peers->liveness.resting);
}

void liveness_start(peers_t *peers)
{
    loop_t *loop = peers->env->loop;

    peers->liveness.ticked_at = loop_now(loop);
    alarm_init(&peers->liveness.tick, tick);
    alarm_set(loop, &peers->liveness.tick, peers->liveness.ticked_at + tick_period(peers));
}
