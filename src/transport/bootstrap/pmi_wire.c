#include "transport/bootstrap/pmi_wire.h"

#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/limits.h"
#include "base/system.h"
#include "transport/bootstrap/launcher.h"
#include "transport/os/net_socket.h"

enum {
    REQUEST_MAX = 1024, /* Slurm reads no more, whatever it says of values */
    VALUE_LEAST = 16
};

static bool is_ours(const pmi_wire_t *wire)
{
    struct stat about;

    return fstat(wire->fd, &about) == 0 && about.st_ino == wire->inode;
}

static comm_status_t gone(void)
{
    return error_set(COMM_ERR_UNREACHABLE, "the launcher is gone, or this rank's PMI connection has been closed");
}

static comm_status_t await(int fd, short events, nanos_t deadline)
{
    for (nanos_t now = system_now();; now = system_now()) {
        const nanos_t left = now < deadline ? MIN(deadline - now, SECOND) : 0;

        if (poll(&(struct pollfd){fd, events, 0}, 1, (int)((left + MILLISECOND - 1) / MILLISECOND)) > 0)
            return COMM_OK;
        if (left == 0)
            return error_set(COMM_ERR_TIMEOUT, "the launcher did not answer in time");
    }
}

static comm_status_t send_line(const pmi_wire_t *wire, const char *line, nanos_t deadline)
{
    comm_status_t status = is_ours(wire) ? COMM_OK : gone();

    while (status == COMM_OK && *line) {
        const ssize_t sent = send(wire->fd, line, strlen(line), MSG_NOSIGNAL | MSG_DONTWAIT);

        if (sent >= 0)
            line += sent;
        else
            status = errno == EAGAIN ? await(wire->fd, POLLOUT, deadline) : gone();
    }
    return status;
}

/* Leaves any further line in the socket. */
static comm_status_t receive_line(pmi_wire_t *wire, nanos_t deadline)
{
    for (size_t used = 0; used < sizeof wire->answer;) {
        char *rest = wire->answer + used;
        const comm_status_t status = await(wire->fd, POLLIN, deadline);
        if (status != COMM_OK)
            return status;

        const ssize_t seen = recv(wire->fd, rest, sizeof wire->answer - used, MSG_PEEK | MSG_DONTWAIT);
        char *end = seen > 0 ? memchr(rest, '\n', (size_t)seen) : NULL;
        const ssize_t length = end ? end + 1 - rest : seen;
        if (seen <= 0 || recv(wire->fd, rest, (size_t)length, MSG_DONTWAIT) != length)
            return gone();
        if (end) {
            *end = '\0';
            return COMM_OK;
        }
        used += (size_t)length;
    }
    return error_set(COMM_ERR_IO, "the launcher's PMI answer is longer than %d bytes", PMI_ANSWER_MAX);
}

/* Where the value of the answer's word NAME=VALUE starts, or NULL. `name` includes the `=`. */
static char *field(pmi_wire_t *wire, const char *name)
{
    for (char *at = wire->answer; (at = strstr(at, name)); at++)
        if (at == wire->answer || at[-1] == ' ')
            return at + strlen(name);
    return NULL;
}

static int number_field(pmi_wire_t *wire, const char *name, int fallback)
{
    const char *text = field(wire, name);
    const long number = text ? strtol(text, NULL, 10) : fallback;

    return (int)MAX(MIN(number, INT32_MAX), -1);
}

/* Ends the answer after that value. */
static const char *cut_field(pmi_wire_t *wire, const char *name)
{
    char *text = field(wire, name);

    if (text)
        text[strcspn(text, " ")] = '\0';
    return text ? text : "";
}

static comm_status_t unexpected(const pmi_wire_t *wire)
{
    return error_set(COMM_ERR_IO, "the launcher gave the PMI answer \"%.200s\"", wire->answer);
}

static comm_status_t receive(pmi_wire_t *wire, const char *command, nanos_t deadline)
{
    const comm_status_t status = receive_line(wire, deadline);
    const char *got = status == COMM_OK ? field(wire, "cmd=") : NULL;

    if (got && strcspn(got, " ") == strlen(command) && strncmp(got, command, strlen(command)) == 0)
        return COMM_OK;
    return status == COMM_OK ? unexpected(wire) : status;
}

/* Sends a request, and receives an answer whose command is `answer`. */
PRINTF(4, 5) static comm_status_t ask(pmi_wire_t *wire, const char *answer, nanos_t deadline, const char *format, ...)
{
    char line[REQUEST_MAX];
    va_list args;

    if (wire->broken)
        return error_set(COMM_ERR_UNREACHABLE, "an earlier comm_init gave up on the launcher, and PMI cannot go on");
    va_start(args, format);
    vsnprintf(line, sizeof line, format, args);
    va_end(args);
    comm_status_t status = send_line(wire, line, deadline);
    if (status == COMM_OK)
        status = receive(wire, answer, deadline);
    wire->broken = status != COMM_OK;
    return status;
}

static comm_status_t granted(pmi_wire_t *wire, comm_status_t status)
{
    return status == COMM_OK && number_field(wire, "rc=", 0) != 0 ? unexpected(wire) : status;
}

typedef struct {
    net_address_t target;
    int fd;
} search_t;

static void note_if_connected(int fd, void *arg)
{
    search_t *search = arg;
    net_address_t local;

    if (net_socket_leads_to(fd, &search->target, &local))
        search->fd = fd;
}

/* The launcher knows one connection for each rank, so a second would cut off an MPI in this process. -1 if none. */
static int find_connection(const struct addrinfo *address)
{
    search_t search = {.fd = -1};

    if (net_address_from(address->ai_addr, NULL, &search.target))
        net_each_descriptor(note_if_connected, &search);
    return search.fd;
}

/* Returns the socket, or minus the error. */
static int dial_address(const struct addrinfo *address, nanos_t deadline)
{
    const int fd = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    int error = ETIMEDOUT;

    if (fd < 0)
        return -errno;
    if (connect(fd, address->ai_addr, address->ai_addrlen) != 0 && errno != EINPROGRESS)
        error = errno;
    else if (await(fd, POLLOUT, deadline) == COMM_OK)
        getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof error});
    if (error != 0)
        close(fd);
    return error == 0 ? fd : -error;
}

static comm_status_t dial(const char *place, nanos_t deadline, int *fd)
{
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    const char *colon = place ? strrchr(place, ':') : NULL;
    char host[NI_MAXHOST];
    struct addrinfo *addresses;

    if (!colon || launcher_number("PMI_ID") < 0)
        return error_set(COMM_ERR_UNREACHABLE, "PMI_PORT must be HOST:PORT, and PMI_ID a number");
    snprintf(host, sizeof host, "%.*s", (int)(colon - place), place);
    const int code = getaddrinfo(host, colon + 1, &hints, &addresses);
    if (code != 0)
        return error_set(COMM_ERR_UNREACHABLE, "PMI_PORT=%.200s: %s", place, gai_strerror(code));
    *fd = -1;
    for (const struct addrinfo *address = addresses; address && *fd < 0; address = address->ai_next)
        *fd = find_connection(address);
    for (const struct addrinfo *address = addresses; address && *fd < 0; address = address->ai_next)
        *fd = dial_address(address, deadline);
    freeaddrinfo(addresses);
    return *fd >= 0 ? COMM_OK : error_set(COMM_ERR_UNREACHABLE, "PMI_PORT=%.200s: %s", place, strerror(-*fd));
}

/* A launcher that we have dialled sends size, rank and a debugging flag, in a line each. */
static comm_status_t introduce(pmi_wire_t *wire, nanos_t deadline)
{
    comm_status_t status = ask(wire, "initack", deadline, "cmd=initack pmiid=%d\n", launcher_number("PMI_ID"));

    for (int line = 0; line < 3 && status == COMM_OK; line++) {
        if ((status = receive(wire, "set", deadline)) == COMM_OK) {
            wire->size = number_field(wire, "size=", wire->size);
            wire->rank = number_field(wire, "rank=", wire->rank);
        }
    }
    return status;
}

static comm_status_t learn_store(pmi_wire_t *wire, nanos_t deadline)
{
    comm_status_t status = granted(wire, ask(wire, "maxes", deadline, "cmd=get_maxes\n"));
    if (status != COMM_OK)
        return status;

    const int value_max = number_field(wire, "vallen_max=", 0);
    if (value_max < VALUE_LEAST)
        return unexpected(wire);
    status = granted(wire, ask(wire, "my_kvsname", deadline, "cmd=get_my_kvsname\n"));
    if (status != COMM_OK)
        return status;

    const char *store = cut_field(wire, "kvsname=");
    if (!*store || strlen(store) >= sizeof wire->store)
        return unexpected(wire);
    memcpy(wire->store, store, strlen(store) + 1);
    wire->value_max =
        MIN((size_t)value_max - 1, REQUEST_MAX - sizeof "cmd=put kvsname= key= value=\n" - strlen(store) - PMI_KEY_MAX);
    return COMM_OK;
}

comm_status_t pmi_wire_open(pmi_wire_t *wire, bool dials, nanos_t deadline)
{
    struct stat about;

    *wire = (pmi_wire_t){
        .fd = launcher_number("PMI_FD"), .rank = launcher_number("PMI_RANK"), .size = launcher_number("PMI_SIZE")};
    comm_status_t status = dials ? dial(getenv("PMI_PORT"), deadline, &wire->fd) : COMM_OK;
    if (status != COMM_OK)
        return status;
    if (fstat(wire->fd, &about) != 0 || fcntl(wire->fd, F_SETFD, FD_CLOEXEC) != 0)
        return gone();
    wire->inode = about.st_ino;
    if (dials && (status = introduce(wire, deadline)) != COMM_OK)
        return status;
    if (wire->rank < 0 || wire->rank >= wire->size || wire->size > LIMIT_RANKS)
        return error_set(COMM_ERR_UNREACHABLE, "PMI_RANK and PMI_SIZE are missing or wrong: rank %d of %d", wire->rank,
                         wire->size);
    status = granted(wire, ask(wire, "response_to_init", deadline, "cmd=init pmi_version=1 pmi_subversion=1\n"));
    return status == COMM_OK ? learn_store(wire, deadline) : status;
}

comm_status_t pmi_wire_put(pmi_wire_t *wire, const char *key, const char *value, size_t length, nanos_t deadline)
{
    return granted(wire, ask(wire, "put_result", deadline, "cmd=put kvsname=%s key=%s value=%.*s\n", wire->store, key,
                             (int)length, value));
}

comm_status_t pmi_wire_barrier(pmi_wire_t *wire, nanos_t deadline)
{
    return granted(wire, ask(wire, "barrier_out", deadline, "cmd=barrier_in\n"));
}

comm_status_t pmi_wire_get(pmi_wire_t *wire, const char *key, const char **value, nanos_t deadline)
{
    const comm_status_t status = ask(wire, "get_result", deadline, "cmd=get kvsname=%s key=%s\n", wire->store, key);

    *value = status == COMM_OK && number_field(wire, "rc=", 0) == 0 ? cut_field(wire, "value=") : "";
    return status;
}

comm_status_t pmi_wire_finalize(pmi_wire_t *wire, nanos_t deadline)
{
    const comm_status_t status = ask(wire, "finalize_ack", deadline, "cmd=finalize\n");

    wire->broken = true;
    return status;
}

void pmi_wire_abort(const pmi_wire_t *wire, int exit_code)
{
    char line[64];

    snprintf(line, sizeof line, "cmd=abort exitcode=%d\n", exit_code);
    (void)send_line(wire, line, 0);
}
