#include "core/progress/watch.h"

#include <stdio.h>
#include <unistd.h>

#include "base/text.h"
#include "core/progress/wait.h"
#include "inspect/capture.h"
#include "proto/group/words.h"

/* A program that has not polled for POLL_PAUSE, or twice its longest gap so far, seems to have gone on to something
 * else. If it polls again within POLL_GAP, or a quarter of COMM_STALL_REPORT, it was only slow. */
#define POLL_PAUSE (3 * SECOND / 2)
#define POLL_GAP (5 * SECOND)

void watch_note_test(comm_context_t *context, comm_request_t *request)
{
    polling_t *polling = &context->watch.polling;

    polling->seen = true;
    polling->request = request;
    polling->call = words_call(&context->engine.groups);
}

void watch_note_probe(comm_context_t *context, uint64_t group, const match_key_t *key)
{
    watch_note_test(context, NULL);
    context->watch.polling.probe_group = group;
    context->watch.polling.probe_key = *key;
}

static uint64_t activity_of(const comm_context_t *context)
{
    const requests_t *requests = &context->engine.requests;

    return hash_mix(hash_mix(recent_count(&requests->recent), requests->pool.used), context->accesses);
}

static void sample_polling(comm_context_t *context, nanos_t now)
{
    polling_t *polling = &context->watch.polling;
    const uint64_t activity = activity_of(context);
    const nanos_t gap_max = MAX(POLL_GAP, context->engine.env.settings.stall_report / 4);

    if (activity != polling->activity || polling->seen || !list_empty(&context->waiters))
        context->watch.active_at = now;
    if (activity != polling->activity || (!polling->seen && now - polling->last > gap_max)) {
        polling->since = 0;
        polling->mark = STALL_UNSEEN;
    } else if (polling->seen) {
        polling->gap = polling->since ? MAX(polling->gap, now - polling->last) : 0;
        polling->since = polling->since ? polling->since : now;
        polling->last = now;
    }
    polling->activity = activity;
    polling->seen = false;
}

static nanos_t time_polled(const comm_context_t *context)
{
    const polling_t *polling = &context->watch.polling;
    const nanos_t pause = context->engine.peers.liveness.ticked_at - polling->last;

    if (!polling->since || polling->activity != activity_of(context) || pause > MAX(POLL_PAUSE, 2 * polling->gap))
        return 0;
    return polling->last - polling->since;
}

/* A waiter reads the clock itself, perhaps later than the tick did. */
static nanos_t time_waited(const waiter_t *waiter, nanos_t now)
{
    return now - MIN(now, waiter->began);
}

static bool has_new_stall(inspector_t *inspector, nanos_t now)
{
    const comm_context_t *context = context_of(inspector->engine);
    const nanos_t limit = context->engine.env.settings.stall_report;

    if (!limit)
        return false;
    LIST_EACH (node, &context->waiters) {
        const waiter_t *waiter = CONTAINER_OF(node, waiter_t, sibling);
        if (waiter->describe && waiter->mark != STALL_REPORTED && time_waited(waiter, now) >= limit)
            return true;
    }
    return context->watch.polling.mark != STALL_REPORTED && time_polled(context) >= limit;
}

static void mark_waits(comm_context_t *context, nanos_t now, inspect_frame_t purpose)
{
    polling_t *polling = &context->watch.polling;

    LIST_EACH (node, &context->waiters) {
        waiter_t *waiter = CONTAINER_OF(node, waiter_t, sibling);
        waiter->mark = stall_mark(&context->engine, waiter->mark, time_waited(waiter, now), purpose);
    }
    polling->mark = stall_mark(&context->engine, polling->mark, time_polled(context), purpose);
}

static void add_doing(snapshot_t *snapshot, rank_state_t state, nanos_t waited, const char *call, const char *text)
{
    if (snapshot_waits(snapshot)) {
        snapshot->flags |= SNAPSHOT_ANY; /* either thread may go on, and then do anything */
        if (text[0] && !strstr(snapshot->doing, text))
            text_append(snapshot->doing, sizeof snapshot->doing, " | %s", text);
        return;
    }
    snapshot->state = state;
    snapshot->waited = waited;
    text_append(snapshot->call, sizeof snapshot->call, "%s", call ? call : "");
    text_append(snapshot->doing, sizeof snapshot->doing, "%s", text);
}

/* A layer's fast paths do not say that they are calls, but it has words for the two of ours that they block in. */
static const char *call_of(const waiter_t *waiter)
{
    const comm_request_t *request = waiter->capture == wait_capture ? waiter->arg : NULL;

    if (waiter->call || !request || (request->type->kind != REQUEST_SEND && request->type->kind != REQUEST_RECEIVE))
        return waiter->call;
    const char *ours = request->type->kind == REQUEST_SEND ? "comm_send" : "comm_recv";
    const char *theirs = words_term(request->requests->groups, ours);
    return theirs == ours ? NULL : theirs;
}

static void add_waiter(snapshot_t *snapshot, waiter_t *waiter)
{
    char text[sizeof snapshot->doing] = "";

    if (!waiter->describe || waiter->ready(waiter))
        return; /* what it waited on may be gone */
    waiter->describe(waiter, text, sizeof text);
    add_doing(snapshot, RANK_WAITING, time_waited(waiter, snapshot->taken_at), call_of(waiter), text);
    if (waiter->capture)
        waiter->capture(waiter, snapshot);
    else if (!(snapshot->flags & SNAPSHOT_FINALIZING))
        rank_set_add(&snapshot->awaited, AWAITS_UNKNOWN);
}

static void add_if_pending(void *object, void *snapshot)
{
    const comm_request_t *request = object;

    if (request->status == COMM_PENDING)
        capture_request(snapshot, request);
}

/* The sample shows only one of the things that the program polls for, so any pending request may be another. */
static void add_polling(snapshot_t *snapshot, comm_context_t *context)
{
    const polling_t *polling = &context->watch.polling;
    engine_t *engine = &context->engine;
    comm_request_t probe, *request = polling->request;
    comm_group_t *group = request ? NULL : group_find(&engine->groups, polling->probe_group);
    char text[sizeof snapshot->doing] = "";

    if (group) {
        request_init(request = &probe, &engine->requests);
        message_probe(&probe, group, &polling->probe_key, MESSAGE_PATIENT);
    }
    if (!request || request->status != COMM_PENDING)
        return;
    wait_describe_request(request, text, sizeof text);
    add_doing(snapshot, RANK_POLLING, time_polled(context), polling->call, text);
    snapshot->flags |= SNAPSHOT_ANY;
    capture_request(snapshot, request);
    pool_each(&engine->requests.pool, add_if_pending, snapshot);
}

static void add_waits(inspector_t *inspector, snapshot_t *snapshot, inspect_frame_t purpose)
{
    comm_context_t *context = context_of(inspector->engine);
    const nanos_t now = snapshot->taken_at;
    const nanos_t polled = time_polled(context);
    /* The longest comes first. A loop of waits with time-outs is one long poll. */
    const bool polls_first =
        polled && (list_empty(&context->waiters) ||
                   polled > time_waited(CONTAINER_OF(context->waiters.next, waiter_t, sibling), now));

    snapshot->pid = getpid();
    gethostname(snapshot->host, sizeof snapshot->host - 1);
    if (context->watch.polling.activity == activity_of(context))
        snapshot->waited = now - MIN(now, context->watch.active_at);
    if (polls_first)
        add_polling(snapshot, context);
    LIST_EACH (node, &context->waiters)
        add_waiter(snapshot, CONTAINER_OF(node, waiter_t, sibling));
    if (polled && !polls_first)
        add_polling(snapshot, context);
    if (snapshot_waits(snapshot) && has_new_stall(inspector, now))
        snapshot->flags |= SNAPSHOT_NEW_STALL;
    mark_waits(context, now, purpose);
}

static void report(inspector_t *inspector, const char *text)
{
    log_lines(&inspector->engine->env.log, LOG_WARN, text);
}

static void tick(engine_t *engine)
{
    comm_context_t *context = context_of(engine);
    const nanos_t now = engine->peers.liveness.ticked_at;

    sample_polling(context, now);
    inspector_tick(&context->watch.inspector, now);
    top_server_tick(&context->watch.server, now);
}

void watch_init(comm_context_t *context)
{
    static const inspector_events_t events = {add_waits, has_new_stall, report};
    watch_t *watch = &context->watch;

    watch->active_at = loop_now(&context->engine.loop);
    inspector_init(&watch->inspector, &context->engine, &events);
    top_server_init(&watch->server, &watch->inspector.gatherer);
    context->engine.on_tick = tick;
}

void watch_destroy(comm_context_t *context)
{
    top_server_destroy(&context->watch.server);
    inspector_destroy(&context->watch.inspector);
}
