/* What the layer adds to a small message, counted and not timed. One rank sends to itself, as in tests/core/costs.c. */
#include <mpi.h>
#include <valgrind/callgrind.h>

#include "forbid.h"

enum {
    WINDOW = 64,
    WARM_ROUNDS = 20,
    ROUNDS = 200
};

/* Each pattern goes through MPI if `group` is NULL. */
static comm_group_t *group;
static MPI_Comm comm;
static uint64_t sent[WINDOW], got[WINDOW];

static void pairs(MPI_Status *status, comm_info_t *info)
{
    for (int i = 0; i < WINDOW; i++)
        CHECK(group ? !comm_send(group, 0, 1, &sent[i], 8) && !comm_recv(group, 0, 1, &got[i], 8, info)
                    : !MPI_Send(&sent[i], 1, MPI_UINT64_T, 0, 1, comm) &&
                          !MPI_Recv(&got[i], 1, MPI_UINT64_T, 0, 1, comm, status));
}

static void blocking(void)
{
    pairs(MPI_STATUS_IGNORE, NULL);
}

static void with_status(void)
{
    pairs(&(MPI_Status){0}, &(comm_info_t){0});
}

static void window(bool all_at_once)
{
    comm_request_t *natives[2 * WINDOW];
    MPI_Request requests[2 * WINDOW];

    for (int i = 0; i < WINDOW; i++)
        CHECK(group ? !comm_irecv(group, 0, 1, &got[i], 8, &natives[i]) &&
                          !comm_isend(group, 0, 1, &sent[i], 8, &natives[WINDOW + i])
                    : !MPI_Irecv(&got[i], 1, MPI_UINT64_T, 0, 1, comm, &requests[i]) &&
                          !MPI_Isend(&sent[i], 1, MPI_UINT64_T, 0, 1, comm, &requests[WINDOW + i]));
    if (all_at_once)
        CHECK(group ? !comm_wait_all(JOB_COUNT(natives), natives, NULL)
                    : !MPI_Waitall(2 * WINDOW, requests, MPI_STATUSES_IGNORE));
    for (int i = 0; i < 2 * WINDOW && !all_at_once; i++)
        CHECK(group ? !comm_wait(&natives[i], NULL) : !MPI_Wait(&requests[i], MPI_STATUS_IGNORE));
}

static void windowed(void)
{
    window(true);
}

static void waited(void)
{
    window(false);
}

static void sendrecv(void)
{
    for (int i = 0; i < WINDOW; i++)
        CHECK(group ? !comm_sendrecv(group, 0, 1, &sent[i], 8, 0, 1, &got[i], 8, NULL)
                    : !MPI_Sendrecv(&sent[i], 1, MPI_UINT64_T, 0, 1, &got[i], 1, MPI_UINT64_T, 0, 1, comm,
                                    MPI_STATUS_IGNORE));
}

/* With a pattern's name and "native" or "mpi", it is what callgrind counts. With neither, all run through MPI with
 * allocations and system calls forbidden. */
int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } patterns[] = {{"blocking", blocking},
                    {"status", with_status},
                    {"windowed", windowed},
                    {"waited", waited},
                    {"sendrecv", sendrecv}};

    if (argc > 2 && strcmp(argv[2], "native") == 0)
        group = job_start(NULL).world;
    else
        CHECK(!MPI_Init(NULL, NULL) && !MPI_Comm_dup(MPI_COMM_WORLD, &comm));
    for (int round = 0; round < WARM_ROUNDS + ROUNDS; round++) {
        if (round == WARM_ROUNDS && argc == 1)
            forbid();
        for (size_t i = 0; i < JOB_COUNT(patterns); i++) {
            if (argc > 1 && strcmp(argv[1], patterns[i].name) != 0)
                continue;
            job_fill(sent, sizeof sent, round + i);
            if (round >= WARM_ROUNDS)
                CALLGRIND_TOGGLE_COLLECT;
            patterns[i].run();
            if (round >= WARM_ROUNDS)
                CALLGRIND_TOGGLE_COLLECT;
            CHECK(job_filled(got, sizeof got, round + i));
        }
    }
    if (argc > 1)
        dprintf(STDOUT_FILENO, "%d\n", ROUNDS * WINDOW);
    _exit(0);
}
