/* Completing and canceling requests, on real ranks. */
#include "job.h"

enum {
    LARGE = 500000,
    DONE = 99
};

/* Nobody leaves while a neighbour still expects a request to stay pending. */
static void meet(const job_t *job)
{
    for (int i = 0; i < job->size; i++)
        OK(comm_sendrecv(job->world, job->next, DONE, NULL, 0, job->previous, DONE, NULL, 0, NULL));
}

static void nulls(const job_t *job)
{
    comm_request_t *requests[2] = {NULL, NULL};
    comm_info_t infos[2];
    size_t index = 0;

    memset(infos, 0xff, sizeof infos);
    OK(comm_test(&requests[0], &infos[0]));
    OK(comm_wait(&requests[0], &infos[1]));
    CHECK(infos[0].source == COMM_NO_RANK && infos[0].length == 0 && infos[1].status == COMM_OK);
    OK(comm_wait_all(0, NULL, NULL));
    OK(comm_wait_any(2, requests, -1, &index, NULL));
    CHECK(index == SIZE_MAX);
    OK(comm_isend(job->world, COMM_NO_RANK, 1, NULL, 0, &requests[1]));
    CHECK(requests[1] != NULL);
    OK(comm_wait_all(2, requests, infos));
    CHECK(!requests[1] && infos[0].source == COMM_NO_RANK && infos[1].source == COMM_NO_RANK);
}

static void all_and_any(const job_t *job)
{
    comm_request_t *requests[4] = {NULL};
    comm_info_t infos[4];
    int values[4] = {0};
    size_t index = 7;

    OK(comm_irecv(job->world, job->previous, 1, &values[1], sizeof(int), &requests[1]));
    OK(comm_irecv(job->world, job->previous, 2, &values[2], 2, &requests[2]));
    OK(comm_irecv(job->world, job->previous, 3, &values[3], sizeof(int), &requests[3]));
    CHECK(comm_test(&requests[1], NULL) == COMM_PENDING && requests[1]);
    CHECK(comm_wait_any(4, requests, 10, &index, NULL) == COMM_PENDING && index == 7);
    meet(job);
    OK(comm_send(job->world, job->next, 3, &(int){33}, sizeof(int)));
    OK(comm_wait_any(4, requests, -1, &index, &infos[0]));
    CHECK(index == 3 && !requests[3] && values[3] == 33 && infos[0].tag == 3);
    meet(job);
    OK(comm_send(job->world, job->next, 2, &(int){22}, sizeof(int)));
    OK(comm_isend(job->world, job->next, 1, &(int){11}, sizeof(int), &requests[0]));
    REFUSED(comm_wait_all(4, requests, infos), COMM_ERR_TRUNCATED, "tag 2");
    CHECK(!requests[0] && !requests[1] && !requests[2] && values[1] == 11);
    CHECK(infos[0].source == job->next && infos[1].status == COMM_OK && infos[2].status == COMM_ERR_TRUNCATED);
}

static void cancels(const job_t *job)
{
    char *out = job_malloc(LARGE);
    char *in = job_malloc(LARGE);
    comm_request_t *send;
    comm_request_t *receive;

    OK(comm_irecv(job->world, COMM_ANY_SOURCE, 1, in, LARGE, &receive));
    OK(comm_cancel(receive));
    OK(comm_cancel(receive));
    REFUSED(comm_wait(&receive, NULL), COMM_ERR_CANCELED, "canceled");
    meet(job);
    OK(comm_isend(job->world, job->next, 1, out, LARGE, &send));
    OK(comm_probe(job->world, job->previous, 1, -1, NULL));
    meet(job);
    OK(comm_cancel(send));
    CHECK(comm_wait(&send, NULL) == COMM_ERR_CANCELED);
    meet(job);
    CHECK(comm_probe(job->world, job->previous, 1, 0, NULL) == COMM_PENDING);

    /* Too late: the receive was there first. */
    job_fill(out, LARGE, 5);
    OK(comm_irecv(job->world, job->previous, 2, in, LARGE, &receive));
    meet(job);
    OK(comm_isend(job->world, job->next, 2, out, LARGE, &send));
    meet(job);
    OK(comm_cancel(send));
    OK(comm_wait(&send, NULL));
    OK(comm_wait(&receive, NULL));
    CHECK(job_filled(in, LARGE, 5));
    free(out);
    free(in);
}

/* None of these three calls has to wait, and the message is sent only once the receiver is amid them. */
static void polling_by_cancel(const job_t *job)
{
    comm_status_t status = COMM_ERR_CANCELED;
    comm_request_t *receive;

    meet(job);
    if (job->rank == 1) {
        OK(comm_recv(job->world, 0, 4, NULL, 0, NULL));
        OK(comm_send(job->world, 0, 3, NULL, 0));
    }
    for (uint64_t round = 0; job->rank == 0 && status == COMM_ERR_CANCELED; round++) {
        if (round == 1000)
            OK(comm_send(job->world, 1, 4, NULL, 0));
        OK(comm_irecv(job->world, 1, 3, &status, 0, &receive));
        OK(comm_cancel(receive));
        status = comm_wait(&receive, NULL);
    }
    CHECK(job->rank != 0 || status == COMM_OK);
}

static void two_contexts(const job_t *job)
{
    const job_t other = job_start(NULL);
    comm_group_t *worlds[2] = {job->world, other.world};
    char *data = job_malloc((size_t)3 * LARGE);
    comm_request_t *requests[4];
    size_t index;

    for (int round = 0; round < 2; round++) {
        job_fill(data, LARGE, round);
        /* Neighbours wait on the two contexts in opposite orders. */
        for (size_t i = 0; i < 2; i++) {
            comm_group_t *world = worlds[(i + job->rank) % 2];
            OK(comm_irecv(world, job->previous, 1, data + (1 + i) * LARGE, LARGE, &requests[2 * i]));
            OK(comm_isend(world, job->next, 1, data, LARGE, &requests[2 * i + 1]));
        }
        for (int i = 0; i < 4 && round == 1; i++)
            OK(comm_wait_any(4, requests, -1, &index, NULL));
        OK(comm_wait_all(round == 0 ? 4 : 0, requests, NULL));
        CHECK(job_filled(data + LARGE, LARGE, round) && job_filled(data + (size_t)2 * LARGE, LARGE, round));
        meet(job);
    }
    OK(comm_finalize(other.context));
    free(data);
}

static void left_pending(const job_t *job)
{
    static char data[LARGE];
    comm_request_t *request;

    OK(comm_isend(job->world, job->next, 1, data, LARGE, &request));
    OK(comm_irecv(job->world, job->previous, 2, NULL, 0, &request));
    if (job->rank == 0)
        REFUSED(comm_recv(job->world, COMM_ANY_SOURCE, 3, NULL, 0, NULL), COMM_ERR_PEER_CLOSED, "no other member");
}

static void ignore(const comm_info_t *info, void *arg)
{
    (void)info;
    (void)arg;
}

static int pending_in_dump(comm_context_t *context)
{
    FILE *file = tmpfile();
    char line[1024];
    int count = 0;

    CHECK(file != NULL);
    OK(comm_context_dump(context, fileno(file)));
    CHECK(fseek(file, 0, SEEK_SET) == 0);
    while (fgets(line, sizeof line, file))
        count += strstr(line, "pending:") != NULL;
    fclose(file);
    return count;
}

/* The copy of a description and the record of a callback are not requests, while in use or afterwards. One level, and a
 * list that ended in its second buffer, each have the value of COMM_PENDING where a request has its status. */
static void dump_lists_only_requests(const job_t *job)
{
    comm_group_t *self = comm_self(job->context);
    char bytes[8];
    const comm_strided_t blocks = {.base = bytes, .length = 1, .levels = 1, .counts = {2}, .strides = {2}};
    const comm_buffer_t list[] = {{&bytes[4], 1}, {&bytes[6], 1}};
    comm_request_t *requests[3];

    OK(comm_irecv_strided(self, 0, 0, &blocks, &requests[0]));
    OK(comm_irecv_list(self, 0, 1, list, 2, &requests[1]));
    OK(comm_irecv(self, 0, 2, NULL, 0, &requests[2]));
    OK(comm_on_completion(&requests[2], ignore, NULL));
    CHECK(pending_in_dump(job->context) == 3);
    OK(comm_send(self, 0, 2, NULL, 0));
    OK(comm_send(self, 0, 1, "ab", 2));
    OK(comm_send(self, 0, 0, "cd", 2));
    OK(comm_wait_all(2, requests, NULL));
    CHECK(pending_in_dump(job->context) == 0);
}

int main(int argc, char **argv)
{
    static const job_case_t cases[] = {
        {"nulls", nulls, false},
        {"all_and_any", all_and_any, false},
        {"cancels", cancels, false},
        {"polling_by_cancel", polling_by_cancel, false},
        {"two_contexts", two_contexts, false},
        {"dump_lists_only_requests", dump_lists_only_requests, false},
        {"left_pending", left_pending, false},
    };

    return job_main(argc, argv, cases, JOB_COUNT(cases));
}
