/* The list of all communicators, for the few calls that have to look for one. */
#ifndef MPI_COMM_REGISTRY_H
#define MPI_COMM_REGISTRY_H

#include "mpi/comm/communicator.h"

typedef struct {
    communicator_t **items; /* each with a reference */
    size_t count;
} communicators_t;

/* Once it has its native group. */
void registry_add(communicator_t *comm);
/* It need not have been added. */
void registry_remove(communicator_t *comm);

/* Those for which `wanted` holds, which must not block. False, with none, when out of memory. */
bool registry_select(bool (*wanted)(const communicator_t *comm, const void *arg), const void *arg,
                     communicators_t *found);
void registry_release(communicators_t *found);

#endif
