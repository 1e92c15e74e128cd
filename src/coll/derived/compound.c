#include "coll/derived/compound.h"

#include <stdio.h>
#include <stdlib.h>

void compound_free(compound_t *compound)
{
    task_stop(&compound->task);
    list_remove(&compound->observer.link);
    if (compound->new_group)
        group_free(compound->new_group);
    free(compound);
}

static void end_collective(compound_t *compound)
{
    comm_request_t *request = compound->request;
    comm_status_t status = compound->part.status;
    const uint64_t id = compound->group ? compound->group->id : COUNTED_UNKNOWN;
    char cause[ERROR_LINE_MAX] = "the group was freed";

    /* It is still pending only if the engine is going while a lane held one of its buffers. */
    if (status != COMM_OK && status != COMM_PENDING) {
        request->source = compound->part.source;
        snprintf(cause, sizeof(cause), "%s", request_cause(&compound->part));
    } else if (!compound->group) {
        status = COMM_ERR_CANCELED;
    } else {
        status = compound->conclude(compound);
        if (status != COMM_OK)
            snprintf(cause, sizeof(cause), "%s", comm_last_error());
    }
    compound_free(compound);
    if (status == COMM_OK)
        request_succeed(request);
    else
        request_fail_in(request, id, status, "%s", cause);
}

/* A request's callback may neither start nor end another, nor free a group, so that is left to a task. */
static void on_part_end(comm_request_t *part)
{
    compound_t *compound = part->owner;

    task_start(&request_engine(part)->loop, &compound->task);
}

static bool after_collective(task_t *task)
{
    end_collective(CONTAINER_OF(task, compound_t, task));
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
    compound_t *compound = CONTAINER_OF(observer, compound_t, observer);

    compound->end(compound);
}

const comm_request_t *compound_request_of(const observer_t *observer)
{
    return observer->destroyed == on_destroyed ? CONTAINER_OF(observer, const compound_t, observer)->request : NULL;
}

void compound_attach(compound_t *compound, comm_request_t *request, bool (*run)(task_t *task),
                     void (*end)(compound_t *compound))
{
    engine_t *engine = request_engine(request);

    request->operation.state = compound;
    request->operation.part = &compound->part;
    compound->request = request;
    compound->end = end;
    compound->observer =
        (observer_t){.uses_group = uses_group, .group_freed = on_group_freed, .destroyed = on_destroyed};
    groups_observe(&engine->groups, &compound->observer);
    task_init(&compound->task, run);
    request_init(&compound->part, &engine->requests);
    compound->part.on_end = on_part_end;
    compound->part.owner = compound;
}

void compound_start(compound_t *compound, comm_request_t *request, const coll_call_t *call)
{
    compound_attach(compound, request, after_collective, end_collective);
    coll_start(&compound->part, compound->group, call);
    if (compound->part.status != COMM_PENDING)
        end_collective(compound);
}

void compound_describe(const comm_request_t *request, char *text, size_t capacity)
{
    const comm_request_t *collective = request->operation.part;

    if (collective->status == COMM_PENDING && collective->type->describe)
        collective->type->describe(collective, text, capacity);
    else
        snprintf(text, capacity, "its last step");
}
