/*
 * Listeners, and the manager that polls them. Anyone can reach the port, so a caller gets nothing but one of a fixed
 * number of slots until it has shown the token. A client's hello normally comes with its connection, and is checked
 * at once. Callers that stay in their slots are therefore strangers, and the oldest makes way for the newest.
 */
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "base/system.h"
#include "transport/os/listener_connection.h"

enum {
    BATCH = 64 /* events, or callers, that one poll takes; a flood must not keep the context from its other work */
};

typedef struct {
    tcp_socket_t socket;
    listener_t *listener;
    hello_t hello;
    size_t received;
} caller_t;

struct listener {
    tcp_socket_t socket;
    list_t sibling;
    listener_address_t address;
    bool backlog;   /* the kernel may have callers for us to accept */
    bool warned;    /* of a lack of descriptors */
    list_t clients; /* connections that have shown the token, oldest first */
    caller_t callers[LISTENER_CALLERS];
    size_t next; /* the slot for the next caller, which is kept free */
};

/* ---- Callers ---- */

static comm_status_t check_hello(const listener_t *listener, const hello_t *hello)
{
    const listener_pass_t *ours = &listener->address.pass;
    unsigned difference = 0; /* found in constant time */

    if (hello->version != listener->socket.manager->version ||
        memcmp(ours->instance, hello->pass.instance, sizeof ours->instance) != 0)
        return COMM_ERR_UNREACHABLE;
    for (size_t i = 0; i < sizeof ours->token; i++)
        difference |= (unsigned)(ours->token[i] ^ hello->pass.token[i]);
    return difference ? COMM_ERR_ACCESS : COMM_OK;
}

/* Only a hello is answered: a client of wire version 1 would hand our bytes to UCX, which aborts at them. */
static void on_caller_event(tcp_socket_t *socket)
{
    caller_t *caller = CONTAINER_OF(socket, caller_t, socket);
    const int error = tcp_socket_read(socket, &caller->hello, sizeof caller->hello, &caller->received);
    const bool plausible = hello_is_plausible(&caller->hello, caller->received);

    if (plausible && error == EAGAIN)
        return;
    if (plausible && !error) {
        const hello_t answer = {.magic = {HELLO_MAGIC},
                                .version = socket->manager->version,
                                .status = check_hello(caller->listener, &caller->hello)};

        /* A new socket always has room for the answer. */
        if (tcp_socket_write(socket, &answer, sizeof answer, &(size_t){0}) == 0 && answer.status == COMM_OK &&
            connection_admit(socket, &caller->listener->clients))
            return;
    }
    tcp_socket_close(socket);
}

/* True if there were any. */
static bool drop_callers(listener_t *listener)
{
    bool dropped = false;

    for (size_t i = 0; i < LISTENER_CALLERS; i++) {
        dropped |= listener->callers[i].socket.fd >= 0;
        tcp_socket_close(&listener->callers[i].socket);
    }
    return dropped;
}

/* After accept has failed with `error`. True if it is worth trying again at once. */
static bool recover(listener_t *listener, int error)
{
    /* Without a free descriptor, accept fails even if nobody waits. */
    listener->backlog = error != EAGAIN && poll(&(struct pollfd){listener->socket.fd, POLLIN, 0}, 1, 0) != 0;
    if (!listener->backlog || (error != EMFILE && error != ENFILE))
        return listener->backlog && error == ECONNABORTED;
    if (drop_callers(listener))
        return true;
    if (!listener->warned)
        log_line(listener->socket.manager->log, LOG_WARN,
                 "clients of a listener have to wait, since there is no free descriptor; raise `ulimit -n`");
    listener->warned = true;
    return false;
}

/* True if it is worth trying again at once. */
static bool accept_caller(listener_t *listener)
{
    caller_t *caller = &listener->callers[listener->next];

    if (!tcp_socket_accept(&caller->socket, &listener->socket))
        return recover(listener, errno);
    caller->received = 0;
    on_caller_event(&caller->socket);
    if (caller->socket.fd >= 0) {
        listener->next = (listener->next + 1) % LISTENER_CALLERS;
        tcp_socket_close(&listener->callers[listener->next].socket);
    }
    return true;
}

/* ---- Listeners ---- */

static void on_listener_event(tcp_socket_t *socket)
{
    CONTAINER_OF(socket, listener_t, socket)->backlog = true;
}

static comm_status_t bind_listener(listener_t *listener, const char *host)
{
    char text[LISTENER_ADDRESS_MAX];
    net_address_t local, bound;
    const comm_status_t status = listener_endpoint_find(host, &local, &listener->address.net.ip);

    if (status != COMM_OK)
        return status;
    listener_endpoint_format(&local, text);
    if (!tcp_socket_listen(&listener->socket, &local) || !net_local_end(listener->socket.fd, &bound))
        return error_from_errno(errno, text);
    listener->address.net.port = bound.port;
    return system_random(&listener->address.pass, sizeof listener->address.pass);
}

comm_status_t listener_open(connection_manager_t *manager, const char *host, listener_t **result)
{
    listener_t *listener = calloc(1, sizeof *listener);

    if (!listener)
        return error_set(COMM_ERR_NO_MEMORY, "out of memory for a listener");
    tcp_socket_init(&listener->socket, manager, on_listener_event);
    for (size_t i = 0; i < LISTENER_CALLERS; i++) {
        tcp_socket_init(&listener->callers[i].socket, manager, on_caller_event);
        listener->callers[i].listener = listener;
    }
    list_init(&listener->clients);
    list_append(&manager->listeners, &listener->sibling);

    const comm_status_t status = bind_listener(listener, host);
    if (status == COMM_OK)
        *result = listener;
    else
        listener_close(listener);
    return status;
}

void listener_close(listener_t *listener)
{
    /* The port goes first, so that a client that dials again is refused. */
    tcp_socket_close(&listener->socket);
    drop_callers(listener);
    LIST_EACH (node, &listener->clients)
        connection_close(CONTAINER_OF(node, connection_t, queued));
    list_remove(&listener->sibling);
    free(listener);
}

const listener_address_t *listener_address(const listener_t *listener)
{
    return &listener->address;
}

static connection_t *first_client(const listener_t *listener)
{
    LIST_EACH (node, &listener->clients) {
        connection_t *connection = CONTAINER_OF(node, connection_t, queued);
        if (connection_has_message(connection))
            return connection;
    }
    return NULL;
}

bool listener_has_client(const listener_t *listener)
{
    return first_client(listener) != NULL;
}

connection_t *listener_take(listener_t *listener)
{
    connection_t *connection = first_client(listener);

    if (connection)
        list_remove(&connection->queued);
    return connection;
}

/* ---- The manager ---- */

comm_status_t connection_manager_open(connection_manager_t *manager, uint32_t version, nanos_t timeout,
                                      const log_t *log)
{
    *manager =
        (connection_manager_t){.fd = epoll_create1(EPOLL_CLOEXEC), .version = version, .timeout = timeout, .log = log};
    list_init(&manager->listeners);
    return manager->fd < 0 ? error_from_errno(errno, "epoll_create") : COMM_OK;
}

void connection_manager_close(connection_manager_t *manager)
{
    close(manager->fd);
}

bool connection_manager_poll(connection_manager_t *manager)
{
    struct epoll_event events[BATCH];
    const int count = epoll_wait(manager->fd, events, BATCH, 0);
    bool worked = count > 0;

    /* A handler closes no socket but its own, so the later events stay valid. Accepting does, and comes after. */
    for (int i = 0; i < count; i++) {
        tcp_socket_t *socket = events[i].data.ptr;
        socket->on_event(socket);
    }
    LIST_EACH (node, &manager->listeners) {
        listener_t *listener = CONTAINER_OF(node, listener_t, sibling);

        for (int i = 0; i < BATCH && listener->backlog && accept_caller(listener); i++)
            worked = true;
    }
    return worked;
}
