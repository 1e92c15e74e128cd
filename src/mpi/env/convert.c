/* Handles and statuses as Fortran sees them. A handle is the same number there, and a status the same bytes. */
#include <string.h>

#include "calls.h"

_Static_assert(sizeof(MPI_Status) == MPI_F_STATUS_SIZE * sizeof(MPI_Fint) &&
                   sizeof(MPI_Status) == sizeof(MPI_F08_status),
               "the three forms of a status are alike");

#define CONVERSION(name, to, from)                                                                                     \
    to P##name(from handle)                                                                                            \
    {                                                                                                                  \
        return (to)(uintptr_t)HANDLE_VALUE(handle);                                                                    \
    }                                                                                                                  \
    PROFILED(name)

#define CONVERSIONS(prefix, type)                                                                                      \
    CONVERSION(prefix##_c2f, MPI_Fint, type)                                                                           \
    CONVERSION(prefix##_f2c, type, MPI_Fint)                                                                           \
    CONVERSION(prefix##_toint, int, type)                                                                              \
    CONVERSION(prefix##_fromint, type, int)

CONVERSIONS(MPI_Comm, MPI_Comm)
CONVERSIONS(MPI_Type, MPI_Datatype)
CONVERSIONS(MPI_Errhandler, MPI_Errhandler)
CONVERSIONS(MPI_File, MPI_File)
CONVERSIONS(MPI_Group, MPI_Group)
CONVERSIONS(MPI_Info, MPI_Info)
CONVERSIONS(MPI_Message, MPI_Message)
CONVERSIONS(MPI_Op, MPI_Op)
CONVERSIONS(MPI_Request, MPI_Request)
CONVERSIONS(MPI_Session, MPI_Session)
CONVERSIONS(MPI_Win, MPI_Win)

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
