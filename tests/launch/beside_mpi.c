/* libcomm and Open MPI as clients of one PMIx: contexts made before, during and after MPI's life. */
#include "rank.h"

#include <mpi.h>

int main(void)
{
    comm_context_t *before, *during, *after;
    int ranks = 0;

    OK(comm_init(NULL, &before));
    MPI_Init(NULL, NULL);
    OK(comm_init(NULL, &during));
    pass_round(before, 1);
    pass_round(during, 2);
    OK(comm_finalize(before));
    MPI_Allreduce(&(int){1}, &ranks, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    CHECK(ranks == comm_size(comm_world(during)));
    OK(comm_finalize(during));
    MPI_Finalize();
    OK(comm_init(NULL, &after));
    pass_round(after, 3);
    OK(comm_finalize(after));
    return passed();
}
