/* The predefined operators on the Fortran types that libcomm lacks. */
#ifndef MPI_OP_RARE_H
#define MPI_OP_RARE_H

#include "mpi/datatype/datatype.h"

/* For comm_op_create, with elements of the named type's size and a `const op_t *` that applies to it as the `arg`. NULL
 * if the compiler has no such numbers. */
comm_op_fn rare_function(const datatype_t *type);

#endif
