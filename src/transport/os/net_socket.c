#include "transport/os/net_socket.h"

#include <dirent.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    INTERLEAVED_MAX = 4, /* descriptors that other threads may open while UCX dials */
    CLAIM_MARK = 61      /* kept as the socket's I/O signal, which means nothing without O_ASYNC */
};

int net_descriptor_next(int any)
{
    const int fd = fcntl(any, F_DUPFD_CLOEXEC, 0);

    if (fd >= 0)
        close(fd);
    return fd;
}

void net_each_descriptor(void (*visit)(int fd, void *arg), void *arg)
{
    _Alignas(struct dirent64) char entries[2048];
    const int folder = open("/proc/self/fd", O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (folder < 0)
        return;
    for (ssize_t length; (length = syscall(SYS_getdents64, folder, entries, sizeof entries)) > 0;) {
        for (ssize_t at = 0; at < length;) {
            const struct dirent64 *entry = (const void *)(entries + at);
            int fd = 0;

            at += entry->d_reclen;
            if (entry->d_name[0] == '.')
                continue;
            for (const char *digit = entry->d_name; *digit; digit++)
                fd = 10 * fd + (*digit - '0');
            visit(fd, arg);
        }
    }
    close(folder);
}

bool net_socket_ends(int fd, net_address_t *local, net_address_t *remote)
{
    net_sockaddr_t address = {0};
    int protocol = 0;
    socklen_t length = sizeof protocol;

    if (getsockopt(fd, SOL_SOCKET, SO_PROTOCOL, &protocol, &length) || protocol != IPPROTO_TCP ||
        !net_local_end(fd, local))
        return false;
    length = net_is_ipv4(local) ? sizeof address.v4 : sizeof address.v6;
    if (getsockopt(fd, SOL_SOCKET, SO_PEERNAME, &address, &length) || !net_address_from(&address.any, NULL, remote))
        *remote = (net_address_t){0};
    return true;
}

void net_socket_claim(int fd)
{
    fcntl(fd, F_SETFD, FD_CLOEXEC);
    fcntl(fd, F_SETSIG, CLAIM_MARK);
}

bool net_socket_stalled(int fd)
{
    struct tcp_info info;
    socklen_t length = sizeof info;

    if (getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &length) != 0)
        return false;
    /* Data that is dropped on this host is not retransmitted but probed for. So is a window that a stopped reader has
     * closed, with back-off; its host answers those probes, though not all of the first few. */
    return info.tcpi_state == TCP_SYN_SENT || info.tcpi_retransmits || info.tcpi_probes > (info.tcpi_backoff ? 2 : 0);
}

void net_socket_reset(int fd)
{
    (void)connect(fd, &(struct sockaddr){.sa_family = AF_UNSPEC}, sizeof(struct sockaddr));
}

bool net_socket_claimed(int fd)
{
    return fcntl(fd, F_GETSIG) == CLAIM_MARK && !(fcntl(fd, F_GETFL) & O_ASYNC);
}

bool net_socket_leads_to(int fd, const net_address_t *target, net_address_t *local)
{
    net_address_t remote;

    return net_socket_ends(fd, local, &remote) && net_binds(target, &remote);
}

int net_socket_claim_dialled(int next, const net_address_t *target, net_address_t *local)
{
    for (int fd = next; next >= 0 && fd <= next + INTERLEAVED_MAX; fd++) {
        if (!net_socket_claimed(fd) && net_socket_leads_to(fd, target, local)) {
            net_socket_claim(fd);
            return fd;
        }
    }
    return -1;
}

typedef struct {
    const net_address_t *place;
    int found;
} search_t;

static void note_if_sought(int fd, void *arg)
{
    search_t *search = arg;
    net_address_t local, remote;

    if (search->found < 0 && net_socket_ends(fd, &local, &remote) && net_binds(search->place, &local) && !remote.port &&
        !net_socket_claimed(fd))
        search->found = fd;
}

int net_socket_find_listener(const net_address_t *place)
{
    search_t search = {place, -1};

    net_each_descriptor(note_if_sought, &search);
    return search.found;
}

static void close_if_ours(int fd, void *place)
{
    net_address_t local, remote;

    if (net_socket_ends(fd, &local, &remote) && (net_socket_claimed(fd) || (local.port && net_binds(place, &local))))
        close(fd);
}

void net_sockets_disown(net_address_t *place)
{
    net_each_descriptor(close_if_ours, place);
}
