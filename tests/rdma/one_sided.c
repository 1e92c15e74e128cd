/* Remote memory by the cards themselves. Rank 0 owns the regions, and rank 1 is on the other host. */
#include <signal.h>
#include <sys/mman.h>

#include "job.h"

#define MIB ((size_t)1 << 20)
#define BULK ((size_t)64 << 10) /* an access that is worth two lanes */
#define RIGHTS (COMM_ACCESS_READ | COMM_ACCESS_WRITE)

typedef struct {
    char *base;
    comm_region_t *region;
    comm_key_t key;
} shared_t;

static char *map_pages(size_t length)
{
    char *pages = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    CHECK(pages != MAP_FAILED);
    return pages;
}

static shared_t share(const job_t *job, size_t length, unsigned access)
{
    shared_t shared = {0};

    if (job->rank == 0) {
        shared.base = map_pages(length);
        OK(comm_region_register(job->context, shared.base, length, access, &shared.region));
        shared.key = comm_region_key(shared.region);
    }
    OK(comm_bcast(job->world, &shared.key, sizeof shared.key, 0));
    return shared;
}

static pid_t pid_of(const job_t *job, int rank)
{
    pid_t pid = getpid();

    OK(comm_bcast(job->world, &pid, sizeof pid, rank));
    return pid;
}

/* Until rank 1 has two lanes up, and has used the region on both. */
static void warm_up(const job_t *job, const shared_t *shared)
{
    static char bytes[BULK];

    for (size_t up = 0; job->rank == 1 && up < 2;) {
        comm_lane_info_t lanes[8];
        size_t count;

        OK(comm_lanes(job->world, 0, JOB_COUNT(lanes), lanes, &count));
        up = count >= 2 ? lanes[0].up + lanes[1].up : 0;
        OK(comm_get(job->context, &shared->key, 0, bytes, sizeof bytes));
    }
    /* The target's answers to that get come ahead of this one. */
    if (job->rank == 1)
        OK(comm_get(job->context, &shared->key, 0, NULL, 0));
    OK(comm_barrier(job->world));
}

static void stop(pid_t pid)
{
    char path[32], state = 0;

    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    CHECK(kill(pid, SIGSTOP) == 0);
    while (state != 'T') {
        FILE *stat = fopen(path, "re");

        CHECK(stat && fscanf(stat, "%*s %*s %c", &state) == 1);
        fclose(stat);
    }
}

static uint64_t bytes_sent(const job_t *job)
{
    comm_lane_info_t lanes[8];
    size_t count;
    uint64_t bytes = 0;

    OK(comm_lanes(job->world, !job->rank, JOB_COUNT(lanes), lanes, &count));
    while (count > 0)
        bytes += lanes[--count].bytes_sent;
    return bytes;
}

static void copy_both_ways(const job_t *job, const comm_key_t *key, char *buffer, size_t length)
{
    job_fill(buffer, length, length);
    OK(comm_put(job->context, key, 9, buffer, length));
    memset(buffer, 0, length);
    OK(comm_get(job->context, key, 9, buffer, length));
    CHECK(job_filled(buffer, length, length));
}

static void check_atomic(const job_t *job, const comm_key_t *key, comm_atomic_t op, uint64_t operand, uint64_t before)
{
    uint64_t previous;

    OK(comm_atomic(job->context, key, 0, op, operand, &previous));
    CHECK(previous == before);
}

/* Anything that needed the owner would never end. */
static void stopped_owner(const job_t *job)
{
    static const size_t lengths[] = {1, 8, 200, 8192, 8193, 40000, MIB + 1};
    const shared_t shared = share(job, 2 * MIB, RIGHTS | COMM_ACCESS_NIC_ATOMICS);
    const pid_t owner = pid_of(job, 0);
    const comm_key_t *key = &shared.key;
    char *buffer = map_pages(2 * MIB);
    uint64_t previous;

    warm_up(job, &shared);
    if (job->rank == 1) {
        stop(owner);
        for (size_t i = 0; i < JOB_COUNT(lengths); i++)
            copy_both_ways(job, key, buffer + i, lengths[i]);

        /* New pages at the old address, which the card may only read. */
        CHECK(mmap(buffer, 2 * MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == buffer);
        job_fill(buffer, 100000, 5);
        CHECK(mprotect(buffer, 2 * MIB, PROT_READ) == 0);
        OK(comm_put(job->context, key, 9, buffer, 100000));

        check_atomic(job, key, COMM_ATOMIC_ADD, 6, 0);
        check_atomic(job, key, COMM_ATOMIC_OR, 9, 6);
        check_atomic(job, key, COMM_ATOMIC_AND, 13, 15);
        check_atomic(job, key, COMM_ATOMIC_XOR, 7, 13);
        check_atomic(job, key, COMM_ATOMIC_SWAP, 20, 10);
        OK(comm_compare_swap(job->context, key, 0, 20, 30, &previous));
        CHECK(previous == 20);
        OK(comm_put_signal(job->context, key, 9, buffer, 8, 0, COMM_ATOMIC_ADD, 1));
        REFUSED(comm_put(job->context, key, 2 * MIB - 7, buffer, 8), COMM_ERR_ACCESS, "do not lie within");
        CHECK(kill(owner, SIGCONT) == 0);
    } else {
        OK(comm_signal_wait(job->context, (void *)shared.base, COMM_UNTIL_EQUAL, 31, -1, NULL));
        CHECK(job_filled(shared.base + 9, 100000, 5));
    }
    OK(comm_barrier(job->world));
    /* The owner hears of the last gets within a tick. */
    for (bool mine = false, theirs = false; !mine || !theirs;) {
        mine = bytes_sent(job) >= MIB;
        OK(comm_sendrecv(job->world, job->next, 0, &mine, sizeof mine, job->next, 0, &theirs, sizeof theirs, NULL));
    }
}

/* The origin still holds the card's key, and under manual progress does not hear that it is void. */
static void deregistered(const job_t *job)
{
    const pid_t owner = pid_of(job, 0), origin = pid_of(job, 1);
    sigset_t go;
    int number;

    sigemptyset(&go);
    sigaddset(&go, SIGUSR1);
    CHECK(pthread_sigmask(SIG_BLOCK, &go, NULL) == 0);
    for (int round = 0; round < 3; round++) {
        const shared_t shared = share(job, BULK, RIGHTS | COMM_ACCESS_NIC_ATOMICS);
        uint64_t word = 1;

        warm_up(job, &shared);
        if (job->rank == 0) {
            CHECK(sigwait(&go, &number) == 0);
            OK(comm_region_deregister(shared.region));
            job_fill(shared.base, 4096, 3);
            CHECK(kill(origin, SIGUSR1) == 0);
        } else {
            CHECK(kill(owner, SIGUSR1) == 0 && sigwait(&go, &number) == 0);
            REFUSED(round == 0   ? comm_put(job->context, &shared.key, 0, &word, sizeof word)
                    : round == 1 ? comm_get(job->context, &shared.key, 0, &word, sizeof word)
                                 : comm_atomic(job->context, &shared.key, 0, COMM_ATOMIC_ADD, 1, &word),
                    COMM_ERR_ACCESS, "stale");
        }
        OK(comm_barrier(job->world));
        CHECK(job->rank == 0 ? job_filled(shared.base, 4096, 3) : word == 1);
    }
}

/* The owner's own atomics go through the same card as the other rank's. */
static void counter(const job_t *job)
{
    const uint64_t each = 100;
    const shared_t shared = share(job, 8, RIGHTS | COMM_ACCESS_NIC_ATOMICS);

    for (uint64_t i = 0; i < each; i++)
        OK(comm_atomic(job->context, &shared.key, 0, COMM_ATOMIC_ADD, 1, NULL));
    OK(comm_barrier(job->world));
    check_atomic(job, &shared.key, COMM_ATOMIC_OR, 0, each * (uint64_t)job->size);
    OK(comm_barrier(job->world));
}

static void run(const char *command)
{
    CHECK(system(command) == 0); /* NOLINT(cert-env33-c): it is how the guest's links are cut */
}

/* The card would repeat the first put's lost writes after the repair, over the bytes of the second. */
static void link_cut(const job_t *job)
{
    const shared_t shared = share(job, 2 * MIB, RIGHTS);
    char *buffer = map_pages(MIB);

    warm_up(job, &shared);
    if (job->rank == 1) {
        run("ip link set sw1 nomaster");
        copy_both_ways(job, &shared.key, buffer, MIB);
        copy_both_ways(job, &shared.key, buffer, MIB - 1);
        run("ip link set sw1 master switch");
    }
    warm_up(job, &shared);
    CHECK(job->rank != 0 || job_filled(shared.base + 9, MIB - 1, MIB - 1));
}

/* Starting a job is what takes the time here, so each has two cases. */
static void absent(const job_t *job)
{
    stopped_owner(job);
    deregistered(job);
}

static void busy(const job_t *job)
{
    counter(job);
    link_cut(job);
}

int main(int argc, char **argv)
{
    static const job_case_t cases[] = {{"absent", absent, true}, {"busy", busy, true}};

    return job_main(argc, argv, cases, JOB_COUNT(cases));
}
