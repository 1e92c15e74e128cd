/* Measurements that need a process to themselves: memory, CPU, start-up, errors. Built once for each library.
 *
 *     probe NAME [NUMBER]
 *
 * Figures are printed as lines of "result KEY VALUE". */
#include "bench.h"

#include <signal.h>
#include <string.h>
#include <time.h>

enum {
    TAG_DATA,
    TAG_SIGNAL,
    TAG_FIRST_FREE
};

static bench_t job;
static size_t number;

static void result(const char *key, double value)
{
    printf("result %s %.6g\n", key, value);
    fflush(stdout);
}

static void expect(bool condition)
{
    if (!condition)
        bench_fail("wrong data at rank %d", job.rank);
}

/* Not from getrusage, whose peak includes the launcher's from before exec. */
static double peak_mib(void)
{
    FILE *status = fopen("/proc/self/status", "r");
    char line[256];
    double kib = 0;

    if (!status)
        bench_fail("cannot read /proc/self/status");
    while (fgets(line, sizeof line, status))
        if (strncmp(line, "VmHWM:", 6) == 0)
            kib = strtod(line + 6, NULL);
    fclose(status);
    return kib / 1024;
}

static double cpu_seconds(void)
{
    struct timespec used;

    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
    return (double)used.tv_sec + (double)used.tv_nsec * 1e-9;
}

static void go_away(long milliseconds)
{
    nanosleep(&(struct timespec){.tv_nsec = milliseconds * 1000000}, NULL);
}

static void signal_partner(void)
{
    bench_try(comm_send(job.group, job.partner, TAG_SIGNAL, NULL, 0));
}

static void await_partner(void)
{
    bench_try(comm_recv(job.group, job.partner, TAG_SIGNAL, NULL, 0, NULL));
}

static void meet_partner(void)
{
    bench_try(comm_sendrecv(job.group, job.partner, TAG_SIGNAL, NULL, 0, job.partner, TAG_SIGNAL, NULL, 0, NULL));
}

static void launch(void)
{
}

static void post(int source, bool masked, uint64_t tag, uint64_t *value, bench_request_t *request)
{
#ifndef BENCH_RIVAL
    if (masked) {
        bench_try(comm_irecv_masked(job.group, source, tag, UINT32_MAX, value, sizeof *value, request));
        return;
    }
#endif
    bench_try(comm_irecv(job.group, source, tag, value, sizeof *value, request));
}

/* Rank 0 posts `number` receives, and gets their messages last first. Returns the seconds from then on. */
static double match_once(int source, bool masked, uint64_t *values, bench_request_t *requests)
{
    if (job.rank != 0) {
        await_partner();
        for (uint64_t i = number; i-- > 0;)
            bench_try(comm_send(job.group, 0, TAG_FIRST_FREE + i, &i, sizeof i));
        return 0;
    }
    for (size_t i = 0; i < number; i++) {
        values[i] = number;
        post(source, masked, TAG_FIRST_FREE + i, &values[i], &requests[i]);
    }
    const double start = bench_now();
    signal_partner();
    bench_try(comm_wait_all(number, requests, NULL));
    const double seconds = bench_now() - start;
    for (size_t i = 0; i < number; i++)
        expect(values[i] == i);
    return seconds;
}

/* Repeats for a fixed time, since a library with a list takes seconds for what a hash does in milliseconds. */
static void match_from(int source, bool masked)
{
    uint64_t *values = bench_allocate(number * sizeof *values);
    bench_request_t *requests = bench_allocate(number * sizeof(bench_request_t));
    const double start = bench_now();
    double times[1000];
    size_t rounds = 0;

    for (bool more = true; more;) {
        times[rounds++] = match_once(source, masked, values, requests);
        more = rounds < sizeof times / sizeof *times && bench_now() - start < 0.1;
        bench_try(job.rank == 0 ? comm_send(job.group, 1, TAG_DATA, &more, sizeof more)
                                : comm_recv(job.group, 0, TAG_DATA, &more, sizeof more, NULL));
    }
    if (job.rank == 0) {
        result("ns", bench_median(times, rounds) * 1e9 / (double)number);
        result("MiB", peak_mib());
    }
    free(requests);
    free(values);
}

static void match(void)
{
    match_from(job.partner, false);
}

static void match_any(void)
{
    match_from(COMM_ANY_SOURCE, false);
}

static void match_masked(void)
{
    match_from(job.partner, true);
}

static void idle(void)
{
    meet_partner();
    if (job.rank != 0) {
        go_away(400);
        signal_partner();
        return;
    }
    const double start = bench_now(), used = cpu_seconds();
    await_partner();
    result("percent", 100 * (cpu_seconds() - used) / (bench_now() - start));
}

/* Rank 0 waits for a message that comes after `number` others, and reads none until it has come or the sender has
 * been held back for long. */
static void flood(void)
{
    uint64_t message[8] = {0};
    bench_request_t last;

    meet_partner();
    if (job.rank != 0) {
        for (; message[0] < number; message[0]++)
            bench_try(comm_send(job.group, 0, TAG_DATA, message, sizeof message));
        signal_partner();
        return;
    }
    const double before = peak_mib(), start = bench_now();
    bench_try(comm_irecv(job.group, 1, TAG_SIGNAL, NULL, 0, &last));
    while (comm_test(&last, NULL) == COMM_PENDING && bench_now() - start < 1.5)
        continue;
    for (size_t i = 0; i < number; i++) {
        bench_try(comm_recv(job.group, 1, TAG_DATA, message, sizeof message, NULL));
        expect(message[0] == i);
    }
    bench_try(comm_wait(&last, NULL));
    result("MiB", peak_mib() - before);
}

/* The share of an allreduce of `number` bytes that costs no time in the library when the program sleeps through it. */
static void overlap(void)
{
    const size_t count = number / sizeof(float);
    float *in = bench_allocate(number), *out = bench_allocate(number);
    double plain[5], inside[3];
    int ready = 0;
    bench_request_t request;

    for (size_t i = 0; i < 8; i++) {
        const bool away = i >= 5;
        for (size_t j = 0; j < count; j++)
            in[j] = (float)(i + j % 1000);
        meet_partner();
        double start = bench_now();
        bench_try(comm_iallreduce(job.group, in, out, count, COMM_FLOAT, COMM_SUM, &request));
        if (away) {
            const double left = bench_now();
            go_away(100);
            start += bench_now() - left;
            ready += comm_test(&request, NULL) == COMM_OK;
        }
        bench_try(comm_wait(&request, NULL));
        *(away ? &inside[i - 5] : &plain[i]) = bench_now() - start;
        for (size_t j = 0; j < count; j++)
            expect(out[j] == 2 * in[j]);
    }
    double quickest = plain[0];
    for (size_t i = 1; i < 5; i++)
        quickest = plain[i] < quickest ? plain[i] : quickest;
    const double share = 1 - bench_median(inside, 3) / quickest;
    result("percent", share > 0 ? 100 * share : 0);
    result("ready", ready == 3);
    free(out);
    free(in);
}

static void mismatch(void)
{
    const double mine = 1 + job.rank;
    double all;
    const comm_status_t status =
        comm_allreduce(job.group, &mine, &all, 1, COMM_DOUBLE, job.rank == 0 ? COMM_SUM : COMM_MAX);

    result("caught", status == COMM_ERR_MISMATCH);
}

/* The last rank names a moment and is killed at it, when the others have long been waiting for it. */
static void kill_one(void)
{
    const int victim = job.ranks - 1;
    double moment = bench_now() + 0.2;

    if (job.rank == victim) {
        for (int rank = 0; rank < victim; rank++)
            bench_try(comm_send(job.group, rank, TAG_DATA, &moment, sizeof moment));
        while (bench_now() < moment)
            continue;
        raise(SIGKILL);
    }
    bench_try(comm_recv(job.group, victim, TAG_DATA, &moment, sizeof moment, NULL));
    expect(comm_recv(job.group, victim, TAG_SIGNAL, NULL, 0, NULL) == COMM_ERR_PEER_FAILED);
    result("ms", (bench_now() - moment) * 1e3);
}

/* Runs a case, and gives the time per `unit` and the memory apart from the case's buffers. */
static void run_case(const char *name, size_t size, size_t operations, double unit)
{
    bench_plan(&job, bench_find((const bench_case_t *const[]){BENCH_TABLE(messages), NULL}, name), size);
    job.in = bench_allocate(job.footprint);
    job.out = bench_allocate(job.footprint);
    bench_verify(&job);
    const size_t steps = operations / job.operations;
    const double seconds = bench_run(&job, steps);
    if (job.rank != 0) {
        result("ns", seconds * 1e9 / (double)(steps * job.operations) / unit);
        result("MiB", peak_mib() - 2 * (double)job.footprint / (1 << 20));
    }
    free(job.out);
    free(job.in);
}

static void scale_messages(void)
{
    run_case("rate", 8, number, 1);
}

static void scale_size(void)
{
    run_case("latency", number, 100, (double)number / 1024);
}

/* Every rank sends a window of messages to every other, over and over. The time is the job's, per message. */
static void scale_ranks(void)
{
    const size_t peers = (size_t)job.ranks - 1, burst = 16, count = peers * burst;
    const size_t rounds = 1 + 500000 / (count * (size_t)job.ranks);
    bench_request_t *requests = bench_allocate(2 * count * sizeof(bench_request_t));
    uint64_t *values = bench_allocate(count * sizeof *values);
    double start = 0;

    for (uint64_t round = 0; round < 2 + rounds; round++) {
        if (round == 2)
            start = bench_now();
        for (size_t i = 0; i < count; i++) {
            const int peer = (job.rank + 1 + (int)(i / burst)) % job.ranks;
            bench_try(comm_irecv(job.group, peer, TAG_DATA, &values[i], sizeof *values, &requests[2 * i]));
            bench_try(comm_isend(job.group, peer, TAG_DATA, &round, sizeof round, &requests[2 * i + 1]));
        }
        bench_try(comm_wait_all(2 * count, requests, NULL));
        for (size_t i = 0; i < count; i++)
            expect(values[i] == round);
    }
    if (job.rank == 0) {
        result("ns", (bench_now() - start) * 1e9 / (double)(rounds * count * (size_t)job.ranks));
        result("MiB", peak_mib());
    }
    free(values);
    free(requests);
}

static const struct {
    const char *name;
    void (*run)(void);
} probes[] = {
    {"launch", launch},       {"match", match},
    {"match-any", match_any}, {"match-masked", match_masked},
    {"idle", idle},           {"flood", flood},
    {"overlap", overlap},     {"mismatch", mismatch},
    {"kill", kill_one},       {"messages", scale_messages},
    {"size", scale_size},     {"ranks", scale_ranks},
};

int main(int argc, char **argv)
{
    void (*run)(void) = NULL;

    for (size_t i = 0; argc > 1 && i < sizeof probes / sizeof *probes; i++)
        if (strcmp(probes[i].name, argv[1]) == 0)
            run = probes[i].run;
    if (!run)
        bench_fail("the first argument must name a probe");
    number = argc > 2 ? strtoull(argv[2], NULL, 10) : 0;

    bench_try(comm_init(NULL, &job.context));
    job.group = comm_world(job.context);
    job.rank = comm_rank(job.group);
    job.ranks = comm_size(job.group);
    job.partner = 1 - job.rank;
    run();
    bench_try(comm_finalize(job.context));
    return 0;
}
