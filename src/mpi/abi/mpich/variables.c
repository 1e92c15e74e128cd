/* The variables of MPICH's ABI. Its Fortran library sets those that are not constant. */
#include "abi.h"
#include "mpi/base/util.h"

static int unweighted, weights_empty;
int *const MPI_UNWEIGHTED = &unweighted, *const MPI_WEIGHTS_EMPTY = &weights_empty;
struct MPIR_T_pvar_handle_s *const MPI_T_PVAR_ALL_HANDLES = (MPI_T_pvar_handle)1;

MPI_Fint *MPI_F_STATUS_IGNORE, *MPI_F_STATUSES_IGNORE;
MPI_F08_status *MPI_F08_STATUS_IGNORE, *MPI_F08_STATUSES_IGNORE;
EXPORTED int MPIR_fortran_true = 1, MPIR_fortran_false = 0;
