/* Repeated collectives allocate nothing, and one that cannot allocate leaves nobody waiting. */
#include "job.h"

static long allocations, failing = -1;

static bool allowed(void)
{
    return allocations++ != failing;
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
void *__real_malloc(size_t length);
void *__real_calloc(size_t count, size_t length);
void *__real_realloc(void *block, size_t length);
void *__real_aligned_alloc(size_t alignment, size_t length);

void *__wrap_malloc(size_t length)
{
    return allowed() ? __real_malloc(length) : NULL;
}

void *__wrap_calloc(size_t count, size_t length)
{
    return allowed() ? __real_calloc(count, length) : NULL;
}

void *__wrap_realloc(void *block, size_t length)
{
    return allowed() ? __real_realloc(block, length) : NULL;
}

void *__wrap_aligned_alloc(size_t alignment, size_t length)
{
    return allowed() ? __real_aligned_alloc(alignment, length) : NULL;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

/* The first error of some calls, two of them outstanding at once. Every call is made, whatever came before. */
static comm_status_t work(const job_t *job, comm_group_t *group, size_t count)
{
    static int values[64 * 1024];
    comm_request_t *requests[2] = {NULL, NULL};
    int mean = 3 * job->rank, ranks[3];
    comm_status_t statuses[4];

    for (size_t i = 0; i < count; i++)
        values[i] = 1;
    OK(comm_iallreduce(group, values, values, count, COMM_INT32, COMM_SUM, &requests[0]));
    OK(comm_iallreduce(group, &mean, &mean, 1, COMM_INT32, COMM_AVG, &requests[1]));
    statuses[0] = comm_wait_all(2, requests, NULL);
    statuses[1] = comm_allgather(group, &job->rank, ranks, sizeof(int));
    statuses[2] = comm_bcast(group, values, sizeof(int), 2);
    statuses[3] = comm_barrier(group);
    for (size_t i = 0; i < JOB_COUNT(statuses); i++)
        if (statuses[i] != COMM_OK)
            return statuses[i];
    CHECK(values[count - 1] == 3 && mean == 3 && ranks[2] == 2);
    return COMM_OK;
}

static void repeats(const job_t *job)
{
    for (int i = 0; i < 50; i++)
        OK(work(job, job->world, 2));
    const long before = allocations;
    for (int i = 0; i < 500; i++)
        OK(work(job, job->world, 2));
    /* Pools may still grow a little with the timing. */
    CHECK(allocations - before < 10);
}

static void each_in_turn(const job_t *job)
{
    int failures = 0;

    OK(work(job, job->world, 2));
    for (int turn = 0, reached = 1; reached; turn++) {
        comm_group_t *group;

        OK(comm_group_dup(job->world, &group));
        failing = job->rank == turn % 2 ? allocations + turn / 2 : -1;
        const comm_status_t status = work(job, group, 64 * 1024);
        int outcome[2] = {failing >= 0 && allocations > failing, status != COMM_OK};
        failing = -1;
        CHECK(status == COMM_OK || status == COMM_ERR_NO_MEMORY);
        OK(comm_allreduce(job->world, outcome, outcome, 2, COMM_INT32, COMM_SUM));
        CHECK(outcome[0] || !outcome[1]);
        OK(comm_group_free(group));
        reached = outcome[0];
        failures += outcome[1] == job->size;
    }
    CHECK(failures >= 4);
}

static void no_request(const job_t *job)
{
    comm_request_t *request = NULL;

    OK(comm_barrier(job->world));
    failing = job->rank == 1 ? allocations : -1;
    const comm_status_t status = comm_ibarrier(job->world, &request);
    failing = -1;
    CHECK(status == (job->rank == 1 ? COMM_ERR_NO_MEMORY : COMM_OK));
    if (request)
        REFUSED(comm_wait(&request, NULL), COMM_ERR_NO_MEMORY,
                "(rank 1 of the world group): that rank ran out of memory");
}

int main(int argc, char **argv)
{
    static const job_case_t cases[] = {
        {"repeats", repeats, false}, {"each_in_turn", each_in_turn, false}, {"no_request", no_request, false}};

    return job_main(argc, argv, cases, JOB_COUNT(cases));
}
