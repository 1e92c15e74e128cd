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

static void check_peer(peer_t *peer, nanos_t listened)
{
    const nanos_t timeout = peer->peers->env->settings.peer_timeout;
    channel_t *channel = peer->channel;
    const bool heard = channel->ops->heard(channel);

    channel->silence = heard ? 0 : channel->silence + listened;
    if (heard)
        peer->liveness.heard_at = peer->peers->liveness.ticked_at;
    if (channel->ops->tick)
        channel->ops->tick(channel, listened);
    if (!timeout || channel->silence <= timeout || channel->manual)
        return;
    if (peer->liveness.connected) {
        peer_declare(peer, FATE_SILENT);
    } else {
        channel->ops->explain(channel);
        peer_fail(peer, COMM_ERR_UNREACHABLE, "%s", comm_last_error());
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

    if (was_paused(peers, now))
        peers->liveness.fresh_from = now + 2 * liveness_period(peers->env);
    peers->liveness.ticked_at = now;
    alarm_set(loop, alarm, now + period);
    for (size_t i = 0; i < peers->iface_count; i++)
        peers->ifaces[i]->ops->tick(peers->ifaces[i]);
    LIST_EACH (node, &peers->all)
        if (CONTAINER_OF(node, peer_t, sibling)->state == PEER_OPEN)
            check_peer(CONTAINER_OF(node, peer_t, sibling), listened);
    take_reported_deaths(peers);
    peers->events->tick(peers);
    foreign_sweep(peers);
    leave_advance(peers); /* in case it ran out of memory */
}

void liveness_start(peers_t *peers)
{
    loop_t *loop = peers->env->loop;

    peers->liveness.ticked_at = loop_now(loop);
    alarm_init(&peers->liveness.tick, tick);
    alarm_set(loop, &peers->liveness.tick, peers->liveness.ticked_at + tick_period(peers));
}
