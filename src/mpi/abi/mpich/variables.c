/* The variables of MPICH's ABI. Its Fortran library sets those that have no value here. */
#include "abi.h"
#include "mpi/base/util.h"

static int unweighted, weights_empty;
int *const MPI_UNWEIGHTED = &unweighted, *const MPI_WEIGHTS_EMPTY = &weights_empty;
struct MPIR_T_pvar_handle_s *const MPI_T_PVAR_ALL_HANDLES = (MPI_T_pvar_handle)1;

MPI_Fint *MPI_F_STATUS_IGNORE, *MPI_F_STATUSES_IGNORE;
EXPORTED int MPIR_fortran_true = 1, MPIR_fortran_false = 0;

/* MPICH 4's mpi_f08 defines these four as well, and so may a program that uses it. The loader makes them one, so a
 * value has to be stored at run time. */
EXPORTED MPI_F08_status MPIR_F08_MPI_STATUS_IGNORE_OBJ, MPIR_F08_MPI_STATUSES_IGNORE_OBJ[1];
EXPORTED int *MPIR_C_MPI_UNWEIGHTED, *MPIR_C_MPI_WEIGHTS_EMPTY;

MPI_F08_status *MPI_F08_STATUS_IGNORE = &MPIR_F08_MPI_STATUS_IGNORE_OBJ;
MPI_F08_status *MPI_F08_STATUSES_IGNORE = MPIR_F08_MPI_STATUSES_IGNORE_OBJ;

static CONSTRUCTOR void set_f08_weights(void)
{
    MPIR_C_MPI_UNWEIGHTED = MPI_UNWEIGHTED;
    MPIR_C_MPI_WEIGHTS_EMPTY = MPI_WEIGHTS_EMPTY;
}
