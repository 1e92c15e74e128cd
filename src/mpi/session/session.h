/* What other chapters need of sessions. */
#ifndef MPI_SESSION_SESSION_H
#define MPI_SESSION_SESSION_H

#include "mpi/base/call.h"

/* The members of the process set of that name, or NULL. */
comm_group_t *session_find_pset(const char *name);

#endif
