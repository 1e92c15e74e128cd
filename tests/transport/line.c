/* Listeners and lines on real UCP, between two boards of this process. */
#include <malloc.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fixture.h"
#include "transport/listener.h"
#include "transport/os/net_socket.h"

static const log_t quiet = {.level = LOG_WARN};
static switchboard_t server, client;
static listener_t listener;

static void open_boards(void)
{
    cr_assert(switchboard_open(&server, 1, 30 * SECOND, &quiet) == COMM_OK);
    cr_assert(switchboard_open(&client, 1, 30 * SECOND, &quiet) == COMM_OK);
    cr_assert(listener_open(&listener, &server, NULL) == COMM_OK, "%s", comm_last_error());
    for (size_t i = 0; i < PATTERN_SIZE; i++)
        pattern[i] = (uint8_t)(i % 251);
}

static void close_boards(void)
{
    if (!list_empty(&server.listeners))
        listener_close(&listener);
    switchboard_close(&client);
    switchboard_close(&server);
}

TestSuite(line, .init = open_boards, .fini = close_boards, .timeout = 60);

/* Sleeps if both are idle, so a lost wake-up runs into the time-out. */
static void turn(void)
{
    struct pollfd fds[] = {{.fd = server.fd, .events = POLLIN}, {.fd = client.fd, .events = POLLIN}};
    const bool worked = switchboard_poll(&server);

    if (!switchboard_poll(&client) && !worked)
        poll(fds, 2, -1);
}

static line_t *dial(size_t length)
{
    line_t *line;

    cr_assert(line_dial(&client, &listener.address, &line) == COMM_OK, "%s", comm_last_error());
    cr_assert(line_send(line, pattern, length) == COMM_OK);
    return line;
}

static line_t *take(void)
{
    while (!listener_has_client(&listener))
        turn();
    return listener_take(&listener);
}

static comm_status_t await(line_t *line, size_t expected)
{
    comm_status_t status;
    size_t length;
    void *letter;

    while ((status = line_receive(line, &letter, &length)) == COMM_PENDING)
        turn();
    if (status == COMM_OK) {
        cr_assert(length == expected && memcmp(letter, pattern, length) == 0);
        free(letter);
    }
    return status;
}

static void count_socket(int fd, void *count)
{
    net_address_t local, remote;

    *(int *)count += net_socket_ends(fd, &local, &remote);
}

static int count_sockets(void)
{
    int count = 0;

    net_each_descriptor(count_socket, &count);
    return count;
}

static size_t heap_used(void)
{
    return mallinfo2().uordblks + mallinfo2().hblkhd;
}

Test(line, the_last_letter_outlives_its_line_and_listener)
{
    line_t *calling = dial(PATTERN_SIZE), *answering = take();

    cr_assert(await(answering, PATTERN_SIZE) == COMM_OK);
    cr_assert(line_send(answering, pattern, PATTERN_SIZE - 1) == COMM_OK);
    cr_assert(await(calling, PATTERN_SIZE - 1) == COMM_OK);
    cr_assert(line_send(calling, pattern, 1) == COMM_OK);
    cr_assert(await(answering, 1) == COMM_OK);
    cr_assert(line_send(answering, pattern, 400) == COMM_OK);
    line_close(answering);
    listener_close(&listener);
    cr_assert(await(calling, 400) == COMM_OK);
    cr_assert(await(calling, 0) == COMM_ERR_PEER_CLOSED);
    line_close(calling);
    while (!list_empty(&server.stations))
        turn();
    cr_assert(count_sockets() == 0);
}

/* Nobody polls the server, as when a program with COMM_PROGRESS=manual goes on to compute. */
static comm_status_t await_end_alone(line_t *line)
{
    comm_status_t status;
    size_t length;
    void *letter;

    while ((status = line_receive(line, &letter, &length)) >= COMM_OK) {
        if (status == COMM_OK)
            free(letter);
        else if (!switchboard_poll(&client))
            poll(&(struct pollfd){.fd = client.fd, .events = POLLIN}, 1, -1);
    }
    line_close(line);
    return status;
}

Test(line, closing_the_listener_releases_a_client_that_is_being_written_to)
{
    enum {
        BEYOND_THE_SOCKETS = 64 * MIB
    };
    line_t *calling = dial(1), *answering = take();
    void *letter = calloc(1, BEYOND_THE_SOCKETS);

    cr_assert(line_send(answering, letter, BEYOND_THE_SOCKETS) == COMM_OK);
    free(letter);
    line_close(answering);
    listener_close(&listener);
    const comm_status_t status = await_end_alone(calling);
    cr_assert(status == COMM_ERR_PEER_CLOSED || status == COMM_ERR_UNREACHABLE);
}

/* A first letter can overtake the end of UCX's handshake, which our answer has to wait for. */
Test(line, closing_the_listener_releases_a_client_that_has_just_come)
{
    for (int round = 0; round < 40; round++) {
        line_t *calling = dial(1);

        while (!listener_has_client(&listener)) {
            switchboard_poll(&client);
            switchboard_poll(&server);
        }
        listener_close(&listener);
        const comm_status_t status = await_end_alone(calling);
        cr_assert(status == COMM_ERR_PEER_CLOSED || status == COMM_ERR_UNREACHABLE);
        cr_assert(listener_open(&listener, &server, NULL) == COMM_OK, "%s", comm_last_error());
    }
}

/* The port is below those that the kernel hands out, so that nobody is given it while it is closed. */
Test(line, a_port_can_be_reopened_while_its_connections_last)
{
    char place[32];

    listener_close(&listener);
    for (int port = 20000 + getpid() % 10000;; port -= 1009) {
        cr_assert(port > 1024, "%s", comm_last_error());
        snprintf(place, sizeof place, "127.0.0.1:%d", port);
        if (listener_open(&listener, &server, place) == COMM_OK)
            break;
    }
    line_t *calling = dial(1), *answering = take();
    listener_close(&listener);
    cr_assert(listener_open(&listener, &server, place) == COMM_OK, "%s", comm_last_error());
    line_close(calling);
    line_close(answering);
}

Test(line, a_forked_child_is_told_that_ucx_is_of_no_use_to_it)
{
    const pid_t child = fork();
    line_t *line;
    int status;

    if (child == 0)
        _exit(line_dial(&client, &listener.address, &line) != COMM_ERR_UNSUPPORTED ||
              !strstr(comm_last_error(), "exec"));
    cr_assert(waitpid(child, &status, 0) == child && status == 0);
}

Test(line, another_wire_version_is_named)
{
    client.version++;
    line_t *line = dial(1);

    cr_assert(await(line, 0) == COMM_ERR_UNREACHABLE && strstr(comm_last_error(), "wire version"));
    cr_assert(!listener_has_client(&listener));
    line_close(line);
}

Test(line, clients_may_hang_up_at_any_step)
{
    unsigned seed = 1;
    size_t heap = 0;

    for (int round = 0; round < 60; round++) {
        if (round == 10)
            heap = heap_used();
        line_t *line = dial(round % 2 ? 100 : PATTERN_SIZE / 4);

        for (int step = rand_r(&seed) % 12; step > 0; step--, usleep(50))
            switchboard_poll(rand_r(&seed) % 2 ? &server : &client);
        line_close(line);
    }
    while (count_sockets() > 2) /* the listener's, and its worker's */
        if (!switchboard_poll(&server))
            usleep(100); /* UCX's thread closes some, and wakes nobody */
    cr_assert(!listener_has_client(&listener));
    cr_assert(heap_used() < heap + PATTERN_SIZE, "%zu bytes, from %zu", heap_used(), heap);

    line_t *calling = dial(7), *answering = take();
    cr_assert(await(answering, 7) == COMM_OK);
    line_close(calling);
    cr_assert(await(answering, 0) == COMM_ERR_PEER_CLOSED);
    line_close(answering);
}

/* UCX's thread tries to accept without a pause, and would complain each time. */
Test(line, a_shortage_of_descriptors_passes_with_one_line)
{
    const int noise = memfd_create("noise", MFD_CLOEXEC), out = dup(STDOUT_FILENO);
    const int visitor = socket(AF_INET, SOCK_STREAM, 0);
    const net_sockaddr_t to = net_sockaddr(&listener.address.net);
    struct rlimit files;
    char text[4096] = "";

    dup2(noise, STDOUT_FILENO);
    cr_assert(getrlimit(RLIMIT_NOFILE, &files) == 0);
    cr_assert(setrlimit(RLIMIT_NOFILE, &(struct rlimit){3, files.rlim_max}) == 0);
    cr_assert(connect(visitor, &to.any, sizeof to) == 0 && shutdown(visitor, SHUT_WR) == 0);
    while (pread(noise, text, sizeof text - 1, 0) == 0)
        usleep(1000);
    usleep(10000);
    cr_assert(setrlimit(RLIMIT_NOFILE, &files) == 0);

    line_t *calling = dial(7), *answering = take();
    dup2(out, STDOUT_FILENO);
    cr_assert(pread(noise, text, sizeof text - 1, 0) > 0 && strstr(text, "ulimit -n"));
    cr_assert(!strstr(strstr(text, "ulimit -n") + 1, "ulimit -n"), "%s", text);
    line_close(calling);
    line_close(answering);
}
