/*
 * How two jobs first meet: a TCP listener, and connections to it that carry the messages of the join handshake.
 * The caller serialises all calls, and none of them blocks. Failures set the thread's error line.
 */
#ifndef TRANSPORT_LISTENER_H
#define TRANSPORT_LISTENER_H

#include "base/list.h"
#include "base/log.h"
#include "transport/listener_address.h"

enum {
    LISTENER_CALLERS = 16 /* the most sockets that a listener holds for callers who have not shown its token */
};

typedef struct listener listener_t;
typedef struct connection connection_t;

/* Polls all the listeners and connections of a context. */
typedef struct {
    int fd;           /* after a poll that found nothing: becomes readable when there is work */
    uint32_t version; /* both ends of a connection must have the same */
    nanos_t timeout;  /* for a host that does not answer; 0 is never */
    const log_t *log;
    list_t listeners;
} connection_manager_t;

comm_status_t connection_manager_open(connection_manager_t *manager, uint32_t version, nanos_t timeout,
                                      const log_t *log);
/* Its listeners and connections must have been closed. */
void connection_manager_close(connection_manager_t *manager);
/* Admits and refuses clients, and moves messages. True if anything happened. A process that has run out of
 * descriptors gets no event when it has some again, so call this now and then even if `fd` is not readable. */
bool connection_manager_poll(connection_manager_t *manager);

/* `host` is that of comm_listen. */
comm_status_t listener_open(connection_manager_t *manager, const char *host, listener_t **result);
/* Hangs up on the clients that wait. Connections that were taken from it go on. */
void listener_close(listener_t *listener);
const listener_address_t *listener_address(const listener_t *listener);
/* Whether a client waits with its first message. */
bool listener_has_client(const listener_t *listener);
/* The connection of the one that has waited longest, which the caller then owns; or NULL. */
connection_t *listener_take(listener_t *listener);

comm_status_t connection_dial(connection_manager_t *manager, const listener_address_t *address, connection_t **result);
/* Copies the message, which is not empty. The two ends take turns, the client first. */
comm_status_t connection_send(connection_t *connection, const void *message, size_t length);
/* The next message, which the caller frees, or COMM_PENDING. COMM_ERR_PEER_CLOSED: the other end hung up, and a client
 * may dial again. A client may also get COMM_ERR_UNREACHABLE or COMM_ERR_ACCESS.
 * A client that hangs up withdraws its last message; the listener's last message is still delivered. */
comm_status_t connection_receive(connection_t *connection, void **message, size_t *length);
/* Drops what the socket has not taken yet, so a last message that has to arrive must be short: a few KiB at most. */
void connection_close(connection_t *connection);

#endif
