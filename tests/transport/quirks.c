/* The workarounds in transport/ucx/quirks*: deaths, children, signals and what UCX prints. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <linux/filter.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fixture.h"
#include "transport/os/net_socket.h"
#include "transport/ucx/device.h"

TestSuite(quirks, .timeout = 60);

typedef struct {
    int file, out, error;
} capture_t;

static capture_t capture_begin(void)
{
    const capture_t capture = {memfd_create("output", MFD_CLOEXEC), dup(STDOUT_FILENO), dup(STDERR_FILENO)};

    dup2(capture.file, STDOUT_FILENO);
    dup2(capture.file, STDERR_FILENO);
    return capture;
}

/* What was printed meanwhile. */
static const char *capture_end(const capture_t *capture)
{
    static char text[4096];

    fflush(NULL);
    dup2(capture->out, STDOUT_FILENO);
    dup2(capture->error, STDERR_FILENO);

    const ssize_t length = pread(capture->file, text, sizeof text - 1, 0);
    cr_assert(length >= 0);
    text[length] = '\0';
    return text;
}

/* Closes `dying` with an endpoint open to it, which the other end must find refused without a word from UCX. */
static void expect_death(end_t *survivor, end_t *dying, endpoint_t *endpoint)
{
    const size_t length = dying->device->address_length;
    const capture_t capture = capture_begin();
    const device_ops_t *ops = endpoint->device->ops;
    char address[DEVICE_ADDRESS_MAX];
    tracked_t sent;

    memcpy(address, dying->device->address, length);
    end_close(dying);
    RUN_UNTIL(survivor->failures == 1);
    end_send(endpoint, 1, 8, &sent);
    cr_assert(sent.status == COMM_ERR_UNREACHABLE);
    ops->close(endpoint);

    cr_assert(ops->connect(survivor->device, address, length, survivor, &endpoint) == COMM_OK);
    RUN_UNTIL(survivor->failures == 2);
    cr_assert(survivor->refused);
    ops->close(endpoint);
    end_close(survivor);
    cr_assert_str_empty(capture_end(&capture));
}

static endpoint_t *open_pair(end_t *a, end_t *b)
{
    tracked_t sent;

    end_open(a);
    end_open(b);

    endpoint_t *endpoint = end_connect(a, b);
    end_send(endpoint, 0, 8, &sent);
    RUN_UNTIL(b->received == 1 && sent.status == COMM_OK);
    return endpoint;
}

Test(quirks, a_forked_child_does_not_hide_a_death)
{
    end_t a, b;
    endpoint_t *endpoint = open_pair(&a, &b);
    int ready[2], release[2];
    char byte;

    cr_assert(pipe(ready) == 0 && pipe(release) == 0);
    if (fork() == 0) {
        device_disown(b.device);
        close(ready[1]);
        close(release[1]);
        _exit((int)read(release[0], &byte, 1));
    }
    close(ready[1]);
    cr_assert(read(ready[0], &byte, 1) == 0);
    expect_death(&a, &b, endpoint);
    close(release[1]);
}

static void count_inheritable(int fd, void *count)
{
    net_address_t local, remote;

    *(int *)count += net_socket_ends(fd, &local, &remote) && !(fcntl(fd, F_GETFD) & FD_CLOEXEC);
}

Test(quirks, sockets_close_on_exec_but_not_those_of_the_program)
{
    const int own = socket(AF_INET, SOCK_STREAM, 0);
    end_t a, b;
    endpoint_t *endpoint = open_pair(&a, &b);

    for (int count = 0; count != 1; usleep(1000)) {
        a.device->ops->progress(a.device);
        b.device->ops->progress(b.device);
        a.device->ops->arm(a.device);
        b.device->ops->arm(b.device);
        count = 0;
        net_each_descriptor(count_inheritable, &count);
    }
    cr_assert(fcntl(own, F_GETFD) == 0);
    expect_death(&a, &b, endpoint);
}

static void reset_connection(int fd, void *arg)
{
    net_address_t local, remote;

    (void)arg;
    if (net_socket_ends(fd, &local, &remote) && remote.port && net_socket_claimed(fd))
        shutdown(fd, SHUT_RDWR);
}

Test(quirks, a_broken_connection_to_a_live_peer_is_no_refusal)
{
    end_t a, b;
    endpoint_t *endpoint = open_pair(&a, &b);

    net_each_descriptor(reset_connection, NULL);
    RUN_UNTIL(a.failures == 1);
    cr_assert(!a.refused);
    a.device->ops->close(endpoint);
    end_close(&a);
    end_close(&b);
}

/* Any two bytes of a device's address read as a port, and most are the same for the next device. */
Test(quirks, a_listener_of_the_program_is_not_taken_for_that_of_ucx)
{
    int decoys[DEVICE_ADDRESS_MAX];
    size_t count = 0;
    end_t a, b;

    end_open(&a);
    for (size_t i = 0; i + 1 < a.device->address_length; i++) {
        struct sockaddr_in at = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
        const int fd = socket(AF_INET, SOCK_STREAM, 0);

        memcpy(&at.sin_port, (const char *)a.device->address + i, sizeof at.sin_port);
        if (at.sin_port && bind(fd, (const struct sockaddr *)&at, sizeof at) == 0)
            decoys[count++] = fd;
        else
            close(fd);
    }
    end_open(&b);
    cr_assert(count > 0);
    while (count--)
        cr_assert(!net_socket_claimed(decoys[count]) && close(decoys[count]) == 0);
    cr_assert(!b.device->ops->deaf(b.device));
    end_close(&a);
    end_close(&b);
}

static void *open_and_close(void *stop)
{
    while (!*(atomic_bool *)stop)
        close(dup(STDERR_FILENO));
    return NULL;
}

/* Even UCX's own thread does that, since an accept holds a descriptor while it looks for a client. */
Test(quirks, an_endpoint_can_be_severed_while_another_thread_frees_descriptors)
{
    atomic_bool stop = false;
    pthread_t thread;
    tracked_t sent;
    end_t a, b;

    end_open(&a);
    end_open(&b);
    cr_assert(pthread_create(&thread, NULL, open_and_close, &stop) == 0);
    for (uint32_t round = 0; round < 40; round++) {
        endpoint_t *endpoint = end_connect(&a, &b);

        end_send(endpoint, round, 8, &sent);
        RUN_UNTIL(b.received > round && sent.status == COMM_OK);
        a.device->ops->sever(endpoint);
        end_send(endpoint, round + 1, 8, &sent);
        RUN_UNTIL(sent.status != COMM_PENDING);
        cr_assert(sent.status != COMM_OK);
        a.device->ops->close(endpoint);
    }
    stop = true;
    pthread_join(thread, NULL);
    end_close(&a);
    end_close(&b);
}

static int threads_taking(int number)
{
    char line[256];
    glob_t threads;
    int count = 0;

    cr_assert(glob("/proc/self/task/*/status", 0, NULL, &threads) == 0);
    for (size_t i = 0; i < threads.gl_pathc; i++) {
        FILE *status = fopen(threads.gl_pathv[i], "r");

        cr_assert(status);
        while (fgets(line, sizeof line, status))
            count += strncmp(line, "SigBlk:", 7) == 0 && !(strtoull(line + 7, NULL, 16) >> (number - 1) & 1);
        fclose(status);
    }
    globfree(&threads);
    return count;
}

Test(quirks, ucx_holds_no_signal_and_its_thread_takes_none)
{
    static const int taken[] = {SIGHUP, SIGSEGV, SIGBUS, SIGILL, SIGFPE};
    struct sigaction action;
    const int before = threads_taking(SIGUSR1);
    Dl_info owner;
    end_t end;

    end_open(&end);
    for (size_t i = 0; i < COUNT_OF(taken); i++) {
        sigaction(taken[i], NULL, &action);
        cr_assert(!dladdr((void *)action.sa_handler, &owner) || !strstr(owner.dli_fname, "libucs"));
    }
    cr_assert(threads_taking(SIGUSR1) == before);
    end_close(&end);
}

static void expect_success(pid_t child)
{
    int status;

    cr_assert(waitpid(child, &status, 0) == child && status == 0);
}

Test(quirks, a_child_forked_with_a_device_open_is_told_why_it_gets_none)
{
    device_t *device;
    end_t end;

    end_open(&end);

    const pid_t child = fork();
    if (child == 0)
        _exit(device_open("lo", &(log_t){LOG_WARN, 0}, &device) != COMM_ERR_UNSUPPORTED ||
              !strstr(comm_last_error(), "forked"));
    expect_success(child);
    end_close(&end);
}

static int dial(const net_address_t *place)
{
    const net_sockaddr_t to = net_sockaddr(place);
    const int fd = socket(AF_INET, SOCK_STREAM, 0);

    return connect(fd, &to.any, sizeof to.v4) == 0 ? fd : -1;
}

/* The device is in a child, since the caller has to come and go while UCX's thread is stopped. */
Test(quirks, a_caller_that_left_before_it_was_accepted_is_not_reported)
{
    const capture_t capture = capture_begin();
    net_address_t place;
    int ready[2], status;

    cr_assert(pipe(ready) == 0);

    const pid_t child = fork();
    if (child == 0) {
        const log_t log = {LOG_WARN, 0};
        device_t *device;
        char byte;

        if (device_open("lo", &log, &device) != COMM_OK)
            _exit(1);
        place = ucx_device(device)->address.net;
        if (write(ready[1], &place, sizeof place) != sizeof place || raise(SIGSTOP))
            _exit(1);
        /* Callers are accepted in order, and UCX hangs up on one that ends its stream. */
        const int fd = dial(&place);
        shutdown(fd, SHUT_WR);
        while (recv(fd, &byte, 1, MSG_DONTWAIT) < 0 && errno == EAGAIN)
            device->ops->progress(device);
        fflush(NULL);
        _exit(fd < 0);
    }
    cr_assert(read(ready[0], &place, sizeof place) == sizeof place);
    cr_assert(waitpid(child, &status, WUNTRACED) == child && WIFSTOPPED(status));

    const int fd = dial(&place);
    cr_assert(fd >= 0);
    net_socket_reset(fd);
    cr_assert(kill(child, SIGCONT) == 0);
    expect_success(child);
    cr_assert_str_empty(capture_end(&capture));
}

Test(quirks, a_misspelt_ucx_variable_is_reported)
{
    const capture_t capture = capture_begin();
    end_t end;

    setenv("UCX_RNDV_TRESH", "1", 1);
    end_open(&end);
    end_close(&end);
    cr_assert(strstr(capture_end(&capture), "UCX_RNDV_TRESH"));
}

/* A listener with a filter that passes nothing is as silent as a cut link. */
Test(quirks, connecting_to_a_silent_peer_does_not_block)
{
    struct sock_filter drop = BPF_STMT(BPF_RET | BPF_K, 0);
    const struct sock_fprog filter = {1, &drop};
    tracked_t sent;
    end_t a, b;

    end_open(&a);
    end_open(&b);
    cr_assert(
        setsockopt(ucx_device(b.device)->sockets.listener, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof filter) == 0);

    endpoint_t *endpoint = end_connect(&a, &b);
    end_send(endpoint, 0, 8, &sent);
    end_progress(&a);
    cr_assert(sent.status == COMM_PENDING && a.failures == 0);
    a.device->ops->close(endpoint);
    end_close(&a);
    end_close(&b);
}

/* A packet from b and then a reset from c are both waiting. The packet's handler sends to c, and so meets the reset. */
Test(quirks, a_handler_may_fail_an_endpoint_whose_own_event_is_waiting)
{
    tracked_t sent;
    end_t a, b, c;
    endpoint_t *from_b = open_pair(&b, &a);

    end_open(&c);

    endpoint_t *to_c = end_connect(&a, &c);
    end_send(to_c, 0, 8, &sent);
    RUN_UNTIL(c.received == 1 && sent.status == COMM_OK);
    while (end_progress(&a))
        continue;

    end_send(from_b, 1, 8, &sent);
    cr_assert(sent.status == COMM_OK);
    a.device->ops->sever(to_c);
    a.relay = to_c;
    RUN_UNTIL(a.received == 2 && a.failures == 1);
    a.device->ops->close(to_c);
    b.device->ops->close(from_b);
    end_close(&a);
    end_close(&b);
    end_close(&c);
}

/* With no traffic at all, each sleep has to end. */
Test(quirks, a_device_without_events_wakes_a_sleeper_by_itself)
{
    nic_list_t nics;
    device_t *device;

    cr_assert(nic_list_read(&nics) == COMM_OK);

    nic_t nic = *nic_list_find(&nics, "lo");
    strcpy(nic.driver, "efa");
    free(nics.items);
    cr_assert(ucx_device_open(&nic, &(log_t){LOG_WARN, 0}, &device) == COMM_OK);
    for (int sleeps = 0; sleeps < 10;) {
        device->ops->progress(device);
        if (device->ops->arm(device))
            sleeps += poll(&(struct pollfd){.fd = device->fd, .events = POLLIN}, 1, -1);
    }
    device->ops->destroy(device);
}

/* As an MPI in the same process would. It must not get the address that we chose last. */
Test(quirks, another_user_of_ucx_keeps_its_own_choice_of_address)
{
    const ucp_params_t wanted = {.field_mask = UCP_PARAM_FIELD_FEATURES, .features = UCP_FEATURE_AM};
    nic_t nic = {.name = "lo", .further = true};
    const struct sockaddr_in second = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK + 1)}};
    device_t *device;
    ucp_config_t *config;
    ucp_context_h context;
    ucp_worker_h worker;
    int listeners[2] = {0};

    cr_assert(net_address_from((const struct sockaddr *)&second, NULL, &nic.net));
    cr_assert(ucx_device_open(&nic, &(log_t){LOG_WARN, 0}, &device) == COMM_OK);
    cr_assert(ucp_config_read(NULL, NULL, &config) == UCS_OK);
    cr_assert(ucp_config_modify(config, "TLS", "tcp") == UCS_OK);
    cr_assert(ucp_config_modify(config, "NET_DEVICES", "lo") == UCS_OK);
    cr_assert(ucp_init(&wanted, config, &context) == UCS_OK);
    cr_assert(ucp_worker_create(context, &(ucp_worker_params_t){0}, &worker) == UCS_OK);
    for (int fd = 0; fd < FD_SETSIZE; fd++) {
        net_address_t local, remote;

        if (net_socket_ends(fd, &local, &remote) && local.port && !remote.port)
            listeners[net_same_ip(&local, &nic.net)]++;
    }
    cr_expect(listeners[0] == 1 && listeners[1] == 1);
    ucp_worker_destroy(worker);
    ucp_cleanup(context);
    ucp_config_release(config);
    device->ops->destroy(device);
}
