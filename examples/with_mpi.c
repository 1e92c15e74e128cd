/* libcomm inside an MPI program: it starts over any communicator and keeps its ranks.  mpirun -n 4 with_mpi */
#include <comm/comm.h>

#include <mpi.h>
#include <stdio.h>

static int allgather(const void *mine, void *all, size_t length, void *communicator)
{
    return MPI_Allgather(mine, (int)length, MPI_BYTE, all, (int)length, MPI_BYTE, *(MPI_Comm *)communicator);
}

static void check(comm_status_t status)
{
    if (status != COMM_OK) {
        fprintf(stderr, "with_mpi: %s\n", comm_last_error());
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
}

int main(int argc, char **argv)
{
    MPI_Comm communicator = MPI_COMM_WORLD;
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(communicator, &rank);
    MPI_Comm_size(communicator, &size);

    comm_config_t *config;
    comm_context_t *context;
    check(comm_config_create(&config));
    check(comm_config_set_oob(config, rank, size, allgather, &communicator));
    check(comm_init(config, &context));
    comm_config_destroy(config);

    int right = (rank + 1) % size, left = (rank + size - 1) % size, got = -1;
    check(comm_sendrecv(comm_world(context), right, 0, &rank, sizeof rank, left, 0, &got, sizeof got, NULL));
    printf("rank %d got %d from its left\n", rank, got);

    check(comm_finalize(context));
    MPI_Finalize();
    return got != left;
}
