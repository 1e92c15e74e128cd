#include "proto/engine.h"

#include <stdlib.h>

#include "proto/am/active.h"
#include "proto/multilane/multilane.h"
#include "proto/peer/leave.h"
#include "proto/peer/liveness.h"
#include "proto/rma/lock.h"

enum {
    POLLS_PER_CLOCK = 64 /* reading the clock costs more than an empty progress */
};

static engine_t *engine_of(peers_t *peers)
{
    return CONTAINER_OF(peers, engine_t, peers);
}

static void on_peer_closed(peer_t *peer)
{
    rndv_abandon(peer);
    rma_lose_peer(&engine_of(peer->peers)->rma, peer);
}

static bool on_peer_lost(peer_t *peer)
{
    return groups_lose_peer(&engine_of(peer->peers)->groups, peer);
}

static void on_peer_failed(peer_t *peer)
{
    notice_spread_failure(&engine_of(peer->peers)->notices, peer);
}

static void on_tick(peers_t *peers)
{
    notice_watch_successors(&engine_of(peers)->notices);
    locks_tick(&engine_of(peers)->rma);
    if (engine_of(peers)->on_tick)
        engine_of(peers)->on_tick(engine_of(peers));
}

static void on_survey(peers_t *peers)
{
    LIST_EACH (node, &engine_of(peers)->groups.all)
        messages_watch_sources(CONTAINER_OF(node, comm_group_t, sibling));
}

static const peer_events_t peer_events = {on_peer_closed, on_peer_lost, on_peer_failed, on_tick, on_survey};

static void on_group_changed(comm_group_t *group)
{
    messages_review(group);
    notice_spread_revocation(group);
}

static void on_group_freed(comm_group_t *group)
{
    messages_close(group);
    active_close(group);
}

static const group_events_t group_events = {on_group_changed, on_group_freed};

comm_status_t engine_init(engine_t *engine, const engine_params_t *params)
{
    const bootstrap_t *bootstrap = params->bootstrap;

    if (bootstrap->size > LIMIT_RANKS)
        return error_set(COMM_ERR_LIMIT, "a job of %d ranks is past the limit of %d", bootstrap->size, LIMIT_RANKS);
    *engine = (engine_t){.env = {.loop = &engine->loop,
                                 .self = {.job = params->random[0], .rank = bootstrap->rank},
                                 .secret = params->random[1],
                                 .bootstrap = params->bootstrap,
                                 .host = params->host,
                                 .log = {.level = params->settings.log, .rank = bootstrap->rank},
                                 .settings = params->settings}};
    loop_init(&engine->loop, params->clock, params->clock_arg, params->random[2]);
    const comm_status_t status = shm_iface_init(&engine->shm, &engine->env, &engine->heap, params->ring_size);
    if (status != COMM_OK)
        return status;
    heap_init(&engine->heap, params->host);
    peers_init(&engine->peers, &engine->env, &peer_events);
    peers_add_iface(&engine->peers, &engine->shm.base);
    rndv_init(&engine->peers);
    groups_init(&engine->groups, engine, &engine->peers, &group_events);
    pool_init(&engine->requests.pool, sizeof(comm_request_t), LIMIT_REQUESTS);
    engine->requests.groups = &engine->groups;
    tags_init(&engine->tags, &engine->groups);
    engine->shm.take_short = messages_take_short;
    engine->shm.take_short_arg = &engine->tags;
    list_init(&engine->upcalls);
    rma_init(&engine->rma, &engine->peers, &engine->heap, &engine->shm.arena.doorbell);
    notices_init(&engine->notices, &engine->groups);
    return COMM_OK;
}

comm_status_t engine_add_device(engine_t *engine, device_t *device)
{
    if (!engine->network && (engine->network = multilane_create(&engine->env)))
        peers_add_iface(&engine->peers, engine->network);
    if (engine->network)
        return multilane_add_device(engine->network, device);
    error_format("no memory for device %s", device->name);
    device->ops->destroy(device);
    return COMM_ERR_NO_MEMORY;
}

/* The job's id is the one that rank 0 drew. */
static comm_status_t learn_job(env_t *env)
{
    void *bytes;
    size_t length;
    address_t address;
    comm_status_t status = env->bootstrap->ops->lookup(env->bootstrap, 0, true, &bytes, &length);

    if (status != COMM_OK)
        return status;
    status = address_parse(bytes, length, &address);
    free(bytes);
    if (status != COMM_OK)
        return error_set(status, "world rank 0 cannot be reached: %s", comm_last_error());
    env->self.job = address.proc.job;
    env->observed = address.flags & ADDRESS_OBSERVED;
    return COMM_OK;
}

comm_status_t engine_start(engine_t *engine)
{
    comm_status_t status = learn_job(&engine->env);

    if (status == COMM_OK)
        status = groups_start(&engine->groups);
    if (status == COMM_OK)
        liveness_start(&engine->peers);
    return status;
}

static void end_operations(engine_t *engine)
{
    groups_free_all(&engine->groups);
    rma_close(&engine->rma);
}

void engine_leave(engine_t *engine)
{
    unreceived_begin(&engine->tags.unreceived, &engine->groups);
    end_operations(engine);
    leave_begin(&engine->peers);
}

void engine_destroy(engine_t *engine)
{
    end_operations(engine);
    peers_close(&engine->peers);
    if (engine->network)
        multilane_destroy(engine->network);
    peers_destroy(&engine->peers);
    groups_destroy(&engine->groups);
    rma_destroy(&engine->rma);
    tags_destroy(&engine->tags);
    rndv_destroy(&engine->peers);
    pool_destroy_into(&engine->requests.pool, engine->env.remains);
    heap_destroy(&engine->heap);
    shm_iface_destroy(&engine->shm);
}

comm_status_t engine_prepare_join(engine_t *engine)
{
    /* They may come and go faster than the periodic sweep frees their rings. */
    arena_sweep(&engine->shm.arena);
    return arena_complete(&engine->shm.arena);
}

unsigned engine_progress(engine_t *engine)
{
    const peers_t *peers = &engine->peers;
    unsigned count = 0;

    if (UNLIKELY(++engine->polls % POLLS_PER_CLOCK == 0))
        loop_run_alarms(&engine->loop);
    for (size_t i = 0; i < peers->iface_count; i++)
        count += peers->ifaces[i]->ops->poll(peers->ifaces[i]);
    if (!list_empty(&engine->loop.tasks))
        count += loop_run_tasks(&engine->loop);
    return count;
}

bool engine_is_busy(const engine_t *engine)
{
    return engine->requests.pool.used || !list_empty(&engine->loop.tasks) || !list_empty(&engine->rma.region_list) ||
           (engine->network && multilane_has_backlog(engine->network));
}

static bool arm_ifaces(const peers_t *peers)
{
    for (size_t i = 0; i < peers->iface_count; i++)
        if (peers->ifaces[i]->ops->arm && !peers->ifaces[i]->ops->arm(peers->ifaces[i]))
            return false;
    return true;
}

bool engine_arm(engine_t *engine)
{
    const uint64_t failures = engine->requests.failures;

    if (engine->loop.poller)
        engine->loop.poller->due = 0;
    /* Sequentially consistent, and ahead of our last look for work; see doorbell_wake. */
    atomic_store(&engine->shm.arena.doorbell.flags->asleep, 1);
    if (!loop_run_alarms(&engine->loop) && !engine_progress(engine) && failures == engine->requests.failures &&
        arm_ifaces(&engine->peers))
        return true;
    engine_disarm(engine);
    return false;
}

void engine_disarm(engine_t *engine)
{
    atomic_store_explicit(&engine->shm.arena.doorbell.flags->asleep, 0, memory_order_relaxed);
}

bool engine_is_armed(const engine_t *engine)
{
    return atomic_load(&engine->shm.arena.doorbell.flags->asleep);
}
