/* Handles as integers, which is also how Fortran holds them. The number stays the same. */
#include "mpi/base/object.h"

#define CONVERSION(name, to, from)                                                                                     \
    to P##name(from handle)                                                                                            \
    {                                                                                                                  \
        return (to)(uintptr_t)HANDLE_VALUE(handle);                                                                    \
    }                                                                                                                  \
    PROFILED(name)

#ifdef MPI_ABI_VERSION
#define FOR_FORTRAN(prefix, type)
#else
#define FOR_FORTRAN(prefix, type)                                                                                      \
    CONVERSION(prefix##_c2f, MPI_Fint, type)                                                                           \
    CONVERSION(prefix##_f2c, type, MPI_Fint)
#endif

#define CONVERSIONS(prefix, type)                                                                                      \
    CONVERSION(prefix##_toint, int, type)                                                                              \
    CONVERSION(prefix##_fromint, type, int)                                                                            \
    FOR_FORTRAN(prefix, type)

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
