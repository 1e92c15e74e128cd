/* Requests that go on while the program does not look at them: staged ones, and those that it has freed. */
#ifndef MPI_REQUEST_BACKGROUND_H
#define MPI_REQUEST_BACKGROUND_H

#include "mpi/request/request.h"

/* Runs the remaining stages of a request whose gate is closed, and then opens that. */
void background_carry_on(request_t *request);
/* Takes the program's reference to an active request, and drops it some time after the request has ended. */
void background_abandon(request_t *request);

#endif
