/* What the kernel can tell about IP addresses, routes and the sockets that UCX keeps to itself. */
#ifndef TRANSPORT_NET_H
#define TRANSPORT_NET_H

#include <netinet/in.h>
#include <string.h>

#include "base/util.h"

typedef struct {
    struct in6_addr ip; /* IPv4 in its mapped form */
    uint16_t port;      /* in network order */
    uint16_t prefix;    /* leading bits of `ip` that name its subnet */
} net_address_t;

/* False unless it is IPv4 or IPv6. `netmask` may be NULL. */
bool net_address_from(const struct sockaddr *address, const struct sockaddr *netmask, net_address_t *result);
bool net_is_loopback(const net_address_t *address);
bool net_in_subnet(const net_address_t *subnet, const net_address_t *address);

static inline bool net_is_ipv4(const net_address_t *address)
{
    return IN6_IS_ADDR_V4MAPPED(&address->ip);
}

static inline bool net_same_ip(const net_address_t *a, const net_address_t *b)
{
    return memcmp(&a->ip, &b->ip, sizeof a->ip) == 0;
}

/* Equal for processes that share a network stack. */
uint64_t net_identify(void);
/* The address from which we would send to `target`, with no traffic. False if there is no route. */
bool net_route(const net_address_t *target, net_address_t *source);

/* Both give a nonblocking TCP socket, or minus the error. A port that was just closed can be bound again, and for
 * port 0 the kernel's choice is filled in. */
int net_connect(const net_address_t *target);
int net_listen(net_address_t *place);

/* Starts a connection whose only purpose is its outcome. Returns a socket that becomes writable within about a
 * second, or minus the error. */
int net_probe_start(const net_address_t *target);
/* 0 if it got through, EINPROGRESS, or the error. */
int net_probe_result(int fd);

/* Visits each open descriptor. Async-signal-safe, like the three below. */
void net_each_descriptor(void (*visit)(int fd, void *arg), void *arg);
/* False unless `fd` is a TCP socket. The remote end is known while it is still connecting, and zero for a listener. */
bool net_socket_ends(int fd, net_address_t *local, net_address_t *remote);
/* Makes a socket close on exec, and marks it so that it can be told from the program's own. */
void net_socket_claim(int fd);
bool net_socket_claimed(int fd);
/* Aborts its connection, and leaves the descriptor to its owner, who gets an error. */
void net_socket_reset(int fd);

#endif
