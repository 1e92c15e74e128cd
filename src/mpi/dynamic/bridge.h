/*
 * Bridges: native groups made by joining two sides that have no group in common. All members of a side make each call
 * here, and only its root needs to know of the other side.
 */
#ifndef MPI_DYNAMIC_BRIDGE_H
#define MPI_DYNAMIC_BRIDGE_H

#include "mpi/comm/communicator.h"
#include "mpi/group/group.h"

enum {
    BRIDGE_ADDRESS_MAX = 256 /* the least MPI_MAX_PORT_NAME of any ABI */
};

typedef struct {
    comm_group_t *native;
    int root;
    bool accepting;
} side_t;

/* One of libcomm's joins, on a group of the side's members whose rank 0 is the root. */
typedef comm_status_t bridge_join_fn(comm_group_t *rooted, const void *arg, comm_group_t **joined);

/* `joined` has the accepting side and then the other, each in its own order. A failure that is not a member's death or
 * a lack of memory gets the class `error_class`. */
int bridge_build(side_t side, bridge_join_fn *join, const void *arg, int error_class, comm_group_t **joined);
/* Makes an intercommunicator of such a group, which inherits from `parent`; that may be NULL. */
int bridge_adopt(communicator_t *parent, side_t side, comm_group_t *joined, communicator_t **newcomm);
/* Both in turn. */
int bridge_intercomm(communicator_t *parent, side_t side, bridge_join_fn *join, const void *arg, int error_class,
                     communicator_t **newcomm);
/* Errors unless `comm` is an intracommunicator with such a root. */
int bridge_check_root(const communicator_t *comm, int root);

/* How a root reaches the other one. */
typedef struct {
    comm_group_t *group; /* NULL if it cannot, with the reason in this thread's comm_last_error */
    int rank;
    uint64_t tag;
} route_t;

/* bridge_build, for roots that can send each other messages. */
int bridge_by_route(side_t side, const route_t *route, comm_group_t **joined);

/* A native group of these processes, of any jobs, which all call this with the same `tag`. The first must share a
 * communicator with the first of each other job. */
int bridge_group(const group_t *group, uint64_t tag, comm_group_t **native);

#endif
