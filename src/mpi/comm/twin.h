/*
 * A communicator's twin: a second native group of its members, for its nonblocking collectives. So they do not hold up
 * the blocking ones, and ranks may interleave the two kinds differently, which the standard forbids but other MPIs let
 * pass and programs therefore do. The first nonblocking collective starts making it, and calls take turns until then.
 */
#ifndef MPI_COMM_TWIN_H
#define MPI_COMM_TWIN_H

#include "mpi/base/call.h"

/* Starts as zeros. */
typedef struct {
    comm_group_t *_Atomic group;
    _Atomic uint64_t tickets, served;
    _Atomic bool revoked;
    comm_request_t *creation; /* these two belong to whoever's turn it is */
    comm_group_t *made;
} twin_t;

/* The group, if a new call may start on it at once. Otherwise the call takes a ticket. */
static inline comm_group_t *twin_if_ready(const twin_t *twin)
{
    return twin->served == twin->tickets ? twin->group : NULL;
}

/* Sets `group` once it is that ticket's turn and the twin exists, and otherwise to NULL. With the group, or an error,
 * the caller has the turn, and passes it on by adding to `served`. */
int twin_await(communicator_t *comm, uint64_t ticket, comm_group_t **group);
/* These two do for the twin what has been done for the communicator. */
void twin_rename(communicator_t *comm);
void twin_revoke(communicator_t *comm);

#endif
