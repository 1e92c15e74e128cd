/* Every rank contributes a vector, and every rank gets the sum.  commrun -n 4 allreduce */
#include "check.h"

enum {
    COUNT = 1 << 16,
    ROUNDS = 100
};

static double mine[COUNT], sum[COUNT];

int main(void)
{
    comm_context_t *context;
    check(comm_init(NULL, &context));
    comm_group_t *world = comm_world(context);
    const int rank = comm_rank(world);
    const int size = comm_size(world);

    for (int i = 0; i < COUNT; i++)
        mine[i] = rank + i;

    check(comm_barrier(world));
    const double start = comm_time();
    for (int round = 0; round < ROUNDS; round++)
        check(comm_allreduce(world, mine, sum, COUNT, COMM_DOUBLE, COMM_SUM));
    const double seconds = (comm_time() - start) / ROUNDS;

    for (int i = 0; i < COUNT; i++)
        require(sum[i] == size * (i + (size - 1) / 2.0), "the sum is wrong");
    if (rank == 0)
        printf("allreduce: %d doubles summed over %d ranks in %.1f us\n", COUNT, size, seconds * 1e6);

    check(comm_finalize(context));
    return 0;
}
