/* The public calls on real ranks: their arguments, their errors, the query and the settings. */
#include "job.h"

static void arguments(const job_t *job)
{
    comm_group_t *world = job->world;
    const size_t huge[] = {SIZE_MAX, SIZE_MAX, SIZE_MAX}, fours[] = {4, 4, 4}, offsets[] = {0, 4, 8};
    int in[8] = {1}, out[8];
    comm_request_t *request = NULL;

    REFUSED(comm_barrier(NULL), COMM_ERR_INVALID, "comm_barrier: `group`");
    REFUSED(comm_ibarrier(world, NULL), COMM_ERR_INVALID, "comm_ibarrier: `request`");
    REFUSED(comm_bcast(world, NULL, 4, 0), COMM_ERR_INVALID, "`buffer`");
    REFUSED(comm_bcast(world, in, 4, job->size), COMM_ERR_INVALID, "root");
    REFUSED(comm_ibcast(world, in, 4, -1, &request), COMM_ERR_INVALID, "root");
    REFUSED(comm_bcast(world, in, (size_t)-4, 0), COMM_ERR_INVALID, "negative");
    REFUSED(comm_gather(world, in, NULL, 4, job->rank), COMM_ERR_INVALID, "`out`");
    REFUSED(comm_scatter(world, NULL, out, 4, job->rank), COMM_ERR_INVALID, "`in`");
    REFUSED(comm_alltoall(world, in, out, SIZE_MAX / 2 + 1), COMM_ERR_INVALID, "negative");
    REFUSED(comm_allgather(world, (char *)out + 1, out, 4), COMM_ERR_INVALID, "overlap");
    REFUSED(comm_allreduce(world, in, in + 1, 2, COMM_INT32, COMM_SUM), COMM_ERR_INVALID, "overlap");
    REFUSED(comm_allreduce(world, in, out, SIZE_MAX / 4 + 2, COMM_INT32, COMM_SUM), COMM_ERR_INVALID, "negative");
    REFUSED(comm_allreduce(world, in, out, 1, COMM_FLOAT, COMM_BAND), COMM_ERR_INVALID, "comm_allreduce: COMM_BAND");
    REFUSED(comm_scan(world, in, out, 1, (comm_type_t)99, COMM_SUM), COMM_ERR_INVALID, "99");
    REFUSED(comm_reduce_scatterv(world, in, out, NULL, COMM_INT32, COMM_SUM), COMM_ERR_INVALID, "`counts`");
    REFUSED(comm_reduce_scatterv(world, in, out, huge, COMM_INT32, COMM_SUM), COMM_ERR_INVALID, "negative");
    REFUSED(comm_allgatherv(world, in, out, NULL, offsets), COMM_ERR_INVALID, "`lengths`");
    REFUSED(comm_allgatherv(world, in, out, fours, huge), COMM_ERR_INVALID, "negative");
    REFUSED(comm_allgatherv(world, (char *)out + 1, out, fours, offsets), COMM_ERR_INVALID, "overlap");
    REFUSED(comm_alltoallv(world, in, fours, offsets, out, fours, NULL), COMM_ERR_INVALID, "`offsets`");
    REFUSED(comm_gatherv(world, in, 8, out, fours, offsets, job->rank), COMM_ERR_INVALID, "both 8 and 4");
    REFUSED(comm_scatterv(world, in, fours, offsets, (char *)in + 1, 4, job->rank), COMM_ERR_INVALID, "overlap");
    CHECK(!request);

    /* None of those counted, even where only one member made it; and what is not used may be NULL. */
    if (job->rank == 0)
        REFUSED(comm_bcast(world, NULL, 4, 0), COMM_ERR_INVALID, "`buffer`");
    OK(comm_allreduce(world, NULL, NULL, 0, COMM_FLOAT, COMM_SUM));
    OK(comm_gatherv(world, in, 4, job->rank ? NULL : out, job->rank ? NULL : fours, job->rank ? NULL : offsets, 0));
    OK(comm_exscan(world, in, job->rank ? out : NULL, 1, COMM_INT32, COMM_SUM));
    CHECK(out[0] == (job->rank ? job->rank : 1));
    OK(comm_ibarrier(world, &request));
    OK(comm_wait(&request, NULL));
}

static void mismatch(const job_t *job)
{
    double value = 1;
    comm_request_t *request;
    comm_group_t *other;
    comm_info_t info;

    OK(comm_group_dup(job->world, &other));
    OK(comm_iallreduce(job->world, &value, &value, 1, COMM_DOUBLE, job->rank ? COMM_SUM : COMM_PROD, &request));
    REFUSED(comm_wait(&request, &info), COMM_ERR_MISMATCH, "on the operator");
    CHECK(strstr(comm_last_error(), "rank 0 called allreduce(8 bytes, COMM_DOUBLE, COMM_PROD)"));
    CHECK(strstr(comm_last_error(), "COMM_SUM") && info.source >= 0 && info.source != job->rank);
    REFUSED(comm_barrier(job->world), COMM_ERR_MISMATCH, "on the operator");
    OK(comm_barrier(other));
}

static void expect_route(comm_group_t *group, const char *provider, const char *algorithm)
{
    comm_collective_info_t info;

    for (int calls = 0; calls < 2; calls++) {
        OK(comm_collective_query(group, COMM_COLLECTIVE_ALLREDUCE, 1000, COMM_INT32, COMM_SUM, &info));
        CHECK(strcmp(info.provider, provider) == 0 && strcmp(info.algorithm, algorithm) == 0);
        CHECK(info.accelerated == (strcmp(provider, "tree") == 0));
        OK(comm_barrier(group));
    }
    for (int kind = COMM_COLLECTIVE_BARRIER; kind <= COMM_COLLECTIVE_EXSCAN; kind++) {
        OK(comm_collective_query(group, (comm_collective_t)kind, 1 << 20, COMM_FLOAT16, COMM_AVG, &info));
        CHECK(info.algorithm[0]);
    }
}

static void query(const job_t *job)
{
    static const char *const cases[][4] = {{"COLL_QUOTA", "0", "p2p", "doubling"},
                                           {"LANES", "lo", "p2p", "doubling"},
                                           {"COLL_ALGORITHM", "p2p", "p2p", "doubling"},
                                           {"COLL_ALGORITHM", " bcast = scatter, AllReduce=Ring", "p2p", "ring"},
                                           {"COLL_ALGORITHM", "ring,allreduce=tree", "tree", "slots"}};
    comm_collective_info_t info;
    comm_context_t *context;
    comm_config_t *config;

    expect_route(job->world, "tree", "slots");
    expect_route(comm_self(job->context), "p2p", "copy");
    REFUSED(comm_collective_query(job->world, (comm_collective_t)99, 0, 0, 0, &info), COMM_ERR_INVALID, "99");
    REFUSED(comm_collective_query(job->world, COMM_COLLECTIVE_SCAN, 0, COMM_FLOAT, COMM_BOR, &info), COMM_ERR_INVALID,
            "COMM_BOR");
    REFUSED(comm_collective_query(job->world, COMM_COLLECTIVE_BCAST, 0, 0, 0, NULL), COMM_ERR_INVALID, "`info`");
    for (size_t i = 0; i < JOB_COUNT(cases); i++) {
        OK(comm_config_create(&config));
        OK(comm_config_set(config, cases[i][0], cases[i][1]));
        const job_t other = job_start(config);
        expect_route(other.world, cases[i][2], cases[i][3]);
        OK(comm_finalize(other.context));
        comm_config_destroy(config);
    }
    OK(comm_config_create(&config));
    OK(comm_config_set(config, "COLL_ALGORITHM", "bcast=ring"));
    REFUSED(comm_init(config, &context), COMM_ERR_CONFIG,
            "\"bcast=ring\" for COMM_COLL_ALGORITHM; allowed: auto, p2p, binomial, scatter");
    comm_config_destroy(config);
}

/* Many laps of the rings, by calls whose roots run ahead. */
static void laps(const job_t *job)
{
    for (long i = 0; i < 20000; i++) {
        const int root = (int)(i / 5000 % job->size);
        long value = job->rank == root ? i : -1, sum;

        OK(comm_bcast(job->world, &value, sizeof value, root));
        CHECK(value == i);
        if (i % 16 == 0 && i > 15000) {
            OK(comm_reduce(job->world, &value, &sum, 1, COMM_INT64, COMM_SUM, 0));
            CHECK(job->rank != 0 || sum == i * job->size);
        }
    }
}

int main(int argc, char **argv)
{
    static const job_case_t cases[] = {
        {"arguments", arguments, false}, {"mismatch", mismatch, false}, {"query", query, false}, {"laps", laps, false}};

    return job_main(argc, argv, cases, JOB_COUNT(cases));
}
