#include "coll/derived/compound.h"

#include <stdio.h>
#include <stdlib.h>

static void end(compound_t *compound)
{
    comm_request_t *request = compound->request;
    comm_status_t status = compound->collective.status;
    const uint64_t id = compound->group ? compound->group->id : COUNTED_UNKNOWN;
    char cause[ERROR_LINE_MAX] = "the group was freed";

    task_stop(&compound->task);
    list_remove(&compound->observer.link);
    /* It is still pending only if the engine is going while a lane held one of its buffers. */
    if (status != COMM_OK && status != COMM_PENDING) {
        request->source = compound->collective.source;
        snprintf(cause, sizeof(cause), "%s", request_cause(&compound->collective));
    } else if (!compound->group) {
        status = COMM_ERR_CANCELED;
    } else {
        status = compound->conclude(compound);
        if (status != COMM_OK)
            snprintf(cause, sizeof(cause), "%s", comm_last_error());
    }
    if (compound->new_group)
        group_free(compound->new_group);
    free(compound);
    if (status == COMM_OK)
        request_succeed(request);
    else
        request_fail_in(request, id, status, "%s", cause);
}

/* A request's callback may neither end another nor free a group, so that is left to a task. */
static void on_collective_end(comm_request_t *collective)
{
    compound_t *compound = collective->owner;

    task_start(&request_engine(collective)->loop, &compound->task);
}

static bool run(task_t *task)
{
    end(CONTAINER_OF(task, compound_t, task));
    return true;
}

static bool uses_group(const observer_t *observer, const comm_group_t *group)
{
    return CONTAINER_OF(observer, const compound_t, observer)->group == group;
}

static void on_group_freed(observer_t *observer, comm_group_t *group)
{
    compound_t *compound = CONTAINER_OF(observer, compound_t, observer);

    if (group == compound->group)
        compound->group = NULL;
    if (group == compound->new_group)
        compound->new_group = NULL;
}

static void on_destroyed(observer_t *observer)
{
    end(CONTAINER_OF(observer, compound_t, observer));
}

void compound_start(compound_t *compound, comm_request_t *request, const coll_call_t *call)
{
    engine_t *engine = request_engine(request);

    request->operation.state = compound;
    compound->request = request;
    compound->observer =
        (observer_t){.uses_group = uses_group, .group_freed = on_group_freed, .destroyed = on_destroyed};
    groups_observe(&engine->groups, &compound->observer);
    task_init(&compound->task, run);
    request_init(&compound->collective, &engine->requests);
    compound->collective.on_end = on_collective_end;
    compound->collective.owner = compound;
    coll_start(&compound->collective, compound->group, call);
    if (compound->collective.status != COMM_PENDING)
        end(compound);
}

void compound_describe(const comm_request_t *request, char *text, size_t capacity)
{
    const comm_request_t *collective = &((const compound_t *)request->operation.state)->collective;

    if (collective->status == COMM_PENDING && collective->type->describe)
        collective->type->describe(collective, text, capacity);
    else
        snprintf(text, capacity, "its last step");
}
