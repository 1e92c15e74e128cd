/* Within this folder: what the calls that wait for requests and test them share. */
#ifndef MPI_REQUEST_COMPLETION_H
#define MPI_REQUEST_COMPLETION_H

#include "mpi/request/operation.h"

/* The results of a call that has a status for each request. */
typedef struct {
    MPI_Status *statuses; /* NULL if they are ignored */
    int code;             /* MPI_ERR_IN_STATUS, once a request has failed */
} results_t;

/* Records the result of requests[index] in statuses[at]. */
void results_add(results_t *results, int at, int index, int code);

/* Completes the plain and the complete requests at the array's start, and returns the index of the first other. */
int plain_wait_all(int count, MPI_Request requests[], results_t *results);

#endif
