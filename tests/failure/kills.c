/* Rank 1 of 4 is killed at a chosen point. The others are told which rank, and go on among themselves. */
#include "failure/board.h"

enum {
    VICTIM = 1,
    PAGE = 4096,
    LONG = 4 << 20
};

static _Alignas(PAGE) char buffer[LONG];

static void on_fault(int number)
{
    (void)number;
    die();
}

/* The library will die in the middle of its copy. A kernel that copies for it only refuses, hence the timer. */
static void lay_trap(size_t offset)
{
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = on_fault}, NULL);
    CHECK(mprotect(buffer + offset, PAGE, PROT_NONE) == 0);
    die_in(300000);
}

static void expect_death(comm_status_t status)
{
    report_delay();
    REFUSED(status, COMM_ERR_PEER_FAILED, "rank 1 has failed");
}

static void go_on(const job_t *job)
{
    const int next = job->rank == 0 ? 2 : job->next, previous = job->rank == 2 ? 0 : job->previous;
    comm_group_t *survivors;
    comm_info_t info;
    int failed[2], sum;
    size_t count;

    CHECK(job->rank != VICTIM);
    REFUSED(comm_recv(job->world, VICTIM, 7, NULL, 0, &info), COMM_ERR_PEER_FAILED, "rank 1 has failed");
    CHECK(info.source == VICTIM);
    OK(comm_group_failed(job->world, 2, failed, &count));
    CHECK(count == 1 && failed[0] == VICTIM);
    job_fill(buffer, LONG / 16, job->rank);
    OK(comm_sendrecv(job->world, next, 8, buffer, LONG / 16, previous, 8, buffer + LONG / 2, LONG / 16, NULL));
    CHECK(job_filled(buffer + LONG / 2, LONG / 16, previous));
    OK(comm_group_agree(job->world, &(uint64_t){0})); /* since the shrink revokes */
    OK(comm_group_shrink(job->world, &survivors));
    OK(comm_allreduce(survivors, &job->rank, &sum, 1, COMM_INT32, COMM_SUM));
    CHECK(comm_size(survivors) == 3 && sum == 5);
}

static void before_contact(const job_t *job)
{
    board_meet(job);
    if (job->rank == VICTIM)
        die();
    expect_death(job->rank == 0 ? comm_send(job->world, VICTIM, 1, buffer, LONG)
                                : comm_recv(job->world, job->rank == 2 ? VICTIM : COMM_ANY_SOURCE, 1, NULL, 0, NULL));
    go_on(job);
}

/* What it had sent before is still delivered. */
static void in_send(const job_t *job, size_t length)
{
    board_meet(job);
    if (job->rank == VICTIM) {
        OK(comm_send(job->world, 0, 1, buffer, 8));
        OK(comm_recv(job->world, 0, 1, NULL, 0, NULL));
        lay_trap(length / 2);
        comm_send(job->world, 0, 2, buffer, length);
        comm_recv(job->world, 0, 3, NULL, 0, NULL);
    } else if (job->rank == 0) {
        OK(comm_recv(job->world, VICTIM, 1, buffer, 8, NULL));
        OK(comm_send(job->world, VICTIM, 1, NULL, 0));
        expect_death(comm_recv(job->world, VICTIM, 2, buffer, length, NULL));
    }
    go_on(job);
}

static void in_short_send(const job_t *job)
{
    in_send(job, 2UL * PAGE);
}

static void in_long_send(const job_t *job)
{
    in_send(job, LONG);
}

/* A send may succeed once its data has left, so it is the next call that must fail. */
static void in_long_receive(const job_t *job)
{
    OK(comm_barrier(job->world));
    board_meet(job);
    if (job->rank == VICTIM) {
        lay_trap(LONG / 4);
        comm_recv(job->world, 0, 2, buffer, LONG, NULL);
    } else if (job->rank == 0) {
        const comm_status_t status = comm_send(job->world, VICTIM, 2, buffer, LONG);
        expect_death(status == COMM_OK ? comm_recv(job->world, VICTIM, 3, NULL, 0, NULL) : status);
    }
    go_on(job);
}

static void in_collective(const job_t *job)
{
    OK(comm_barrier(job->world));
    board_meet(job);
    if (job->rank == VICTIM)
        lay_trap(LONG / 2);
    expect_death(comm_allreduce(job->world, buffer, buffer, LONG / 4, COMM_INT32, COMM_SUM));
    go_on(job);
}

/* The child stays until all survivors have noticed. */
static void leaving_a_child(const job_t *job)
{
    OK(comm_barrier(job->world));
    OK(comm_sendrecv(job->world, job->next, 1, NULL, 0, job->previous, 1, NULL, 0, NULL));
    board_meet(job);
    if (job->rank == VICTIM) {
        const pid_t child = fork();
        if (child == 0) {
            alarm(100);
            board_await(&board()->noticed, job->size - 1);
            _exit(0);
        }
        CHECK(child > 0 && setpgid(child, child) == 0);
        die();
    }
    expect_death(comm_recv(job->world, VICTIM, 2, NULL, 0, NULL));
    board()->noticed++;
    go_on(job);
}

int main(int argc, char **argv)
{
    static const job_case_t cases[] = {
        {"before_contact", before_contact, false}, {"in_short_send", in_short_send, false},
        {"in_long_send", in_long_send, false},     {"in_long_receive", in_long_receive, false},
        {"in_collective", in_collective, false},   {"leaving_a_child", leaving_a_child, false},
    };
    const char *rank = getenv("PMIX_RANK");

    /* The trap must spring on a thread that takes signals. */
    if (rank && strcmp(rank, "1") == 0)
        setenv("COMM_PROGRESS", "manual", 1);
    return board_main(argc, argv, cases, JOB_COUNT(cases));
}
