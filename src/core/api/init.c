/* The public calls that create and destroy a context. */
#include "core/progress/context.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/system.h"
#include "base/text.h"
#include "coll/agree/agree.h"
#include "coll/coll.h"
#include "core/api/message/own_request.h"
#include "core/api/profiling_start.h"
#include "core/api/survey.h"
#include "core/join/join.h"
#include "core/progress/service.h"
#include "core/progress/sleep.h"
#include "core/progress/wait.h"
#include "proto/group/words.h"
#include "proto/peer/leave.h"

enum {
    FINALIZED_KEPT = 16
};

/* Every live context, for fork and for comm_abort(NULL). */
static pthread_mutex_t contexts_mutex = PTHREAD_MUTEX_INITIALIZER;
static list_t contexts = {&contexts, &contexts};

static void lock_contexts(void)
{
    pthread_mutex_lock(&contexts_mutex);
}

static void unlock_contexts(void)
{
    pthread_mutex_unlock(&contexts_mutex);
}

/* In a forked child: refuses further calls, and closes the descriptors that would hide the parent's death. */
static void disown_contexts(void)
{
    LIST_EACH (node, &contexts) {
        comm_context_t *context = CONTAINER_OF(node, comm_context_t, sibling);
        context->state = CONTEXT_INHERITED;
        lock_unbias(&context->lock);
        host_disown(context->engine.env.host);
        top_server_disown(&context->watch.server);
        for (size_t i = 0; i < context->device_count; i++)
            device_disown(context->devices[i]);
    }
    list_init(&contexts);
    unlock_contexts();
}

static void watch_forks(void)
{
    pthread_atfork(lock_contexts, unlock_contexts, disown_contexts);
}

static void add_to_contexts(comm_context_t *context)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, watch_forks);
    lock_contexts();
    list_append(&contexts, &context->sibling);
    unlock_contexts();
}

static nanos_t read_clock(void *arg)
{
    (void)arg;
    return system_now();
}

/* A job whose ranks all share memory opens none until it joins another. */
static comm_status_t open_devices(comm_context_t *context, const survey_t *survey)
{
    const settings_t *settings = &context->engine.env.settings;
    const bootstrap_t *bootstrap = context->engine.env.bootstrap;
    const lane_choices_t *lanes = &settings->lanes;

    if (!lanes->automatic && lanes->count == 0)
        return COMM_OK;
    if (survey->needed) {
        /* The loopback does not reach a container with a network of its own, though that is on our node. */
        const bool far = survey->others.count && bootstrap->size == bootstrap->local_size;

        return context_open_devices(context, bootstrap->size, far ? 1 : bootstrap->local_size, &survey->others);
    }
    if ((lanes->automatic || lanes->shm) && bootstrap->size == bootstrap->local_size)
        return devices_check(settings);
    return context_open_devices(context, bootstrap->size, bootstrap->local_size, NULL);
}

/* The latest finalized contexts stay in memory with their handles, so that a late call is refused. Keeping all would
 * make a program that calls comm_init again and again grow. */
static void keep_remains(comm_context_t *context)
{
    static comm_context_t *kept[FINALIZED_KEPT];
    static size_t count;

    lock_contexts();
    comm_context_t *oldest = kept[count % FINALIZED_KEPT];
    kept[count++ % FINALIZED_KEPT] = context;
    unlock_contexts();
    if (oldest)
        remains_free(&oldest->remains);
    free(oldest);
}

/* Leaves the bootstrap open. */
static void destroy(comm_context_t *context)
{
    host_t *host = context->engine.env.host;

    lock_contexts();
    list_remove(&context->sibling);
    unlock_contexts();
    service_stop(context);
    watch_destroy(context);
    engine_destroy(&context->engine);
    pool_destroy(&context->attachments);
    joins_destroy(context->joins);
    sleep_close(context);
    host_close(host);
    if (context->state == CONTEXT_FINALIZED)
        keep_remains(context);
    else
        free(context);
}

/* Does all that can fail on this rank alone. It comes before the exchange, which tells the others of a failure. */
static comm_status_t create(const settings_t *settings, bootstrap_t *bootstrap, const survey_t *survey,
                            comm_context_t **made)
{
    engine_params_t params = {.settings = *settings, .bootstrap = bootstrap, .clock = read_clock};
    comm_context_t *context = aligned_alloc(CACHE_LINE, round_up(sizeof *context, CACHE_LINE));

    if (!context)
        return error_set(COMM_ERR_NO_MEMORY, "out of memory");
    memset(context, 0, sizeof *context);
    comm_status_t status = system_random(params.random, sizeof params.random);
    if (status == COMM_OK)
        status = host_open(&params.host);
    if (status == COMM_OK && (status = engine_init(&context->engine, &params)) != COMM_OK)
        host_close(params.host);
    if (status != COMM_OK) {
        free(context);
        return status;
    }

    if (bootstrap->local_size > 1)
        host_allow_reads();
    context->engine.env.traced = system_is_traced();
    lock_init(&context->lock);
    context->direct_mask = CALLS_PER_PROGRESS - 1;
    pool_init(&context->attachments, ATTACHMENT_SIZE, SIZE_MAX);
    list_init(&context->waiters);
    list_init(&context->followers);
    context->patience = patience_start(bootstrap->local_size > sysconf(_SC_NPROCESSORS_ONLN));
    watch_init(context);
    add_to_contexts(context);
    status = sleep_open(context);
    if (status == COMM_OK)
        status = coll_init(&context->engine);
    if (status == COMM_OK)
        coll_locate(&context->engine, topology_detect);
    if (status == COMM_OK)
        status = recovery_init(&context->engine);
    if (status == COMM_OK)
        status = open_devices(context, survey);
    if (status == COMM_OK)
        *made = context;
    else
        destroy(context);
    return status;
}

/* One call of comm_init. */
typedef struct {
    const oob_t *oob;
    settings_t settings;
    comm_status_t status; /* of this rank's own preparations */
    char cause[ERROR_LINE_MAX];
    survey_t survey;
} start_t;

static void start_note(start_t *start, comm_status_t status)
{
    start->status = status;
    snprintf(start->cause, sizeof start->cause, "%s", comm_last_error());
}

/* Leaves the error line alone. */
static void discard(comm_context_t *context, bootstrap_t *bootstrap)
{
    char cause[ERROR_LINE_MAX];

    snprintf(cause, sizeof cause, "%s", comm_last_error());
    if (context)
        destroy(context);
    bootstrap->ops->close(bootstrap);
    error_format("%s", cause);
}

static comm_status_t open_bootstrap(const start_t *start, bootstrap_t **bootstrap)
{
    return bootstrap_open(start->oob, &start->settings, host_locate(), bootstrap);
}

/* Makes a context and exchanges its address. A rank that has failed takes part too, so that the others learn of it. */
static comm_status_t meet(start_t *start, comm_context_t **made)
{
    char address[ADDRESS_MAX];
    bootstrap_t *bootstrap;
    comm_status_t status = open_bootstrap(start, &bootstrap);

    *made = NULL;
    if (status != COMM_OK)
        return start->status != COMM_OK ? error_set(start->status, "%s", start->cause) : status;
    if (start->status == COMM_OK)
        start_note(start, create(&start->settings, bootstrap, &start->survey, made));
    if (*made) {
        status = bootstrap->ops->exchange(bootstrap, address, peers_pack_address(&(*made)->engine.peers, address));
    } else {
        error_format("%s", start->cause);
        bootstrap->ops->exchange(bootstrap, NULL, 0);
        status = error_set(start->status, "%s", start->cause);
    }
    if (status != COMM_OK) {
        discard(*made, bootstrap);
        *made = NULL;
    }
    return status;
}

/* See survey.h. */
static comm_status_t meet_again(start_t *start, comm_context_t **made)
{
    bootstrap_t *bootstrap;

    discard(*made, (*made)->engine.env.bootstrap);
    *made = NULL;
    comm_status_t status = open_bootstrap(start, &bootstrap);
    if (status != COMM_OK)
        return status;
    status = survey_exchange(bootstrap);
    if (status == COMM_OK)
        start_note(start, survey_read(&start->survey, bootstrap));
    discard(NULL, bootstrap);
    if (status == COMM_OK)
        status = meet(start, made);
    free(start->survey.others.items);
    return status;
}

static void warn_of_unshared_memory(const comm_context_t *context, const survey_t *survey)
{
    const log_t *log = &context->engine.env.log;

    if (log->rank == 0 && survey->apart[1] && context->device_count)
        log_line(log, LOG_WARN,
                 "world ranks %d and %d are on one node but cannot share memory, so their traffic goes over %s; give a "
                 "node's ranks one user, and one IPC and network namespace (docker run --ipc=host --network=host)",
                 survey->apart[0], survey->apart[1], context->devices[0]->rdma ? "RDMA" : "TCP");
}

comm_status_t comm_init(const comm_config_t *config, comm_context_t **context)
{
    start_t start = {.oob = settings_oob(config)};
    comm_context_t *made;

    if (!context)
        return error_set(COMM_ERR_INVALID, "comm_init: `context` is NULL");
    (void)lock_prepare(); /* before PMIx starts its thread */
    start_note(&start, settings_resolve(config, &start.settings));
    if (start.status != COMM_OK)
        settings_defaults(&start.settings);

    comm_status_t status = meet(&start, &made);
    if (made)
        status = survey_plan(&start.survey, &made->engine.env);
    if (made && status == COMM_OK && start.survey.needed)
        status = meet_again(&start, &made);
    if (!made)
        return error_prefix(status, "comm_init");
    if (status == COMM_OK)
        status = engine_start(&made->engine);
    if (status == COMM_OK) {
        top_server_open(&made->watch.server);
        status = service_start(made);
    }
    if (status != COMM_OK) {
        discard(made, made->engine.env.bootstrap);
        return error_prefix(status, "comm_init");
    }
    start_note(&start, profiling_start(made));
    if (start.status != COMM_OK) {
        comm_finalize(made);
        return error_set(start.status, "comm_init: %s", start.cause);
    }
    warn_of_unshared_memory(made, &start.survey);
    *context = made;
    return COMM_OK;
}

static bool finalize_done(waiter_t *waiter)
{
    /* Other threads whose waits have been canceled need the context until they return. */
    LIST_EACH (node, &context_of(waiter->arg)->waiters) {
        waiter_t *other = CONTAINER_OF(node, waiter_t, sibling);
        if (other != waiter && other->ready(other))
            return false;
    }
    return leave_done(&((engine_t *)waiter->arg)->peers);
}

static void describe_finalize(const waiter_t *waiter, char *text, size_t capacity)
{
    const engine_t *engine = waiter->arg;
    unsigned named = 0;

    snprintf(text, capacity, "%s, which ends once all other ranks have called it",
             words_term(&engine->groups, "comm_finalize"));
    LIST_EACH (node, &engine->peers.all) {
        const peer_t *peer = CONTAINER_OF(node, peer_t, sibling);
        if (peer->state == PEER_OPEN && !peer->leave.stage && peer->proc.job == engine->env.self.job &&
            peer->proc.rank != engine->env.self.rank && named < 16)
            text_append(text, capacity, "%s %d", named++ ? "," : "; among the world ranks missing:", peer->proc.rank);
    }
}

static bool released_done(waiter_t *waiter)
{
    return !tags_first_released(waiter->arg);
}

static void describe_released(const waiter_t *waiter, char *text, size_t capacity)
{
    const comm_request_t *request = tags_first_released(waiter->arg);
    char one[512] = "";

    if (request)
        wait_describe_request(request, one, sizeof one);
    snprintf(text, capacity, "comm_finalize, for a released %s", one);
}

static void finish_released(comm_context_t *context)
{
    tags_t *tags = &context->engine.tags;

    if (!tags_first_released(tags))
        return;
    tags_refuse_offers(tags);
    wait_until(context, &(waiter_t){.ready = released_done, .describe = describe_released, .arg = tags}, -1);
}

comm_status_t comm_finalize(comm_context_t *context)
{
    if (!context)
        return error_set(COMM_ERR_INVALID, "comm_finalize: `context` is NULL");
    if (context->state != CONTEXT_OPEN)
        return context_refuse(context, "comm_finalize");
    service_stop(context);
    context_enter_slowly(context, "comm_finalize");
    finish_released(context);
    profiling_stop(context);
    own_requests_cancel(context);
    context->engine.env.remains = &context->remains;
    engine_leave(&context->engine);
    wait_until(context, &(waiter_t){.ready = finalize_done, .describe = describe_finalize, .arg = &context->engine},
               -1);
    profiling_collect(context);
    context->state = CONTEXT_FINALIZED;
    lock_unbias(&context->lock);
    context_leave(context);

    bootstrap_t *bootstrap = context->engine.env.bootstrap;
    profiling_end(context);
    destroy(context);
    bootstrap->ops->close(bootstrap);
    return COMM_OK;
}

void comm_abort(comm_context_t *context, int exit_code)
{
    salvage_now();
    lock_contexts();
    if (!context || context->state == CONTEXT_FINALIZED)
        context = list_empty(&contexts) ? NULL : CONTAINER_OF(contexts.next, comm_context_t, sibling);
    if (!context || context->state == CONTEXT_OPEN)
        fflush(NULL);
    if (context && context->state == CONTEXT_OPEN)
        context->engine.env.bootstrap->ops->abort(context->engine.env.bootstrap, exit_code);
    _exit(exit_code);
}

double comm_time(void)
{
    return (double)system_now() / (double)SECOND;
}
