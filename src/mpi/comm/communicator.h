/* Communicators. */
#ifndef MPI_COMM_COMMUNICATOR_H
#define MPI_COMM_COMMUNICATOR_H

#include "mpi/base/call.h"

struct communicator {
    subject_t subject;
    comm_group_t *native;  /* of an intercommunicator, both sides */
    int rank, size;        /* on this side */
    int peers, first_peer; /* the ranks that messages name are so many members of `native`, from that one on */
    communicator_t *local; /* of an intercommunicator, this side alone; otherwise NULL */
};

/* Makes MPI_COMM_WORLD and MPI_COMM_SELF, with no error handler, once layer_context is set. */
int communicators_start(void);
/* The first step of MPI_Finalize: deletes the attributes of MPI_COMM_SELF, and then those of MPI_COMM_WORLD. */
int communicators_stop(void);

#endif
