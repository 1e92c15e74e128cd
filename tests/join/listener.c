/* Listeners, addresses, and the ways in which a join ends short of a group. Each rank's clients are contexts of its
 * own.
 */
#include <arpa/inet.h>
#include <errno.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "pair.h"

static int port_of(const comm_listener_t *listener)
{
    return (int)strtol(strrchr(comm_listener_address(listener), ':') + 1, NULL, 10);
}

/* A bare connection to 127.0.0.`last`, or minus the error. */
static int dial_bare(int last, int port)
{
    const struct sockaddr_in to = {
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr.s_addr = htonl(0x7f000000 + last)};
    const int fd = socket(AF_INET, SOCK_STREAM, 0);

    CHECK(fd >= 0);
    if (connect(fd, (const struct sockaddr *)&to, sizeof to) == 0)
        return fd;
    const int error = errno;
    close(fd);
    return -error;
}

static comm_request_t *call(comm_context_t *client, const char *address, comm_group_t **joined)
{
    comm_request_t *request;

    OK(comm_iconnect(comm_self(client), address, joined, &request));
    return request;
}

/* Returns our end of the group. */
static comm_group_t *admit(const job_t *job, comm_listener_t *listener, comm_context_t *client)
{
    comm_group_t *ours, *theirs;
    comm_request_t *request = call(client, comm_listener_address(listener), &theirs);
    char word[5];

    OK(comm_accept(comm_self(job->context), listener, -1, &ours));
    OK(comm_wait(&request, NULL));
    CHECK(comm_rank(ours) == 0 && comm_rank(theirs) == 1);
    OK(comm_send(theirs, 0, 0, "word", sizeof word));
    OK(comm_recv(ours, 1, 0, word, sizeof word, NULL));
    CHECK(strcmp(word, "word") == 0);
    OK(comm_group_free(theirs));
    return ours;
}

/* The sockets on which this process listens, all of which must be on the loopback address. */
static int count_ports(void)
{
    int count = 0;

    for (int fd = 0; fd < 1024; fd++) {
        struct sockaddr_in6 at = {0};
        int listening = 0;

        if (getsockopt(fd, SOL_SOCKET, SO_ACCEPTCONN, &listening, &(socklen_t){sizeof listening}) || !listening ||
            getsockname(fd, (struct sockaddr *)&at, &(socklen_t){sizeof at}) || at.sin6_family == AF_UNIX)
            continue;
        CHECK(at.sin6_family == AF_INET && ((struct sockaddr_in *)&at)->sin_addr.s_addr == htonl(INADDR_LOOPBACK));
        count++;
    }
    return count;
}

static void hosts(const job_t *job)
{
    static const char *const good[] = {NULL, "", "localhost", "lo", "lo:0", " 127.0.0.1:0\n"};
    static const char *const bad[] = {
        "no-such-device", "127.0.0.1:65536", "127.0.0.1:x", "[::1", "lo:", "192.0.2.1", "127.0.0.2"};
    comm_listener_t *listener, *second;
    char host[32];

    for (size_t i = 0; i < JOB_COUNT(good); i++) {
        OK(comm_listen(job->context, good[i], &listener));
        CHECK(strncmp(comm_listener_address(listener), "comm://127.0.0.1:", 17) == 0);
        comm_listener_close(listener);
    }
    for (size_t i = 0; i < JOB_COUNT(bad); i++)
        CHECK(comm_listen(job->context, bad[i], &listener) == COMM_ERR_INVALID);
    REFUSED(comm_listen(job->context, NULL, NULL), COMM_ERR_INVALID, "listener");
    CHECK(comm_listener_address(NULL) == NULL);
    comm_listener_close(NULL);

    const int before = count_ports();
    OK(comm_listen(job->context, "127.0.0.1", &listener));
    CHECK(dial_bare(30, port_of(listener)) == -ECONNREFUSED && count_ports() > before);
    snprintf(host, sizeof host, "127.0.0.1:%d", port_of(listener));
    REFUSED(comm_listen(job->context, host, &second), COMM_ERR_IO, host);
    comm_listener_close(listener);
    CHECK(count_ports() == before);
}

/* Below the ports that the kernel hands out, so that nobody is given this one while it is closed. */
static comm_listener_t *listen_on_own_port(const job_t *job, char host[32])
{
    comm_listener_t *listener;

    for (int port = 10000 + getpid() % 10000;; port += 1009) {
        snprintf(host, 32, "127.0.0.1:%d", port);
        if (comm_listen(job->context, host, &listener) == COMM_OK)
            return listener;
        CHECK(port < 30000);
    }
}

static void addresses(const job_t *job)
{
    static const char *const malformed[] = {NULL, "", "comm://", "127.0.0.1:1", "comm://127.0.0.1:1/00/00"};
    comm_context_t *client = lone_context(NULL, NULL);
    comm_group_t *self = comm_self(client), *joined;
    comm_listener_t *listener;
    char address[ADDRESS_MAX], host[32];

    for (size_t i = 0; i < JOB_COUNT(malformed); i++)
        REFUSED(comm_connect(self, malformed[i], -1, &joined), COMM_ERR_INVALID, "address");

    listener = listen_on_own_port(job, host);
    const size_t last = (size_t)snprintf(address, sizeof address, "%s", comm_listener_address(listener)) - 1;
    const char digit = address[last];
    address[last] = '\0';
    REFUSED(comm_connect(self, address, -1, &joined), COMM_ERR_INVALID, "malformed");
    address[last] = digit == '0' ? '1' : '0';
    REFUSED(comm_connect(self, address, -1, &joined), COMM_ERR_ACCESS, "token");
    address[last] = digit;

    OK(comm_group_free(admit(job, listener, client)));
    comm_listener_close(listener);
    REFUSED(comm_connect(self, address, -1, &joined), COMM_ERR_UNREACHABLE, "closed");
    OK(comm_listen(job->context, host, &listener));
    REFUSED(comm_connect(self, address, -1, &joined), COMM_ERR_UNREACHABLE, "new address");
    OK(comm_group_free(admit(job, listener, client)));
    OK(comm_finalize(client));
}

/* Most say nothing. The others send noise. */
static void strangers(const job_t *job)
{
    comm_context_t *client = lone_context(NULL, NULL);
    comm_listener_t *listener;
    char noise[3][4000];
    int fds[100];

    job_fill(noise[0], sizeof noise[0], 1);
    memset(noise[1], 0, sizeof noise[1]);
    memset(noise[2], 0xff, sizeof noise[2]);
    OK(comm_listen(job->context, NULL, &listener));
    for (size_t i = 0; i < JOB_COUNT(fds); i++) {
        CHECK((fds[i] = dial_bare(1, port_of(listener))) >= 0);
        if (i % 4 == 0)
            CHECK(send(fds[i], noise[i % 3], 1 + i * i / 3, MSG_NOSIGNAL) > 0);
    }
    OK(comm_group_free(admit(job, listener, client)));
    for (size_t i = 0; i < JOB_COUNT(fds); i++)
        close(fds[i]);
    OK(comm_finalize(client));
}

/* A listener that is closed at any moment of a client's approach. */
static void closings(const job_t *job)
{
    comm_context_t *client = lone_context(NULL, NULL);
    comm_listener_t *listener;
    comm_group_t *joined;

    for (int delay = 0; delay < 4000; delay += 100) {
        OK(comm_listen(job->context, NULL, &listener));
        comm_request_t *request = call(client, comm_listener_address(listener), &joined);
        for (const double end = comm_time() + delay / 1e6; comm_time() < end;)
            comm_progress(client);
        comm_listener_close(listener);
        CHECK(comm_wait(&request, NULL) == COMM_ERR_UNREACHABLE);
    }
    OK(comm_finalize(client));
}

static void queue(const job_t *job)
{
    enum {
        CLIENTS = 4
    };
    comm_context_t *clients[CLIENTS];
    comm_request_t *calls[CLIENTS];
    comm_group_t *theirs[CLIENTS], *ours;
    comm_listener_t *listener;
    size_t index;

    OK(comm_listen(job->context, NULL, &listener));
    for (size_t i = 0; i < CLIENTS; i++) {
        clients[i] = lone_context(NULL, NULL);
        calls[i] = call(clients[i], comm_listener_address(listener), &theirs[i]);
    }
    for (size_t i = 1; i < CLIENTS; i++) {
        size_t heard;

        OK(comm_accept(comm_self(job->context), listener, -1, &ours));
        OK(comm_wait_any(CLIENTS, calls, -1, &index, NULL));
        OK(comm_send(theirs[index], 0, 0, &index, sizeof index));
        OK(comm_recv(ours, 1, 0, &heard, sizeof heard, NULL));
        CHECK(heard == index);
    }
    comm_listener_close(listener);
    CHECK(comm_wait_any(CLIENTS, calls, -1, &index, NULL) == COMM_ERR_UNREACHABLE);
    for (size_t i = 0; i < CLIENTS; i++)
        OK(comm_finalize(clients[i]));
}

/* A client in manual progress sends its first message and then makes no call. It gets another turn when it does. */
static void stalled(const job_t *job)
{
    comm_context_t *slow = lone_context(NULL, "manual"), *quick = lone_context(NULL, NULL);
    comm_group_t *ours, *theirs;
    comm_listener_t *listener;
    comm_request_t *accept;
    char text[4096] = "";
    int ends[2];

    OK(comm_listen(job->context, NULL, &listener));
    comm_request_t *request = call(slow, comm_listener_address(listener), &theirs);
    for (int turn = 0; turn < 20; turn++, job_sleep(2))
        CHECK(comm_test(&request, NULL) == COMM_PENDING);
    CHECK(pipe(ends) == 0);
    OK(comm_context_dump(slow, ends[1]));
    CHECK(read(ends[0], text, sizeof text - 1) > 0 && strstr(text, "to accept at 127.0.0.1:"));
    close(ends[0]);
    close(ends[1]);

    OK(comm_group_free(admit(job, listener, quick)));
    OK(comm_iaccept(comm_self(job->context), listener, &ours, &accept));
    OK(comm_wait(&request, NULL));
    OK(comm_wait(&accept, NULL));
    OK(comm_finalize(slow));
    OK(comm_finalize(quick));
}

/* A child must not keep the port of a parent that has gone. */
static void forked(const job_t *job)
{
    comm_listener_t *listener;
    int status, found = 0;

    OK(comm_listen(job->context, NULL, &listener));
    const int port = port_of(listener);
    const pid_t child = fork();
    for (int fd = 0; child == 0 && fd < 1024; fd++) {
        struct sockaddr_in at = {0};
        found += getsockname(fd, (struct sockaddr *)&at, &(socklen_t){sizeof at}) == 0 && at.sin_family == AF_INET &&
                 ntohs(at.sin_port) == port;
    }
    if (child == 0)
        _exit(found);
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    const int fd = dial_bare(1, port);
    CHECK(fd >= 0 && close(fd) == 0);
}

/* Joining over shared memory needs no UCX, so a child can do it although its parent had a listener at the fork. */
static void child_joins(const job_t *job)
{
    comm_context_t *parent = lone_context(NULL, "manual");
    comm_listener_t *listener;
    comm_group_t *joined;
    int status, word = 0;

    (void)job;
    OK(comm_listen(parent, NULL, &listener));
    const pid_t child = fork();
    if (child == 0) {
        comm_context_t *own = lone_context(NULL, "manual");

        OK(comm_connect(comm_self(own), comm_listener_address(listener), -1, &joined));
        OK(comm_send(joined, 0, 0, &(int){42}, sizeof word));
        OK(comm_recv(joined, 0, 0, NULL, 0, NULL));
        _exit(0);
    }
    OK(comm_accept(comm_self(parent), listener, -1, &joined));
    OK(comm_recv(joined, 1, 0, &word, sizeof word, NULL));
    OK(comm_send(joined, 1, 0, NULL, 0));
    CHECK(word == 42 && waitpid(child, &status, 0) == child && status == 0);
    OK(comm_finalize(parent));
}

/* Every member gets the same status, and the group goes on working. */
static void endings(const job_t *job)
{
    comm_listener_t *listener = NULL;
    char address[ADDRESS_MAX] = "";
    comm_request_t *request;
    comm_group_t *joined;

    REFUSED(comm_accept(job->world, NULL, -1, &joined), COMM_ERR_INVALID, "listener");
    REFUSED(comm_connect(job->world, "nowhere", -1, &joined), COMM_ERR_INVALID, "malformed");
    if (job->rank == 0) {
        OK(comm_listen(job->context, NULL, &listener));
        snprintf(address, sizeof address, "%s", comm_listener_address(listener));
    }
    CHECK(comm_accept(job->world, listener, 0, &joined) == COMM_PENDING);
    CHECK(comm_connect(job->world, address, 1, &joined) == COMM_PENDING);
    CHECK((job->rank ? comm_connect(job->world, address, -1, &joined)
                     : comm_accept(job->world, listener, -1, &joined)) == COMM_ERR_MISMATCH);
    for (int canceler = 0; canceler < job->size; canceler++) {
        OK(comm_iaccept(job->world, listener, &joined, &request));
        OK(comm_barrier(job->world));
        if (job->rank == canceler)
            OK(comm_cancel(request));
        CHECK(comm_wait(&request, NULL) == COMM_ERR_CANCELED);
    }
    OK(comm_iaccept(job->world, listener, &joined, &request));
    comm_listener_close(listener);
    REFUSED(comm_wait(&request, NULL), COMM_ERR_CANCELED, "closed");
    exercise(job->context, job->world);
}

static void abandoned(const job_t *job)
{
    comm_request_t *requests[2];
    comm_listener_t *listener;
    comm_group_t *group, *joined;

    OK(comm_listen(job->context, NULL, &listener));
    OK(comm_iaccept(comm_self(job->context), listener, &joined, &requests[0]));
    requests[1] = call(job->context, comm_listener_address(listener), &joined);
    REFUSED(comm_wait(&requests[1], NULL), COMM_ERR_INVALID, "both sides");
    REFUSED(comm_wait(&requests[0], NULL), COMM_ERR_INVALID, "both sides");

    OK(comm_group_dup(job->world, &group));
    OK(comm_iaccept(group, listener, &joined, &requests[0]));
    OK(comm_barrier(job->world));
    if (job->rank == 1)
        OK(comm_group_revoke(group));
    CHECK(comm_wait(&requests[0], NULL) == COMM_ERR_REVOKED);

    OK(comm_group_dup(comm_self(job->context), &group));
    OK(comm_iaccept(group, listener, &joined, &requests[0]));
    OK(comm_group_free(group));
    CHECK(comm_wait(&requests[0], NULL) == COMM_ERR_CANCELED);
    OK(comm_iaccept(job->world, listener, &joined, &requests[0])); /* left to finalize */
}

static void no_common_lane(const job_t *job)
{
    comm_context_t *near = lone_context("shm", NULL), *far = lone_context("lo", NULL);
    comm_listener_t *listener;
    comm_group_t *joined;

    OK(comm_listen(near, NULL, &listener));
    comm_request_t *request = call(far, comm_listener_address(listener), &joined);
    REFUSED(comm_accept(comm_self(near), listener, -1, &joined), COMM_ERR_UNREACHABLE, "COMM_LANES");
    REFUSED(comm_wait(&request, NULL), COMM_ERR_UNREACHABLE, "COMM_LANES");

    /* A job that chooses its own lanes opens the one that it needs. */
    OK(comm_listen(job->context, NULL, &listener));
    OK(comm_group_free(admit(job, listener, far)));
    OK(comm_finalize(near));
    OK(comm_finalize(far));
}

int main(int argc, char **argv)
{
    static const job_case_t cases[] = {
        {"hosts", hosts, false},
        {"addresses", addresses, false},
        {"strangers", strangers, false},
        {"closings", closings, false},
        {"queue", queue, false},
        {"stalled", stalled, false},
        {"forked", forked, false},
        {"child_joins", child_joins, false},
        {"endings", endings, false},
        {"abandoned", abandoned, false},
        {"no_common_lane", no_common_lane, false},
    };

    return job_main(argc, argv, cases, JOB_COUNT(cases));
}
