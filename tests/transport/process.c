/* The UCP device and its process: deaths, children, signals and standard error. */
#include <dlfcn.h>
#include <fcntl.h>
#include <glob.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "fixture.h"
#include "transport/os/net_socket.h"

TestSuite(process, .timeout = 60);

/* Closes `dying` with a lane open to it, which the other end must find refused without a word from UCX. */
static void expect_death(end_t *survivor, end_t *dying, endpoint_t *lane)
{
    const size_t length = dying->device->address_length;
    const int noise = memfd_create("noise", MFD_CLOEXEC);
    const int out = dup(STDOUT_FILENO), error = dup(STDERR_FILENO);
    const device_ops_t *ops = lane->device->ops;
    char address[DEVICE_ADDRESS_MAX];
    tracked_t sent;

    memcpy(address, dying->device->address, length);
    dup2(noise, STDOUT_FILENO);
    dup2(noise, STDERR_FILENO);
    end_close(dying);
    RUN_UNTIL(survivor->failures == 1);
    end_send(lane, 1, 8, &sent);
    cr_assert(sent.status == COMM_ERR_UNREACHABLE);
    ops->close(lane);

    cr_assert(ops->connect(survivor->device, address, length, survivor, &lane) == COMM_OK);
    RUN_UNTIL(survivor->failures == 2);
    cr_assert(survivor->refused);
    ops->close(lane);
    end_close(survivor);
    fflush(NULL);
    dup2(out, STDOUT_FILENO);
    dup2(error, STDERR_FILENO);
    cr_assert(lseek(noise, 0, SEEK_END) == 0);
}

static endpoint_t *open_pair(end_t *a, end_t *b)
{
    tracked_t sent;

    end_open(a);
    end_open(b);

    endpoint_t *lane = end_connect(a, b);
    end_send(lane, 0, 8, &sent);
    RUN_UNTIL(b->received == 1 && sent.status == COMM_OK);
    return lane;
}

Test(process, a_forked_child_does_not_hide_a_death)
{
    end_t a, b;
    endpoint_t *lane = open_pair(&a, &b);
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
    expect_death(&a, &b, lane);
    close(release[1]);
}

static void count_inheritable(int fd, void *count)
{
    net_address_t local, remote;

    *(int *)count += net_socket_ends(fd, &local, &remote) && !(fcntl(fd, F_GETFD) & FD_CLOEXEC);
}

Test(process, sockets_close_on_exec_but_not_those_of_the_program)
{
    const int own = socket(AF_INET, SOCK_STREAM, 0);
    end_t a, b;
    endpoint_t *lane = open_pair(&a, &b);

    for (int count = 0; count != 1; usleep(1000)) {
        a.device->ops->progress(a.device);
        b.device->ops->progress(b.device);
        a.device->ops->arm(a.device);
        b.device->ops->arm(b.device);
        count = 0;
        net_each_descriptor(count_inheritable, &count);
    }
    cr_assert(fcntl(own, F_GETFD) == 0);
    expect_death(&a, &b, lane);
}

static void reset_connection(int fd, void *arg)
{
    net_address_t local, remote;

    (void)arg;
    if (net_socket_ends(fd, &local, &remote) && remote.port && net_socket_claimed(fd))
        shutdown(fd, SHUT_RDWR);
}

Test(process, a_broken_connection_to_a_live_peer_is_no_refusal)
{
    end_t a, b;
    endpoint_t *lane = open_pair(&a, &b);

    net_each_descriptor(reset_connection, NULL);
    RUN_UNTIL(a.failures == 1);
    cr_assert(!a.refused);
    a.device->ops->close(lane);
    end_close(&a);
    end_close(&b);
}

/* Any two bytes of a device's address read as a port, and most are the same for the next device. */
Test(process, a_listener_of_the_program_is_not_taken_for_that_of_ucx)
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
Test(process, a_lane_can_be_severed_while_another_thread_frees_descriptors)
{
    atomic_bool stop = false;
    pthread_t thread;
    tracked_t sent;
    end_t a, b;

    end_open(&a);
    end_open(&b);
    cr_assert(pthread_create(&thread, NULL, open_and_close, &stop) == 0);
    for (uint32_t round = 0; round < 40; round++) {
        endpoint_t *lane = end_connect(&a, &b);

        end_send(lane, round, 8, &sent);
        RUN_UNTIL(b.received > round && sent.status == COMM_OK);
        a.device->ops->sever(lane);
        end_send(lane, round + 1, 8, &sent);
        RUN_UNTIL(sent.status != COMM_PENDING);
        cr_assert(sent.status != COMM_OK);
        a.device->ops->close(lane);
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

Test(process, ucx_holds_no_signal_and_its_thread_takes_none)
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
