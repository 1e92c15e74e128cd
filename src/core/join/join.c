/* The public calls for joining, and the listeners of a context. */
#include "core/join/join.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/system.h"
#include "core/join/rounds.h"
#include "core/progress/entry.h"

/* A client with a timeout of 0 must still stay long enough for an acceptor that is waiting to answer. */
#define SHORTEST_CALL (100 * MILLISECOND)
#define EVERY_INTERFACE "0.0.0.0"

struct comm_listener {
    listener_t *listener;
    list_t sibling;
    comm_context_t *context;
    char address[LISTENER_ADDRESS_MAX];
};

static bool poll_sockets(poller_t *poller)
{
    return joins_poll(CONTAINER_OF(poller, joins_t, poller));
}

static comm_status_t open_joins(comm_context_t *context)
{
    engine_t *engine = &context->engine;

    if (context->joins)
        return COMM_OK;
    joins_t *joins = malloc(sizeof *joins);
    if (!joins)
        return error_set(COMM_ERR_NO_MEMORY, "out of memory");
    *joins = (joins_t){.engine = engine, .poller.poll = poll_sockets};
    list_init(&joins->listeners);
    list_init(&joins->pending);
    comm_status_t status =
        connection_manager_open(&joins->manager, WIRE_VERSION, engine->env.settings.peer_timeout, &engine->env.log);
    if (status != COMM_OK)
        goto free_joins;
    status = sleep_watch(context, joins->manager.fd);
    if (status != COMM_OK)
        goto close_manager;
    context->joins = joins;
    engine->loop.poller = &joins->poller;
    return COMM_OK;

close_manager:
    connection_manager_close(&joins->manager);
free_joins:
    free(joins);
    return status;
}

static void destroy_listener(comm_listener_t *listener)
{
    listener_close(listener->listener);
    list_remove(&listener->sibling);
    remains_add(listener->context->engine.env.remains, listener);
}

void joins_destroy(joins_t *joins)
{
    if (!joins)
        return;
    LIST_EACH (node, &joins->listeners)
        destroy_listener(CONTAINER_OF(node, comm_listener_t, sibling));
    connection_manager_close(&joins->manager);
    free(joins);
}

/* NULL for loopback. It may be the name of an RDMA device, which is no interface. */
static const char *host_of_lanes(const comm_context_t *context, bool far)
{
    const env_t *env = &context->engine.env;
    const lane_choices_t *lanes = &env->settings.lanes;

    for (size_t i = 0; i < lanes->count; i++)
        if (strcmp(lanes->network[i].name, "lo") != 0)
            return lanes->network[i].name;
    if (!lanes->automatic || (!far && env->bootstrap->local_size == env->bootstrap->size))
        return NULL;
    for (size_t i = 0; i < context->device_count; i++)
        if (!context->devices[i]->loopback && !context->devices[i]->rdma)
            return context->devices[i]->name;
    return EVERY_INTERFACE;
}

static comm_status_t open_listener(comm_context_t *context, const char *host, bool far, listener_t **listener)
{
    connection_manager_t *manager = &context->joins->manager;
    text_t port = text_of(host ? host : "");
    char endpoint[LISTENER_ADDRESS_MAX];

    if (!text_take(&port, COMM_HOST_OF_LANES) || (port.length && port.at[0] != ':'))
        return listener_open(manager, host, listener);
    const char *name = host_of_lanes(context, far);
    snprintf(endpoint, sizeof endpoint, "%s%s", name ? name : "", port.at);
    const comm_status_t status = listener_open(manager, endpoint, listener);
    snprintf(endpoint, sizeof endpoint, EVERY_INTERFACE "%s", port.at);
    return status == COMM_ERR_INVALID && name ? listener_open(manager, endpoint, listener) : status;
}

static comm_status_t listen_on(comm_context_t *context, const char *host, bool far, comm_listener_t **listener)
{
    static const char call[] = "comm_listen";
    comm_status_t status = listener ? entry_lock(context, call) : entry_null(call, "listener");

    if (status != COMM_OK)
        return status;
    comm_listener_t *made = malloc(sizeof *made);
    status = made ? open_joins(context) : error_set(COMM_ERR_NO_MEMORY, "out of memory");
    if (status == COMM_OK)
        status = open_listener(context, host, far, &made->listener);
    if (status == COMM_OK) {
        made->context = context;
        list_append(&context->joins->listeners, &made->sibling);
        listener_address_format(listener_address(made->listener), made->address);
        *listener = made;
    } else {
        free(made);
    }
    return entry_leave(context, call, status);
}

comm_status_t comm_listen(comm_context_t *context, const char *host, comm_listener_t **listener)
{
    return listen_on(context, host, false, listener);
}

comm_status_t joins_listen_by_lanes(comm_context_t *context, bool far, comm_listener_t **listener)
{
    return listen_on(context, COMM_HOST_OF_LANES, far, listener);
}

const char *comm_listener_address(const comm_listener_t *listener)
{
    return listener ? listener->address : NULL;
}

void comm_listener_close(comm_listener_t *listener)
{
    if (!listener || context_enter(listener->context, __func__) != COMM_OK)
        return;
    comm_context_t *context = listener->context;
    joins_forget_listener(context->joins, listener->listener);
    destroy_listener(listener);
    context_progress(context);
    context_leave(context);
}

static comm_status_t read_listener(handshake_t *handshake, const comm_context_t *context, comm_listener_t *listener)
{
    if (!listener || listener->context != context)
        return error_set(COMM_ERR_INVALID, "the listener at the group's rank 0 is %s",
                         listener ? "of another context" : "NULL");
    handshake->listener = listener->listener;
    return COMM_OK;
}

/* The error line does not repeat the address, which may hold a token. */
static comm_status_t read_address(handshake_t *handshake, const char *address)
{
    if (address && listener_address_parse(text_of(address), &handshake->address))
        return COMM_OK;
    return error_set(COMM_ERR_INVALID,
                     "the address at the group's rank 0 is %s; give all of the word from comm_listener_address",
                     address ? "malformed" : "NULL");
}

typedef struct {
    bool accepting;
    comm_listener_t *listener;
    const char *address;
} target_t;

static comm_status_t join(const char *call, comm_group_t *group, target_t target, int timeout_ms, comm_group_t **joined,
                          comm_request_t **handle)
{
    handshake_t handshake = {.accepting = target.accepting, .deadline = NEVER};
    comm_request_t own, *request;
    comm_group_t *made = NULL;

    if (!group || !joined)
        return entry_null(call, group ? "joined" : "group");
    if (timeout_ms >= 0)
        handshake.deadline =
            system_now() + MAX((nanos_t)timeout_ms * MILLISECOND, target.accepting ? 0 : SHORTEST_CALL);
    comm_context_t *context = context_of(group->engine);
    OBSERVE(context, call, 0);
    comm_status_t status = entry_begin(context, call, handle, &own, &request);
    if (status != COMM_OK)
        return status;
    status = open_joins(context);
    if (status == COMM_OK && group->rank == 0)
        status = target.accepting ? read_listener(&handshake, context, target.listener)
                                  : read_address(&handshake, target.address);
    /* Other members cannot know what is wrong with rank 0's arguments, so it goes on in order to tell them. */
    if (status != COMM_OK && (group->size == 1 || !context->joins)) {
        entry_abandon(context, request, handle);
        return error_set(status, "%s: %s", call, comm_last_error());
    }
    join_start(request, group, &handshake, status, handle ? joined : &made);
    status = entry_end(context, request, handle, NULL);
    if (made)
        *joined = made;
    return status == COMM_OK && !handle && !made ? COMM_PENDING : status;
}

comm_status_t comm_accept(comm_group_t *group, comm_listener_t *listener, int timeout_ms, comm_group_t **joined)
{
    return join(__func__, group, (target_t){.accepting = true, .listener = listener}, timeout_ms, joined, NULL);
}

comm_status_t comm_iaccept(comm_group_t *group, comm_listener_t *listener, comm_group_t **joined,
                           comm_request_t **request)
{
    return request ? join(__func__, group, (target_t){.accepting = true, .listener = listener}, -1, joined, request)
                   : entry_null(__func__, "request");
}

comm_status_t comm_connect(comm_group_t *group, const char *address, int timeout_ms, comm_group_t **joined)
{
    return join(__func__, group, (target_t){.address = address}, timeout_ms, joined, NULL);
}

comm_status_t comm_iconnect(comm_group_t *group, const char *address, comm_group_t **joined, comm_request_t **request)
{
    return request ? join(__func__, group, (target_t){.address = address}, -1, joined, request)
                   : entry_null(__func__, "request");
}
