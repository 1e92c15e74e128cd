/* Each way of waiting for a resumable receive, with a rank that is really killed. Three ranks, under --keep-going. */
#include <signal.h>

#include "job.h"

static void wait_in_vain(const job_t *job)
{
    int value = 0;
    comm_request_t *requests[2] = {NULL};
    comm_info_t info, infos[2];
    size_t index;

    OK(comm_irecv_resumable(job->world, 0, UINT64_MAX, &(comm_data_t){.base = &value, .length = sizeof value},
                            &requests[0]));
    OK(comm_send(job->world, 2, 0, NULL, 0));
    REFUSED(comm_wait(&requests[0], &info), COMM_ERR_PEER_FAILED, "rank 2 has failed");
    CHECK(requests[0] && info.source == 2);
    REFUSED(comm_test(&requests[0], NULL), COMM_ERR_PEER_FAILED, "rank 2");
    REFUSED(comm_request_peek(requests[0], NULL), COMM_ERR_PEER_FAILED, "rank 2");
    REFUSED(comm_wait_any(2, requests, -1, &index, NULL), COMM_ERR_PEER_FAILED, "rank 2");
    OK(comm_isend(job->world, 1, 1, NULL, 0, &requests[1]));
    REFUSED(comm_wait_all(2, requests, infos), COMM_ERR_PEER_FAILED, "rank 2");
    CHECK(index == 0 && requests[0] && !requests[1] && infos[1].status == COMM_OK);
    OK(comm_group_ack_failure(job->world, 2));
    CHECK(comm_test(&requests[0], NULL) == COMM_PENDING);
    OK(comm_send(job->world, 1, 2, NULL, 0));
    OK(comm_wait(&requests[0], &info));
    CHECK(value == 7 && info.source == 1);
}

static void interrupted(const job_t *job)
{
    if (job->rank == 0) {
        wait_in_vain(job);
    } else if (job->rank == 1) {
        OK(comm_recv(job->world, 0, 1, NULL, 0, NULL));
        OK(comm_recv(job->world, 0, 2, NULL, 0, NULL));
        OK(comm_send(job->world, 0, 0, &(int){7}, sizeof(int)));
    } else {
        OK(comm_recv(job->world, 0, 0, NULL, 0, NULL));
        raise(SIGKILL);
    }
}

int main(int argc, char **argv)
{
    return job_main(argc, argv, &(job_case_t){"interrupted", interrupted, false}, 1);
}
