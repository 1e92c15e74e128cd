/* Every collective through the public interface, on real ranks. COMMTEST_NODES says on how many nodes, if not one. */
#include "job.h"

#include <malloc.h>
#include <math.h>
#include <sys/mman.h>

#include "coll/trial.h"

/* The nonblocking form if there is a place for the request. */
#define CALL(name, ...) (request ? comm_i##name(__VA_ARGS__, request) : comm_##name(__VA_ARGS__))

static comm_status_t start(comm_group_t *group, const trial_t *t, comm_request_t **request)
{
    const coll_call_t *c = &t->call;

    switch (c->kind) {
    case COLL_BARRIER:
        return CALL(barrier, group);
    case COLL_BCAST:
        return CALL(bcast, group, c->out, c->length, c->root);
    case COLL_GATHER:
        return CALL(gather, group, c->in, c->out, c->length, c->root);
    case COLL_GATHERV:
        return CALL(gatherv, group, c->in, c->length, c->out, c->out_lengths, c->out_offsets, c->root);
    case COLL_SCATTER:
        return CALL(scatter, group, c->in, c->out, c->length, c->root);
    case COLL_SCATTERV:
        return CALL(scatterv, group, c->in, c->in_lengths, c->in_offsets, c->out, c->length, c->root);
    case COLL_ALLGATHER:
        return CALL(allgather, group, c->in, c->out, c->length);
    case COLL_ALLGATHERV:
        return CALL(allgatherv, group, c->in, c->out, c->out_lengths, c->out_offsets);
    case COLL_ALLTOALL:
        return CALL(alltoall, group, c->in, c->out, c->length);
    case COLL_ALLTOALLV:
        return CALL(alltoallv, group, c->in, c->in_lengths, c->in_offsets, c->out, c->out_lengths, c->out_offsets);
    case COLL_REDUCE:
        return CALL(reduce, group, c->in, c->out, t->count, t->type, t->op, c->root);
    case COLL_ALLREDUCE:
        return CALL(allreduce, group, c->in, c->out, t->count, t->type, t->op);
    case COLL_REDUCE_SCATTER:
        return CALL(reduce_scatter, group, c->in, c->out, t->count, t->type, t->op);
    case COLL_REDUCE_SCATTERV:
        return CALL(reduce_scatterv, group, c->in, c->out, c->in_lengths, t->type, t->op);
    case COLL_SCAN:
        return CALL(scan, group, c->in, c->out, t->count, t->type, t->op);
    default:
        return CALL(exscan, group, c->in, c->out, t->count, t->type, t->op);
    }
}

static void finish(trial_t *trial, comm_status_t status)
{
    const char *fault = status == COMM_OK ? trial_finish(trial) : comm_last_error();

    if (fault)
        fprintf(stderr, "%s: at rank %d %s\n", trial_describe(&trial->plan), trial->rank, fault);
    CHECK(!fault);
}

static void run_all_kinds(comm_group_t *group, size_t length, uint64_t seed, bool at_once)
{
    comm_request_t *requests[COLL_KINDS];
    trial_t trials[COLL_KINDS];

    for (coll_kind_t kind = 0; kind < COLL_KINDS; kind++) {
        uint64_t x = hash_mix(seed, kind);
        trial_plan_t plan = {.kind = kind,
                             .size = comm_size(group),
                             .root = (int)((x >> 8) % comm_size(group)),
                             .length = length,
                             .flavor = (seed + kind) % TRIAL_FLAVORS,
                             .in_place = (unsigned[]){0, ~0U, x >> 32}[x % 3],
                             .seed = x};
        comm_status_t status;

        trial_prepare(&trials[kind], &plan, comm_rank(group));
        status = start(group, &trials[kind], at_once ? &requests[kind] : NULL);
        if (!at_once || status != COMM_OK)
            finish(&trials[kind], status);
    }
    for (int kind = COLL_KINDS - 1; at_once && kind >= 0; kind--)
        finish(&trials[kind], comm_wait(&requests[kind], NULL));
}

static void every_kind(const job_t *job)
{
    const size_t lengths[] = {0, 8, 24, 1000, 20 * KIB, 600 * KIB / job->size};

    for (size_t i = 0; i < 2 * COUNT_OF(lengths); i++)
        run_all_kinds(job->world, lengths[i / 2], i, i % 2);
}

static void exact_sum(const job_t *job)
{
    comm_group_t *world = job->world;
    int rank = job->rank, size = job->size;
    double values[] = {rank == 0 ? 1e300 : 0, 1, rank == size - 1 ? -1e300 : 0}, sums[2];
    comm_request_t *request;

    OK(comm_iexact_sum(world, values, 3, &sums[0], &request));
    OK(comm_exact_sum(world, rank ? NULL : &(double){-INFINITY}, rank == 0, &sums[1]));
    OK(comm_wait(&request, NULL));
    CHECK(sums[0] == size && sums[1] == -INFINITY);
    CHECK(comm_exact_sum(world, NULL, 1, sums) == COMM_ERR_INVALID);
    CHECK(comm_exact_sum(world, values, SIZE_MAX, sums) == COMM_ERR_INVALID);
    CHECK(comm_iexact_sum(world, values, 1, sums, NULL) == COMM_ERR_INVALID);
}

static void groups(const job_t *job)
{
    const char *text = getenv("COMMTEST_NODES");
    int rank = job->rank, size = job->size, nodes = text ? (int)strtol(text, NULL, 10) : 1, leaders;
    comm_group_t *world = job->world;
    comm_group_t *made[5], *few = world;
    comm_request_t *requests[3];

    CHECK(comm_group_split(world, -7, 0, &few) == COMM_ERR_INVALID && few == world);
    CHECK(comm_group_dup(world, NULL) == COMM_ERR_INVALID && comm_group_dup(NULL, &few) == COMM_ERR_INVALID);
    OK(comm_igroup_split(world, rank % 2, -rank, &made[0], &requests[0]));
    OK(comm_igroup_dup(world, &made[1], &requests[1]));
    OK(comm_igroup_split_node(world, 0, &made[2], &requests[2]));
    OK(comm_wait_all(3, requests, NULL));
    OK(comm_group_dup(made[0], &made[3]));
    OK(comm_group_split_node(made[2], 0, &made[4]));
    CHECK(comm_rank(made[0]) == (size - 1 - rank) / 2 && comm_rank(made[3]) == comm_rank(made[0]));
    CHECK(comm_rank(made[1]) == rank && comm_size(made[1]) == size && comm_size(made[4]) == comm_size(made[2]));
    CHECK(comm_group_translate(made[3], 0, world) == size - 1 - (size - 1 - rank) % 2);

    OK(comm_group_split(world, comm_rank(made[2]) == 0 ? 0 : COMM_NO_COLOR, 0, &few));
    CHECK((few != NULL) == (comm_rank(made[2]) == 0));
    OK(comm_allreduce(world, &(int){few != NULL}, &leaders, 1, COMM_INT32, COMM_SUM));
    CHECK(leaders == nodes && (!few || comm_size(few) == nodes));
    for (size_t i = 0; i < COUNT_OF(made); i++) {
        run_all_kinds(made[i], 100 << i, i, i % 2);
        OK(comm_group_free(made[i]));
    }
}

/* The heap in use, and the address space, which would show segments left mapped. */
static void measure(size_t usage[2])
{
    FILE *file = fopen("/proc/self/statm", "r");
    char line[128] = "";

    CHECK(file && fgets(line, sizeof(line), file) && fclose(file) == 0);
    usage[0] = mallinfo2().uordblks + mallinfo2().hblkhd;
    usage[1] = strtoul(line, NULL, 10) * 4 * KIB;
}

static void many_groups(const job_t *job)
{
    const long count = 100000;
    comm_group_t *world = job->world;
    size_t before[2] = {0}, after[2];

    for (long i = 0; i < count; i++) {
        comm_group_t *group;
        int total = comm_size(world);

        if (i == count / 10)
            measure(before);
        OK(i % 2 ? comm_group_dup(world, &group) : comm_group_split(world, 0, -comm_rank(world), &group));
        for (int calls = i % 100 ? i % 9 == 0 : 100; calls > 0; calls--)
            OK(comm_allreduce(group, &(int){1}, &total, 1, COMM_INT32, COMM_SUM));
        CHECK(total == comm_size(world));
        OK(comm_group_free(group));
    }
    measure(after);
    fprintf(stderr, "heap %zu to %zu, mapped %zu to %zu\n", before[0], after[0], before[1], after[1]);
#ifndef __SANITIZE_ADDRESS__ /* which holds freed blocks back, and finds leaks itself */
    CHECK(after[0] < before[0] + 256 * KIB && after[1] < before[1] + 16 * MIB);
#endif
}

/* Only the two ends of the buffer have memory of their own. All between is one small window, mapped again and again. */
static void past_2_gib(const job_t *job)
{
    const size_t window = 2 * MIB, length = 2048 * MIB + window, tail = length - 2 * window;
    char *buffer = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    int fd = memfd_create("window", 0);

    CHECK(buffer != MAP_FAILED && fd >= 0 && ftruncate(fd, (off_t)window) == 0);
    for (char *at = buffer + window; at < buffer + tail; at += window)
        CHECK(mmap(at, window, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED | MAP_POPULATE, fd, 0) == at);
    job_fill(buffer, 2 * window, job->rank);
    job_fill(buffer + tail, 2 * window, 100 + job->rank);
    OK(comm_bcast(job->world, buffer, length, 0));
    CHECK(job_filled(buffer, 2 * window, 0) && job_filled(buffer + tail, 2 * window, 100));
    CHECK(munmap(buffer, length) == 0 && close(fd) == 0);
}

/* Every kind with blocks past 2 GiB, and every byte checked. Two ranks take some 8 GiB, so it needs COMMTEST_HUGE. */
static void huge(const job_t *job)
{
    comm_group_t *world = job->world;

    if (!getenv("COMMTEST_HUGE")) {
        past_2_gib(job);
        return;
    }
    for (coll_kind_t kind = COLL_BCAST; kind < COLL_KINDS; kind++) {
        trial_plan_t plan = {kind, comm_size(world), .root = 1, .length = 2048 * MIB + 24, TRIAL_DOUBLES,
                             ~0U,  .seed = 1};
        trial_t trial;

        trial_prepare(&trial, &plan, comm_rank(world));
        finish(&trial, start(world, &trial, NULL));
        if (comm_rank(world) == 0)
            fprintf(stderr, "%s\n", trial_describe(&plan));
    }
}

int main(int argc, char **argv)
{
    static const job_case_t cases[] = {
        {"every_kind", every_kind, false},
        {"exact_sum", exact_sum, false},
        {"groups", groups, false},
        {"many_groups", many_groups, true},
        {"huge", huge, true},
    };

    /* Otherwise the service thread's first allocation, whenever it comes, maps an arena that looks like a leak. */
    mallopt(M_ARENA_MAX, 1);
    return job_main(argc, argv, cases, COUNT_OF(cases));
}
