/* Finds and marks TCP sockets that UCX and PMIx have opened, among the process's descriptors. Async-signal-safe. */
#ifndef TRANSPORT_OS_NET_SOCKET_H
#define TRANSPORT_OS_NET_SOCKET_H

#include "transport/net.h"

void net_each_descriptor(void (*visit)(int fd, void *arg), void *arg);
/* The descriptor that the process would get next, or -1. `any` is an open one. */
int net_descriptor_next(int any);

/* False unless `fd` is a TCP socket. The remote end is known while it is still connecting, and zero for a listener. */
bool net_socket_ends(int fd, net_address_t *local, net_address_t *remote);
bool net_socket_leads_to(int fd, const net_address_t *target, net_address_t *local);
/* An unclaimed socket at `place` that is not connected, or -1. */
int net_socket_find_listener(const net_address_t *place);

/* Makes a socket close on exec, and marks it so that it can be told from the program's own. Harmless for -1. */
void net_socket_claim(int fd);
bool net_socket_claimed(int fd);
/* Claims the socket to `target` that was opened just after net_descriptor_next gave `next`. -1 if there is none,
 * or if it got a lower descriptor, which another thread had freed meanwhile. */
int net_socket_claim_dialled(int next, const net_address_t *target, net_address_t *local);
/* In a forked child: closes the sockets that are claimed or at `place`. */
void net_sockets_disown(net_address_t *place);

/* Whether its connection request, or data, has gone unacknowledged; the latter for so long that it was sent again. */
bool net_socket_stalled(int fd);
/* Aborts its connection, and leaves the descriptor to its owner, who gets an error. */
void net_socket_reset(int fd);

#endif
