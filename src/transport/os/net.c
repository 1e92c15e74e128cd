#include "transport/net.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/system.h"

enum {
    IPV4_OFFSET = 12, /* within a mapped address */
    PROBE_TIMEOUT_MS = 500
};

bool net_address_from(const struct sockaddr *address, const struct sockaddr *netmask, net_address_t *result)
{
    net_sockaddr_t copy;
    net_address_t mask;

    *result = (net_address_t){.prefix = 128};
    if (address->sa_family == AF_INET) {
        memcpy(&copy, address, sizeof copy.v4);
        memset(&result->ip.s6_addr[IPV4_OFFSET - 2], 0xff, 2);
        memcpy(&result->ip.s6_addr[IPV4_OFFSET], &copy.v4.sin_addr, sizeof copy.v4.sin_addr);
        result->port = copy.v4.sin_port;
    } else if (address->sa_family == AF_INET6) {
        memcpy(&copy, address, sizeof copy.v6);
        result->ip = copy.v6.sin6_addr;
        result->port = copy.v6.sin6_port;
    } else {
        return false;
    }
    if (netmask && net_address_from(netmask, NULL, &mask))
        for (size_t i = net_is_ipv4(result) ? IPV4_OFFSET : 0; i < sizeof mask.ip; i++)
            result->prefix = (uint16_t)(result->prefix - 8 + __builtin_popcount(mask.ip.s6_addr[i]));
    return true;
}

bool net_is_loopback(const net_address_t *address)
{
    return net_is_ipv4(address) ? address->ip.s6_addr[IPV4_OFFSET] == IN_LOOPBACKNET
                                : IN6_IS_ADDR_LOOPBACK(&address->ip);
}

bool net_is_wildcard(const net_address_t *address)
{
    return net_is_ipv4(address) ? address->ip.s6_addr32[3] == 0 : IN6_IS_ADDR_UNSPECIFIED(&address->ip);
}

bool net_binds(const net_address_t *place, const net_address_t *address)
{
    return place->port == address->port && (net_same_ip(place, address) || net_is_wildcard(place));
}

bool net_in_subnet(const net_address_t *subnet, const net_address_t *address)
{
    for (unsigned bit = 0; bit < MIN(subnet->prefix, 128U); bit++)
        if ((subnet->ip.s6_addr[bit / 8] ^ address->ip.s6_addr[bit / 8]) & 0x80 >> bit % 8)
            return false;
    return true;
}

uint64_t net_identify(void)
{
    struct stat space = {0};

    stat("/proc/thread-self/ns/net", &space);
    return hash_mix(system_boot_id(), space.st_ino);
}

net_sockaddr_t net_sockaddr(const net_address_t *address)
{
    net_sockaddr_t to = {.v6 = {.sin6_family = AF_INET6, .sin6_port = address->port, .sin6_addr = address->ip}};

    if (net_is_ipv4(address)) {
        to.v4 = (struct sockaddr_in){.sin_family = AF_INET, .sin_port = address->port};
        memcpy(&to.v4.sin_addr, &address->ip.s6_addr[IPV4_OFFSET], sizeof to.v4.sin_addr);
    }
    return to;
}

static int close_failed(int fd)
{
    const int error = errno;

    close(fd);
    return -error;
}

/* A socket that is connected or connecting to `target`, or minus the error. */
static int connect_to(const net_address_t *target, int type)
{
    const net_sockaddr_t to = net_sockaddr(target);
    const int fd = socket(to.any.sa_family, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

    if (fd < 0)
        return -errno;
    return connect(fd, &to.any, sizeof to) == 0 || errno == EINPROGRESS ? fd : close_failed(fd);
}

bool net_local_end(int fd, net_address_t *local)
{
    net_sockaddr_t address = {0};
    socklen_t length = sizeof address;

    return getsockname(fd, &address.any, &length) == 0 && net_address_from(&address.any, NULL, local);
}

bool net_route(const net_address_t *target, net_address_t *source)
{
    const int fd = connect_to(target, SOCK_DGRAM);

    if (fd < 0) {
        errno = -fd;
        return false;
    }
    const bool found = net_local_end(fd, source);
    close(fd);
    return found;
}

int net_probe_start(const net_address_t *target)
{
    const int timeout = PROBE_TIMEOUT_MS;
    const int fd = connect_to(target, SOCK_STREAM);

    if (fd >= 0)
        setsockopt(fd, IPPROTO_TCP, TCP_USER_TIMEOUT, &timeout, sizeof timeout);
    return fd;
}

int net_probe_result(int fd)
{
    struct tcp_info info;
    socklen_t length = sizeof info;
    int error = 0;

    if (getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &length) == 0 && info.tcpi_state == TCP_SYN_SENT)
        return EINPROGRESS;
    length = sizeof error;
    return getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &length) == 0 ? error : errno;
}
