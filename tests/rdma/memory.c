/* Two ranks on RDMA, and the memory that the devices pin: how much, and what becomes of it when pages change. */
#include <sys/mman.h>
#include <sys/wait.h>

#include "job.h"

#define MIB ((size_t)1 << 20)

static char *map_pages(size_t length)
{
    char *pages = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    CHECK(pages != MAP_FAILED);
    return pages;
}

/* Rank 0 sends what its buffer holds, and rank 1 checks that against `salt`. */
static void pass_as_is(const job_t *job, char *buffer, size_t length, uint64_t salt)
{
    if (job->rank == 0) {
        OK(comm_send(job->world, 1, salt, buffer, length));
    } else {
        OK(comm_recv(job->world, 0, salt, buffer, length, NULL));
        CHECK(job_filled(buffer, length, salt));
    }
}

static void pass(const job_t *job, char *buffer, size_t length, uint64_t salt)
{
    if (job->rank == 0)
        job_fill(buffer, length, salt);
    pass_as_is(job, buffer, length, salt);
}

/* Until each rank has two lanes up, so that what follows takes the same path on every run. */
static void await_lanes(const job_t *job)
{
    for (bool mine = false, theirs = false; !mine || !theirs;) {
        comm_lane_info_t lanes[8];
        size_t count, up = 0;

        OK(comm_lanes(job->world, job->next, JOB_COUNT(lanes), lanes, &count));
        for (size_t i = 0; i < count; i++)
            up += lanes[i].up && strncmp(lanes[i].name, "rxe", 3) == 0;
        mine = up >= 2;
        OK(comm_sendrecv(job->world, job->next, 0, &mine, sizeof mine, job->next, 0, &theirs, sizeof theirs, NULL));
    }
}

/* By the kernel's own count. */
static size_t pinned_bytes(void)
{
    FILE *status = fopen("/proc/self/status", "re");
    char line[256];
    size_t kib = 0;

    CHECK(status);
    while (fgets(line, sizeof line, status))
        if (strncmp(line, "VmPin:", 6) == 0)
            kib = strtoul(line + 6, NULL, 10);
    fclose(status);
    return kib << 10;
}

/* A burst in both directions, which fills the send queues as well. */
static void pinned(const job_t *job)
{
    static char out[4000], in[sizeof out];

    await_lanes(job);
    for (int i = 0; i < 300; i++)
        OK(comm_send(job->world, job->next, 1, out, sizeof out));
    for (int i = 0; i < 300; i++)
        OK(comm_recv(job->world, job->next, 1, in, sizeof in, NULL));
    fprintf(stderr, "pinned %zu KiB\n", pinned_bytes() >> 10);
    CHECK(pinned_bytes() > 0 && pinned_bytes() <= 2 * (16 * MIB));
}

/* Buffers that fit the limits in memory.sh one at a time but not together, and then one that does not fit at all. */
static void growing(const job_t *job)
{
    for (uint64_t salt = 0; salt < 4; salt++)
        pass(job, map_pages(MIB), MIB, salt);
    pass(job, map_pages(5 * MIB), 5 * MIB, 9);
}

static void remapped_pages(const job_t *job)
{
    char *buffer = map_pages(MIB);

    await_lanes(job);
    pass(job, buffer, MIB, 1);
    CHECK(munmap(buffer, MIB) == 0);
    CHECK(mmap(buffer, MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == buffer);
    pass(job, buffer, MIB, 2);
    CHECK(madvise(buffer, MIB, MADV_DONTNEED) == 0);
    pass(job, buffer, MIB, 3);
}

/* Other pages are moved onto a buffer that has been used: first the sender's, then the receiver's. */
static void moved_pages(const job_t *job)
{
    char *buffer = map_pages(MIB);

    await_lanes(job);
    for (int mover = 0; mover < 2; mover++) {
        pass(job, buffer, MIB, 1);
        if (job->rank == mover && mremap(map_pages(MIB), MIB, MIB, MREMAP_MAYMOVE | MREMAP_FIXED, buffer) != buffer)
            puts("mremap did not move the pages there");
        pass(job, buffer, MIB, 2);
    }
}

static void read_only(const job_t *job)
{
    char *buffer = map_pages(MIB), *window = map_pages(MIB);
    comm_region_t *region;
    comm_key_t key;

    await_lanes(job);
    job_fill(buffer, MIB, job->rank == 0 ? 1 : 2);
    CHECK(job->rank != 0 || mprotect(buffer, MIB, PROT_READ) == 0);
    for (size_t length = 16; length <= MIB; length *= 2) {
        if (job->rank == 1)
            memset(buffer, 0, length);
        pass_as_is(job, buffer, length, 1);
    }

    /* As the source of a put, and as a region that a peer reads. */
    if (job->rank == 0)
        OK(comm_region_register(job->context, buffer, MIB, COMM_ACCESS_READ, &region));
    else
        OK(comm_region_register(job->context, window, MIB, COMM_ACCESS_WRITE, &region));

    const comm_key_t own = comm_region_key(region);
    OK(comm_sendrecv(job->world, job->next, 2, &own, sizeof own, job->next, 2, &key, sizeof key, NULL));
    if (job->rank == 0) {
        OK(comm_put(job->context, &key, 0, buffer, MIB));
    } else {
        memset(buffer, 0, MIB);
        OK(comm_get(job->context, &key, 0, buffer, MIB));
    }
    OK(comm_barrier(job->world));
    CHECK(job_filled(buffer, MIB, 1) && (job->rank == 0 || job_filled(window, MIB, 1)));
    OK(comm_region_deregister(region));
}

/* While a child lives, the parent's buffers still work, and the child keeps its copy from the time of the fork. */
static void forked(const job_t *job)
{
    char *buffer = map_pages(MIB), byte;
    int release[2], status;

    await_lanes(job);
    pass(job, buffer, MIB, 1);
    CHECK(pipe(release) == 0);

    const pid_t child = fork();
    if (child == 0) {
        close(release[1]);
        _exit(read(release[0], &byte, 1) != 0 || !job_filled(buffer, MIB, 1));
    }
    pass(job, buffer, MIB, 2);
    close(release[1]);
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    CHECK(system("true") == 0); /* NOLINT(cert-env33-c): what programs do */
    pass(job, buffer, MIB, 3);
}

int main(int argc, char **argv)
{
    static const job_case_t cases[] = {
        {"pinned", pinned, true},           {"growing", growing, true},     {"remapped_pages", remapped_pages, true},
        {"moved_pages", moved_pages, true}, {"read_only", read_only, true}, {"forked", forked, true},
    };

    return job_main(argc, argv, cases, JOB_COUNT(cases));
}
