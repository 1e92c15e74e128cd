/* Which silences count as a failure. The script sets COMM_PEER_TIMEOUT to a second. */
#include "failure/board.h"

static void talk(const job_t *job)
{
    int sum;

    OK(comm_sendrecv(job->world, job->next, 1, NULL, 0, job->previous, 1, NULL, 0, NULL));
    OK(comm_allreduce(job->world, &(int){1}, &sum, 1, COMM_INT32, COMM_SUM));
    CHECK(sum == job->size);
}

/* To the library a rank that sleeps is one that computes. */
static void away(const job_t *job)
{
    talk(job);
    if (job->rank == 1)
        job_sleep(3500);
    talk(job);
}

/* The script stops and continues all ranks, then makes the file. */
static void suspended(const job_t *job)
{
    talk(job);
    printf("pid %d\n", getpid());
    fflush(stdout);
    while (job->rank == 0 && access("continued", F_OK) != 0)
        job_sleep(5);
    talk(job);
}

static void split_off(const job_t *job, bool quorum, int left)
{
    comm_group_t *survivors;
    int sum;

    CHECK(comm_barrier(job->world) != COMM_OK);
    report_delay();
    if (quorum) {
        OK(comm_group_shrink(job->world, &survivors));
        OK(comm_allreduce(survivors, &(int){1}, &sum, 1, COMM_INT32, COMM_SUM));
        CHECK(sum == left);
    } else {
        CHECK(comm_group_shrink(job->world, &survivors) == COMM_ERR_PEER_FAILED);
    }
}

/* When it wakes, the others have gone on, and it must not think itself the only survivor. */
static void one_stopped(const job_t *job)
{
    pid_t sleeper = getpid();

    OK(comm_bcast(job->world, &sleeper, sizeof sleeper, 1));
    board_meet(job);
    if (job->rank == 1) {
        board()->died_at = comm_time();
        raise(SIGSTOP);
    } else {
        REFUSED(comm_recv(job->world, 1, 1, NULL, 0, NULL), COMM_ERR_PEER_FAILED, "rank 1 has failed");
        /* A shrink revokes the group, which would end the other's receive first. */
        board()->noticed++;
        board_await(&board()->noticed, job->size - 1);
    }
    split_off(job, job->rank != 1, job->size - 1);
    if (job->rank == 0)
        CHECK(kill(sleeper, SIGCONT) == 0);
}

/* Two ranks on each of two hosts. Rank 0 breaks the tie. */
static void partition(const job_t *job)
{
    talk(job);
    board_meet(job);
    if (job->rank == 0) {
        CHECK(system("rail 0 drop") == 0); /* NOLINT(cert-env33-c) */
        board()->died_at = comm_time();
        board()->noticed++;
    }
    board_await(&board()->noticed, 1);
    REFUSED(comm_recv(job->world, (job->rank + 2) % 4, 1, NULL, 0, NULL), COMM_ERR_PEER_FAILED, "silent");
    board()->noticed++;
    board_await(&board()->noticed, 1 + job->size);
    split_off(job, job->rank < 2, 2);
}

int main(int argc, char **argv)
{
    static const job_case_t cases[] = {{"away", away, false},
                                       {"suspended", suspended, false},
                                       {"one_stopped", one_stopped, false},
                                       {"partition", partition, false}};

    return board_main(argc, argv, cases, JOB_COUNT(cases));
}
