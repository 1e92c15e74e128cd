/* What a stalled rank says, the dump, and the recovery calls. The script reads the reports. */
#include "failure/board.h"

static bool has_reported(const char *words)
{
    FILE *errors = fopen("err", "r");
    char line[1024];
    bool found = false;

    CHECK(errors != NULL);
    while (fgets(line, sizeof line, errors))
        found |= strstr(line, words) != NULL;
    fclose(errors);
    return found;
}

/* Until a report with those words is in the job's standard error. */
static void stall(const char *words)
{
    while (!has_reported(words))
        job_sleep(5);
}

/* Rank 1 goes first, so that rank 0 finds only rank 2 missing. */
static void take_turns(const job_t *job, const char *first, const char *second)
{
    if (job->rank != 1)
        stall(job->rank == 0 ? first : second);
}

static void stalls(const job_t *job)
{
    if (job->rank == 1) {
        OK(comm_send(job->world, 0, 41, "typo", 4));
        OK(comm_recv(job->world, 0, 1, NULL, 0, NULL));
        stall("tag 42");
        OK(comm_send(job->world, 0, 42, NULL, 0));
    } else if (job->rank == 0) {
        OK(comm_probe(job->world, 1, 41, -1, NULL));
        OK(comm_send(job->world, 1, 1, NULL, 0));
        OK(comm_recv(job->world, 1, 42, NULL, 0, NULL));
    }
    OK(comm_barrier(job->world));
    board_meet(job);
    take_turns(job, "ranks 0, 2, from allreduce", "rank 2, from allreduce");
    OK(comm_allreduce(job->world, &(int){1}, &(int){0}, 1, COMM_INT32, COMM_SUM));
    take_turns(job, "comm_group_agree", "led by its rank 0; missing of its ranks: 2");
    OK(comm_group_agree(job->world, &(uint64_t){1}));
    take_turns(job, "ranks 0, 2, from comm_finalize", "rank 2, from comm_finalize");
}

static void dump(const job_t *job)
{
    comm_request_t *requests[2];

    if (job->rank == 1)
        OK(comm_send(job->world, 0, 41, "typo", 4));
    if (job->rank == 0) {
        OK(comm_probe(job->world, 1, 41, -1, NULL));
        OK(comm_irecv(job->world, 1, 42, NULL, 0, &requests[0]));
        OK(comm_ibarrier(job->world, &requests[1]));
        OK(comm_context_dump(job->context, STDOUT_FILENO));
        REFUSED(comm_context_dump(job->context, -1), COMM_ERR_IO, "comm_context_dump");
    }
    board_meet(job);
}

static void bad_input(const job_t *job)
{
    comm_group_t *group, *survivors;
    uint64_t flags = ~(1U << job->rank);
    size_t count = 9;

    REFUSED(comm_context_dump(NULL, 1), COMM_ERR_INVALID, "context");
    REFUSED(comm_group_failed(NULL, 0, NULL, &count), COMM_ERR_INVALID, "group");
    REFUSED(comm_group_failed(job->world, 1, NULL, &count), COMM_ERR_INVALID, "ranks");
    REFUSED(comm_group_failed(job->world, 0, NULL, NULL), COMM_ERR_INVALID, "count");
    REFUSED(comm_group_ack_failure(NULL, 0), COMM_ERR_INVALID, "group");
    for (int rank = -2; rank <= job->size; rank++)
        REFUSED(comm_group_ack_failure(job->world, rank), COMM_ERR_INVALID, "known to have failed");
    REFUSED(comm_group_revoke(NULL), COMM_ERR_INVALID, "group");
    REFUSED(comm_group_agree(NULL, &flags), COMM_ERR_INVALID, "group");
    REFUSED(comm_group_agree(job->world, NULL), COMM_ERR_INVALID, "flags");
    REFUSED(comm_group_shrink(NULL, &group), COMM_ERR_INVALID, "group");
    REFUSED(comm_group_shrink(job->world, NULL), COMM_ERR_INVALID, "survivors");

    CHECK(comm_group_failed(job->world, 0, NULL, &count) == COMM_OK && count == 0);
    OK(comm_group_dup(job->world, &group));
    if (job->rank == 0)
        CHECK(comm_group_revoke(group) == COMM_OK && comm_group_revoke(group) == COMM_OK);
    REFUSED(comm_recv(group, job->next, 1, NULL, 0, NULL), COMM_ERR_REVOKED, "revoked");
    CHECK(comm_group_agree(group, &flags) == COMM_OK && flags == ~((1U << (job->size & 31)) - 1));
    CHECK(comm_group_shrink(group, &survivors) == COMM_OK && comm_size(survivors) == job->size);
    OK(comm_barrier(survivors));
    CHECK(comm_group_shrink(comm_self(job->context), &survivors) == COMM_OK && comm_size(survivors) == 1);
}

static void wildcards(const job_t *job)
{
    comm_info_t info;

    board_meet(job);
    if (job->rank == 1)
        die();
    CHECK(comm_recv(job->world, COMM_ANY_SOURCE, 1, NULL, 0, &info) == COMM_ERR_PEER_FAILED && info.source == 1);
    CHECK(comm_probe(job->world, COMM_ANY_SOURCE, 1, -1, &info) == COMM_ERR_PEER_FAILED && info.source == 1);
    OK(comm_group_ack_failure(job->world, 1));
    OK(comm_sendrecv(job->world, 2 - job->rank, 2, NULL, 0, COMM_ANY_SOURCE, 2, NULL, 0, NULL));
    if (job->rank == 0)
        CHECK(comm_recv(job->world, COMM_ANY_SOURCE, 1, NULL, 0, NULL) == COMM_ERR_PEER_CLOSED);
}

int main(int argc, char **argv)
{
    static const job_case_t cases[] = {{"stalls", stalls, false},
                                       {"dump", dump, false},
                                       {"bad_input", bad_input, false},
                                       {"wildcards", wildcards, false}};

    return board_main(argc, argv, cases, JOB_COUNT(cases));
}
