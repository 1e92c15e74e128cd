/* Virtual topologies. One never changes, so the duplicates of a communicator share it. Ranks are never reordered. */
#ifndef MPI_TOPO_TOPOLOGY_H
#define MPI_TOPO_TOPOLOGY_H

#include "mpi/comm/communicator.h"

typedef struct topology {
    _Atomic uint32_t references;
    int kind; /* MPI_CART, MPI_GRAPH or MPI_DIST_GRAPH */
    /* This process's neighbours, in the order of a neighbourhood collective's blocks. One may appear several times. A
     * grid has two for each dimension, the one below and then the one above, with MPI_PROC_NULL beyond an edge. */
    int source_count, destination_count;
    int *sources, *destinations;
    union {
        struct {
            int ndims, *dims, *periods;
        } cart;
        struct {
            int *index, *edges; /* as the program gave them, for all ranks */
        } graph;
        struct {
            int *sources, *destinations; /* both NULL if it is unweighted */
        } weights;
    };
    int numbers[]; /* what all those arrays point into */
} topology_t;

/* Zeroed, with room for `count` numbers. NULL when out of memory. */
topology_t *topology_create(int kind, size_t count);
/* Both take NULL. */
topology_t *topology_hold(topology_t *topology);
void topology_release(topology_t *topology);

/* Errors unless the communicator has a topology of that kind. */
int topology_check(const communicator_t *comm, int kind);
/* Collective. A new communicator of the first `count` ranks, and NULL at the others. */
int topology_take_ranks(communicator_t *comm, int count, communicator_t **newcomm);
/* Gives `comm` the topology. If that is NULL, for want of memory, it releases `comm` instead. */
int topology_attach(communicator_t *comm, topology_t *topology);
/* Copies as many of `count` numbers as an array of the program's has room for. The names are the arguments'. */
int topology_report(const int *numbers, int count, int room, const char *room_name, int *array, const char *array_name);

#endif
