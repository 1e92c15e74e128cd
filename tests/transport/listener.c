/* Listeners and connections on loopback, between two managers of this process, and what strangers may do to them. */
#include <criterion/criterion.h>
#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "transport/os/listener_connection.h"

enum {
    LONG = 4 * MIB,
    STRANGERS = 300,
    DESCRIPTORS = 1024
};

static const log_t quiet = {.level = LOG_WARN};
static connection_manager_t server, client;
static listener_t *listener;
static uint8_t pattern[LONG];

static void open_listener(const char *host)
{
    cr_assert(listener_open(&server, host, &listener) == COMM_OK, "%s", comm_last_error());
}

static void close_listener(void)
{
    listener_close(listener);
    listener = NULL;
}

static void set_up(void)
{
    signal(SIGPIPE, SIG_DFL);
    cr_assert(connection_manager_open(&server, 1, 30 * SECOND, &quiet) == COMM_OK);
    cr_assert(connection_manager_open(&client, 1, 30 * SECOND, &quiet) == COMM_OK);
    open_listener(NULL);
    for (size_t i = 0; i < LONG; i++)
        pattern[i] = (uint8_t)(i % 251);
}

static void tear_down(void)
{
    if (listener)
        close_listener();
    connection_manager_close(&client);
    connection_manager_close(&server);
}

TestSuite(listener, .init = set_up, .fini = tear_down, .timeout = 60);

/* Sleeps if both are idle, so a lost wake-up runs into the time-out. */
static void turn(void)
{
    struct pollfd fds[] = {{.fd = server.fd, .events = POLLIN}, {.fd = client.fd, .events = POLLIN}};
    const bool worked = connection_manager_poll(&server);

    if (!connection_manager_poll(&client) && !worked)
        poll(fds, 2, -1);
}

static void drain_server(void)
{
    while (connection_manager_poll(&server))
        continue;
}

static connection_t *dial_to(const listener_address_t *address, size_t length)
{
    connection_t *connection;

    cr_assert(connection_dial(&client, address, &connection) == COMM_OK, "%s", comm_last_error());
    cr_assert(connection_send(connection, pattern, length) == COMM_OK);
    return connection;
}

static connection_t *dial(size_t length)
{
    return dial_to(listener_address(listener), length);
}

static connection_t *take(void)
{
    while (!listener_has_client(listener))
        turn();
    return listener_take(listener);
}

static comm_status_t await(connection_t *connection, size_t expected)
{
    comm_status_t status;
    size_t length;
    void *message;

    while ((status = connection_receive(connection, &message, &length)) == COMM_PENDING)
        turn();
    if (status == COMM_OK) {
        cr_assert(length == expected && memcmp(message, pattern, length) == 0);
        free(message);
    }
    return status;
}

static void check_that_a_client_gets_in(void)
{
    connection_t *calling = dial(7), *answering = take();

    cr_assert(await(answering, 7) == COMM_OK);
    connection_close(calling);
    cr_assert(await(answering, 0) == COMM_ERR_PEER_CLOSED);
    connection_close(answering);
}

static void check_refusal(connection_t *connection, comm_status_t status, const char *words)
{
    cr_assert(await(connection, 0) == status && strstr(comm_last_error(), words), "%s", comm_last_error());
    connection_close(connection);
}

static bool is_tcp(int fd)
{
    int protocol = 0;

    return getsockopt(fd, SOL_SOCKET, SO_PROTOCOL, &protocol, &(socklen_t){sizeof protocol}) == 0 &&
           protocol == IPPROTO_TCP;
}

static int count_sockets(void)
{
    int count = 0;

    for (int fd = 0; fd < DESCRIPTORS; fd++)
        count += is_tcp(fd);
    return count;
}

static size_t heap_used(void)
{
    return mallinfo2().uordblks + mallinfo2().hblkhd;
}

/* A blocking socket to the listener, on which these bytes have been sent. It asserts nothing, which would allocate. */
static int dial_bare(const void *bytes, size_t length)
{
    const net_sockaddr_t to = net_sockaddr(&listener_address(listener)->net);
    const int fd = socket(AF_INET, SOCK_STREAM, 0);

    if (connect(fd, &to.any, sizeof to) || send(fd, bytes, length, MSG_NOSIGNAL) != (ssize_t)length)
        abort();
    return fd;
}

static hello_t good_hello(void)
{
    return (hello_t){{HELLO_MAGIC}, server.version, COMM_PENDING, listener_address(listener)->pass};
}

static void wait_for_server(void)
{
    poll(&(struct pollfd){.fd = server.fd, .events = POLLIN}, 1, -1);
    drain_server();
}

/* ---- Clients ---- */

Test(listener, the_last_message_outlives_its_connection_and_listener)
{
    connection_t *calling = dial(LONG), *answering = take();

    cr_assert(await(answering, LONG) == COMM_OK);
    cr_assert(connection_send(answering, pattern, LONG - 1) == COMM_OK);
    cr_assert(await(calling, LONG - 1) == COMM_OK);
    cr_assert(connection_send(calling, pattern, 1) == COMM_OK);
    cr_assert(await(answering, 1) == COMM_OK);
    cr_assert(connection_send(answering, pattern, 400) == COMM_OK);
    connection_close(answering);
    close_listener();
    cr_assert(await(calling, 400) == COMM_OK);
    check_refusal(calling, COMM_ERR_PEER_CLOSED, "hung up");
    cr_assert(count_sockets() == 0);
}

/* Nobody polls the server, as when a program with COMM_PROGRESS=manual goes on to compute. */
static void check_end_without_server(connection_t *connection)
{
    comm_status_t status;
    size_t length;
    void *message;

    while ((status = connection_receive(connection, &message, &length)) == COMM_PENDING)
        if (!connection_manager_poll(&client))
            poll(&(struct pollfd){.fd = client.fd, .events = POLLIN}, 1, -1);
    cr_assert(status == COMM_ERR_PEER_CLOSED || status == COMM_ERR_UNREACHABLE);
    connection_close(connection);
}

Test(listener, closing_releases_a_client_that_is_being_written_to)
{
    enum {
        BEYOND_THE_SOCKETS = 64 * MIB
    };
    connection_t *calling = dial(1), *answering = take();
    void *message = calloc(1, BEYOND_THE_SOCKETS);

    cr_assert(connection_send(answering, message, BEYOND_THE_SOCKETS) == COMM_OK);
    free(message);
    connection_close(answering);
    close_listener();
    check_end_without_server(calling);
}

Test(listener, closing_releases_a_client_at_any_step)
{
    for (int steps = 0; steps < 6; steps++) {
        connection_t *calling = dial(1);

        for (int step = 0; step < steps; step++)
            connection_manager_poll(step % 2 ? &client : &server);
        close_listener();
        check_end_without_server(calling);
        open_listener(NULL);
    }
}

/* The port is below those that the kernel hands out, so that nobody is given it while it is closed. */
Test(listener, a_port_can_be_reopened_while_its_connections_last)
{
    char host[32];

    close_listener();
    for (int port = 20000 + getpid() % 10000;; port -= 1009) {
        cr_assert(port > 1024, "%s", comm_last_error());
        snprintf(host, sizeof host, "127.0.0.1:%d", port);
        if (listener_open(&server, host, &listener) == COMM_OK)
            break;
    }
    connection_t *calling = dial(1), *answering = take();
    close_listener();
    open_listener(host);
    connection_close(calling);
    connection_close(answering);
}

Test(listener, each_refusal_is_named)
{
    listener_address_t address = *listener_address(listener);

    address.pass.token[15] ^= 1;
    check_refusal(dial_to(&address, LONG), COMM_ERR_ACCESS, "token");
    address.pass.instance[0] ^= 1;
    check_refusal(dial_to(&address, LONG), COMM_ERR_UNREACHABLE, "new address");
    client.version++;
    check_refusal(dial(1), COMM_ERR_UNREACHABLE, "wire version");
    cr_assert(!listener_has_client(listener) && count_sockets() == 1);
}

Test(listener, clients_are_taken_in_the_order_of_their_coming)
{
    connection_t *calling[2 * LISTENER_CALLERS];

    for (size_t i = 0; i < COUNT_OF(calling); i++)
        calling[i] = dial(1 + i);
    for (size_t i = 0; i < COUNT_OF(calling); i++) {
        connection_t *answering = take();

        cr_assert(await(answering, 1 + i) == COMM_OK);
        connection_close(answering);
        connection_close(calling[i]);
    }
}

Test(listener, clients_may_hang_up_at_any_step)
{
    unsigned seed = 1;
    size_t heap = 0;

    for (int round = 0; round < 200; round++) {
        if (round == 10)
            heap = heap_used();
        connection_t *connection = dial(round % 2 ? 100 : LONG);

        for (int step = rand_r(&seed) % 12; step > 0; step--)
            connection_manager_poll(rand_r(&seed) % 2 ? &server : &client);
        connection_close(connection);
    }
    for (drain_server(); count_sockets() > 1;)
        wait_for_server();
    cr_assert(!listener_has_client(listener));
    cr_assert(heap_used() < heap + 16 * KIB, "%zu bytes, from %zu", heap_used(), heap);
    check_that_a_client_gets_in();
}

Test(listener, writing_to_a_client_that_has_gone_raises_no_signal)
{
    connection_t *calling = dial(1), *answering = take();

    cr_assert(await(answering, 1) == COMM_OK);
    connection_close(calling);
    for (int i = 0; i < 3; i++)
        cr_assert(connection_send(answering, pattern, LONG) == COMM_OK);
    check_refusal(answering, COMM_ERR_PEER_CLOSED, "it ");
}

Test(listener, a_hello_and_a_message_may_come_byte_by_byte)
{
    const hello_t hello = good_hello();
    char stream[sizeof hello + sizeof(uint64_t) + 5];

    memcpy(stream, &hello, sizeof hello);
    memcpy(stream + sizeof hello, &(uint64_t){5}, sizeof(uint64_t));
    memcpy(stream + sizeof stream - 5, pattern, 5);
    const int fd = dial_bare("", 0);
    for (size_t i = 0; i < sizeof stream; i++) {
        cr_assert(!listener_has_client(listener) && send(fd, &stream[i], 1, 0) == 1);
        wait_for_server();
    }
    connection_t *answering = take();
    cr_assert(await(answering, 5) == COMM_OK);
    connection_close(answering);
}

Test(listener, a_client_that_sends_out_of_turn_is_dropped)
{
    const struct {
        hello_t hello;
        char messages[2 * (sizeof(uint64_t) + 1)];
    } stream = {good_hello(), {0}};
    const int fd = dial_bare(&stream, sizeof stream);

    wait_for_server();
    cr_assert(!listener_has_client(listener) && close(fd) == 0 && count_sockets() == 1);
}

/* ---- Strangers ---- */

/* They send nothing, a part of a hello, noise, or a hello with the wrong token and a huge length behind it. */
static int be_stranger(unsigned number)
{
    hello_t hellos[2] = {good_hello()};

    hellos[0].pass.token[number % 16] ^= 1;
    memset(&hellos[1], 0x7f, sizeof hellos[1]);
    switch (number % 4) {
    case 0:
        return dial_bare("", 0);
    case 1:
        return dial_bare(hellos, 1 + number % (sizeof(hello_t) - 1));
    case 2:
        return dial_bare(pattern + number, number);
    default:
        return dial_bare(hellos, sizeof hellos);
    }
}

Test(listener, strangers_get_no_memory_and_few_descriptors_and_hold_up_no_client)
{
    const size_t heap = heap_used();
    int most = 0;

    for (int count = 1; count <= STRANGERS; count++) {
        be_stranger(count);
        drain_server();
        const int held = count_sockets() - count - 1;
        most = MAX(most, held);
    }
    const size_t heap_after = heap_used();
    cr_assert(heap_after == heap);
    cr_assert(most > 0 && most <= LISTENER_CALLERS, "%d", most);
    cr_assert(!listener_has_client(listener));

    /* Between two crowds, in one backlog. */
    for (unsigned i = 0; i < STRANGERS / 3; i++)
        be_stranger(i);
    connection_t *calling = dial(7);
    for (unsigned i = 0; i < STRANGERS / 3; i++)
        be_stranger(i);
    connection_t *answering = take();
    cr_assert(await(answering, 7) == COMM_OK && calling->dials == 1);
    connection_close(calling);
    connection_close(answering);
}

Test(listener, noise_gets_no_answer)
{
    const int fd = dial_bare("GET /", 5);
    char byte;

    wait_for_server();
    cr_assert(recv(fd, &byte, 1, 0) <= 0);
}

/* The test takes the place of the listener on another port, and gives `answer` to each call before it hangs up. */
static void check_foreign_server(const char *answer, int calls, const char *words)
{
    listener_address_t address = *listener_address(listener);
    const int port = socket(AF_INET, SOCK_STREAM, 0);

    address.net.port = 0;
    const net_sockaddr_t at = net_sockaddr(&address.net);
    cr_assert(bind(port, &at.any, sizeof at) == 0 && listen(port, 1) == 0 && net_local_end(port, &address.net));
    connection_t *calling = dial_to(&address, 1);
    for (int call = 0; call < calls; call++) {
        while (poll(&(struct pollfd){.fd = port, .events = POLLIN}, 1, 1) == 0)
            connection_manager_poll(&client);
        const int fd = accept(port, NULL, NULL);
        cr_assert(send(fd, answer, strlen(answer), 0) >= 0 && close(fd) == 0);
    }
    check_refusal(calling, COMM_ERR_UNREACHABLE, words);
    close(port);
}

Test(listener, a_client_dials_again_when_dropped_and_names_a_foreign_server)
{
    check_foreign_server("", 4, "hangs up without an answer");
    check_foreign_server("SSH-2.0", 1, "something other than libcomm");
}

/* ---- The process ---- */

Test(listener, sockets_close_on_exec_and_in_a_forked_child)
{
    const int stranger = dial_bare((const char[]){HELLO_MAGIC}, 1);
    connection_t *calling = dial(1), *answering = take();
    int status;

    for (int fd = 0; fd < DESCRIPTORS; fd++)
        cr_assert(!is_tcp(fd) || fd == stranger || fcntl(fd, F_GETFD) & FD_CLOEXEC);
    cr_assert(count_sockets() == 5);
    const pid_t child = fork();
    if (child == 0)
        _exit(count_sockets() != 1);
    cr_assert(waitpid(child, &status, 0) == child && status == 0);
    cr_assert(await(answering, 1) == COMM_OK && connection_send(answering, pattern, 2) == COMM_OK);
    cr_assert(await(calling, 2) == COMM_OK);
    connection_close(calling);
    connection_close(answering);
}

/* The copies stand for a child of posix_spawn that has not called exec yet. */
Test(listener, closing_takes_effect_while_another_process_shares_the_sockets)
{
    const listener_address_t address = *listener_address(listener);
    connection_t *calling = dial(1), *answering = take();

    for (int fd = 0; fd < DESCRIPTORS / 2; fd++)
        cr_assert(!is_tcp(fd) || fcntl(fd, F_DUPFD, DESCRIPTORS / 2) >= 0);
    connection_close(answering);
    close_listener();
    check_refusal(calling, COMM_ERR_PEER_CLOSED, "hung up");
    check_refusal(dial_to(&address, 1), COMM_ERR_UNREACHABLE, "closed");
    cr_assert(!connection_manager_poll(&server));
}

Test(listener, a_shortage_of_descriptors_passes_with_one_warning_and_no_spinning)
{
    const int noise = memfd_create("noise", MFD_CLOEXEC), err = dup(STDERR_FILENO);
    connection_t *calling = dial(7), *refused;
    struct rlimit files;
    char text[4096] = "";

    dup2(noise, STDERR_FILENO);
    cr_assert(getrlimit(RLIMIT_NOFILE, &files) == 0);
    cr_assert(setrlimit(RLIMIT_NOFILE, &(struct rlimit){3, files.rlim_max}) == 0);
    wait_for_server();
    const bool spins = connection_manager_poll(&server) || poll(&(struct pollfd){server.fd, POLLIN, 0}, 1, 0);
    const comm_status_t status = connection_dial(&client, listener_address(listener), &refused);
    cr_assert(setrlimit(RLIMIT_NOFILE, &files) == 0);
    cr_assert(!spins && status == COMM_ERR_LIMIT);

    connection_t *answering = take();
    dup2(err, STDERR_FILENO);
    cr_assert(pread(noise, text, sizeof text - 1, 0) > 0 && strstr(text, "ulimit -n"));
    cr_assert(!strstr(strstr(text, "ulimit -n") + 1, "ulimit -n"), "%s", text);
    connection_close(calling);
    connection_close(answering);
}

Test(listener, strangers_give_up_their_descriptors_when_there_are_no_others)
{
    struct rlimit files;

    dial_bare((const char[]){HELLO_MAGIC}, 1);
    connection_t *calling = dial(7);
    const int last = dup(server.fd);
    cr_assert(close(last) == 0 && getrlimit(RLIMIT_NOFILE, &files) == 0);
    cr_assert(setrlimit(RLIMIT_NOFILE, &(struct rlimit){last + 1, files.rlim_max}) == 0);
    connection_t *answering = take();
    cr_assert(setrlimit(RLIMIT_NOFILE, &files) == 0 && await(answering, 7) == COMM_OK);
    connection_close(calling);
    connection_close(answering);
}
