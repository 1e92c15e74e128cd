#include "transport/os/listener_connection.h"

#include <errno.h>
#include <stdlib.h>

enum {
    DIALS = 4 /* a listener that is crowded by strangers drops a client whose hello is late, so it dials again */
};

static void fail(connection_t *connection, comm_status_t status, const char *cause)
{
    tcp_socket_close(&connection->socket);
    connection->state = CONNECTION_FAILED;
    connection->status = status;
    connection->cause = cause;
}

/* ---- Dialing ---- */

static void fail_to_dial(connection_t *connection, int error)
{
    const char *cause = "its host does not answer, or there is no route to it";

    if (error == ECONNREFUSED)
        cause = "it was closed, or its process has ended";
    else if (error == ECONNRESET)
        cause = "it hangs up without an answer; another program, or libcomm of another wire version, has that port";
    else if (error == ETIMEDOUT && connection->hello_sent) /* the listener of wire version 1 drops our hello */
        cause = "it does not answer; its host is down, or it speaks an older wire version";
    fail(connection, COMM_ERR_UNREACHABLE, cause);
}

static bool dial(connection_t *connection)
{
    tcp_socket_close(&connection->socket);
    connection->dials++;
    connection->hello_sent = connection->answer_received = 0;
    return tcp_socket_connect(&connection->socket, &connection->address.net);
}

static void take_answer(connection_t *connection)
{
    const hello_t *answer = &connection->answer;

    if (answer->version != connection->socket.manager->version)
        fail(connection, COMM_ERR_UNREACHABLE, "it speaks another wire version; use one libcomm for all");
    else if (answer->status == COMM_ERR_ACCESS)
        fail(connection, COMM_ERR_ACCESS, "the token in the address is wrong");
    else if (answer->status != COMM_OK)
        fail(connection, COMM_ERR_UNREACHABLE, "it was closed, and another has its port now; use the new address");
    else
        connection->state = CONNECTION_OPEN;
}

static void exchange_hellos(connection_t *connection)
{
    const tcp_socket_t *socket = &connection->socket;
    const hello_t hello = {{HELLO_MAGIC}, socket->manager->version, COMM_PENDING, connection->address.pass};
    int error = tcp_socket_write(socket, &hello, sizeof hello, &connection->hello_sent);

    if (!error)
        error = tcp_socket_read(socket, &connection->answer, sizeof hello, &connection->answer_received);
    if (!hello_is_plausible(&connection->answer, connection->answer_received))
        fail(connection, COMM_ERR_UNREACHABLE, "something other than libcomm has that port now");
    else if (!error)
        take_answer(connection);
    else if (error == ECONNRESET && connection->dials < DIALS)
        error = dial(connection) ? EAGAIN : errno;
    if (connection->state == CONNECTION_DIALING && error != EAGAIN)
        fail_to_dial(connection, error);
}

/* ---- Messages ---- */

/* Reading reports the errors, after whatever the other end had sent. */
static void write_message(connection_t *connection)
{
    if (tcp_socket_write(&connection->socket, connection->out.bytes, connection->out.length, &connection->out.sent) ==
        EAGAIN)
        return;
    free(connection->out.bytes);
    memset(&connection->out, 0, sizeof connection->out);
}

static void read_message(connection_t *connection)
{
    const tcp_socket_t *socket = &connection->socket;
    int error = tcp_socket_read(socket, &connection->in.length, sizeof(uint64_t), &connection->in.length_received);

    if (!error && !connection->in.bytes && !(connection->in.bytes = malloc(MAX(connection->in.length, 1)))) {
        fail(connection, COMM_ERR_NO_MEMORY, "there is no room for its list of members");
        return;
    }
    if (!error)
        error = tcp_socket_read(socket, connection->in.bytes, connection->in.length, &connection->in.received);
    /* It is our turn now, so only a hang-up may follow. */
    if (!error)
        error = tcp_socket_read(socket, &(char){0}, 1, &(size_t){0});
    if (error != EAGAIN)
        fail(connection, COMM_ERR_PEER_CLOSED,
             !error                ? "it sent a message out of turn"
             : error == ECONNRESET ? "it hung up"
                                   : "its host does not answer");
}

static void on_event(tcp_socket_t *socket)
{
    connection_t *connection = CONTAINER_OF(socket, connection_t, socket);

    if (connection->state == CONNECTION_DIALING)
        exchange_hellos(connection);
    if (connection->state == CONNECTION_OPEN) {
        write_message(connection);
        read_message(connection);
    }
    if (connection->state == CONNECTION_FAILED && !list_empty(&connection->queued))
        connection_close(connection);
}

comm_status_t connection_send(connection_t *connection, const void *message, size_t length)
{
    const uint64_t header = length;

    if (connection->out.bytes) /* the other end has answered a message that it cannot have had whole */
        fail(connection, COMM_ERR_PEER_CLOSED, "it sent a message out of turn");
    if (connection->state == CONNECTION_FAILED)
        return COMM_OK;
    connection->out.bytes = malloc(sizeof header + length);
    if (!connection->out.bytes)
        return error_set(COMM_ERR_NO_MEMORY, "out of memory for the list of members");
    memcpy(connection->out.bytes, &header, sizeof header);
    memcpy(connection->out.bytes + sizeof header, message, length);
    connection->out.length = sizeof header + length;
    if (connection->state == CONNECTION_OPEN)
        write_message(connection);
    return COMM_OK;
}

comm_status_t connection_receive(connection_t *connection, void **message, size_t *length)
{
    char endpoint[LISTENER_ADDRESS_MAX];

    if (connection_has_message(connection) && (connection->is_client || connection->state == CONNECTION_OPEN)) {
        *message = connection->in.bytes;
        *length = connection->in.length;
        memset(&connection->in, 0, sizeof connection->in);
        return COMM_OK;
    }
    if (connection->state != CONNECTION_FAILED)
        return COMM_PENDING;
    if (!connection->is_client)
        return error_set(connection->status, "%s", connection->cause);
    listener_endpoint_format(&connection->address.net, endpoint);
    return error_set(connection->status, "the listener at %s cannot be joined: %s", endpoint, connection->cause);
}

/* ---- Opening and closing ---- */

static connection_t *create(const connection_manager_t *manager, connection_state_t state)
{
    connection_t *connection = calloc(1, sizeof *connection);

    if (connection) {
        tcp_socket_init(&connection->socket, manager, on_event);
        list_init(&connection->queued);
        connection->state = state;
    }
    return connection;
}

bool connection_admit(tcp_socket_t *socket, list_t *queue)
{
    connection_t *connection = create(socket->manager, CONNECTION_OPEN);

    if (connection) {
        tcp_socket_move(&connection->socket, socket);
        list_append(queue, &connection->queued);
    }
    return connection != NULL;
}

comm_status_t connection_dial(connection_manager_t *manager, const listener_address_t *address, connection_t **result)
{
    connection_t *connection = create(manager, CONNECTION_DIALING);

    if (!connection)
        return error_set(COMM_ERR_NO_MEMORY, "out of memory for a connection");
    connection->is_client = true;
    connection->address = *address;
    if (dial(connection)) {
        exchange_hellos(connection);
    } else if (errno == EMFILE || errno == ENFILE || errno == ENOMEM) {
        const comm_status_t status = error_from_errno(errno, "opening a socket");

        connection_close(connection);
        return status;
    } else {
        fail_to_dial(connection, errno);
    }
    *result = connection;
    return COMM_OK;
}

void connection_close(connection_t *connection)
{
    tcp_socket_close(&connection->socket);
    list_remove(&connection->queued);
    free(connection->out.bytes);
    free(connection->in.bytes);
    free(connection);
}
