/* What a library on top needs of messages and requests: packers, synchronous sends, claims, released requests,
 * requests of its own, and the orphan policies. On real ranks. */
#include <pthread.h>

#include "job.h"

enum {
    LARGE = 500000,
    MEET = 99
};

#define EXACT UINT64_MAX
#define PLAIN(buffer, size) (&(comm_data_t){.base = (buffer), .length = (size)})

static const size_t lengths[] = {0, 1, 63, 5000, LARGE};

/* The packed form is the buffer backwards. */
static void pack(const comm_data_t *data, size_t offset, void *to, size_t length)
{
    for (size_t i = 0; i < length; i++)
        ((char *)to)[i] = ((const char *)data->base)[data->length - 1 - offset - i];
}

static void unpack(const comm_data_t *data, size_t offset, const void *from, size_t length)
{
    for (size_t i = 0; i < length; i++)
        ((char *)data->base)[data->length - 1 - offset - i] = ((const char *)from)[i];
}

static const comm_packer_t backwards = {pack, unpack};

static void packers(const job_t *job)
{
    char *out = job_malloc(LARGE), *in = job_malloc(LARGE);
    comm_request_t *request;
    comm_info_t info;

    for (size_t i = 0; i < JOB_COUNT(lengths); i++) {
        const size_t length = lengths[i];
        comm_data_t data = {out, length, &backwards, NULL};
        job_fill(out, length, i);
        OK(comm_isend_data(job->world, job->next, 0x12, &data, COMM_SEND_STANDARD, &request));
        data.base = in; /* the send has a copy */
        OK(comm_recv_data(job->world, job->previous, 0x10, 0xf0, &data, &info));
        OK(comm_wait(&request, NULL));
        CHECK(info.tag == 0x12 && info.length == length && job_filled(in, length, i));
        OK(comm_irecv_data(job->world, job->previous, 1, EXACT, &data, &request));
        memset(&data, 0, sizeof data);
        OK(comm_send(job->world, job->next, 1, out, length));
        OK(comm_wait(&request, NULL));
        CHECK(!length || (in[0] == out[length - 1] && in[length - 1] == out[0]));
    }
    REFUSED(comm_send_data(job->world, 0, 1, NULL, COMM_SEND_STANDARD), COMM_ERR_INVALID, "`data` is NULL");
    REFUSED(comm_send_data(job->world, 0, 1, PLAIN(NULL, 1), COMM_SEND_STANDARD), COMM_ERR_INVALID, "is NULL");
    REFUSED(comm_send_data(job->world, 0, 1, PLAIN(in, 1), (comm_send_mode_t)7), COMM_ERR_INVALID, "mode 7");
    REFUSED(comm_recv_data(job->world, 0, 1, EXACT, &(comm_data_t){in, 1, &(comm_packer_t){pack, NULL}, NULL}, NULL),
            COMM_ERR_INVALID, "no `unpack`");
    free(out);
    free(in);
}

static void synchronous_to(const job_t *job, int to, int from, size_t length)
{
    char *out = job_malloc(length), *in = job_malloc(length);
    comm_request_t *requests[2];

    job_fill(out, length, 3);
    for (uint64_t tag = 0; tag < 2; tag++)
        OK(comm_isend_data(job->world, to, tag, PLAIN(out, length), COMM_SEND_SYNCHRONOUS, &requests[tag]));
    OK(comm_probe(job->world, from, 1, -1, NULL));
    OK(comm_barrier(job->world));
    CHECK(comm_test(&requests[0], NULL) == COMM_PENDING);
    OK(comm_cancel(requests[1]));
    CHECK(comm_wait(&requests[1], NULL) == COMM_ERR_CANCELED);
    OK(comm_barrier(job->world));
    CHECK(comm_probe(job->world, from, 1, 0, NULL) == COMM_PENDING);
    OK(comm_recv(job->world, from, 0, in, length, NULL));
    OK(comm_wait(&requests[0], NULL));
    CHECK(job_filled(in, length, 3));
    OK(comm_barrier(job->world));
    free(out);
    free(in);
}

static void synchronous(const job_t *job)
{
    for (size_t i = 0; i < JOB_COUNT(lengths); i++) {
        synchronous_to(job, job->next, job->previous, lengths[i]);
        synchronous_to(job, job->rank, job->rank, lengths[i]);
    }
}

static void claims(const job_t *job)
{
    char *out = job_malloc(LARGE), *in = job_malloc(LARGE);
    comm_request_t *requests[2];
    comm_message_t *first = NULL, *second;
    comm_info_t info;

    CHECK(comm_probe_masked(job->world, job->previous, 0x20, 0xf0, 0, &first, NULL) == COMM_PENDING && !first);
    OK(comm_barrier(job->world));
    job_fill(out, LARGE, 1);
    OK(comm_send(job->world, job->next, 0x11, NULL, 0));
    OK(comm_isend(job->world, job->next, 0x21, out, LARGE, &requests[0]));
    OK(comm_send(job->world, job->next, 0x21, "abc", 3));
    OK(comm_probe_masked(job->world, COMM_ANY_SOURCE, 0x20, 0xf0, -1, NULL, &info));
    CHECK(info.tag == 0x21 && info.length == LARGE);
    OK(comm_probe_masked(job->world, job->previous, 0x20, 0xf0, -1, &first, NULL));
    OK(comm_probe_masked(job->world, COMM_ANY_SOURCE, 0x21, EXACT, -1, &second, &info));
    CHECK(info.source == job->previous && info.length == 3);
    CHECK(comm_probe(job->world, job->previous, 0x21, 0, NULL) == COMM_PENDING);
    OK(comm_barrier(job->world));
    OK(comm_cancel(requests[0])); /* too late */
    REFUSED(comm_recv_claimed(&second, NULL, NULL), COMM_ERR_INVALID, "`data`");
    REFUSED(comm_recv_claimed(&second, PLAIN(in, 2), &info), COMM_ERR_TRUNCATED, "3 bytes");
    CHECK(!second && memcmp(in, "ab\0", 3) == 0);
    OK(comm_irecv_claimed(&first, PLAIN(in, LARGE), &requests[1]));
    OK(comm_wait_all(2, requests, NULL));
    CHECK(!first && job_filled(in, LARGE, 1));
    OK(comm_recv(job->world, job->previous, 0x11, NULL, 0, NULL));

    OK(comm_probe_masked(job->world, COMM_NO_RANK, 0, 0, -1, &first, NULL));
    OK(comm_recv_claimed(&first, PLAIN(in, 1), &info));
    CHECK(info.source == COMM_NO_RANK && info.length == 0);
    free(out);
    free(in);
}

static void peeks_and_begins(const job_t *job)
{
    char *out = job_malloc(LARGE), *in = job_malloc(LARGE);
    comm_request_t *receive, *send = NULL;
    comm_info_t info;

    OK(comm_irecv(job->world, job->previous, 1, in, 1, &receive));
    CHECK(comm_request_peek(receive, NULL) == COMM_PENDING);
    OK(comm_sendrecv(job->world, job->next, MEET, NULL, 0, job->previous, MEET, NULL, 0, NULL));
    OK(comm_barrier(job->world));
    const comm_status_t begun = comm_send_begin(job->world, job->next, 1, "ab", 2, &send);
    CHECK(begun == (send ? COMM_PENDING : COMM_OK));
    OK(comm_wait(&send, NULL));
    while (comm_request_peek(receive, &info) == COMM_PENDING)
        OK(comm_progress(job->context));
    REFUSED(comm_request_peek(receive, NULL), COMM_ERR_TRUNCATED, "2 bytes");
    CHECK(info.length == 2 && comm_wait(&receive, NULL) == COMM_ERR_TRUNCATED);
    OK(comm_request_peek(NULL, NULL));

    OK(comm_send_begin(job->world, COMM_NO_RANK, 1, out, LARGE, &send));
    CHECK(!send && comm_send_begin(job->world, job->rank, 2, out, LARGE, &send) == COMM_PENDING);
    OK(comm_recv(job->world, job->rank, 2, in, LARGE, NULL));
    OK(comm_wait(&send, NULL));
    OK(comm_send_begin(job->world, job->rank, 2, out, 8, &send));
    OK(comm_recv(job->world, job->rank, 2, in, 8, NULL));
    free(out);
    free(in);
}

static int as_number(comm_status_t status, const comm_group_t *group, int rank)
{
    return 1000 * comm_size(group) + 100 * rank - status;
}

static void failure_functions(const job_t *job)
{
    comm_group_t *self = comm_self(job->context);
    char in[3];

    for (int i = 0; i < 1000; i++) {
        CHECK(comm_send_or(self, 0, 1, "abc", 3, as_number) == 0);
        CHECK(comm_recv_or(self, 0, 1, in, 3 - i % 2, as_number) == i % 2 * (1000 - COMM_ERR_TRUNCATED));
        CHECK(memcmp(in, "abc", 3) == 0);
    }
    REFUSED(comm_send_or(self, 2, 1, "abc", 3, as_number), 1200 - COMM_ERR_INVALID, "no rank 2");
}

/* Rank 0 goes straight to finalize. Every rank also leaves a released send that nobody receives. */
static void released(const job_t *job)
{
    static char out[LARGE], in[LARGE];
    const comm_buffer_t halves[] = {{out, LARGE / 2}, {out + LARGE / 2, LARGE / 2}};
    comm_request_t *request;

    job_fill(out, LARGE, 5);
    OK(comm_irecv(job->world, job->previous, 1, in, 3, &request));
    OK(comm_request_release(&request));
    CHECK(!request);
    OK(comm_request_release(&request));
    OK(comm_send_data(job->world, job->next, 1, PLAIN("abc", 3), COMM_SEND_SYNCHRONOUS));
    OK(comm_barrier(job->world));
    CHECK(memcmp(in, "abc", 3) == 0);
    OK(comm_isend(job->world, job->next, 7, out, LARGE, &request));
    OK(comm_request_release(&request));
    for (int rank = 1; job->rank == 0 && rank < job->size; rank++) {
        OK(comm_isend_list(job->world, rank, 2, halves, 2, &request));
        OK(comm_request_release(&request));
    }
    if (job->rank != 0) {
        job_sleep(30);
        OK(comm_recv(job->world, 0, 2, in, LARGE, NULL));
        CHECK(job_filled(in, LARGE, 5));
    }
}

static void *end_later(void *request)
{
    job_sleep(20);
    comm_set_last_error(COMM_ERR_IO, "the disk is full");
    OK(comm_request_end(request, &(comm_info_t){.status = COMM_ERR_IO, .source = 4, .tag = 5, .length = 6}));
    return NULL;
}

static void own_requests(const job_t *job)
{
    comm_request_t *requests[3];
    comm_info_t info;
    pthread_t thread;
    size_t index;

    OK(comm_irecv(job->world, job->rank, 1, NULL, 0, &requests[0]));
    OK(comm_request_create(job->context, "a write", &requests[1]));
    OK(comm_request_create(job->context, "a read", &requests[2]));
    CHECK(comm_test(&requests[1], NULL) == COMM_PENDING);
    REFUSED(comm_request_end(requests[0], NULL), COMM_ERR_INVALID, "not from comm_request_create");
    REFUSED(comm_request_end(requests[1], &(comm_info_t){.status = COMM_PENDING}), COMM_ERR_INVALID, "neither");
    CHECK(pthread_create(&thread, NULL, end_later, requests[1]) == 0);
    REFUSED(comm_wait_any(3, requests, -1, &index, &info), COMM_ERR_IO, "the disk is full");
    CHECK(index == 1 && info.source == 4 && info.tag == 5 && info.length == 6 && pthread_join(thread, NULL) == 0);
    OK(comm_request_end(requests[2], NULL));
    REFUSED(comm_request_end(requests[2], NULL), COMM_ERR_INVALID, "has ended");
    OK(comm_wait(&requests[2], &info));
    CHECK(info.source == COMM_NO_RANK && info.length == 0);
}

/* True on rank 0, once all others are in finalize. `early` was posted while they were not. */
static bool left_alone(const job_t *job, comm_orphan_policy_t policy, comm_request_t **early)
{
    OK(comm_set_orphan_policy(job->context, policy));
    if (job->rank == 0)
        OK(comm_irecv(job->world, 1, 1, NULL, 0, early));
    OK(comm_barrier(job->world));
    for (int rank = 1; job->rank == 0 && rank < job->size; rank++)
        REFUSED(comm_recv(job->world, rank, 1, NULL, 0, NULL), COMM_ERR_PEER_CLOSED, "finalized");
    return job->rank == 0;
}

static void orphans_fail_in_wait(const job_t *job)
{
    comm_request_t *requests[3];
    size_t index;

    REFUSED(comm_set_orphan_policy(job->context, (comm_orphan_policy_t)3), COMM_ERR_INVALID, "no policy 3");
    if (!left_alone(job, COMM_ORPHANS_FAIL_IN_WAIT, &requests[0]))
        return;
    OK(comm_send(job->world, 1, 1, "abc", 3));
    CHECK(comm_send_data(job->world, 1, 1, PLAIN(NULL, 0), COMM_SEND_SYNCHRONOUS) == COMM_ERR_PEER_CLOSED);
    OK(comm_irecv(job->world, 1, 1, NULL, 0, &requests[1]));
    OK(comm_irecv(job->world, COMM_ANY_SOURCE, 1, NULL, 0, &requests[2]));
    CHECK(comm_wait_any(3, requests, 5, &index, NULL) == COMM_PENDING);
    CHECK(comm_probe(job->world, 1, 1, 0, NULL) == COMM_PENDING);
    OK(comm_send(job->world, 0, 1, NULL, 0));
    OK(comm_wait_any(3, requests, -1, &index, NULL));
    CHECK(index == 2);
    OK(comm_cancel(requests[0]));
    CHECK(comm_wait(&requests[0], NULL) == COMM_ERR_CANCELED);
    REFUSED(comm_wait_any(3, requests, -1, &index, NULL), COMM_ERR_PEER_CLOSED, "rank 1 has");
    OK(comm_irecv(job->world, 1, 1, NULL, 0, &requests[0]));
    OK(comm_irecv(job->world, COMM_ANY_SOURCE, 1, NULL, 0, &requests[1]));
    CHECK(comm_wait(&requests[0], NULL) == COMM_ERR_PEER_CLOSED);
    REFUSED(comm_wait_all(3, requests, NULL), COMM_ERR_PEER_CLOSED, "no other member");
    CHECK(comm_recv(job->world, COMM_ANY_SOURCE, 1, NULL, 0, NULL) == COMM_ERR_PEER_CLOSED);
    CHECK(comm_probe(job->world, COMM_ANY_SOURCE, 1, -1, NULL) == COMM_ERR_PEER_CLOSED);
    CHECK(comm_probe(job->world, 1, 1, -1, NULL) == COMM_ERR_PEER_CLOSED);
}

static void *send_later(void *world)
{
    job_sleep(50);
    OK(comm_send(world, 0, 2, NULL, 0));
    return NULL;
}

static void orphans_stay(const job_t *job)
{
    comm_request_t *early;
    pthread_t thread;

    if (!left_alone(job, COMM_ORPHANS_STAY, &early))
        return;
    CHECK(pthread_create(&thread, NULL, send_later, job->world) == 0);
    OK(comm_recv(job->world, COMM_ANY_SOURCE, 2, NULL, 0, NULL));
    CHECK(pthread_join(thread, NULL) == 0);
    OK(comm_cancel(early));
    CHECK(comm_wait(&early, NULL) == COMM_ERR_CANCELED);
}

int main(int argc, char **argv)
{
    static const job_case_t cases[] = {
        {"packers", packers, false},
        {"synchronous", synchronous, false},
        {"claims", claims, false},
        {"peeks_and_begins", peeks_and_begins, false},
        {"failure_functions", failure_functions, false},
        {"released", released, false},
        {"own_requests", own_requests, false},
        {"orphans_fail_in_wait", orphans_fail_in_wait, false},
        {"orphans_stay", orphans_stay, false},
    };

    return job_main(argc, argv, cases, JOB_COUNT(cases));
}
