/* What MPICH's Fortran library calls after MPI_Grequest_start. */
#include "mpi/request/request.h"

EXPORTED void MPII_Grequest_set_lang_f77(MPI_Request request);

void MPII_Grequest_set_lang_f77(MPI_Request request)
{
    generalized_set_fortran(object_find(KIND_REQUEST, HANDLE_VALUE(request)));
}
