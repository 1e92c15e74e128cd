/* Requests. */
#ifndef MPI_REQUEST_REQUEST_H
#define MPI_REQUEST_REQUEST_H

#include "mpi/base/call.h"

/* In MPI_Finalize, before comm_finalize: finishes buffered sends, and operations whose requests have been freed. */
int requests_stop(void);

#endif
