/* A correct program with threads, some of whose work the service thread does. With an argument it also has a race and
 * a leak of its own. */
#include <pthread.h>

#include "job.h"

enum {
    THREADS = 3,
    LONG = 1 << 20
};

static job_t job;

static void exchange(comm_group_t *group, size_t length, bool away)
{
    char *in = job_malloc(length), *out = job_malloc(length);
    comm_request_t *requests[2];

    memset(out, 7, length);
    OK(comm_irecv(group, job.previous, 0, in, length, &requests[0]));
    OK(comm_isend(group, job.next, 0, out, length, &requests[1]));
    if (away)
        job_sleep(20);
    OK(comm_wait_all(2, requests, NULL));
    CHECK(memcmp(in, out, length) == 0);
    free(in);
    free(out);
}

static void *work(void *group)
{
    double values[100] = {1};

    for (int i = 0; i < 200; i++) {
        exchange(group, i % 100 == 99 ? LONG : 200, i % 50 == 49);
        OK(comm_allreduce(group, values, values, JOB_COUNT(values), COMM_DOUBLE, COMM_MAX));
    }
    return NULL;
}

static void *blunder(void *unused)
{
    static void *volatile lost;

    for (int i = 0; i < 10; i++)
        lost = malloc(100);
    job_sleep(50);
    return lost ? unused : NULL;
}

static void *rest(void *unused)
{
    job_sleep(10);
    return unused;
}

int main(int argc, char **argv)
{
    pthread_t threads[THREADS];

    (void)argv;
    job = job_start(NULL);
    /* As they end, these give back more stacks than libc keeps. */
    for (int i = 0; i < 12; i++)
        CHECK(pthread_create(threads, NULL, rest, NULL) == 0 && pthread_detach(threads[0]) == 0);
    work(job.world);
    for (int i = 0; i < THREADS; i++) {
        comm_group_t *group;

        OK(comm_group_dup(job.world, &group));
        CHECK(pthread_create(&threads[i], NULL, argc > 1 ? blunder : work, group) == 0);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    OK(comm_finalize(job.context));
    return 0;
}
