/* A rendezvous by hand: expose, send the key, pull, release.  commrun -n 2 rendezvous */
#include "check.h"

enum {
    COUNT = 1 << 18,
    TAG_KEY = 1,
    TAG_DONE
};

static void offer(comm_context_t *context, comm_group_t *world, double *values)
{
    comm_region_t *region;

    for (int i = 0; i < COUNT; i++)
        values[i] = i;
    check(comm_region_register(context, values, COUNT * sizeof *values, COMM_ACCESS_READ, &region));
    const comm_key_t key = comm_region_key(region);
    for (int rank = 1; rank < comm_size(world); rank++)
        check(comm_send(world, rank, TAG_KEY, &key, sizeof key));
    for (int rank = 1; rank < comm_size(world); rank++)
        check(comm_recv(world, rank, TAG_DONE, NULL, 0, NULL));
    check(comm_region_deregister(region));
    printf("rendezvous: every other rank has pulled %d values\n", COUNT);
}

static void pull(comm_context_t *context, comm_group_t *world, double *values)
{
    comm_key_t key;

    check(comm_recv(world, 0, TAG_KEY, &key, sizeof key, NULL));
    check(comm_get(context, &key, 0, values, COUNT * sizeof *values));
    check(comm_send(world, 0, TAG_DONE, NULL, 0));
    for (int i = 0; i < COUNT; i++)
        require(values[i] == i, "a value is wrong");
}

int main(void)
{
    comm_context_t *context;
    void *values;
    check(comm_init(NULL, &context));
    comm_group_t *world = comm_world(context);

    /* Any memory would do. This kind, ranks on the same node read without its owner's help. */
    check(comm_alloc(context, COUNT * sizeof(double), &values));
    if (comm_rank(world) == 0)
        offer(context, world, values);
    else
        pull(context, world, values);

    comm_free(context, values);
    check(comm_finalize(context));
    return 0;
}
