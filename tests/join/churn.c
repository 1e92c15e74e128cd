/*
 * churn SEED: a server sees clients come and be killed at random moments, while it echoes for one that stays.
 * churn ADDRESS MICROSECONDS is a client that dies so long after init or joining, or with 0 stays.
 */
#include <dirent.h>
#include <malloc.h>
#include <signal.h>
#include <spawn.h>
#include <sys/time.h>
#include <sys/wait.h>

#include "pair.h"

enum {
    WARM_UP = 40,
    CLIENTS = 200,
    AT_ONCE = 4,
    PLACES = 64,
    DOOR = PLACES,
    LONG = 100000,
    HEAP_SLACK = 256 << 10 /* less than a long message for every fiftieth client */
};

static void be_client(const job_t *job, const char *address, long life)
{
    static char out[LONG], in[LONG];
    const struct itimerval fuse = {.it_value.tv_usec = life};
    const bool joins_first = life % 8 == 0; /* so that some do, however slow the machine */
    comm_group_t *server;
    comm_status_t status = COMM_OK;

    if (!joins_first)
        setitimer(ITIMER_REAL, &fuse, NULL);
    OK(comm_connect(job->world, address, -1, &server));
    if (joins_first)
        setitimer(ITIMER_REAL, &fuse, NULL);
    for (unsigned round = 0; status == COMM_OK; round++) {
        const size_t length = round % 2 ? LONG : 8;

        job_fill(out, length, round);
        status = comm_sendrecv(server, 0, 0, out, length, 0, 0, in, length, NULL);
        CHECK(status == COMM_ERR_PEER_CLOSED || (status == COMM_OK && job_filled(in, length, round)));
        job_sleep(!life);
    }
}

static struct {
    comm_context_t *context;
    comm_listener_t *listener;
    comm_group_t *groups[PLACES + 1]; /* the first is that of the client that stays */
    comm_request_t *requests[PLACES + 1];
    char buffers[PLACES][LONG];
    size_t joined, echoes;
} server;

static pid_t start_client(long life)
{
    char number[24];
    char *words[] = {"job_churn", (char *)comm_listener_address(server.listener), number, NULL};
    pid_t pid;

    snprintf(number, sizeof number, "%ld", life);
    CHECK(posix_spawn(&pid, "/proc/self/exe", NULL, NULL, words, environ) == 0);
    return pid;
}

static void serve(void)
{
    comm_info_t info;
    size_t i;

    if (!server.requests[DOOR])
        OK(comm_iaccept(comm_self(server.context), server.listener, &server.groups[DOOR], &server.requests[DOOR]));
    comm_status_t status = comm_wait_any(PLACES + 1, server.requests, 1, &i, &info);
    if (status == COMM_PENDING)
        return;
    if (i == DOOR) {
        OK(status);
        for (i = 0; server.groups[i]; i++)
            CHECK(i < PLACES - 1);
        server.groups[i] = server.groups[DOOR];
        server.joined++;
    } else if (status == COMM_OK) {
        status = comm_send(server.groups[i], 1, 0, server.buffers[i], info.length);
        server.echoes += i == 0;
    }
    if (status == COMM_OK) {
        OK(comm_irecv(server.groups[i], 1, 0, server.buffers[i], LONG, &server.requests[i]));
        return;
    }
    CHECK(i != 0 && status == COMM_ERR_PEER_FAILED);
    OK(comm_group_free(server.groups[i]));
    server.groups[i] = NULL;
}

static void churn(int count, unsigned *seed)
{
    for (int alive = 0, status; count || alive; serve()) {
        for (; count && alive < AT_ONCE; count--, alive++)
            start_client(1 + rand_r(seed) % (1 << (8 + rand_r(seed) % 10)));
        for (; waitpid(-1, &status, WNOHANG) > 0; alive--)
            CHECK(WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM);
    }
}

typedef struct {
    size_t descriptors, segments, peers, heap;
} usage_t;

static size_t count_lines(FILE *file, const char *words)
{
    char line[1024];
    size_t count = 0;

    CHECK(file != NULL);
    rewind(file);
    while (fgets(line, sizeof line, file))
        count += strstr(line, words) != NULL;
    fclose(file);
    return count;
}

static usage_t usage(void)
{
    usage_t now = {.segments = count_lines(fopen("/proc/self/maps", "r"), "/SYSV"), .heap = mallinfo2().uordblks};
    DIR *folder = opendir("/proc/self/fd");
    FILE *dump = tmpfile();

    CHECK(folder && dump);
    while (readdir(folder))
        now.descriptors++;
    closedir(folder);
    OK(comm_context_dump(server.context, fileno(dump)));
    now.peers = count_lines(dump, "joined job");
    return now;
}

/* Serves on until all that the dead had is given back; the test's time-out ends a leak. */
static usage_t settle(usage_t bound)
{
    for (unsigned turn = 1;; turn++) {
        for (const size_t before = server.echoes; server.echoes < before + 10;)
            serve();
        const usage_t now = usage();
        if (now.descriptors <= bound.descriptors && now.segments <= bound.segments && now.peers <= bound.peers &&
            now.heap <= bound.heap)
            return now;
        if (turn % 500 == 0)
            fprintf(stderr, "%zu descriptors of %zu, %zu segments of %zu, %zu peers of %zu, %zu bytes of %zu\n",
                    now.descriptors, bound.descriptors, now.segments, bound.segments, now.peers, bound.peers, now.heap,
                    bound.heap);
    }
}

static pid_t be_server(const job_t *job, unsigned seed)
{
    server.context = job->context;
    OK(comm_listen(job->context, NULL, &server.listener));
    const pid_t steady = start_client(0);
    usage_t bound = settle((usage_t){SIZE_MAX, SIZE_MAX, SIZE_MAX, SIZE_MAX});

    CHECK(bound.peers > 0);
    bound.heap = SIZE_MAX;
    churn(WARM_UP, &seed);
    bound.heap = settle(bound).heap + HEAP_SLACK;
    churn(CLIENTS, &seed);
    settle(bound);
    CHECK(server.joined > CLIENTS / 20 && server.joined < CLIENTS + WARM_UP);
    return steady;
}

int main(int argc, char **argv)
{
    const job_t job = job_start(NULL);
    pid_t steady = 0;
    int status;

    CHECK(argc > 1);
    if (argc > 2)
        be_client(&job, argv[1], strtol(argv[2], NULL, 10));
    else
        steady = be_server(&job, strtoul(argv[1], NULL, 10));
    OK(comm_finalize(job.context));
    CHECK(!steady || (waitpid(steady, &status, 0) == steady && status == 0));
    return 0;
}
