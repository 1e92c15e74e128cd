/* What the layer adds to a small message, counted and not timed. One rank sends to itself, as in tests/core/costs.c. */
#include <mpi.h>
#include <valgrind/callgrind.h>

#include "forbid.h"

enum {
    WINDOW = 64,
    WARM_ROUNDS = 20,
    ROUNDS = 100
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

/* Runs a pattern, for callgrind to count under that name. */
static void count(void (*run)(void), const char *name)
{
    for (int round = 0; round < ROUNDS; round++) {
        job_fill(sent, sizeof sent, round);
        CALLGRIND_TOGGLE_COLLECT;
        run();
        CALLGRIND_TOGGLE_COLLECT;
        CHECK(job_filled(got, sizeof got, round));
    }
    CALLGRIND_DUMP_STATS_AT(name);
}

/* With an argument, it runs each pattern natively too. With none, allocations and system calls are forbidden. */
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
    char name[32];

    (void)argv;
    CHECK(!MPI_Init(NULL, NULL) && !MPI_Comm_dup(MPI_COMM_WORLD, &comm));
    for (int native = 0; native <= (argc > 1); native++) {
        group = native ? job_start(NULL).world : NULL;
        for (size_t i = 0; i < WARM_ROUNDS * JOB_COUNT(patterns); i++)
            patterns[i % JOB_COUNT(patterns)].run();
        if (argc == 1)
            forbid();
        for (size_t i = 0; i < JOB_COUNT(patterns); i++) {
            snprintf(name, sizeof name, "%s %s", native ? "native" : "mpi", patterns[i].name);
            count(patterns[i].run, name);
        }
    }
    if (argc > 1)
        dprintf(STDOUT_FILENO, "%d\n", ROUNDS * WINDOW);
    _exit(0);
}
