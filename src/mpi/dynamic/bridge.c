#include "mpi/dynamic/bridge.h"

#include <stdio.h>
#include <string.h>

int bridge_check_root(const communicator_t *comm, int root)
{
    const int code = communicator_check_intra(comm, "comm");

    if (code == MPI_SUCCESS && (root < 0 || root >= comm->size))
        return communicator_bad_rank(comm, MPI_ERR_ROOT, "root", root);
    return code;
}

static int error_of_join(comm_status_t status, int error_class)
{
    /* The parents of a child that dies are to hear that the spawn has failed. */
    const bool death = status == COMM_ERR_PEER_FAILED && error_class != MPI_ERR_SPAWN;

    if (status == COMM_OK || status == COMM_ERR_NO_MEMORY || status == COMM_ERR_REVOKED || death)
        return error_check(status);
    return error_make(error_class, "%s",
                      status == COMM_PENDING ? "the other side did not accept in time" : comm_last_error());
}

int bridge_build(side_t side, bridge_join_fn *join, const void *arg, int error_class, comm_group_t **joined)
{
    const int rank = comm_rank(side.native);
    comm_group_t *rooted = side.native, *both = NULL;
    int code = side.root ? error_check(comm_group_split(side.native, 0, rank != side.root, &rooted)) : MPI_SUCCESS;

    if (code != MPI_SUCCESS)
        return code;
    code = error_of_join(join(rooted, arg, &both), error_class);
    if (side.root)
        comm_group_free(rooted);
    if (code != MPI_SUCCESS)
        return code;
    /* Neither side knows whether the other's root has been moved. */
    code = error_check(comm_group_split(both, 0, side.accepting ? rank : comm_size(both) + rank, joined));
    comm_group_free(both);
    return code;
}

int bridge_adopt(communicator_t *parent, side_t side, comm_group_t *joined, communicator_t **newcomm)
{
    const int size = comm_size(side.native);

    return communicator_adopt_sides(parent, joined, side.accepting ? size : comm_size(joined) - size, newcomm);
}

int bridge_intercomm(communicator_t *parent, side_t side, bridge_join_fn *join, const void *arg, int error_class,
                     communicator_t **newcomm)
{
    comm_group_t *joined;
    const int code = bridge_build(side, join, arg, error_class, &joined);

    return code == MPI_SUCCESS ? bridge_adopt(parent, side, joined, newcomm) : code;
}

/* ---- By a route. The accepting root sends its address, or "" if it has none. The other answers once it has tried to
 * connect, so that an accept does not outlast a side that has failed. ---- */

/* On the interface by which the other root is reached, if a lane tells. */
static comm_status_t listen_for(const route_t *route, comm_listener_t **listener)
{
    comm_lane_info_t lane;
    size_t count = 0;
    comm_status_t status = comm_lanes(route->group, route->rank, 1, &lane, &count);

    if (status == COMM_OK)
        status = comm_listen(layer_context,
                             !count                          ? COMM_HOST_OF_LANES
                             : strcmp(lane.name, "shm") == 0 ? NULL
                                                             : lane.name,
                             listener);
    return status == COMM_ERR_INVALID ? comm_listen(layer_context, "0.0.0.0", listener) : status;
}

/* `answer` is NULL afterwards if it came first. */
static comm_status_t await_join(comm_request_t *accept, comm_request_t **answer)
{
    comm_request_t *requests[] = {accept, *answer};
    size_t first = 0;
    const comm_status_t status = comm_wait_any(COUNT_OF(requests), requests, -1, &first, NULL);

    if (first == 0)
        return status;
    *answer = NULL;
    comm_cancel(accept);
    return comm_wait(&accept, NULL);
}

static comm_status_t accept_by_route(comm_group_t *rooted, const void *arg, comm_group_t **joined)
{
    const route_t *route = arg;
    char address[BRIDGE_ADDRESS_MAX] = "", cause[MPI_MAX_ERROR_STRING];
    comm_listener_t *listener = NULL;
    comm_request_t *accept, *answer = NULL;

    if (comm_rank(rooted) != 0)
        return comm_accept(rooted, NULL, -1, joined);
    comm_status_t own = route->group ? listen_for(route, &listener) : COMM_ERR_UNREACHABLE;
    if (own == COMM_OK)
        snprintf(address, sizeof address, "%s", comm_listener_address(listener));
    comm_status_t status =
        route->group ? comm_send(route->group, route->rank, route->tag, address, sizeof address) : own;
    if (own == COMM_OK)
        own = status == COMM_OK ? comm_irecv(route->group, route->rank, route->tag, NULL, 0, &answer) : status;
    snprintf(cause, sizeof cause, "%s", comm_last_error());
    /* With no listener it fails at every member. */
    status = comm_iaccept(rooted, own == COMM_OK ? listener : NULL, joined, &accept);
    if (status == COMM_OK)
        status = await_join(accept, &answer);
    if (own == COMM_OK)
        snprintf(cause, sizeof cause, "%s",
                 status == COMM_ERR_CANCELED ? "the call has failed on the other side" : comm_last_error());
    comm_listener_close(listener);
    comm_wait(&answer, NULL);
    return own == COMM_OK && status == COMM_OK ? COMM_OK
                                               : comm_set_last_error(own == COMM_OK ? status : own, "%s", cause);
}

static comm_status_t connect_by_route(comm_group_t *rooted, const void *arg, comm_group_t **joined)
{
    const route_t *route = arg;
    char address[BRIDGE_ADDRESS_MAX] = "", cause[MPI_MAX_ERROR_STRING];

    if (comm_rank(rooted) != 0)
        return comm_connect(rooted, NULL, -1, joined);
    comm_status_t own = route->group ? comm_recv(route->group, route->rank, route->tag, address, sizeof address, NULL)
                                     : COMM_ERR_UNREACHABLE;
    if (own == COMM_OK && !address[0])
        own = comm_set_last_error(COMM_ERR_UNREACHABLE, "the call has failed on the other side");
    snprintf(cause, sizeof cause, "%s", comm_last_error());
    const comm_status_t status = comm_connect(rooted, own == COMM_OK ? address : NULL, -1, joined);
    if (own != COMM_OK)
        return comm_set_last_error(own, "%s", cause);
    comm_send(route->group, route->rank, route->tag, NULL, 0);
    return status;
}

int bridge_by_route(side_t side, const route_t *route, comm_group_t **joined)
{
    return bridge_build(side, side.accepting ? accept_by_route : connect_by_route, route, MPI_ERR_OTHER, joined);
}
