/* MPI jobs that hang, for jobs.sh to look at. */
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): the requests never end */

static MPI_Comm ocean;
static MPI_Request request;
static int rank, done;

/* Four ranks that wait for each other, each in another way. */
static void cycle(void)
{
    if (rank == 0)
        MPI_Irecv(NULL, 0, MPI_INT, 1, 7, ocean, &request);
    for (; rank < 2 && !done; usleep(1000)) {
        if (rank == 0)
            MPI_Test(&request, &done, MPI_STATUS_IGNORE);
        else
            MPI_Iprobe(2, MPI_ANY_TAG, ocean, &done, MPI_STATUS_IGNORE);
    }
    if (rank == 2)
        MPI_Recv(NULL, 0, MPI_INT, 3, 7, ocean, MPI_STATUS_IGNORE);
    MPI_Allreduce(MPI_IN_PLACE, &done, 1, MPI_INT, MPI_SUM, ocean);
}

/* Rank 3 never starts it. Rank 1, through which the others would hear from rank 3, starts it and computes. */
static void first_nonblocking(void)
{
    if (rank != 3)
        MPI_Iallreduce(MPI_IN_PLACE, &done, 1, MPI_INT, MPI_SUM, ocean, &request);
    if (rank % 2 == 0)
        MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void barrier_after_receive(void)
{
    if (rank == 1)
        MPI_Recv(NULL, 0, MPI_INT, 0, 7, ocean, MPI_STATUS_IGNORE);
    for (MPI_Ibarrier(ocean, &request); !done; usleep(1000))
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
}

static void creation_after_receive(void)
{
    MPI_Group group;
    MPI_Comm made;

    MPI_Comm_group(ocean, &group);
    if (rank == 1)
        MPI_Recv(NULL, 0, MPI_INT, 0, 7, ocean, MPI_STATUS_IGNORE);
    MPI_Comm_create_group(ocean, group, 5, &made);
}

static MPI_Win make_window(void)
{
    MPI_Win win;
    void *base;

    MPI_Win_allocate(8, 1, MPI_INFO_NULL, ocean, &base, &win);
    return win;
}

/* Rank 1 takes the lock of rank 0 into a barrier, to which rank 2 will come once it has that lock. */
static void lock(void)
{
    MPI_Win win = make_window();

    if (rank == 1)
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, win);
    MPI_Barrier(ocean);
    if (rank == 2)
        MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, win);
    MPI_Barrier(ocean);
}

/* All post, and none starts. */
static void post(void)
{
    MPI_Win win = make_window();
    MPI_Group group;

    MPI_Comm_group(ocean, &group);
    MPI_Win_post(group, 0, win);
    MPI_Win_wait(win);
}

/* NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker) */

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {{"cycle", cycle},
                 {"first", first_nonblocking},
                 {"ibarrier", barrier_after_receive},
                 {"creation", creation_after_receive},
                 {"lock", lock},
                 {"post", post}};

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_dup(MPI_COMM_WORLD, &ocean);
    MPI_Comm_set_name(ocean, "ocean");
    dprintf(STDOUT_FILENO, "pid %d %d\n", getpid(), rank);
    for (size_t i = 0; argc > 1 && i < sizeof cases / sizeof *cases; i++)
        if (strcmp(argv[1], cases[i].name) == 0)
            cases[i].run();
    pause();
    return MPI_Finalize();
}
