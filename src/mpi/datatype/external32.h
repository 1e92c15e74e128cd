/* MPI's portable representation: big-endian numbers of fixed widths, with no gaps. */
#ifndef MPI_DATATYPE_EXTERNAL32_H
#define MPI_DATATYPE_EXTERNAL32_H

#include "mpi/datatype/nest.h"
#include "mpi/datatype/signature.h"

/* Both convert the elements of `signature`, which are the first of `nest`. An integer that is narrower in external32
 * keeps its low bytes, as the standard says. */
void external32_pack(const nest_t *nest, signature_t signature, const void *base, void *to);
void external32_unpack(const nest_t *nest, signature_t signature, void *base, const void *from);

#endif
