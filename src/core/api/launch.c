/* The public calls that ask the launcher for something. None holds the lock while it waits. */
#include "transport/launch.h"

#include <stdio.h>

#include "base/system.h"
#include "core/join/join.h"
#include "core/progress/entry.h"

enum {
    CHECK_INTERVAL_MS = 20
};

/* Why rank 0 has broken the join off, which it then tells the others. */
typedef struct {
    int32_t status;
    char line[ERROR_LINE_MAX];
} failure_t;

static comm_status_t check_open(const comm_context_t *context, const char *call)
{
    if (!context)
        return entry_null(call, "context");
    return context->state == CONTEXT_OPEN ? COMM_OK : context_refuse(context, call);
}

static comm_status_t check_programs(size_t count, const comm_program_t *programs)
{
    if (!count || !programs)
        return error_set(COMM_ERR_INVALID, "the group's rank 0 gives no programs");
    for (size_t i = 0; i < count; i++) {
        if (!programs[i].command || !programs[i].command[0] || !programs[i].command[0][0])
            return error_set(COMM_ERR_INVALID, "program %zu has no command", i);
        if (programs[i].ranks < 1)
            return error_set(COMM_ERR_INVALID, "program %zu is to have %d ranks", i, programs[i].ranks);
        for (size_t field = 0; field < COUNT_OF(programs->reserved); field++)
            if (programs[i].reserved[field])
                return error_set(COMM_ERR_INVALID, "program %zu has a reserved field that is not NULL", i);
    }
    return COMM_OK;
}

static void note(failure_t *failure, comm_status_t status)
{
    failure->status = status;
    if (status != COMM_OK)
        snprintf(failure->line, sizeof failure->line, "%s", comm_last_error());
}

/* Waits for the accept, and cancels it if the new job fails. */
static comm_status_t watch(const env_t *env, launch_t *launch, comm_request_t *accept, failure_t *failure)
{
    const nanos_t began = system_now(), limit = env->settings.init_timeout;
    comm_status_t status;
    size_t index;

    while ((status = comm_wait_any(1, &accept, CHECK_INTERVAL_MS, &index, NULL)) == COMM_PENDING) {
        note(failure, launch->check(launch));
        if (failure->status == COMM_OK && limit && system_now() - began > limit)
            note(failure, error_set(COMM_ERR_TIMEOUT, "the new job did not join within COMM_INIT_TIMEOUT (%g s)",
                                    (double)limit / (double)SECOND));
        if (failure->status != COMM_OK) {
            comm_cancel(accept);
            return comm_wait(&accept, NULL);
        }
    }
    return status;
}

/* Rank 0's part. After a failure of its own it accepts with no listener, which fails at every member. */
static comm_status_t lead(comm_group_t *group, launch_params_t params, failure_t *failure, comm_group_t **joined)
{
    const env_t *env = &group->engine->env;
    comm_listener_t *listener = NULL;
    launch_t *launch = NULL;
    comm_request_t *accept;
    comm_status_t status = check_programs(params.count, params.programs);

    if (status == COMM_OK)
        status = joins_listen_by_lanes(context_of(group->engine), env->bootstrap->may_spawn_far, &listener);
    params.address = comm_listener_address(listener);
    if (status == COMM_OK)
        status = launch_start(env->bootstrap, &env->settings, &params, &launch);
    note(failure, status);
    status = comm_iaccept(group, launch ? listener : NULL, joined, &accept);
    if (status == COMM_OK)
        status = launch ? watch(env, launch, accept, failure) : comm_wait(&accept, NULL);
    if (failure->status == COMM_OK)
        note(failure, status);
    if (launch)
        launch->close(launch, status == COMM_OK);
    comm_listener_close(listener);
    return status;
}

comm_status_t comm_spawn(comm_group_t *group, size_t count, const comm_program_t *programs, comm_group_t **joined)
{
    failure_t failure = {0};

    if (!group || !joined)
        return entry_null(__func__, group ? "joined" : "group");
    /* Nothing is started for a member that is dead, and one that is late uses up none of the time limit. */
    comm_status_t status = comm_barrier(group);
    if (status != COMM_OK)
        return error_prefix(status, __func__);
    status = group->rank == 0 ? lead(group, (launch_params_t){programs, count, NULL}, &failure, joined)
                              : comm_accept(group, NULL, -1, joined);
    if ((status == COMM_ERR_INVALID || status == COMM_ERR_CANCELED) &&
        (status = comm_bcast(group, &failure, sizeof failure, 0)) == COMM_OK)
        status = error_set((comm_status_t)failure.status, "%.*s", ERROR_LINE_MAX - 1, failure.line);
    return status == COMM_OK ? status : error_prefix(status, __func__);
}

comm_status_t comm_join_parent(comm_context_t *context, comm_group_t **joined)
{
    comm_status_t status = joined ? check_open(context, __func__) : entry_null(__func__, "joined");

    if (status != COMM_OK)
        return status;
    const char *address = launch_take_parent(context->engine.env.bootstrap);
    if (address)
        status = comm_connect(comm_world(context), address, -1, joined);
    else
        *joined = NULL;
    return status == COMM_OK ? status : error_prefix(status, __func__);
}

static comm_status_t check_name(const comm_context_t *context, const char *call, const char *name)
{
    if (!name)
        return entry_null(call, "name");
    if (!name[0] || strnlen(name, LAUNCH_NAME_MAX + 1) > LAUNCH_NAME_MAX)
        return error_set(COMM_ERR_INVALID, "%s: a name has 1 to %d bytes", call, LAUNCH_NAME_MAX);
    return check_open(context, call);
}

comm_status_t comm_publish(comm_context_t *context, const char *name, const char *value)
{
    comm_status_t status = check_name(context, __func__, name);

    if (status != COMM_OK)
        return status;
    status = launch_publish(context->engine.env.bootstrap, &context->engine.env.settings, name, value);
    return status == COMM_OK ? status : error_prefix(status, __func__);
}

comm_status_t comm_lookup(comm_context_t *context, const char *name, size_t capacity, char *value)
{
    comm_status_t status = value ? check_name(context, __func__, name) : entry_null(__func__, "value");

    if (status != COMM_OK)
        return status;
    status = launch_lookup(context->engine.env.bootstrap, &context->engine.env.settings, name, capacity, value);
    return status >= COMM_OK ? status : error_prefix(status, __func__);
}
