/* A file's pointers. The shared one is a word in rank 0's memory, which any rank moves with one atomic operation. */
#ifndef MPI_IO_POINTER_H
#define MPI_IO_POINTER_H

#include "mpi/io/file.h"

/* At rank 0: makes the shared pointer, and its key. */
int pointer_create_shared(file_t *file, MPI_Offset offset);
void pointer_destroy_shared(file_t *file);

/* Each gives the value from which this rank goes on. */

int pointer_take_shared(const file_t *file, MPI_Offset etypes, MPI_Offset *offset);
/* These two are collective, and follow an agreement, so that all earlier accesses have moved the pointer. */
int pointer_take_ordered(const file_t *file, MPI_Offset etypes, MPI_Offset *offset);
int pointer_rewind_shared(const file_t *file, MPI_Offset *offset);

#endif
