/* Latency: the first and the last rank pass a counter to and fro.  commrun -n 2 pingpong */
#include "check.h"

enum {
    WARM_UP = 100,
    ROUNDS = 10000
};

static void play(comm_group_t *world, int partner, uint64_t rounds)
{
    const bool serves = comm_rank(world) == 0;

    for (uint64_t stroke = 0; stroke < 2 * rounds; stroke++) {
        if ((stroke % 2 == 0) == serves) {
            check(comm_send(world, partner, 0, &stroke, sizeof stroke));
        } else {
            uint64_t ball;
            check(comm_recv(world, partner, 0, &ball, sizeof ball, NULL));
            require(ball == stroke, "the counter arrived with the wrong value");
        }
    }
}

int main(void)
{
    comm_context_t *context;
    check(comm_init(NULL, &context));
    comm_group_t *world = comm_world(context);
    const int rank = comm_rank(world);
    const int last = comm_size(world) - 1;
    require(last > 0, "pingpong needs two ranks: start it with commrun -n 2");

    if (rank == 0 || rank == last) {
        play(world, last - rank, WARM_UP); /* the first message also makes the connection */
        const double start = comm_time();
        play(world, last - rank, ROUNDS);
        if (rank == 0)
            printf("ping-pong: 8 bytes in %.3f us one way\n", (comm_time() - start) / (2 * ROUNDS) * 1e6);
    }

    check(comm_finalize(context));
    return 0;
}
