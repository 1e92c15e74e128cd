/* What the kernel can tell about IP addresses and routes. */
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

enum {
    NET_HOST_ADDRESSES = 400
};

/* The addresses of one network stack, but for its loopback. */
typedef struct {
    uint64_t stack; /* from net_identify */
    uint64_t count;
    net_address_t addresses[NET_HOST_ADDRESSES];
} net_host_t;

typedef struct {
    net_host_t *items;
    size_t count;
} net_hosts_t;

typedef union {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
} net_sockaddr_t;

net_sockaddr_t net_sockaddr(const net_address_t *address);
bool net_local_end(int fd, net_address_t *local);
/* False unless it is IPv4 or IPv6. `netmask` may be NULL. */
bool net_address_from(const struct sockaddr *address, const struct sockaddr *netmask, net_address_t *result);
bool net_is_loopback(const net_address_t *address);
bool net_is_wildcard(const net_address_t *address);
/* Whether `address` is `place` or, for a wildcard, has its port. */
bool net_binds(const net_address_t *place, const net_address_t *address);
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
/* The address from which we would send to `target`, with no traffic. False, with errno, if there is no route. */
bool net_route(const net_address_t *target, net_address_t *source);

/* Starts a connection whose only purpose is its outcome. Returns a socket that becomes writable within about a
 * second, or minus the error. */
int net_probe_start(const net_address_t *target);
/* 0 if it got through, EINPROGRESS, or the error. */
int net_probe_result(int fd);

#endif
