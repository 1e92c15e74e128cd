/* What a rank costs among many on a node. Built for libcomm and, behind as_mpi.h, for an MPI; see bench/scale.
 * Rank 0 prints a line for each figure: its name and its value. */
#include "bench.h"

#include <sched.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
    ROUNDS = 16,
    LENGTH = 4096,
    BATCHES = 401,
    BATCH = 2000,
    SETTLE_SECONDS = 2,
    MEASURE_SECONDS = 2
};

static comm_context_t *context;
static comm_group_t *world;
static int rank, ranks;
static bool timing;

/* With more ranks than cores both libraries yield when idle. That cost is the kernel's, and is left out. */
int sched_yield(void)
{
    return timing ? 0 : (int)syscall(SYS_sched_yield);
}

/* A line of a file under /proc, in MiB, as the mean over the ranks. */
static void report_memory(const char *name, const char *path, const char *field)
{
    FILE *file = fopen(path, "r");
    char line[256];
    double own = 0, sum;

    if (!file)
        bench_fail("cannot read %s", path);
    while (fgets(line, sizeof line, file))
        if (strncmp(line, field, strlen(field)) == 0)
            own = strtod(line + strlen(field), NULL) / 1024;
    fclose(file);
    bench_try(comm_allreduce(world, &own, &sum, 1, COMM_DOUBLE, COMM_SUM));
    if (rank == 0)
        printf("%s %f\n", name, sum / ranks);
}

/* By messages, since a collective may not use every pair. */
static void all_to_all(void)
{
    char *in = memset(bench_allocate(LENGTH), rank, LENGTH), *out = bench_allocate((size_t)ranks * LENGTH);
    bench_request_t *requests = bench_allocate(2 * (size_t)ranks * sizeof(bench_request_t));
    size_t count = 0;

    for (int step = 1; step < ranks; step++) {
        const int from = (rank + ranks - step) % ranks;
        bench_try(comm_irecv(world, from, 0, out + (size_t)from * LENGTH, LENGTH, &requests[count++]));
        bench_try(comm_isend(world, (rank + step) % ranks, 0, in, LENGTH, &requests[count++]));
    }
    bench_try(comm_wait_all(count, requests, NULL));
    for (int from = 0; from < ranks; from++)
        if (from != rank && out[(size_t)(from + 1) * LENGTH - 1] != (char)from)
            bench_fail("wrong data from rank %d", from);
    free(in);
    free(out);
    free(requests);
}

static void empty_progress(void)
{
#ifdef BENCH_RIVAL
    MPI_Iprobe(0, 1, MPI_COMM_WORLD, &(int){0}, MPI_STATUS_IGNORE);
#else
    bench_try(comm_progress(context));
#endif
}

static void half_ping_pong(int partner, bool sending)
{
    double word = 0;

    bench_try(sending ? comm_send(world, partner, 2, &word, sizeof word)
                      : comm_recv(world, partner, 2, &word, sizeof word, NULL));
}

static void ping_pong(void)
{
    half_ping_pong(1 - rank, rank == 0);
    half_ping_pong(1 - rank, rank != 0);
}

static void report_time(const char *name, void (*step)(void), int operations)
{
    double times[BATCHES];

    for (int batch = 0; batch < BATCHES; batch++) {
        const double start = bench_now();
        for (int i = 0; i < BATCH; i++)
            step();
        times[batch] = (bench_now() - start) / BATCH / operations;
    }
    if (rank == 0)
        printf("%s %f\n", name, bench_median(times, BATCHES) * 1e9);
}

/* Ranks 0 and 1 each take one of the CPUs that they may use. */
static void take_a_cpu(void)
{
    cpu_set_t allowed, own;
    int skip = rank;

    sched_getaffinity(0, sizeof allowed, &allowed);
    CPU_ZERO(&own);
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &allowed) && skip-- == 0)
            CPU_SET(cpu, &own);
    sched_setaffinity(0, sizeof own, &own);
}

int main(void)
{
    bench_try(comm_init(NULL, &context));
    world = comm_world(context);
    rank = comm_rank(world);
    ranks = comm_size(world);
    for (int round = 0; round < ROUNDS; round++)
        all_to_all();
    bench_try(comm_barrier(world));
    report_memory("memory", "/proc/self/smaps_rollup", "Pss:");
    report_memory("space", "/proc/self/status", "VmSize:");

    /* The others sleep outside the library, which leaves the cores to these two. */
    sleep(rank < 2 ? SETTLE_SECONDS : SETTLE_SECONDS + MEASURE_SECONDS);
    if (rank < 2) {
        take_a_cpu();
        timing = true;
        report_time("progress", empty_progress, 1);
        report_time("latency", ping_pong, 2);
        timing = false;
    }
    bench_try(comm_barrier(world));
    bench_try(comm_finalize(context));
    return 0;
}
