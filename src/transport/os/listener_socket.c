#include "transport/os/listener_socket.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <unistd.h>

enum {
    DEFER_SECONDS = 3 /* for so long the kernel keeps a caller that has sent nothing out of the accept queue */
};

/* The lock is held across fork, and while a descriptor is opened or closed, so that the child's list is exact. */
static pthread_mutex_t sockets_lock = PTHREAD_MUTEX_INITIALIZER;
static list_t sockets = {&sockets, &sockets};

static void lock_sockets(void)
{
    pthread_mutex_lock(&sockets_lock);
}

static void unlock_sockets(void)
{
    pthread_mutex_unlock(&sockets_lock);
}

static void forget(tcp_socket_t *socket)
{
    list_remove(&socket->sibling);
    socket->fd = -1;
}

/* Only closes: a shutdown, or a change to the epoll set, would act on the parent too. */
static void close_in_child(void)
{
    LIST_EACH (node, &sockets) {
        tcp_socket_t *socket = CONTAINER_OF(node, tcp_socket_t, sibling);

        close(socket->fd);
        forget(socket);
    }
    unlock_sockets();
}

static void watch_forks(void)
{
    pthread_atfork(lock_sockets, unlock_sockets, close_in_child);
}

void tcp_socket_init(tcp_socket_t *socket, const connection_manager_t *manager, void (*on_event)(tcp_socket_t *))
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, watch_forks);
    *socket = (tcp_socket_t){.fd = -1, .manager = manager, .on_event = on_event};
    list_init(&socket->sibling);
}

static bool watch(tcp_socket_t *socket, int operation)
{
    struct epoll_event event = {.events = EPOLLIN | EPOLLOUT | EPOLLET, .data.ptr = socket};

    return epoll_ctl(socket->manager->fd, operation, socket->fd, &event) == 0;
}

/* Ends the opening of a socket: watches it if all has gone well, and otherwise closes it. */
static bool watch_or_close(tcp_socket_t *socket, bool opened)
{
    if (opened && watch(socket, EPOLL_CTL_ADD))
        return true;
    tcp_socket_close(socket);
    return false;
}

static void set_option(const tcp_socket_t *socket, int level, int name, int value)
{
    setsockopt(socket->fd, level, name, &value, sizeof value);
}

/* Accepted sockets inherit these options. */
static bool create(tcp_socket_t *self, sa_family_t family)
{
    const nanos_t timeout = self->manager->timeout;

    lock_sockets();
    self->fd = socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (self->fd >= 0)
        list_append(&sockets, &self->sibling);
    unlock_sockets();
    if (self->fd < 0)
        return false;
    set_option(self, IPPROTO_TCP, TCP_NODELAY, 1);
    if (timeout) {
        /* Has the kernel give up on the other host after the timeout, however idle the connection is. */
        const int limit_ms = (int)MIN(MAX(timeout, SECOND) / MILLISECOND, (nanos_t)INT32_MAX);
        const int probe_seconds = MIN(MAX(limit_ms / 4000, 1), 60);

        set_option(self, SOL_SOCKET, SO_KEEPALIVE, 1);
        set_option(self, IPPROTO_TCP, TCP_KEEPIDLE, probe_seconds);
        set_option(self, IPPROTO_TCP, TCP_KEEPINTVL, probe_seconds);
        set_option(self, IPPROTO_TCP, TCP_USER_TIMEOUT, limit_ms);
    }
    return true;
}

bool tcp_socket_listen(tcp_socket_t *socket, const net_address_t *local)
{
    const net_sockaddr_t at = net_sockaddr(local);

    if (!create(socket, at.any.sa_family))
        return false;
    set_option(socket, SOL_SOCKET, SO_REUSEADDR, 1);
    set_option(socket, IPPROTO_TCP, TCP_DEFER_ACCEPT, DEFER_SECONDS);
    return watch_or_close(socket, bind(socket->fd, &at.any, sizeof at) == 0 && listen(socket->fd, SOMAXCONN) == 0);
}

bool tcp_socket_accept(tcp_socket_t *socket, const tcp_socket_t *listening)
{
    lock_sockets();
    socket->fd = accept4(listening->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (socket->fd >= 0)
        list_append(&sockets, &socket->sibling);
    unlock_sockets();
    return watch_or_close(socket, socket->fd >= 0);
}

bool tcp_socket_connect(tcp_socket_t *socket, const net_address_t *remote)
{
    const net_sockaddr_t to = net_sockaddr(remote);

    return create(socket, to.any.sa_family) &&
           watch_or_close(socket, connect(socket->fd, &to.any, sizeof to) == 0 || errno == EINPROGRESS);
}

void tcp_socket_move(tcp_socket_t *to, tcp_socket_t *from)
{
    lock_sockets();
    to->fd = from->fd;
    list_append(&sockets, &to->sibling);
    forget(from);
    unlock_sockets();
    watch(to, EPOLL_CTL_MOD);
}

void tcp_socket_close(tcp_socket_t *socket)
{
    const int error = errno;

    if (socket->fd < 0)
        return;
    /* A child of posix_spawn shares the socket until it calls exec. Closing alone would then leave the socket in the
     * epoll set, its port taken, and the other end unaware. */
    watch(socket, EPOLL_CTL_DEL);
    shutdown(socket->fd, SHUT_RDWR);
    lock_sockets();
    close(socket->fd);
    forget(socket);
    unlock_sockets();
    errno = error;
}

int tcp_socket_write(const tcp_socket_t *socket, const void *bytes, size_t length, size_t *done)
{
    while (*done < length) {
        const ssize_t count = send(socket->fd, (const char *)bytes + *done, length - *done, MSG_NOSIGNAL);

        if (count < 0)
            return errno == EPIPE ? ECONNRESET : errno;
        *done += (size_t)count;
    }
    return 0;
}

int tcp_socket_read(const tcp_socket_t *socket, void *bytes, size_t length, size_t *done)
{
    while (*done < length) {
        const ssize_t count = recv(socket->fd, (char *)bytes + *done, length - *done, 0);

        if (count <= 0)
            return count ? errno : ECONNRESET;
        *done += (size_t)count;
    }
    return 0;
}
