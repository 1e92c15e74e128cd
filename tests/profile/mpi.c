/* Known MPI calls for jobs.sh, on two ranks: by their fast paths, and by their entry points. */
#include <mpi.h>
#include <stddef.h>

int main(void)
{
    int rank, in[2], out[2] = {0};
    MPI_Request requests[2];

    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int round = 0; round < 100; round++) {
        MPI_Send(out, 2, MPI_INT, !rank, 0, MPI_COMM_WORLD);
        MPI_Recv(in, 2, MPI_INT, round % 2 ? MPI_ANY_SOURCE : !rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Irecv(in, 2, MPI_INT, !rank, 1, MPI_COMM_WORLD, &requests[0]);
        MPI_Isend(out, 2, MPI_INT, !rank, 1, MPI_COMM_WORLD, &requests[1]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        MPI_Sendrecv(out, 2, MPI_INT, !rank, 2, in, 2, MPI_INT, !rank, 2, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Allreduce(out, in, 2, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
        MPI_Bcast(in, 2, MPI_INT, 0, MPI_COMM_WORLD);
    }
    return MPI_Finalize();
}
