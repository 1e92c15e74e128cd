#include "mpi/topo/topology.h"

#include <stdlib.h>

#include "calls.h"
#include "mpi/base/argument.h"

topology_t *topology_create(int kind, size_t count)
{
    topology_t *topology = calloc(1, sizeof *topology + count * sizeof(int));

    if (topology) {
        atomic_init(&topology->references, 1);
        topology->kind = kind;
    }
    return topology;
}

topology_t *topology_hold(topology_t *topology)
{
    if (topology)
        topology->references++;
    return topology;
}

void topology_release(topology_t *topology)
{
    if (topology && --topology->references == 0)
        free(topology);
}

int topology_check(const communicator_t *comm, int kind)
{
    if (comm->topology && comm->topology->kind == kind)
        return MPI_SUCCESS;
    return error_make(MPI_ERR_TOPOLOGY, "comm has no %s topology",
                      kind == MPI_CART    ? "Cartesian"
                      : kind == MPI_GRAPH ? "graph"
                                          : "distributed graph");
}

int topology_take_ranks(communicator_t *comm, int count, communicator_t **newcomm)
{
    comm_group_t *native = NULL;

    if (count < comm->size)
        return mpi_comm_split(comm, comm->rank < count ? 0 : MPI_UNDEFINED, 0, newcomm);
    const int code = error_check(comm_group_dup(comm->native, &native));
    return code == MPI_SUCCESS ? communicator_adopt(comm, native, newcomm) : code;
}

int topology_attach(communicator_t *comm, topology_t *topology)
{
    comm->topology = topology;
    if (topology)
        return MPI_SUCCESS;
    object_release(comm);
    return error_no_memory();
}

int topology_report(const int *numbers, int count, int room, const char *room_name, int *array, const char *array_name)
{
    const int code = argument_array(MIN(room, count), room_name, array, array_name);

    for (int i = 0; code == MPI_SUCCESS && i < MIN(room, count); i++)
        array[i] = numbers[i];
    return code;
}

int mpi_topo_test(communicator_t *comm, int *status)
{
    *status = comm->topology ? comm->topology->kind : MPI_UNDEFINED;
    return MPI_SUCCESS;
}
