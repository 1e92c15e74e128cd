/* What programs do around the library: keep handles too long, set floating-point modes, and leave messages behind. */
#include <fenv.h>
#include <signal.h>
#include <sys/stat.h>
#ifdef __x86_64__
#include <xmmintrin.h>
#endif

#include "job.h"

#define STALE(call) REFUSED(call, COMM_ERR_INVALID, "has been finalized")

static void ignore_fact(const comm_fact_t *fact, void *arg)
{
    (void)fact, (void)arg;
}

/* Later contexts, which may be given the freed memory, must not make an old handle good again. */
static void stale_handles(const job_t *job)
{
    const job_t old = job_start(NULL);
    comm_request_t *request, *other;
    comm_listener_t *listener;
    comm_group_t *part, *made;
    comm_region_t *region;
    uint64_t word = 0;
    size_t index;

    OK(comm_group_split(old.world, 0, -old.rank, &part));
    OK(comm_irecv(part, COMM_ANY_SOURCE, 1, &word, sizeof word, &request));
    OK(comm_region_register(old.context, &word, sizeof word, COMM_ACCESS_WRITE, &region));
    OK(comm_listen(old.context, NULL, &listener));
    for (int i = 0; i < 100; i++) /* so that this thread has the lock's bias */
        OK(comm_progress(old.context));
    OK(comm_finalize(old.context));
    for (int i = 0; i < 3; i++)
        OK(comm_finalize(job_start(NULL).context));

    const comm_key_t key = comm_region_key(region);
    STALE(comm_send(old.world, old.next, 0, &word, sizeof word));
    STALE(comm_recv(part, 0, 0, &word, sizeof word, NULL));
    STALE(comm_irecv(part, 0, 0, &word, sizeof word, &other));
    STALE(comm_allreduce(old.world, &word, &word, 1, COMM_UINT64, COMM_SUM));
    STALE(comm_group_dup(part, &made));
    STALE(comm_group_agree(part, &word));
    STALE(comm_group_free(part));
    STALE(comm_wait(&request, NULL));
    STALE(comm_wait_all(1, &request, NULL));
    STALE(comm_wait_any(1, &request, 0, &index, NULL));
    STALE(comm_cancel(request));
    STALE(comm_put(old.context, &key, 0, &word, sizeof word));
    STALE(comm_region_deregister(region));
    STALE(comm_progress(old.context));
    STALE(comm_query(old.context, NULL, ignore_fact, NULL));
    STALE(comm_finalize(old.context));
    comm_listener_close(listener);
    CHECK(!comm_world(old.context) && comm_rank(old.world) == old.rank && comm_size(part) == old.size);
    CHECK(comm_group_translate(part, 0, job->world) == COMM_NO_RANK);
    CHECK(comm_group_translate(job->world, 0, part) == COMM_NO_RANK);
}

enum {
    COUNT = 1 << 16
};

static void add_long_doubles(const void *left, void *right, size_t count, comm_type_t type, void *arg)
{
    (void)type, (void)arg;
    for (size_t i = 0; i < count; i++)
        ((float *)right)[i] = (float)((long double)((const float *)left)[i] + ((float *)right)[i]);
}

static void set_odd_modes(int rank)
{
    fesetround(rank % 2 ? FE_UPWARD : FE_TOWARDZERO);
    feenableexcept(FE_OVERFLOW);
#ifdef __x86_64__
    _mm_setcsr(_mm_getcsr() | 0x8040); /* flush to zero, as -ffast-math does */
#endif
}

/* The same sums in the default modes, in odd ones, and in odd ones on the service thread. */
static void compare_modes(const job_t *job, const float *in, size_t count, comm_type_t type, comm_op_t op)
{
    static float out[3][COUNT];
    comm_request_t *request;

    memset(out, 0, sizeof out);
    OK(comm_allreduce(job->world, in, out[0], count, type, op));
    set_odd_modes(job->rank);
    const int rounding = fegetround();
    OK(comm_allreduce(job->world, in, out[1], count, type, op));
    OK(comm_iallreduce(job->world, in, out[2], count, type, op, &request));
    job_sleep(count == COUNT ? 60 : 0);
    OK(comm_wait(&request, NULL));
    CHECK(fegetround() == rounding);
    fesetenv(FE_DFL_ENV);
    for (int i = 1; i < 3; i++)
        CHECK(memcmp((const void *)out[0], (const void *)out[i], sizeof out[0]) == 0);
}

static void float_modes(const job_t *job)
{
    static const float scales[] = {1, 1e-39F, 3e38F};
    static float in[COUNT];
    comm_op_t own;

    OK(comm_op_create("add", add_long_doubles, NULL, 1, 0, &own));
    for (int i = 0; i < COUNT; i++)
        in[i] = scales[i % 3] / (1 + (float)(job->rank + i % 97) / 97);
    for (size_t count = 16; count <= COUNT; count *= 4096) {
        compare_modes(job, in, count, COMM_FLOAT, COMM_AVG);
        compare_modes(job, in, count, COMM_FLOAT, own);
        compare_modes(job, in, count, COMM_BFLOAT16, COMM_PROD);
        compare_modes(job, in, count / 2, COMM_FLOAT_LOC, COMM_MINLOC);
    }
    OK(comm_op_free(own));
}

/* Rank 1 holds two messages as it finalizes. Those of a freed and of a revoked group do not count. */
static void unreceived(const job_t *job)
{
    char buffer[8] = "";
    comm_group_t *freed, *revoked;

    OK(comm_group_dup(job->world, &freed));
    OK(comm_group_dup(job->world, &revoked));
    if (job->rank == 0) {
        OK(comm_send(freed, 1, 1, buffer, 8));
        OK(comm_send(revoked, 1, 2, buffer, 8));
        for (uint64_t tag = 77; tag <= 79; tag++)
            OK(comm_send(job->world, 1, tag, buffer, 8));
        OK(comm_recv(job->world, 1, 0, NULL, 0, NULL));
        return;
    }
    OK(comm_recv(job->world, 0, 79, buffer, 8, NULL));
    OK(comm_group_free(freed));
    OK(comm_group_revoke(revoked));
    OK(comm_send(job->world, 0, 0, NULL, 0));
}

/* With manual progress, rank 1 first reads the last message inside its finalize. */
static void unread(const job_t *job)
{
    OK(comm_barrier(job->world));
    if (job->rank == 1)
        OK(comm_send(job->world, 0, 0, NULL, 0));
    if (job->rank == 0) {
        OK(comm_recv(job->world, 1, 0, NULL, 0, NULL));
        OK(comm_send(job->world, 1, 80, NULL, 0));
        CHECK(mkdir("sent", 0700) == 0);
    }
    while (access("sent", F_OK) != 0)
        job_sleep(1);
}

/* For debugger.c. */
static void held(const job_t *job)
{
    OK(comm_barrier(job->world));
    if (job->rank == 1)
        raise(SIGSTOP);
    OK(comm_barrier(job->world));
}

int main(int argc, char **argv)
{
    static const job_case_t cases[] = {{"stale_handles", stale_handles, false},
                                       {"float_modes", float_modes, false},
                                       {"unreceived", unreceived, false},
                                       {"unread", unread, false},
                                       {"held", held, false}};

    return job_main(argc, argv, cases, JOB_COUNT(cases));
}
