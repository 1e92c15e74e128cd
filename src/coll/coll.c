#include "coll/coll.h"

#include <stdlib.h>

#include "base/text.h"
#include "coll/alg/choice.h"
#include "coll/exec/state.h"

typedef struct {
    list_t link;
    comm_request_t *request;
    coll_call_t call;
    kernel_t kernel;
} queued_t;

/* Stands in for the state of a group that we had no memory for. Never read. */
static coll_group_t lost;

static void describe(const comm_request_t *request, char *text, size_t capacity)
{
    const coll_group_t *state = request->state;
    char call[SIGNATURE_TEXT_MAX];
    int ranks[AWAITED_MAX];

    text[0] = '\0';
    if (!state->group)
        return;
    const size_t count = state_awaited(state, ranks);
    text_append(text, capacity, "%s%s, collective number %zu on %s",
                request == state->request ? "" : "its turn behind ",
                signature_text(&state->history.calls[state_sequence(state) % HISTORY_CALLS].signature, call),
                (size_t)state->history.started, group_name(state->group).text);
    for (size_t i = 0; i < count; i++)
        text_append(text, capacity, "%s %d", i ? "," : count > 1 ? ", missing ranks" : ", missing rank", ranks[i]);
}

static const request_class_t classes[COLL_KINDS] = {
    [COLL_BARRIER] = {"barrier", NULL, describe},
    [COLL_BCAST] = {"bcast", NULL, describe},
    [COLL_GATHER] = {"gather", NULL, describe},
    [COLL_GATHERV] = {"gatherv", NULL, describe},
    [COLL_SCATTER] = {"scatter", NULL, describe},
    [COLL_SCATTERV] = {"scatterv", NULL, describe},
    [COLL_ALLGATHER] = {"allgather", NULL, describe},
    [COLL_ALLGATHERV] = {"allgatherv", NULL, describe},
    [COLL_ALLTOALL] = {"alltoall", NULL, describe},
    [COLL_ALLTOALLV] = {"alltoallv", NULL, describe},
    [COLL_REDUCE] = {"reduce", NULL, describe},
    [COLL_ALLREDUCE] = {"allreduce", NULL, describe},
    [COLL_REDUCE_SCATTER] = {"reduce_scatter", NULL, describe},
    [COLL_REDUCE_SCATTERV] = {"reduce_scatterv", NULL, describe},
    [COLL_SCAN] = {"scan", NULL, describe},
    [COLL_EXSCAN] = {"exscan", NULL, describe},
};

const char *coll_kind_name(unsigned kind)
{
    return kind < COLL_KINDS ? classes[kind].name : "unknown";
}

/* ---- One call ---- */

void state_begin_plain(coll_group_t *state, const coll_call_t *call)
{
    for (size_t i = 0; i < PROVIDERS && state->forced == FORCED_AUTO; i++) {
        if (state->provided[i] && providers[i]->begin(state->provided[i], call)) {
            state->provider = i;
            return;
        }
    }
    state->provider = PROVIDERS;
    executor_begin(state, call, state_team(state), state->forced);
}

turn_t state_advance_plain(coll_group_t *state, unsigned looks)
{
    const size_t i = state->provider;

    return i < PROVIDERS ? providers[i]->advance(state->provided[i], looks) : executor_advance(state);
}

size_t state_awaited(const coll_group_t *state, int ranks[AWAITED_MAX])
{
    const size_t i = state->provider;
    const bool provided = state->stage != STAGE_OPENING && i < PROVIDERS;

    return executor_awaited(&state->executor, ranks, provided ? providers[i]->awaited(state->provided[i], ranks) : 0);
}

/* Opening costs as much as a hundred short calls, which a group that is soon freed would never earn back. */
static bool is_worth_opening(const coll_group_t *state)
{
    const uint64_t sequence = state_sequence(state);

    return state->group == state->coll->engine->world || sequence >= PROVIDER_AFTER_CALLS ||
           state->history.calls[sequence % HISTORY_CALLS].signature.length >= PROVIDER_FROM_LENGTH;
}

static ALWAYS_INLINE void route(coll_group_t *state)
{
    if (UNLIKELY(state->opened < PROVIDERS && state->forced == FORCED_AUTO) && is_worth_opening(state)) {
        state->stage = STAGE_OPENING;
    } else if (UNLIKELY(widen_needed(&state->call))) {
        state->stage = STAGE_WIDENED;
        state->provider = PROVIDERS;
        widen_begin(state);
    } else {
        state->stage = STAGE_PLAIN;
        state_begin_plain(state, &state->call);
    }
}

static COLD turn_t open_providers(coll_group_t *state)
{
    const turn_t turn = providers[state->opened]->open(state, &state->provided[state->opened]);

    if (turn != TURN_DONE)
        return turn;
    state->opened++;
    route(state);
    return TURN_MOVED;
}

static ALWAYS_INLINE turn_t advance(coll_group_t *state, unsigned looks)
{
    if (LIKELY(state->stage == STAGE_PLAIN))
        return state_advance_plain(state, looks);
    return state->stage == STAGE_WIDENED ? widen_advance(state, looks) : open_providers(state);
}

static ALWAYS_INLINE void copy_call(coll_call_t *to, kernel_t *kernel, const coll_call_t *call)
{
    *to = *call;
    if (call->kernel) {
        *kernel = *call->kernel;
        to->kernel = kernel;
    }
}

static ALWAYS_INLINE void begin(coll_group_t *state, comm_request_t *request, const coll_call_t *call)
{
    const comm_group_t *group = state->group;

    state->request = request;
    state->forced = state->coll->forced[call->kind];
    state->hash = history_add(&state->history, state->hash, call, group->size, state->forced);
    copy_call(&state->call, &state->kernel, call);
    if (UNLIKELY(group->revoked || group->failed))
        failure_check_group(state);
    if (LIKELY(!state_is_ending(state)))
        route(state);
}

static COLD void fail(const coll_group_t *state, comm_request_t *request)
{
    const notice_t *notice = &state->failure.notice;

    request->source = notice->culprit;
    request_fail(request, (comm_status_t)notice->status, "%s", notice->text);
}

/* False while a lane holds a buffer. */
static COLD bool wind_up(coll_group_t *state)
{
    comm_request_t *request = state->request;

    if (!executor_stop(state))
        return false;
    scratch_release(&state->coll->spares, &state->widen.scratch);
    state->request = NULL;
    state->provider = PROVIDERS;
    fail(state, request);
    return true;
}

/* Gives the running call a turn. It is done when its request has ended, well or not. */
static ALWAYS_INLINE turn_t take_turn(coll_group_t *state, unsigned looks)
{
    turn_t turn = TURN_IDLE;

    if (LIKELY(!state_is_ending(state))) {
        turn = advance(state, looks);
        if (turn == TURN_DONE) {
            comm_request_t *request = state->request;

            state->request = NULL;
            request_succeed(request);
            return TURN_DONE;
        }
        if (UNLIKELY(state->group->closed || state->group->failed || state->failure.passed) && turn == TURN_IDLE)
            failure_review(state);
    }
    return UNLIKELY(state_is_ending(state)) && wind_up(state) ? TURN_DONE : turn;
}

/* ---- A group's calls ---- */

static void destroy_state(coll_group_t *state)
{
    for (size_t i = 0; i < PROVIDERS; i++)
        if (state->provided[i])
            providers[i]->close(state->provided[i]);
    executor_destroy(state);
    scratch_release(&state->coll->spares, &state->widen.scratch);
    failure_destroy(state);
    task_stop(&state->task);
    list_remove(&state->sibling);
    free(state);
}

/* The alarm is left to ring after a call that ends, which saves reading the clock for each. */
static ALWAYS_INLINE void watch(coll_group_t *state)
{
    if (UNLIKELY(list_empty(&state->failure.alarm.link) || state->failure.patience != FAILURE_PATIENCE))
        failure_watch(state, FAILURE_PATIENCE);
}

static bool run(task_t *task)
{
    coll_group_t *state = CONTAINER_OF(task, coll_group_t, task);
    turn_t turn = take_turn(state, 0);

    if (turn != TURN_DONE)
        return turn == TURN_MOVED;
    if (UNLIKELY(!state->group)) {
        destroy_state(state);
    } else if (list_empty(&state->queue)) {
        task_stop(task);
    } else {
        queued_t *queued = CONTAINER_OF(state->queue.next, queued_t, link);

        list_remove(&queued->link);
        begin(state, queued->request, &queued->call);
        pool_put(&state->coll->queued, queued);
        watch(state);
    }
    return true;
}

static NOINLINE void enqueue(coll_group_t *state, comm_request_t *request, const coll_call_t *call)
{
    queued_t *queued = pool_get(&state->coll->queued);
    const int rank = state->group->rank;

    if (!queued) {
        failure_declare(state, state->accepted - 1, COMM_ERR_NO_MEMORY, rank,
                        "rank %d ran out of memory for its outstanding collectives", rank);
        fail(state, request);
        return;
    }
    queued->request = request;
    copy_call(&queued->call, &queued->kernel, call);
    list_append(&state->queue, &queued->link);
}

static COLD coll_group_t *first_call(comm_request_t *request, comm_group_t *group)
{
    coll_group_t *state = state_is_lost(group) ? NULL : state_of(group);

    if (state)
        return state;
    if (!group->coll)
        failure_lose_group(group);
    group->coll = &lost;
    request->source = group->rank;
    request_fail(request, COMM_ERR_NO_MEMORY, "there was no memory for the group's first collective");
    return NULL;
}

void coll_start_waiting(comm_request_t *request, comm_group_t *group, const coll_call_t *call, unsigned looks)
{
    coll_group_t *state = group->coll;

    request_begin(request, &classes[call->kind], COMM_NO_RANK, 0);
    if (UNLIKELY(!state || state == &lost) && !(state = first_call(request, group)))
        return;
    request->group = group;
    request->state = state;
    state->accepted++;
    if (UNLIKELY(state->request)) {
        enqueue(state, request, call);
        return;
    }
    begin(state, request, call);
    if (take_turn(state, looks) != TURN_DONE) {
        task_start(group->engine, &state->task);
        watch(state);
    }
}

void coll_refuse(comm_request_t *request, comm_group_t *group)
{
    coll_group_t *state = first_call(request, group);

    if (!state)
        return;
    failure_declare(state, state->accepted, COMM_ERR_NO_MEMORY, group->rank, "rank %d ran out of memory in its %s",
                    group->rank, request->type->name);
    fail(state, request);
}

void coll_start(comm_request_t *request, comm_group_t *group, const coll_call_t *call)
{
    coll_start_waiting(request, group, call, 0);
}

/* ---- Groups and the engine ---- */

static void fail_queued(coll_group_t *state)
{
    LIST_EACH (node, &state->queue) {
        queued_t *queued = CONTAINER_OF(node, queued_t, link);

        list_remove(node);
        fail(state, queued->request);
        pool_put(&state->coll->queued, queued);
    }
}

static void on_group_changed(observer_t *observer, comm_group_t *group)
{
    (void)observer;
    if (group->coll && !state_is_lost(group) && group->revoked)
        failure_check_group(group->coll);
}

static void on_group_freed(observer_t *observer, comm_group_t *group)
{
    coll_group_t *state = state_is_lost(group) ? NULL : group->coll;

    (void)observer;
    group->coll = NULL;
    if (!state)
        return;
    failure_say_farewell(state);
    state->group = NULL;
    if (state->request) {
        state->failed_from = UINT64_MAX; /* it takes the place of any other failure */
        failure_declare(state, 0, COMM_ERR_CANCELED, COMM_NO_RANK, "the group was freed");
        fail_queued(state);
    }
    if (!state->request || wind_up(state))
        destroy_state(state);
}

static void on_destroyed(observer_t *observer)
{
    coll_t *coll = CONTAINER_OF(observer, coll_t, observer);

    LIST_EACH (node, &coll->groups) {
        coll_group_t *state = CONTAINER_OF(node, coll_group_t, sibling);

        wind_up(state); /* it outlived its group for a lane's sake, and the lanes are gone now */
        destroy_state(state);
    }
    scratch_destroy(&coll->spares);
    pool_destroy(&coll->messages);
    pool_destroy(&coll->queued);
    list_remove(&observer->link);
    coll->engine->handlers[FRAME_COLL] = NULL;
    coll->engine->coll = NULL;
    free(coll);
}

comm_status_t coll_init(engine_t *engine)
{
    if (engine->coll)
        return COMM_OK;
    coll_t *coll = calloc(1, sizeof *coll);
    if (!coll)
        return error_set(COMM_ERR_NO_MEMORY, "out of memory");
    const comm_status_t status = choice_parse(engine->settings.coll_algorithm, coll->forced);
    if (status != COMM_OK) {
        free(coll);
        return status;
    }
    coll->engine = engine;
    pool_init(&coll->messages, sizeof(executor_message_t), LIMIT_REQUESTS);
    pool_init(&coll->queued, sizeof(queued_t), LIMIT_REQUESTS);
    list_init(&coll->groups);
    coll->observer =
        (observer_t){.group_changed = on_group_changed, .group_freed = on_group_freed, .destroyed = on_destroyed};
    engine_observe(engine, &coll->observer);
    engine->handlers[FRAME_COLL] = failure_on_frame;
    engine->coll = coll;
    return COMM_OK;
}

comm_status_t coll_force(engine_t *engine, const char *choice)
{
    const comm_status_t status = coll_init(engine);

    return status == COMM_OK ? choice_parse(choice, engine->coll->forced) : status;
}

coll_route_t coll_route(comm_group_t *group, const coll_call_t *call)
{
    const coll_group_t *state = state_is_lost(group) ? NULL : group->coll;
    const uint8_t forced = group->engine->coll ? group->engine->coll->forced[call->kind] : FORCED_AUTO;
    kernel_t kernel;
    const coll_call_t plain =
        widen_needed(call) ? widen_segment_call(call, widen_count(call, group->size), &kernel) : *call;

    for (size_t i = 0; i < PROVIDERS && forced == FORCED_AUTO && group->size > 1; i++) {
        const void *self = state && i < state->opened ? state->provided[i] : NULL;
        const bool refused = state && i < state->opened && !self;
        const char *algorithm = refused ? NULL : providers[i]->offer(self, group, &plain);

        if (algorithm)
            return (coll_route_t){providers[i]->name, algorithm};
    }
    return (coll_route_t){NULL, choice_find(&plain, group->size, forced)->name};
}

bool state_is_lost(const comm_group_t *group)
{
    return group->coll == &lost;
}

coll_group_t *state_of(comm_group_t *group)
{
    if (group->coll)
        return group->coll;
    coll_group_t *state = coll_init(group->engine) == COMM_OK ? calloc(1, sizeof *state) : NULL;
    if (!state)
        return NULL;
    state->coll = group->engine->coll;
    state->group = group;
    state->hash = group->id;
    state->provider = PROVIDERS;
    state->opened = group->size == 1 ? PROVIDERS : 0;
    list_init(&state->queue);
    task_init(&state->task, run);
    failure_init(state);
    list_append(&state->coll->groups, &state->sibling);
    group->coll = state;
    return state;
}
