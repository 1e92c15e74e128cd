/* Active messages and completion callbacks on real ranks. */
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>

#include "job.h"

enum {
    MAX_RANKS = 8,
    LONGEST = 1500000
};

typedef struct {
    const job_t *job;
    atomic_int count, inside;
    uint64_t next[MAX_RANKS];
    comm_info_t last;
} tally_t;

static _Thread_local bool in_progress;

static void progress_until(tally_t *tally, int count)
{
    int fd;

    OK(comm_context_fd(tally->job->context, &fd));
    while (tally->count < count) {
        if (comm_context_arm(tally->job->context) == COMM_OK)
            CHECK(poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, -1) == 1);
        in_progress = true;
        OK(comm_progress(tally->job->context));
        in_progress = false;
    }
}

static size_t length_of(uint64_t tag)
{
    static const size_t lengths[] = {8, 0, 70000, 257, 3, 5000};

    return tag == 7 ? LONGEST : lengths[tag % JOB_COUNT(lengths)];
}

static void check_order(comm_group_t *group, const comm_info_t *info, const void *data, void *arg)
{
    tally_t *tally = arg;

    CHECK(in_progress && group == tally->job->world && tally->inside++ == 0);
    CHECK(info->tag == tally->next[info->source]++ && info->length == length_of(info->tag));
    CHECK(job_filled(data, info->length, 1) && (uintptr_t)data % _Alignof(max_align_t) == 0);
    OK(comm_progress(tally->job->context));
    tally->inside--;
    tally->count++;
}

static void count_success(const comm_info_t *info, void *arg)
{
    tally_t *tally = arg;

    CHECK(in_progress && info->status == COMM_OK && tally->inside == 0);
    tally->count++;
}

/* Short ones must not overtake long ones, and all may come before the handler does. */
static void order(const job_t *job)
{
    enum {
        EACH = 100
    };
    static char data[LONGEST];
    tally_t tally = {.job = job};
    comm_request_t *request;

    job_fill(data, sizeof data, 1);
    for (uint64_t tag = 0; tag < EACH; tag++) {
        for (int rank = 0; rank < job->size; rank++) {
            OK(comm_isend_active(job->world, rank, tag, data, length_of(tag), &request));
            OK(comm_on_completion(&request, count_success, &tally));
            CHECK(!request);
        }
    }
    CHECK(comm_probe(job->world, job->rank, COMM_ANY_TAG, 5, NULL) == COMM_PENDING);
    OK(comm_set_handler(job->world, check_order, &tally));
    REFUSED(comm_set_handler(job->world, check_order, NULL), COMM_ERR_INVALID, "already");
    CHECK(comm_probe(job->world, job->rank, COMM_ANY_TAG, 5, NULL) == COMM_PENDING && tally.count == 0);
    progress_until(&tally, 2 * EACH * job->size);
}

static void pass_on(comm_group_t *group, const comm_info_t *info, const void *data, void *arg)
{
    tally_t *tally = arg;

    CHECK(tally->inside++ == 0);
    if (info->tag)
        OK(comm_send_active(group, tally->job->next, info->tag - 1, data, info->length));
    tally->inside--;
    tally->count++;
}

static void *poll_to_the_end(void *arg)
{
    tally_t *tally = arg;

    while (tally->count < 50) {
        OK(comm_progress(tally->job->context));
        sched_yield();
    }
    return NULL;
}

/* Every handler blocks in a long send, while several threads offer to run the next. */
static void relay(const job_t *job)
{
    static char data[100000];
    tally_t tally = {.job = job};
    pthread_t helper;

    OK(comm_set_handler(job->world, pass_on, &tally));
    OK(comm_send_active(job->world, job->next, 49, data, sizeof data));
    CHECK(pthread_create(&helper, NULL, poll_to_the_end, &tally) == 0);
    poll_to_the_end(&tally);
    pthread_join(helper, NULL);
    CHECK(tally.count == 50);
}

static void note(const comm_info_t *info, void *arg)
{
    tally_t *tally = arg;

    CHECK(info->status == COMM_OK || strstr(comm_last_error(), "has 5 bytes"));
    tally->last = *info;
    tally->count++;
}

static void callbacks(const job_t *job)
{
    static char text[4];
    const comm_buffer_t list[] = {{text + 2, 2}, {text, 2}};
    tally_t tally = {.job = job};
    comm_request_t *request = NULL;

    REFUSED(comm_on_completion(&request, note, &tally), COMM_ERR_INVALID, "request");
    REFUSED(comm_set_handler(job->world, NULL, NULL), COMM_ERR_INVALID, "handler");
    REFUSED(comm_send_active(job->world, job->size, 0, NULL, 0), COMM_ERR_INVALID, "no rank");
    OK(comm_send_active(job->world, COMM_NO_RANK, 0, NULL, 0));

    OK(comm_irecv_list(job->world, job->previous, 3, list, 2, &request));
    REFUSED(comm_on_completion(&request, NULL, NULL), COMM_ERR_INVALID, "callback");
    OK(comm_on_completion(&request, note, &tally));
    OK(comm_send(job->world, job->next, 3, "abcde", 5));
    OK(comm_sendrecv(job->world, job->next, 4, NULL, 0, job->previous, 4, NULL, 0, NULL));
    for (int i = 0; i < 3; i++)
        CHECK(comm_context_arm(job->context) == COMM_PENDING && tally.count == 0);
    progress_until(&tally, 1);
    CHECK(tally.last.status == COMM_ERR_TRUNCATED && tally.last.source == job->previous && tally.last.tag == 3);
    CHECK(memcmp(text, "cdab", 4) == 0);

    /* Neither these nor the handler run in finalize, where `tally` is gone. */
    OK(comm_irecv(job->world, job->previous, 5, NULL, 0, &request));
    OK(comm_on_completion(&request, note, NULL));
    OK(comm_set_handler(job->world, pass_on, NULL));
    static char data[LONGEST];
    for (uint64_t tag = 0; tag < 10; tag++)
        OK(comm_isend_active(job->world, job->next, tag, data, length_of(tag), &request));
}

int main(int argc, char **argv)
{
    static const job_case_t cases[] = {
        {"order", order, false}, {"relay", relay, false}, {"callbacks", callbacks, false}};

    return job_main(argc, argv, cases, JOB_COUNT(cases));
}
