#include "proto/engine.h"

#include <stdlib.h>

#include "proto/arrival.h"
#include "proto/card.h"
#include "proto/credit.h"
#include "proto/liveness.h"
#include "proto/request.h"

/* Deep rings pipeline long messages best, but a crowded node has a ring for each pair that talks. */
static size_t choose_ring_size(int local_size)
{
    return local_size <= 16 ? 256 * KIB : local_size <= 64 ? 128 * KIB : 64 * KIB;
}

comm_status_t engine_init(engine_t *engine, const engine_params_t *params)
{
    const bootstrap_t *bootstrap = params->bootstrap;

    if (bootstrap->size > LIMIT_RANKS)
        return error_set(COMM_ERR_LIMIT, "a job of %d ranks is past the limit of %d", bootstrap->size, LIMIT_RANKS);
    *engine = (engine_t){
        .settings = params->settings,
        .log = {.level = params->settings.log, .rank = bootstrap->rank},
        .self = {.job = params->random[0], .rank = bootstrap->rank},
        .secret = params->random[1],
        .random_state = params->random[2],
        .bootstrap = params->bootstrap,
        .host = params->host,
        .clock = params->clock,
        .clock_arg = params->clock_arg,
    };
    list_init(&engine->tasks);
    list_init(&engine->group_list);
    list_init(&engine->peer_list);
    list_init(&engine->joined_groups);
    list_init(&engine->observers);
    list_init(&engine->alarms);
    list_init(&engine->upcalls);
    pool_init(&engine->requests, sizeof(comm_request_t), LIMIT_REQUESTS);
    arrivals_init(engine);
    heap_init(&engine->heap, params->host);
    credit_init(engine, bootstrap->size);
    return arena_create(&engine->arena, params->host,
                        params->ring_size ? params->ring_size : choose_ring_size(bootstrap->local_size),
                        (size_t)bootstrap->local_size + LIMIT_LOCAL_GUESTS);
}

static comm_status_t learn_job(engine_t *engine)
{
    void *bytes;
    size_t length;
    card_t card;
    comm_status_t status = engine->bootstrap->ops->lookup(engine->bootstrap, 0, true, &bytes, &length);

    if (status != COMM_OK)
        return status;
    status = card_parse(bytes, length, &card);
    free(bytes);
    if (status != COMM_OK)
        return error_set(status, "rank 0 cannot be reached: %s", comm_last_error());
    engine->self.job = card.proc.job;
    return COMM_OK;
}

comm_status_t engine_start(engine_t *engine)
{
    comm_status_t status = learn_job(engine);
    const proc_t self = engine->self;

    if (status == COMM_OK)
        status = group_create(engine, group_derive_id(self.job, GROUP_WORLD, 0, 0), &engine->world);
    if (status == COMM_OK)
        status = group_set_members(engine->world, NULL, engine->bootstrap->size);
    if (status == COMM_OK)
        status = group_create(engine, group_derive_id(self.job, GROUP_SELF, 0, (uint64_t)self.rank), &engine->alone);
    if (status == COMM_OK)
        status = group_set_members(engine->alone, &self, 1);
    if (status == COMM_OK)
        liveness_start(engine);
    return status;
}

void engine_destroy(engine_t *engine)
{
    while (!list_empty(&engine->group_list))
        group_free(CONTAINER_OF(engine->group_list.prev, comm_group_t, sibling));
    engine->leave_stage = INT32_MAX; /* past every stage, so that losing the peers sets nothing off */
    /* Teardown may admit a peer, which then joins the end of the list. */
    for (list_t *node = engine->peer_list.next; node != &engine->peer_list; node = node->next) {
        peer_t *peer = CONTAINER_OF(node, peer_t, sibling);
        peer_fail(peer, COMM_ERR_CANCELED, "is out of reach, because this context was finalized");
        if (peer->state == PEER_FAILING)
            peer_teardown(peer);
    }
    if (engine->links)
        links_destroy(engine->links);
    LIST_EACH (node, &engine->peer_list)
        peer_destroy(CONTAINER_OF(node, peer_t, sibling));
    LIST_EACH (node, &engine->observers) {
        observer_t *observer = CONTAINER_OF(node, observer_t, link);
        list_remove(node);
        if (observer->destroyed)
            observer->destroyed(observer);
    }
    map_destroy(&engine->groups);
    map_destroy(&engine->peers);
    map_destroy(&engine->transfers);
    pool_destroy(&engine->requests);
    pool_destroy(&engine->arrivals);
    heap_destroy(&engine->heap);
    arena_close(&engine->arena);
    free(engine->polled);
}

static unsigned run_tasks(engine_t *engine)
{
    unsigned count = 0;
    list_t due;

    /* A task may stop any other, so none is held across a call. */
    list_move(&due, &engine->tasks);
    while (!list_empty(&due)) {
        task_t *task = CONTAINER_OF(due.next, task_t, link);
        list_remove(&task->link);
        list_append(&engine->tasks, &task->link);
        count += task->run(task);
    }
    return count;
}

unsigned engine_progress(engine_t *engine)
{
    unsigned count = 0;

    if (UNLIKELY(++engine->polls % 64 == 0))
        engine_run_alarms(engine);
    if (UNLIKELY(arena_knocked(&engine->arena)))
        peers_admit(engine);
    for (size_t i = 0; i < engine->polled_count; i++)
        if (ring_peek(&engine->polled[i]->in))
            count += peer_poll(engine->polled[i]);
    if (engine->links)
        count += links_progress(engine->links);
    if (!list_empty(&engine->tasks))
        count += run_tasks(engine);
    return count;
}

void alarm_set(engine_t *engine, alarm_t *alarm, nanos_t when)
{
    list_t *at = &engine->alarms;

    list_remove(&alarm->link);
    alarm->when = when;
    while (at->prev != &engine->alarms && CONTAINER_OF(at->prev, alarm_t, link)->when > when)
        at = at->prev;
    list_append(at, &alarm->link);
}

nanos_t engine_deadline(const engine_t *engine)
{
    return list_empty(&engine->alarms) ? NEVER : CONTAINER_OF(engine->alarms.next, alarm_t, link)->when;
}

unsigned engine_run_alarms(engine_t *engine)
{
    const nanos_t now = engine_now(engine);
    unsigned count = 0;

    if (engine->sentry && now >= engine->sentry->due) {
        engine->sentry->due = now + MILLISECOND;
        count += engine->sentry->look(engine->sentry);
    }
    /* The bound is for an alarm that sets itself to a time that has come. */
    for (; engine_deadline(engine) <= now && count < 1024; count++) {
        alarm_t *alarm = CONTAINER_OF(engine->alarms.next, alarm_t, link);
        alarm_clear(alarm);
        alarm->ring(alarm);
    }
    return count;
}

bool engine_arm(engine_t *engine)
{
    const uint64_t failed = engine->failed_requests;

    if (engine->sentry)
        engine->sentry->due = 0;
    /* Sequentially consistent: whoever publishes after our last look sees the flag. */
    atomic_store(&engine->arena.header->asleep, 1);
    if (!engine_run_alarms(engine) && !engine_progress(engine) && failed == engine->failed_requests &&
        (!engine->links || links_arm(engine->links)))
        return true;
    engine_disarm(engine);
    return false;
}

void engine_disarm(engine_t *engine)
{
    atomic_store_explicit(&engine->arena.header->asleep, 0, memory_order_relaxed);
}
