/* Statuses as Fortran sees them: the same bytes. */
#include <string.h>

#include "calls.h"

_Static_assert(sizeof(MPI_Status) == MPI_F_STATUS_SIZE * sizeof(MPI_Fint) &&
                   sizeof(MPI_Status) == sizeof(MPI_F08_status),
               "the three forms of a status are alike");

static int copy_status(void *to, const void *from)
{
    memcpy(to, from, sizeof(MPI_Status));
    return MPI_SUCCESS;
}

int mpi_status_c2f(const MPI_Status *c_status, MPI_Fint *f_status)
{
    return copy_status(f_status, c_status);
}

int mpi_status_f2c(const MPI_Fint *f_status, MPI_Status *c_status)
{
    return copy_status(c_status, f_status);
}

int mpi_status_c2f08(const MPI_Status *c_status, MPI_F08_status *f08_status)
{
    return copy_status(f08_status, c_status);
}

int mpi_status_f082c(const MPI_F08_status *f08_status, MPI_Status *c_status)
{
    return copy_status(c_status, f08_status);
}

int mpi_status_f2f08(const MPI_Fint *f_status, MPI_F08_status *f08_status)
{
    return copy_status(f08_status, f_status);
}

int mpi_status_f082f(const MPI_F08_status *f08_status, MPI_Fint *f_status)
{
    return copy_status(f_status, f08_status);
}
