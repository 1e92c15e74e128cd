/* What the core offers to a library above it. */
#include "job.h"

/* The message is a status, which becomes the request's. */
typedef struct {
    comm_status_t status;
    int runs, callbacks;
} answer_t;

static void judge(comm_info_t *info, char *line, size_t capacity, void *arg)
{
    answer_t *answer = arg;

    answer->runs++;
    if (info->status != COMM_OK)
        return;
    info->status = answer->status;
    info->length = 77;
    snprintf(line, capacity, "the answer was no");
}

static void count(const comm_info_t *info, void *arg)
{
    answer_t *answer = arg;

    CHECK(info->status == answer->status && strcmp(comm_last_error(), "the answer was no") == 0);
    answer->callbacks++;
}

static comm_request_t *ask(comm_group_t *group, answer_t *answer)
{
    comm_request_t *request;

    *answer = (answer_t){0};
    OK(comm_irecv(group, 0, 1, &answer->status, sizeof answer->status, &request));
    OK(comm_request_filter(request, judge, answer));
    REFUSED(comm_request_filter(request, judge, answer), COMM_ERR_UNSUPPORTED, "has a filter");
    REFUSED(comm_cancel(request), COMM_ERR_UNSUPPORTED, "cannot be canceled");
    return request;
}

static void filters(const job_t *job)
{
    const comm_status_t yes = COMM_OK, no = COMM_ERR_ACCESS;
    comm_group_t *group;
    comm_info_t info;
    answer_t answer;

    OK(comm_group_dup(comm_self(job->context), &group));
    comm_request_t *request = ask(group, &answer);
    OK(comm_send(group, 0, 1, &yes, sizeof yes));
    OK(comm_wait(&request, &info));
    CHECK(info.length == 77 && answer.runs == 1);

    OK(comm_send(group, 0, 1, &no, sizeof no));
    OK(comm_probe(group, 0, 1, -1, NULL));
    request = ask(group, &answer);
    CHECK(comm_wait(&request, NULL) == no && strcmp(comm_last_error(), "the answer was no") == 0 && answer.runs == 1);

    request = ask(group, &answer);
    OK(comm_on_completion(&request, count, &answer));
    OK(comm_send(group, 0, 1, &no, sizeof no));
    while (!answer.callbacks)
        OK(comm_progress(job->context));
    OK(comm_progress(job->context));
    CHECK(answer.runs == 1 && answer.callbacks == 1);

    request = ask(group, &answer);
    OK(comm_group_free(group));
    CHECK(comm_wait(&request, NULL) == COMM_ERR_CANCELED && answer.runs == 1);
}

static void lines(const job_t *job)
{
    (void)job;
    REFUSED(comm_set_last_error(COMM_ERR_IO, "inner %d", 1), COMM_ERR_IO, "inner 1");
    REFUSED(comm_set_last_error(COMM_ERR_LIMIT, "outer: %s", comm_last_error()), COMM_ERR_LIMIT, "outer: inner 1");
}

int main(int argc, char **argv)
{
    static const job_case_t cases[] = {{"filters", filters, false}, {"lines", lines, false}};

    return job_main(argc, argv, cases, JOB_COUNT(cases));
}
