/* job_profiled_traffic KIND: one kind of traffic between two ranks, for jobs.sh to find in the profile. */
#include "job.h"

enum {
    LONG = 1 << 20
};

static char in[LONG], out[LONG];

static uint64_t carried_to(comm_group_t *world, int rank)
{
    comm_lane_info_t lane;
    size_t count;

    OK(comm_lanes(world, rank, 1, &lane, &count));
    return count ? lane.bytes_sent : 0;
}

/* Rank 0 makes no progress until rank 1 has the message, which it can therefore only pull. */
static void pull(comm_context_t *context, comm_group_t *world)
{
    comm_request_t *request;
    void *buffer;

    OK(comm_alloc(context, LONG, &buffer));
    OK(comm_barrier(world));
    if (comm_rank(world) == 0) {
        OK(comm_isend(world, 1, 0, buffer, LONG, &request));
        while (access("received", F_OK) != 0)
            job_sleep(1);
        OK(comm_wait(&request, NULL));
        CHECK(carried_to(world, 1) >= LONG);
    } else {
        OK(comm_recv(world, 0, 0, buffer, LONG, NULL));
        FILE *mark = fopen("received", "w");
        CHECK(mark && fclose(mark) == 0);
    }
    comm_free(context, buffer);
}

static void collectives(comm_group_t *world)
{
    for (int round = 0; round < 10; round++) {
        OK(comm_bcast(world, out, LONG, 0));
        OK(comm_allreduce(world, in, out, LONG, COMM_UINT8, COMM_SUM));
    }
    CHECK(carried_to(world, !comm_rank(world)) >= (comm_rank(world) ? 10U : 20U) * LONG);
}

static void accesses(comm_context_t *context, comm_group_t *world)
{
    static uint64_t words[1000];
    comm_region_t *region;
    uint64_t previous;

    OK(comm_region_register(context, words, sizeof words, COMM_ACCESS_READ | COMM_ACCESS_WRITE, &region));
    comm_key_t key = comm_region_key(region);
    OK(comm_bcast(world, &key, sizeof key, 1));
    if (comm_rank(world) == 0) {
        OK(comm_put(context, &key, 0, out, 1000));
        OK(comm_get(context, &key, 0, in, 300));
        OK(comm_atomic(context, &key, 0, COMM_ATOMIC_ADD, 1, &previous));
        OK(comm_access(context, &key, &(comm_access_t){.action = COMM_PUT, .operand = {.base = out, .length = 2000}}));
    }
    OK(comm_barrier(world));
    OK(comm_region_deregister(region));
}

/* Of three receives, one is posted before its message, one after it, and one never gets any. Rank 0 tests
 * for rank 1, but never has to wait for a message. */
static void receives(comm_group_t *world)
{
    comm_request_t *request;

    if (comm_rank(world) == 1) {
        OK(comm_recv(world, 0, 0, NULL, 0, NULL));
        OK(comm_send(world, 0, 1, out, 100));
        OK(comm_send(world, 0, 2, out, 20));
        OK(comm_barrier(world));
        return;
    }
    OK(comm_irecv(world, 1, 2, in, LONG, &request));
    CHECK(comm_test(&request, NULL) == COMM_PENDING);
    OK(comm_send(world, 1, 0, NULL, 0));
    while (comm_test(&request, NULL) == COMM_PENDING)
        continue;
    OK(comm_irecv(world, 1, 1, in, LONG, &request));
    OK(comm_wait(&request, NULL));
    OK(comm_irecv(world, 1, 3, in, LONG, &request));
    OK(comm_cancel(request));
    CHECK(comm_wait(&request, NULL) == COMM_ERR_CANCELED);
    OK(comm_barrier(world));
}

/* Nothing but the last 10 bytes gets anywhere. */
static void nowhere(comm_group_t *world)
{
    comm_request_t *request;

    for (int round = 0; round < 100; round++) {
        OK(comm_send(world, COMM_NO_RANK, 0, out, LONG));
        OK(comm_isend(world, COMM_NO_RANK, 0, out, 8, &request));
        OK(comm_wait(&request, NULL));
        OK(comm_sendrecv(world, COMM_NO_RANK, 0, out, 8, COMM_NO_RANK, 0, in, 8, NULL));
        CHECK(comm_send(world, 99, 0, out, LONG) == COMM_ERR_INVALID);
    }
    OK(comm_send(world, 0, 0, out, 30));
    CHECK(comm_recv(world, 0, 0, in, 10, NULL) == COMM_ERR_TRUNCATED);
}

static void exchange(comm_group_t *world)
{
    const int other = !comm_rank(world);
    const comm_edge_t sends[] = {{other, {.base = out, .length = 1000}}, {COMM_NO_RANK, {.base = out, .length = 50}}};
    const comm_edge_t receive = {other, {.base = in, .length = 1000}};

    OK(comm_collective(world, &(comm_call_t){.collective = COMM_COLLECTIVE_EXCHANGE,
                                             .sends = sends,
                                             .send_count = 2,
                                             .receives = &receive,
                                             .receive_count = 1}));
}

static void derived(comm_group_t *world)
{
    comm_group_t *part;
    double sum;

    OK(comm_group_split(world, 0, 0, &part));
    OK(comm_exact_sum(part, NULL, 0, &sum));
}

/* Lets rank 1 send, once rank 0 has looked in vain for a while. */
static void prompt(void *world)
{
    static int looks;

    if (++looks == 200)
        OK(comm_send(world, 1, 0, NULL, 0));
}

/* Rank 0 waits or tests for either of two messages. The first, from itself, never comes. */
static void either(comm_context_t *context, comm_group_t *world, int timeout_ms)
{
    comm_request_t *requests[2];
    size_t index;

    if (comm_rank(world) == 1) {
        OK(comm_recv(world, 0, 0, NULL, 0, NULL));
        OK(comm_send(world, 0, 0, NULL, 0));
        return;
    }
    OK(comm_irecv(world, 0, 1, NULL, 0, &requests[0]));
    OK(comm_irecv(world, 1, 0, NULL, 0, &requests[1]));
    OK(comm_set_progress_callback(context, prompt, world));
    while (comm_wait_any(2, requests, timeout_ms, &index, NULL) == COMM_PENDING)
        prompt(world);
    CHECK(index == 1);
    OK(comm_cancel(requests[0]));
    CHECK(comm_wait(&requests[0], NULL) == COMM_ERR_CANCELED);
}

int main(int argc, char **argv)
{
    comm_context_t *context;

    CHECK(argc == 2);
    OK(comm_init(NULL, &context));
    comm_group_t *world = comm_world(context);
    if (strcmp(argv[1], "pull") == 0)
        pull(context, world);
    else if (strcmp(argv[1], "collectives") == 0)
        collectives(world);
    else if (strcmp(argv[1], "accesses") == 0)
        accesses(context, world);
    else if (strcmp(argv[1], "receives") == 0)
        receives(world);
    else if (strcmp(argv[1], "nowhere") == 0)
        nowhere(world);
    else if (strcmp(argv[1], "exchange") == 0)
        exchange(world);
    else if (strcmp(argv[1], "derived") == 0)
        derived(world);
    else if (strcmp(argv[1], "wait_any") == 0 || strcmp(argv[1], "test_any") == 0)
        either(context, world, argv[1][0] == 'w' ? -1 : 0);
    for (int round = 0; strcmp(argv[1], "lopsided") == 0 && comm_rank(world) && round < 500; round++)
        OK(comm_sendrecv(world, comm_rank(world), 0, out, 8, comm_rank(world), 0, in, 8, NULL));
    OK(comm_finalize(context));
    return 0;
}
