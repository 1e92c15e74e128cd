/* Bandwidth: the first rank keeps several large messages in flight to the last.  commrun -n 2 bandwidth */
#include "check.h"

#include <string.h>

enum {
    LENGTH = 1 << 20,
    WINDOW = 8,
    ROUNDS = 32
};

static unsigned char buffers[WINDOW][LENGTH];

static void send_window(comm_group_t *world, int dest, int round)
{
    comm_request_t *requests[WINDOW];

    for (int i = 0; i < WINDOW; i++) {
        memset(buffers[i], round + i, LENGTH);
        check(comm_isend(world, dest, 0, buffers[i], LENGTH, &requests[i]));
    }
    check(comm_wait_all(WINDOW, requests, NULL));
}

static void receive_window(comm_group_t *world, int round)
{
    comm_request_t *requests[WINDOW];

    for (int i = 0; i < WINDOW; i++)
        check(comm_irecv(world, 0, 0, buffers[i], LENGTH, &requests[i]));
    for (int i = 0; i < WINDOW; i++) {
        check(comm_wait(&requests[i], NULL));
        const bool uniform = memcmp(buffers[i], buffers[i] + 1, LENGTH - 1) == 0;
        require(uniform && buffers[i][0] == round + i, "a message arrived with the wrong contents");
    }
}

int main(void)
{
    comm_context_t *context;
    check(comm_init(NULL, &context));
    comm_group_t *world = comm_world(context);
    const int rank = comm_rank(world);
    const int last = comm_size(world) - 1;
    require(last > 0, "bandwidth needs two ranks: start it with commrun -n 2");

    if (rank == 0) {
        for (int round = 0; round <= ROUNDS; round++)
            send_window(world, last, round);
    } else if (rank == last) {
        receive_window(world, 0); /* connects, and touches the buffers' pages */
        const double start = comm_time();
        for (int round = 1; round <= ROUNDS; round++)
            receive_window(world, round);
        printf("bandwidth: %.0f MiB/s in messages of 1 MiB, written and checked\n",
               ROUNDS * WINDOW / (comm_time() - start));
    }

    check(comm_finalize(context));
    return 0;
}
