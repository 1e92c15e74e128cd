/*
 * The TCP sockets of listeners and their connections. They never block, close on exec, and are closed in a forked
 * child, which would otherwise keep the port taken and hide its parent's death. Calls that fail set errno.
 */
#ifndef TRANSPORT_OS_LISTENER_SOCKET_H
#define TRANSPORT_OS_LISTENER_SOCKET_H

#include "transport/listener.h"

typedef struct tcp_socket {
    int fd; /* -1 when closed */
    const connection_manager_t *manager;
    /* Called by connection_manager_poll. Events are edge-triggered, so it must read and write until EAGAIN. */
    void (*on_event)(struct tcp_socket *socket);
    list_t sibling; /* among all of the process */
} tcp_socket_t;

/* A closed socket. */
void tcp_socket_init(tcp_socket_t *socket, const connection_manager_t *manager, void (*on_event)(tcp_socket_t *));
bool tcp_socket_listen(tcp_socket_t *socket, const net_address_t *local);
bool tcp_socket_accept(tcp_socket_t *socket, const tcp_socket_t *listening);
/* Only starts to connect. Until it has, sending gives EAGAIN, or the reason why it failed. */
bool tcp_socket_connect(tcp_socket_t *socket, const net_address_t *remote);
/* Gives the descriptor of `from` to `to`, which was closed. */
void tcp_socket_move(tcp_socket_t *to, tcp_socket_t *from);
/* Does nothing if it is closed. Keeps errno. */
void tcp_socket_close(tcp_socket_t *socket);

/* Each moves bytes from offset `*done` on, and advances it. They return 0 once `length` is reached, EAGAIN, or the
 * error, which is ECONNRESET also for an orderly end of the stream. */
int tcp_socket_write(const tcp_socket_t *socket, const void *bytes, size_t length, size_t *done);
int tcp_socket_read(const tcp_socket_t *socket, void *bytes, size_t length, size_t *done);

#endif
