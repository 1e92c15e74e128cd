/* Four ranks that wait for each other, each in another of MPI's ways. */
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    MPI_Comm ocean;
    MPI_Request request;
    int rank, done = 0;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_dup(MPI_COMM_WORLD, &ocean);
    MPI_Comm_set_name(ocean, "ocean");
    dprintf(STDOUT_FILENO, "pid %d %d\n", getpid(), rank);
    if (rank == 0)
        MPI_Irecv(NULL, 0, MPI_INT, 1, 7, ocean, &request);
    for (; rank < 2 && !done; usleep(1000)) {
        if (rank == 0)
            MPI_Test(&request, &done, MPI_STATUS_IGNORE);
        else
            MPI_Iprobe(2, MPI_ANY_TAG, ocean, &done, MPI_STATUS_IGNORE);
    }
    if (rank == 2) /* NOLINT(clang-analyzer-optin.mpi.MPI-Checker): it never ends */
        MPI_Recv(NULL, 0, MPI_INT, 3, 7, ocean, MPI_STATUS_IGNORE);
    MPI_Allreduce(MPI_IN_PLACE, &done, 1, MPI_INT, MPI_SUM, ocean);
    return MPI_Finalize();
}
