/* Queues each group's calls, and runs them one by one on the provider or the executor. */
#include <stdlib.h>

#include "coll/alg/algorithm.h"
#include "coll/state.h"

typedef struct {
    list_t link;
    comm_request_t *request;
    coll_call_t call;
    kernel_t kernel;
    coll_options_t options;
} queued_t;

coll_group_t coll_no_memory;

#define CLASS(text) {.name = (text), .describe = coll_describe},
static const request_class_t classes[COLL_ALL_KINDS] = {COLL_KIND_NAMES(CLASS)};

/* ---- One call ---- */

static ALWAYS_INLINE void dispatch(coll_group_t *state, const coll_call_t *call)
{
    state->stage = STAGE_PROVIDER;
    if (LIKELY(state->provided && choice_allows_provider(call) && provider->begin(state->provided, call)))
        return;
    state->stage = STAGE_EXECUTOR;
    executor_begin(&state->executor, call, NULL);
}

static NOINLINE void dispatch_segment(coll_group_t *state)
{
    if (!scratch_reserve(&state->coll->executors.spares, &state->widened, state->widen.scratch)) {
        sequence_fail_memory(&state->sequence);
        return;
    }
    widen_load(&state->widen, &state->call, state->widened->bytes);
    dispatch(state, &state->widen.segment);
}

static NOINLINE void begin_segments(coll_group_t *state)
{
    const comm_group_t *group = state->sequence.group;
    const coll_members_t members = coll_members(&state->call, group->rank, group->size);

    widen_begin(&state->widen, &state->call, members.rank, members.size);
    dispatch_segment(state);
}

/* Opening costs as much as a hundred short calls, which a group that is soon freed would never earn back. */
static bool is_worth_opening(const coll_group_t *state)
{
    const sequence_t *sequence = &state->sequence;

    return sequence->group == state->coll->engine->groups.world || sequence_current(sequence) >= PROVIDER_AFTER_CALLS ||
           history_latest(&sequence->own.history)->length >= PROVIDER_FROM_LENGTH;
}

static ALWAYS_INLINE void route(coll_group_t *state)
{
    if (UNLIKELY(!state->opened && choice_allows_provider(&state->call)) && is_worth_opening(state)) {
        state->stage = STAGE_OPENING;
    } else if (UNLIKELY(widen_needed(&state->call))) {
        begin_segments(state);
    } else {
        dispatch(state, &state->call);
    }
}

static COLD advance_t open_provider(coll_group_t *state)
{
    const advance_t result = provider->open(&state->coll->providers, &state->executor, &state->provided);

    if (result != ADVANCE_DONE)
        return result;
    state->opened = true;
    route(state);
    return ADVANCE_MOVED;
}

static NOINLINE advance_t end_segment(coll_group_t *state)
{
    if (widen_store(&state->widen, &state->call)) {
        dispatch_segment(state);
        return ADVANCE_MOVED;
    }
    scratch_release(&state->coll->executors.spares, &state->widened);
    return ADVANCE_DONE;
}

static ALWAYS_INLINE void copy_call(coll_call_t *to, kernel_t *kernel, coll_options_t *options, const coll_call_t *call)
{
    coll_call_copy(to, call);
    if (call->kernel) {
        kernel_copy(kernel, call->kernel);
        to->kernel = kernel;
    }
    if (UNLIKELY(call->options != NULL)) {
        *options = *call->options;
        to->options = options;
    }
}

/* In an exchange, and in calls among some of the members, the group agrees on nothing but the label. */
static NOINLINE void begin_with_options(coll_group_t *state)
{
    coll_call_t *call = &state->call;
    const coll_call_t exchange = {.kind = COLL_EXCHANGE, .purpose = call->purpose};
    const bool partial = call->kind == COLL_EXCHANGE || state->options.members;

    sequence_begin_call(&state->sequence, partial ? &exchange : call);
    if (partial && choice_allows_provider(call))
        call->forced = FORCED_P2P;
    side_copy(state->options.in, state->options.own, state->options.own_length);
}

static ALWAYS_INLINE void begin(coll_group_t *state, comm_request_t *request, const coll_call_t *call)
{
    state->request = request;
    copy_call(&state->call, &state->kernel, &state->options, call);
    state->call.forced = state->coll->forced[call->kind];
    if (UNLIKELY(call->options != NULL))
        begin_with_options(state);
    else
        sequence_begin_call(&state->sequence, &state->call);
    if (LIKELY(!sequence_has_failed(&state->sequence)))
        route(state);
}

static ALWAYS_INLINE comm_request_t *end_call(coll_group_t *state)
{
    comm_request_t *request = state->request;

    state->request = NULL;
    sequence_end_call(&state->sequence);
    return request;
}

/* Ends the running call with the sequence's failure. False while a lane still holds one of its buffers. */
static COLD bool abort_call(coll_group_t *state)
{
    if (state->stage == STAGE_PROVIDER)
        provider->stop(state->provided);
    if (!executor_stop(&state->executor))
        return false;
    scratch_release(&state->coll->executors.spares, &state->widened);
    state->stage = STAGE_EXECUTOR;
    sequence_fail_request(&state->sequence, end_call(state));
    return true;
}

/* The running call is done when its request has ended, well or not. */
static ALWAYS_INLINE advance_t advance(coll_group_t *state, unsigned spins)
{
    advance_t result = ADVANCE_BLOCKED;

    if (LIKELY(!sequence_has_failed(&state->sequence))) {
        if (LIKELY(state->stage == STAGE_PROVIDER))
            result = provider->advance(state->provided, spins);
        else
            result = state->stage == STAGE_EXECUTOR ? executor_advance(&state->executor) : open_provider(state);
        if (UNLIKELY(state->widened) && result == ADVANCE_DONE)
            result = end_segment(state);
        if (result == ADVANCE_DONE) {
            request_succeed(end_call(state));
            return ADVANCE_DONE;
        }
        if (result < ADVANCE_MOVED)
            sequence_check_blocked(&state->sequence);
    }
    return UNLIKELY(sequence_has_failed(&state->sequence)) && abort_call(state) ? ADVANCE_DONE : result;
}

/* ---- A group's calls ---- */

static void destroy_state(coll_group_t *state)
{
    if (state->provided)
        provider->close(state->provided);
    executor_destroy(&state->executor);
    task_stop(&state->task);
    list_remove(&state->sibling);
    free(state);
}

static bool run(task_t *task)
{
    coll_group_t *state = CONTAINER_OF(task, coll_group_t, task);
    const advance_t result = advance(state, 0);

    if (result == ADVANCE_BLOCKED && !sequence_has_failed(&state->sequence))
        sequence_park(&state->sequence, task);
    if (result != ADVANCE_DONE)
        return result == ADVANCE_MOVED;
    if (UNLIKELY(!state->sequence.group)) {
        destroy_state(state);
    } else if (list_empty(&state->queue)) {
        task_stop(task);
    } else {
        queued_t *queued = CONTAINER_OF(state->queue.next, queued_t, link);

        list_remove(&queued->link);
        begin(state, queued->request, &queued->call);
        pool_put(&state->coll->queued, queued);
        sequence_watch(&state->sequence);
    }
    return true;
}

/* NULL when out of memory. */
static coll_group_t *create_state(comm_group_t *group)
{
    coll_group_t *state = coll_init(group->engine) == COMM_OK ? calloc(1, sizeof *state) : NULL;

    if (!state)
        return NULL;
    state->coll = group->engine->coll;
    state->opened = group->size == 1;
    list_init(&state->queue);
    task_init(&state->task, run);
    sequence_init(&state->sequence, group, &state->coll->monitor, coll_list_awaited);
    state->executor.pool = &state->coll->executors;
    state->executor.sequence = &state->sequence;
    list_append(&state->coll->groups, &state->sibling);
    group->coll = state;
    return state;
}

/* Fails the request if it returns NULL. */
static COLD coll_group_t *require_state(comm_request_t *request, comm_group_t *group)
{
    if (!group->coll && !create_state(group)) {
        sequence_report_no_memory(group);
        group->coll = &coll_no_memory;
    }
    if (state_of(group))
        return group->coll;
    request->source = group->rank;
    request_fail(request, COMM_ERR_NO_MEMORY, "there was no memory for the group's first collective");
    return NULL;
}

void coll_refuse(comm_request_t *request, comm_group_t *group)
{
    coll_group_t *state = require_state(request, group);

    if (!state)
        return;
    sequence_fail(&state->sequence, state->accepted, COMM_ERR_NO_MEMORY, group->rank,
                  "that rank ran out of memory in its %s", request->type->name);
    sequence_fail_request(&state->sequence, request);
}

static NOINLINE void enqueue(coll_group_t *state, comm_request_t *request, const coll_call_t *call)
{
    queued_t *queued = pool_get(&state->coll->queued);

    if (!queued) {
        coll_refuse(request, state->sequence.group);
        return;
    }
    state->accepted++;
    queued->request = request;
    copy_call(&queued->call, &queued->kernel, &queued->options, call);
    list_append(&state->queue, &queued->link);
}

void coll_start_spinning(comm_request_t *request, comm_group_t *group, const coll_call_t *call, unsigned spins)
{
    coll_group_t *state = state_of(group);

    request_begin(request, &classes[call->kind], COMM_NO_RANK, 0);
    if (UNLIKELY(!state) && !(state = require_state(request, group)))
        return;
    request->operation.state = state;
    recent_note(&request->requests->recent, RECENT_COLLECTIVE, group, COMM_NO_RANK, state->accepted);
    if (UNLIKELY(state->request)) {
        enqueue(state, request, call);
        return;
    }
    state->accepted++;
    begin(state, request, call);
    if (advance(state, spins) != ADVANCE_DONE) {
        task_start(&group->engine->loop, &state->task);
        sequence_watch(&state->sequence);
    }
}

/* ---- Groups and the engine ---- */

static comm_status_t on_frame(void *groups, peer_t *peer, const frame_t *frame, const void *body)
{
    comm_group_t *group = group_find(groups, frame->id);

    /* Before we know the members we are in no call, and a member that needs us asks again. */
    if (!group || group->size == 0)
        return COMM_OK;
    if (frame->source < 0 || frame->source >= group->size || !proc_equal(group_proc(group, frame->source), peer->proc))
        return COMM_ERR_INVALID;
    if (!group->coll && !create_state(group))
        return COMM_ERR_NO_MEMORY;
    return sequence_on_frame(state_of(group) ? &group->coll->sequence : NULL, group, peer, frame, body);
}

static void on_group_changed(observer_t *observer, comm_group_t *group)
{
    coll_group_t *state = state_of(group);

    (void)observer;
    if (state && group->revoked)
        sequence_check_group(&state->sequence);
    if (state && state->request) {
        sequence_wake(&state->sequence);
        sequence_watch(&state->sequence);
    }
}

static bool uses_group(const observer_t *observer, const comm_group_t *group)
{
    const coll_group_t *state = state_of(group);

    (void)observer;
    return state && (state->request || !list_empty(&state->queue));
}

/* The state outlives its group while a lane holds a buffer of the running call. */
static void on_group_freed(observer_t *observer, comm_group_t *group)
{
    coll_group_t *state = state_of(group);

    (void)observer;
    group->coll = NULL;
    if (!state)
        return;
    sequence_close(&state->sequence);
    LIST_EACH (node, &state->queue) {
        queued_t *queued = CONTAINER_OF(node, queued_t, link);

        list_remove(node);
        sequence_fail_request(&state->sequence, queued->request);
        pool_put(&state->coll->queued, queued);
    }
    if (!state->request || abort_call(state))
        destroy_state(state);
}

static void on_destroyed(observer_t *observer)
{
    coll_t *coll = CONTAINER_OF(observer, coll_t, observer);

    LIST_EACH (node, &coll->groups) {
        coll_group_t *state = CONTAINER_OF(node, coll_group_t, sibling);

        abort_call(state); /* the lanes are gone now, so this succeeds */
        destroy_state(state);
    }
    stall_monitor_destroy(&coll->monitor);
    team_pool_destroy(&coll->providers);
    executor_pool_destroy(&coll->executors);
    pool_destroy(&coll->queued);
    list_remove(&observer->link);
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
    const comm_status_t status = choice_parse(engine->env.settings.coll_algorithm, coll->forced);
    if (status != COMM_OK) {
        free(coll);
        return status;
    }
    coll->engine = engine;
    stall_monitor_init(&coll->monitor, &engine->loop);
    team_pool_init(&coll->providers, engine);
    executor_pool_init(&coll->executors);
    pool_init(&coll->queued, sizeof(queued_t), LIMIT_REQUESTS);
    list_init(&coll->groups);
    coll->observer = (observer_t){.group_changed = on_group_changed,
                                  .uses_group = uses_group,
                                  .group_freed = on_group_freed,
                                  .destroyed = on_destroyed};
    groups_observe(&engine->groups, &coll->observer);
    peers_handle(&engine->peers, FRAME_COLL, on_frame, &engine->groups);
    engine->coll = coll;
    return COMM_OK;
}

comm_status_t coll_force(engine_t *engine, const char *choice)
{
    const comm_status_t status = coll_init(engine);

    return status == COMM_OK ? choice_parse(choice, engine->coll->forced) : status;
}

void coll_locate(engine_t *engine, topology_t (*detect)(void))
{
    if (engine->env.bootstrap->local_size > LAYOUT_UNSPLIT)
        engine->coll->providers.topology = detect();
}
