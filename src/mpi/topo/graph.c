/* Graph topologies, of which every rank knows the whole. */
#include "calls.h"
#include "mpi/base/argument.h"
#include "mpi/topo/topology.h"

/* Where a node's neighbours start in `edges`; for the node after the last, the number of edges. */
static int first_edge(const int *index, int node)
{
    return node ? index[node - 1] : 0;
}

static int check_graph(const communicator_t *comm, int nnodes, const int *index, const int *edges)
{
    int code = communicator_check_intra(comm, "comm");

    if (code == MPI_SUCCESS)
        code = argument_array(nnodes, "nnodes", index, "index");
    if (code != MPI_SUCCESS)
        return code;
    if (nnodes > comm->size)
        return error_make(MPI_ERR_ARG, "nnodes is %d, and the communicator has %d ranks", nnodes, comm->size);
    for (int node = 0; node < nnodes; node++)
        if (index[node] < first_edge(index, node))
            return error_make(MPI_ERR_ARG, "index[%d] is %d, which is less than %d", node, index[node],
                              first_edge(index, node));
    code = argument_array(first_edge(index, nnodes), "index", edges, "edges");
    for (int i = 0; code == MPI_SUCCESS && i < first_edge(index, nnodes); i++)
        if (edges[i] < 0 || edges[i] >= nnodes)
            code = error_make(MPI_ERR_ARG, "edges[%d] is %d, and the graph has %d nodes", i, edges[i], nnodes);
    return code;
}

static topology_t *create_graph(int rank, int nnodes, const int *index, const int *edges)
{
    const int nedges = first_edge(index, nnodes);
    topology_t *topology = topology_create(MPI_GRAPH, (size_t)nnodes + (size_t)nedges);

    if (!topology)
        return NULL;
    topology->graph.index = topology->numbers;
    topology->graph.edges = topology->numbers + nnodes;
    for (int node = 0; node < nnodes; node++)
        topology->graph.index[node] = index[node];
    for (int i = 0; i < nedges; i++)
        topology->graph.edges[i] = edges[i];
    topology->sources = topology->destinations = topology->graph.edges + first_edge(index, rank);
    topology->source_count = topology->destination_count = index[rank] - first_edge(index, rank);
    return topology;
}

int mpi_graph_create(communicator_t *comm_old, int nnodes, const int index[], const int edges[], int reorder,
                     communicator_t **comm_graph)
{
    int code = check_graph(comm_old, nnodes, index, edges);

    (void)reorder;
    if (code == MPI_SUCCESS)
        code = topology_take_ranks(comm_old, nnodes, comm_graph);
    if (code != MPI_SUCCESS || !*comm_graph)
        return code;
    return topology_attach(*comm_graph, create_graph(comm_old->rank, nnodes, index, edges));
}

int mpi_graph_map(communicator_t *comm, int nnodes, const int index[], const int edges[], int *newrank)
{
    const int code = check_graph(comm, nnodes, index, edges);

    if (code == MPI_SUCCESS)
        *newrank = comm->rank < nnodes ? comm->rank : MPI_UNDEFINED;
    return code;
}

int mpi_graphdims_get(communicator_t *comm, int *nnodes, int *nedges)
{
    const int code = topology_check(comm, MPI_GRAPH);

    if (code != MPI_SUCCESS)
        return code;
    *nnodes = comm->size;
    *nedges = first_edge(comm->topology->graph.index, comm->size);
    return MPI_SUCCESS;
}

int mpi_graph_get(communicator_t *comm, int maxindex, int maxedges, int index[], int edges[])
{
    int nnodes = 0, nedges = 0;
    int code = mpi_graphdims_get(comm, &nnodes, &nedges);

    if (code == MPI_SUCCESS)
        code = topology_report(comm->topology->graph.index, nnodes, maxindex, "maxindex", index, "index");
    if (code == MPI_SUCCESS)
        code = topology_report(comm->topology->graph.edges, nedges, maxedges, "maxedges", edges, "edges");
    return code;
}

int mpi_graph_neighbors_count(communicator_t *comm, int rank, int *nneighbors)
{
    const int code = topology_check(comm, MPI_GRAPH);

    if (code != MPI_SUCCESS)
        return code;
    if (rank < 0 || rank >= comm->size)
        return error_make(MPI_ERR_RANK, "rank is %d, and the graph has %d nodes", rank, comm->size);
    *nneighbors = comm->topology->graph.index[rank] - first_edge(comm->topology->graph.index, rank);
    return MPI_SUCCESS;
}

int mpi_graph_neighbors(communicator_t *comm, int rank, int maxneighbors, int neighbors[])
{
    const topology_t *topology = comm->topology;
    int count = 0;
    const int code = mpi_graph_neighbors_count(comm, rank, &count);

    if (code != MPI_SUCCESS)
        return code;
    return topology_report(topology->graph.edges + first_edge(topology->graph.index, rank), count, maxneighbors,
                           "maxneighbors", neighbors, "neighbors");
}
