#include "pair.h"

static void pass_messages(comm_group_t *group)
{
    static const size_t lengths[] = {0, 8, 5000, 300000};
    const int rank = comm_rank(group), size = comm_size(group);
    const int next = (rank + 1) % size, previous = (rank + size - 1) % size;
    char *out = job_malloc(300000), *in = job_malloc(300000);

    for (size_t i = 0; i < JOB_COUNT(lengths); i++) {
        comm_request_t *send;
        comm_info_t info;

        job_fill(out, lengths[i], rank + i);
        OK(comm_isend(group, next, i, out, lengths[i], &send));
        OK(comm_recv(group, COMM_ANY_SOURCE, COMM_ANY_TAG, in, 300000, &info));
        CHECK(info.source == previous && info.tag == i && info.length == lengths[i]);
        CHECK(job_filled(in, lengths[i], previous + i));
        OK(comm_wait(&send, NULL));
    }
    free(out);
    free(in);
}

static void access_memory(comm_context_t *context, comm_group_t *group)
{
    enum {
        LENGTH = 100000
    };
    const int rank = comm_rank(group), size = comm_size(group);
    comm_key_t key, *keys = job_malloc(size * sizeof *keys);
    char *local = job_malloc(LENGTH);
    comm_region_t *region;
    void *memory;

    OK(comm_alloc(context, LENGTH, &memory));
    OK(comm_region_register(context, memory, LENGTH, COMM_ACCESS_READ | COMM_ACCESS_WRITE, &region));
    key = comm_region_key(region);
    OK(comm_allgather(group, &key, keys, sizeof key));
    job_fill(local, LENGTH, rank);
    OK(comm_put(context, &keys[(rank + 1) % size], 0, local, LENGTH));
    OK(comm_barrier(group));
    CHECK(job_filled(memory, LENGTH, (rank + size - 1) % size));
    OK(comm_get(context, &keys[(rank + size - 1) % size], 0, local, LENGTH));
    CHECK(job_filled(local, LENGTH, (rank + 2 * size - 2) % size));
    OK(comm_barrier(group));
    OK(comm_region_deregister(region));
    comm_free(context, memory);
    free(keys);
    free(local);
}

/* Long enough for the group to open its shared-memory collectives. */
static void reduce(comm_group_t *group)
{
    enum {
        COUNT = 100000
    };
    const int64_t size = comm_size(group);
    int64_t *values = job_malloc(COUNT * sizeof *values);

    for (size_t count = 1; count <= COUNT; count += COUNT - 1) {
        for (size_t i = 0; i < count; i++)
            values[i] = comm_rank(group) + (int64_t)i;
        OK(comm_allreduce(group, values, values, count, COMM_INT64, COMM_SUM));
        for (size_t i = 0; i < count; i++)
            CHECK(values[i] == size * (size - 1) / 2 + size * (int64_t)i);
    }
    free(values);
}

void exercise(comm_context_t *context, comm_group_t *group)
{
    comm_group_t *part;

    pass_messages(group);
    access_memory(context, group);
    reduce(group);
    OK(comm_group_split(group, comm_rank(group) % 2, 0, &part));
    reduce(part);
    OK(comm_group_free(part));
}

static int gather_alone(const void *mine, void *all, size_t length, void *arg)
{
    (void)arg;
    memcpy(all, mine, length);
    return 0;
}

comm_context_t *lone_context(const char *lanes, const char *progress)
{
    comm_context_t *context;
    comm_config_t *config;

    OK(comm_config_create(&config));
    OK(comm_config_set_oob(config, 0, 1, gather_alone, NULL));
    if (lanes)
        OK(comm_config_set(config, "LANES", lanes));
    if (progress)
        OK(comm_config_set(config, "PROGRESS", progress));
    OK(comm_init(config, &context));
    comm_config_destroy(config);
    return context;
}
