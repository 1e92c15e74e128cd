/* Dynamic processes: what starting and ending MPI need of them, and what this folder's files share. */
#ifndef MPI_DYNAMIC_DYNAMIC_H
#define MPI_DYNAMIC_DYNAMIC_H

#include "mpi/base/call.h"

/* In a spawned job, joins its parents. */
int parent_start(void);
void ports_stop(void);

/* How long a connect waits for its accept. `info` may be NULL. */
int port_timeout_ms(info_t *info);

#endif
