#include "proto/liveness.h"

#include "proto/guest.h"
#include "proto/leave.h"
#include "proto/news.h"

nanos_t liveness_period(const engine_t *engine)
{
    const nanos_t usual = 100 * MILLISECOND;
    const nanos_t timeout = engine->settings.peer_timeout;

    return timeout ? MAX(MIN(usual, timeout / 8), MILLISECOND) : usual;
}

static bool is_overdue(const engine_t *engine, nanos_t now)
{
    const settings_t *settings = &engine->settings;

    return settings->peer_timeout && settings->progress != PROGRESS_MANUAL &&
           now - engine->ticked_at > settings->peer_timeout / 2;
}

bool liveness_out_of_touch(const peer_t *peer)
{
    const engine_t *engine = peer->engine;
    const nanos_t timeout = engine->settings.peer_timeout;

    return peer->heard_at < engine->fresh_from || is_overdue(engine, engine_now(engine)) ||
           (timeout && peer->link && !peer->manual && peer->silence > timeout / 2);
}

static bool heard_locally(peer_t *peer)
{
    host_t *host = peer->engine->host;
    const uint32_t pulse = atomic_load_explicit(&peer->arena.header->pulse, memory_order_relaxed);
    const bool heard = pulse != peer->pulse;

    peer->pulse = pulse;
    /* In this order, since a peer that gave up on us and has ended since may have gone on without us. */
    if (arena_dismissed(&peer->arena, &peer->out))
        peer_fail(peer, COMM_ERR_PEER_FAILED, "has cut this process off");
    else if (!heard && !host->ops->alive(host, peer->arena.doorbell))
        peer_declare(peer, FATE_GONE);
    return heard;
}

static void check_peer(peer_t *peer, nanos_t listened)
{
    const nanos_t timeout = peer->engine->settings.peer_timeout;
    const bool heard = peer->link ? link_heard(peer->link) : heard_locally(peer);

    peer->silence = heard ? 0 : peer->silence + listened;
    if (heard)
        peer->heard_at = peer->engine->ticked_at;
    if (timeout && peer->silence > timeout && !peer->manual)
        peer_declare(peer, FATE_SILENT);
}

static void take_launcher_news(engine_t *engine)
{
    bootstrap_t *bootstrap = engine->bootstrap;

    for (int rank; (rank = bootstrap->ops->next_death(bootstrap)) >= 0;) {
        peer_t *peer = rank < bootstrap->size && rank != engine->self.rank
                           ? peer_get(engine, (proc_t){.job = engine->self.job, .rank = rank})
                           : NULL;
        if (peer)
            peer_declare(peer, FATE_GONE);
    }
}

static void tick(alarm_t *alarm)
{
    engine_t *engine = CONTAINER_OF(alarm, engine_t, tick);
    const nanos_t now = engine_now(engine);
    const nanos_t period = liveness_period(engine);
    /* Silence counts only while we were listening, so a job that was suspended does not accuse itself. */
    const nanos_t listened = MIN(now - engine->ticked_at, 2 * period);

    if (is_overdue(engine, now))
        engine->fresh_from = now + 2 * period;
    engine->ticked_at = now;
    alarm_set(engine, alarm, now + period);
    atomic_fetch_add_explicit(&engine->arena.header->pulse, 1, memory_order_relaxed);
    LIST_EACH (node, &engine->peer_list) {
        peer_t *peer = CONTAINER_OF(node, peer_t, sibling);
        if (peer->state == PEER_OPEN)
            check_peer(peer, listened);
        if (peer->state == PEER_IDLE && peer->starved) {
            peer->silence += listened;
            peer_resume(peer);
        }
    }
    take_launcher_news(engine);
    news_keep_watch(engine);
    guests_sweep(engine);
    arena_sweep(&engine->arena);
    leave_advance(engine); /* in case it ran out of memory */
}

void liveness_start(engine_t *engine)
{
    engine->ticked_at = engine_now(engine);
    alarm_init(&engine->tick, tick);
    alarm_set(engine, &engine->tick, engine->ticked_at + liveness_period(engine));
}
