/* An ordinary MPI program, which knows nothing of libcomm: each rank adds up its share of an integral.
 * Build it with comm-mpicc, or with MPICH's mpicc and then run it with commrun --mpi. */
#include <math.h>
#include <mpi.h>
#include <stdio.h>

enum {
    STEPS = 100000
};

int main(int argc, char **argv)
{
    char library[MPI_MAX_LIBRARY_VERSION_STRING];
    double part = 0, pi;
    int rank, size, length;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int i = rank; i < STEPS; i += size) {
        const double x = (i + 0.5) / STEPS;
        part += 4 / (1 + x * x) / STEPS;
    }
    MPI_Allreduce(&part, &pi, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    MPI_Get_library_version(library, &length);
    if (rank == 0)
        printf("pi is %.8f on %d ranks of %s\n", pi, size, library);
    MPI_Finalize();
    return fabs(pi - 3.14159265) > 1e-8;
}
