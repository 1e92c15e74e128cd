/* The virtual clock, its events, and the choice of who runs next. */
#include <stdlib.h>

#include "proto/peer/leave.h"
#include "sim/world.h"

static bool before(const event_t *a, const event_t *b)
{
    return a->when != b->when ? a->when < b->when : a->order < b->order;
}

void sim_schedule(sim_t *sim, nanos_t when, event_fn run, void *arg)
{
    const event_t event = {MAX(when, sim->now), ++sim->serial, run, arg};
    size_t at = sim->event_count++;

    if (at == sim->event_capacity) {
        sim->event_capacity = 2 * at + 64;
        sim->events = reallocarray(sim->events, sim->event_capacity, sizeof event);
        SIM_REQUIRE(sim->events, "out of memory");
    }
    for (; at && before(&event, &sim->events[(at - 1) / 2]); at = (at - 1) / 2)
        sim->events[at] = sim->events[(at - 1) / 2];
    sim->events[at] = event;
}

static event_t take_event(sim_t *sim)
{
    event_t *events = sim->events;
    const event_t first = events[0];
    const event_t last = events[--sim->event_count];
    size_t at = 0;

    for (size_t child = 1; child < sim->event_count; at = child, child = 2 * at + 1) {
        child += child + 1 < sim->event_count && before(&events[child + 1], &events[child]);
        if (!before(&events[child], &last))
            break;
        events[at] = events[child];
    }
    events[at] = last;
    return first;
}

static void advance(sim_t *sim, nanos_t until)
{
    while (sim->event_count && sim->events[0].when <= until) {
        const event_t event = take_event(sim);

        sim->now = event.when;
        event.run(sim, event.arg);
    }
    sim->now = until;
}

static bool may_run(const rank_t *rank)
{
    return !rank->paused && (rank->state == RANK_RUNNING || rank->state == RANK_LEAVING);
}

void rank_wake(rank_t *rank)
{
    if (rank->runnable || !may_run(rank))
        return;
    if (rank->asleep)
        engine_disarm(&rank->engine);
    rank->asleep = false;
    rank->runnable = true;
    pile_push(&rank->sim->runnable, rank);
}

static void on_deadline(sim_t *sim, void *arg)
{
    rank_t *rank = arg;

    if (rank->wake_at <= sim->now) {
        rank->wake_at = NEVER;
        rank_wake(rank);
    }
}

static bool do_chore(loop_t *loop)
{
    if (list_empty(&loop->chores))
        return false;
    chore_t *chore = CONTAINER_OF(list_take_last(&loop->chores), chore_t, link);
    chore->run(chore);
    chore->end(chore);
    return true;
}

/* One turn of a waiting thread. False if the rank then needs no other. */
static bool rank_turn(rank_t *rank)
{
    engine_t *engine = &rank->engine;

    if (!may_run(rank))
        return false;
    const bool worked = engine_progress(engine) || loop_run_alarms(&engine->loop) || do_chore(&engine->loop);
    if (rank->state == RANK_LEAVING && leave_done(&engine->peers)) {
        rank_end(rank);
        return false;
    }
    if (worked || !engine_arm(engine))
        return true;

    const nanos_t deadline = loop_deadline(&engine->loop);
    if (deadline != rank->wake_at && deadline != NEVER)
        sim_schedule(rank->sim, deadline, on_deadline, rank);
    rank->wake_at = deadline;
    rank->asleep = true;
    return false;
}

static void step(sim_t *sim, nanos_t end)
{
    pile_t *runnable = &sim->runnable;

    if (!runnable->count) {
        advance(sim, sim->event_count ? MIN(sim->events[0].when, end) : end);
        return;
    }
    /* Ranks run side by side, and a turn takes each about a microsecond. */
    const nanos_t cost = 1 + MICROSECOND / runnable->count;
    const size_t chosen = sim_below(sim, runnable->count);
    rank_t *rank = runnable->items[chosen];

    if (!rank_turn(rank)) {
        rank->runnable = false;
        runnable->items[chosen] = runnable->items[--runnable->count];
    }
    advance(sim, MIN(sim->now + cost, end));
}

nanos_t sim_now(const sim_t *sim)
{
    return sim->now;
}

bool sim_step(sim_t *sim)
{
    if (!sim->runnable.count && !sim->event_count)
        return false;
    step(sim, NEVER);
    return true;
}

bool sim_run_until(sim_t *sim, bool (*done)(void *arg), void *arg, nanos_t limit)
{
    const nanos_t end = sim->now + MIN(limit, NEVER / 2);

    while (!done || !done(arg)) {
        if (sim->now >= end)
            return false;
        step(sim, end);
    }
    return true;
}

void sim_run_for(sim_t *sim, nanos_t span)
{
    sim_run_until(sim, NULL, NULL, span);
}

typedef struct {
    const comm_request_t *next, *end;
} awaited_t;

static bool all_ended(void *arg)
{
    awaited_t *awaited = arg;

    for (; awaited->next != awaited->end; awaited->next++)
        if (awaited->next->status == COMM_PENDING &&
            !rank_dead(CONTAINER_OF(request_engine(awaited->next), rank_t, engine)))
            return false;
    return true;
}

bool sim_wait_all(sim_t *sim, const comm_request_t *requests, size_t count, nanos_t limit)
{
    awaited_t awaited = {requests, requests + count};

    for (size_t i = 0; i < count; i++)
        if (requests[i].status == COMM_PENDING)
            rank_wake(CONTAINER_OF(request_engine(&requests[i]), rank_t, engine));
    return sim_run_until(sim, all_ended, &awaited, limit);
}

comm_status_t sim_wait(sim_t *sim, const comm_request_t *request, nanos_t limit)
{
    sim_wait_all(sim, request, 1, limit);
    return request->status;
}
