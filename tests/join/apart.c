/*
 * One of three jobs that were started apart: apart first|second|third FOLDER LANE [HOST].
 * The first accepts the second; the two together accept the third, whose last rank then dies.
 * LANE is what must carry the traffic between the first two, as names joined by commas.
 */
#include <signal.h>

#include "pair.h"

static const char *folder;

static void publish(const char *name, const char *address)
{
    char path[4096];

    snprintf(path, sizeof path, "%s/%s", folder, name);
    CHECK(symlink(address, path) == 0);
}

static const char *look_up(const char *name)
{
    static char address[ADDRESS_MAX];
    char path[4096];

    snprintf(path, sizeof path, "%s/%s", folder, name);
    memset(address, 0, sizeof address);
    while (readlink(path, address, sizeof address - 1) < 0)
        job_sleep(5);
    return address;
}

static comm_group_t *meet(const job_t *job, comm_group_t *group, bool accepting, const char *name, const char *host)
{
    const bool root = comm_rank(group) == 0;
    comm_listener_t *listener = NULL;
    comm_group_t *joined;

    if (accepting && root) {
        OK(comm_listen(job->context, host, &listener));
        publish(name, comm_listener_address(listener));
    }
    OK(accepting ? comm_accept(group, listener, -1, &joined)
                 : comm_connect(group, root ? look_up(name) : NULL, -1, &joined));
    comm_listener_close(listener);
    CHECK(comm_rank(joined) == comm_rank(group) + (accepting ? 0 : comm_size(joined) - comm_size(group)));
    exercise(job->context, joined);
    return joined;
}

static void check_lanes(comm_group_t *group, int other, const char *expected)
{
    enum {
        LENGTH = 4 << 20
    };
    char *buffer = job_malloc(2 * LENGTH), names[256] = "";
    comm_lane_info_t lanes[8];
    comm_request_t *send;
    size_t count;

    job_fill(buffer, LENGTH, comm_rank(group));
    OK(comm_isend(group, other, 0, buffer, LENGTH, &send));
    OK(comm_recv(group, other, 0, buffer + LENGTH, LENGTH, NULL));
    OK(comm_wait(&send, NULL));
    CHECK(job_filled(buffer + LENGTH, LENGTH, other));
    OK(comm_lanes(group, other, JOB_COUNT(lanes), lanes, &count));
    for (size_t i = 0; i < count; i++)
        if (lanes[i].bytes_sent > LENGTH / 100)
            snprintf(names + strlen(names), sizeof names - strlen(names), "%s%.31s", *names ? "," : "", lanes[i].name);
    if (strcmp(names, expected) != 0)
        fprintf(stderr, "the lanes are %s\n", names);
    CHECK(strcmp(names, expected) == 0);
    free(buffer);
}

static comm_group_t *pair_up(const job_t *job, bool first, const char *lanes, const char *host)
{
    comm_group_t *both = meet(job, job->world, first, "1", host), *node;
    const int last = comm_size(both) - 1;

    if (comm_rank(both) == 0 || comm_rank(both) == last)
        check_lanes(both, last - comm_rank(both), lanes);
    OK(comm_group_split_node(both, 0, &node));
    CHECK(comm_size(node) == (host ? job->size : comm_size(both)));
    OK(comm_group_free(node));

    /* Again while that group lives, and again straight after the last has gone. */
    OK(comm_group_free(meet(job, job->world, first, "2", host)));
    exercise(job->context, both);
    OK(comm_group_free(both));
    return meet(job, job->world, first, "3", host);
}

int main(int argc, char **argv)
{
    CHECK(argc >= 4);
    const job_t job = job_start(NULL);
    const bool third = strcmp(argv[1], "third") == 0;
    const char *host = argc > 4 ? argv[4] : NULL;
    comm_group_t *survivors;

    folder = argv[2];
    comm_group_t *ours = third ? job.world : pair_up(&job, strcmp(argv[1], "first") == 0, argv[3], host);
    comm_group_t *all = meet(&job, ours, !third, "4", host);
    const int last = comm_size(all) - 1;

    if (comm_rank(all) == last) {
        for (int rank = 0; rank < last; rank++)
            OK(comm_recv(all, rank, 99, NULL, 0, NULL));
        raise(SIGKILL);
    }
    OK(comm_send(all, last, 99, NULL, 0));
    /* A member that noticed sooner has revoked the group, by shrinking it. */
    const comm_status_t status = comm_recv(all, last, 99, NULL, 0, NULL);
    CHECK(status == COMM_ERR_PEER_FAILED || status == COMM_ERR_REVOKED);
    OK(comm_group_shrink(all, &survivors));
    CHECK(comm_size(survivors) == last);
    OK(comm_group_free(all));
    if (!third)
        OK(comm_group_free(ours));
    exercise(job.context, survivors);
    OK(comm_finalize(job.context));
    return 0;
}
