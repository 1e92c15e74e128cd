/* job_profiled [ENDING RANK]: known traffic for jobs.sh, which reads the profile and the trace. That rank then ends by
 * abort, exit, or kill; or, for "twice", all start a second context; or, for "wait", two ranks say
 * their pids and wait for each other. */
#include <signal.h>

#include "job.h"

enum {
    ROUNDS = 1000,
    LONG = 1 << 20
};

static void work(comm_group_t *world)
{
    const int rank = comm_rank(world), size = comm_size(world);
    const int next = (rank + 1) % size, previous = (rank + size - 1) % size;
    char *in = job_malloc(LONG), *out = job_malloc(LONG);
    comm_request_t *requests[2];

    OK(comm_group_set_name(world, "a \"b\"\\\033[2J\xff"));
    for (int round = 0; round < ROUNDS; round++) {
        OK(comm_send(world, next, 1, out, 8));
        OK(comm_recv(world, previous, 1, in, 2000, NULL));
    }
    OK(comm_irecv(world, COMM_ANY_SOURCE, 2, in, LONG, &requests[0]));
    OK(comm_isend(world, next, 2, out, LONG, &requests[1]));
    OK(comm_wait_all(2, requests, NULL));
    if (rank == 1)
        job_sleep(300);
    OK(comm_barrier(world));
    free(in);
    free(out);
}

int main(int argc, char **argv)
{
    const char *ending = argc > 1 ? argv[1] : "";
    comm_context_t *context;

    if (comm_init(NULL, &context) != COMM_OK) {
        fprintf(stderr, "%s\n", comm_last_error());
        return 3;
    }
    comm_group_t *world = comm_world(context);
    work(world);
    if (strcmp(ending, "wait") == 0) {
        dprintf(STDOUT_FILENO, "pid %d\n", (int)getpid());
        dprintf(STDOUT_FILENO, "returned %d\n", comm_recv(world, !comm_rank(world), 3, NULL, 0, NULL));
    }
    if (argc > 2) {
        /* Nobody is still at work when the rank ends, and the others are in a call. */
        const int chosen = (int)strtol(argv[2], NULL, 10);
        if (comm_rank(world) != chosen) {
            OK(comm_send(world, chosen, 3, NULL, 0));
            CHECK(comm_recv(world, chosen, 3, NULL, 0, NULL) != COMM_OK);
            while (strcmp(ending, "kill") != 0)
                pause();
        } else {
            for (int others = comm_size(world) - 1; others; others--)
                OK(comm_recv(world, COMM_ANY_SOURCE, 3, NULL, 0, NULL));
            if (strcmp(ending, "abort") == 0)
                comm_abort(context, 7);
            if (strcmp(ending, "exit") == 0)
                return 7;
            raise(SIGKILL);
        }
    }
    OK(comm_finalize(context));
    if (strcmp(ending, "twice") == 0) {
        OK(comm_init(NULL, &context));
        OK(comm_finalize(context));
    }
    return 0;
}
