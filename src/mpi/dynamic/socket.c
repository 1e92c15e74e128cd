/* MPI_Comm_join. Both ends of the socket say who they are; the lesser then listens, and sends its address. */
#include <errno.h>
#include <netdb.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

#include "calls.h"
#include "mpi/dynamic/bridge.h"
#include "mpi/dynamic/dynamic.h"

#define GREETING "libcomm"

typedef struct {
    char greeting[sizeof GREETING];
    uint64_t job;
    int64_t rank;
} hello_t;

/* The socket may be nonblocking. */
static comm_status_t transfer(int fd, void *bytes, size_t length, bool sending)
{
    for (char *at = bytes; length > 0;) {
        const ssize_t done = sending ? send(fd, at, length, MSG_NOSIGNAL) : recv(fd, at, length, 0);

        if (done > 0) {
            at += done;
            length -= (size_t)done;
        } else if (done < 0 && (errno == EAGAIN || errno == EINTR)) {
            poll(&(struct pollfd){fd, sending ? POLLOUT : POLLIN, 0}, 1, -1);
        } else {
            return comm_set_last_error(COMM_ERR_IO, "fd: %s",
                                       done == 0 ? "the other end has closed it" : strerror(errno));
        }
    }
    return COMM_OK;
}

/* At the address by which the socket is reached, if that is an interface's, and otherwise on loopback. */
static comm_status_t listen_beside(int fd, comm_listener_t **listener)
{
    struct sockaddr_storage local = {0};
    socklen_t length = sizeof local;
    char host[NI_MAXHOST];
    const bool named = getsockname(fd, (struct sockaddr *)&local, &length) == 0 && local.ss_family != AF_UNIX &&
                       getnameinfo((struct sockaddr *)&local, length, host, sizeof host, NULL, 0, NI_NUMERICHOST) == 0;
    const comm_status_t status = comm_listen(layer_context, named ? host : NULL, listener);

    return status == COMM_ERR_INVALID ? comm_listen(layer_context, NULL, listener) : status;
}

static comm_status_t accept_by_socket(comm_group_t *self, const void *fd, comm_group_t **joined)
{
    char address[BRIDGE_ADDRESS_MAX] = "";
    comm_listener_t *listener = NULL;
    comm_status_t status = listen_beside(*(const int *)fd, &listener);

    if (status == COMM_OK)
        snprintf(address, sizeof address, "%s", comm_listener_address(listener));
    const comm_status_t sent = transfer(*(const int *)fd, address, sizeof address, true);
    if (status == COMM_OK)
        status = sent == COMM_OK ? comm_accept(self, listener, port_timeout_ms(NULL), joined) : sent;
    comm_listener_close(listener);
    return status;
}

static comm_status_t connect_by_socket(comm_group_t *self, const void *fd, comm_group_t **joined)
{
    char address[BRIDGE_ADDRESS_MAX + 1] = "";
    const comm_status_t status = transfer(*(const int *)fd, address, BRIDGE_ADDRESS_MAX, false);

    if (status == COMM_OK && !address[0])
        return comm_set_last_error(COMM_ERR_UNREACHABLE, "the other end cannot listen");
    return status == COMM_OK ? comm_connect(self, address, port_timeout_ms(NULL), joined) : status;
}

int mpi_comm_join(int fd, communicator_t **intercomm)
{
    const comm_process_t process = comm_group_process(comm_self(layer_context), 0);
    hello_t ours = {GREETING, process.job, process.rank}, theirs = {0};
    comm_group_t *self = NULL;
    comm_status_t status = transfer(fd, &ours, sizeof ours, true);

    if (status == COMM_OK)
        status = transfer(fd, &theirs, sizeof theirs, false);
    if (status != COMM_OK)
        return error_of_status(status);
    const int order = memcmp(&ours, &theirs, sizeof ours);
    if (order == 0 || memcmp(ours.greeting, theirs.greeting, sizeof ours.greeting) != 0)
        return error_make(MPI_ERR_OTHER, "the other end of fd is not another process in libcomm's MPI_Comm_join");
    /* The call names no communicator, so other threads may be in collectives on any. */
    int code = error_check(comm_group_create(comm_self(layer_context), (uint64_t)fd, 1, (int[]){0}, &self));
    if (code != MPI_SUCCESS)
        return code;
    code = bridge_intercomm(object_find(KIND_COMM, HANDLE_VALUE(MPI_COMM_SELF)), (side_t){self, 0, order < 0},
                            order < 0 ? accept_by_socket : connect_by_socket, &fd, MPI_ERR_OTHER, intercomm);
    comm_group_free(self);
    return code;
}
