/* Work stealing with atomics: ranks count the primes in their own blocks, then in others'.  commrun -n 4 stealing */
#include "check.h"

#include <inttypes.h>

enum {
    BLOCK = 1000,
    BLOCKS = 500,
    PRIMES = 41538 /* below BLOCK * BLOCKS */
};

static uint64_t count_primes(uint64_t block)
{
    uint64_t count = 0;

    for (uint64_t n = block * BLOCK; n < (block + 1) * BLOCK; n++) {
        uint64_t divisor = 2;
        while (divisor * divisor <= n && n % divisor)
            divisor++;
        count += n > 1 && divisor * divisor > n;
    }
    return count;
}

int main(void)
{
    comm_context_t *context;
    check(comm_init(NULL, &context));
    comm_group_t *world = comm_world(context);
    const int rank = comm_rank(world), size = comm_size(world);

    /* Each rank's queue is one word: the number of its next block. Later blocks take longer. */
    void *next;
    comm_region_t *region;
    check(comm_alloc(context, sizeof(uint64_t), &next));
    *(uint64_t *)next = (uint64_t)(rank * BLOCKS / size);
    check(comm_region_register(context, next, sizeof(uint64_t), COMM_ACCESS_READ | COMM_ACCESS_WRITE, &region));
    const comm_key_t own = comm_region_key(region);
    comm_key_t *keys = malloc((size_t)size * sizeof *keys);
    require(keys != NULL, "out of memory");
    check(comm_allgather(world, &own, keys, sizeof own));

    uint64_t totals[2] = {0}; /* primes found, and blocks stolen */
    for (int turn = 0; turn < size; turn++) {
        const int victim = (rank + turn) % size;
        for (;;) {
            uint64_t block;
            check(comm_atomic(context, &keys[victim], 0, COMM_ATOMIC_ADD, 1, &block));
            if (block >= (uint64_t)((victim + 1) * BLOCKS / size))
                break;
            totals[0] += count_primes(block);
            totals[1] += victim != rank;
        }
    }

    /* Once this returns, nobody looks at our queue any more. */
    check(comm_allreduce(world, totals, totals, 2, COMM_UINT64, COMM_SUM));
    require(totals[0] == PRIMES, "a block was lost or counted twice");
    if (rank == 0)
        printf("stealing: %" PRIu64 " primes; %" PRIu64 " of %d blocks were stolen\n", totals[0], totals[1], BLOCKS);

    free(keys);
    check(comm_region_deregister(region));
    comm_free(context, next);
    check(comm_finalize(context));
    return 0;
}
