/* The cost of first contact: an all-to-all and a barrier between ranks that have not talked yet. A plain MPI program.
 * Rank 0 prints its own seconds, and the processor's seconds summed over the ranks. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    LENGTH = 1024
};

int main(int argc, char **argv)
{
    int rank, ranks;
    double cpu_sum;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    char(*blocks)[LENGTH] = malloc(((size_t)ranks + 1) * sizeof *blocks);
    MPI_Request *requests = malloc(2 * (size_t)ranks * sizeof(MPI_Request));
    if (!blocks || !requests)
        abort();
    memset(blocks[ranks], rank, LENGTH);

    const double start = MPI_Wtime();
    const clock_t cpu_start = clock();
    /* By messages, since a collective may not use every pair. */
    for (int step = 0; step < ranks; step++) {
        const int from = (rank + ranks - step) % ranks;

        MPI_Irecv(blocks[from], LENGTH, MPI_BYTE, from, 0, MPI_COMM_WORLD, &requests[step]);
        MPI_Isend(blocks[ranks], LENGTH, MPI_BYTE, (rank + step) % ranks, 0, MPI_COMM_WORLD, &requests[ranks + step]);
    }
    MPI_Waitall(2 * ranks, requests, MPI_STATUSES_IGNORE);
    MPI_Barrier(MPI_COMM_WORLD);
    const double seconds = MPI_Wtime() - start, cpu = (double)(clock() - cpu_start) / CLOCKS_PER_SEC;

    for (int from = 0; from < ranks; from++)
        if (blocks[from][LENGTH - 1] != (char)from)
            MPI_Abort(MPI_COMM_WORLD, 1);
    MPI_Reduce(&cpu, &cpu_sum, 1, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
    if (rank == 0)
        printf("%.1f %.1f\n", seconds, cpu_sum);
    free(blocks);
    free(requests);
    return MPI_Finalize();
}
