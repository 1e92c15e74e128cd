/* Distributed graph topologies, of which each rank keeps only its own edges. */
#include <stdlib.h>

#include "calls.h"
#include "mpi/base/argument.h"
#include "mpi/topo/topology.h"

/* With room for that many neighbours, and none yet. */
static topology_t *create_graph(size_t indegree, size_t outdegree, bool weighted)
{
    const size_t degree = indegree + outdegree;
    topology_t *topology =
        MAX(indegree, outdegree) <= INT_MAX ? topology_create(MPI_DIST_GRAPH, weighted ? 2 * degree : degree) : NULL;

    if (!topology)
        return NULL;
    topology->sources = topology->numbers;
    topology->destinations = topology->sources + indegree;
    if (weighted) {
        topology->weights.sources = topology->sources + degree;
        topology->weights.destinations = topology->destinations + degree;
    }
    return topology;
}

/* An edge as one of its ends sees it. */
typedef struct {
    int32_t outgoing, neighbor, weight;
} edge_t;

static void add_edge(topology_t *topology, edge_t edge)
{
    const int at = edge.outgoing ? topology->destination_count++ : topology->source_count++;

    (edge.outgoing ? topology->destinations : topology->sources)[at] = edge.neighbor;
    if (topology->weights.sources)
        (edge.outgoing ? topology->weights.destinations : topology->weights.sources)[at] = edge.weight;
}

static int weight_at(const int *weights, int index)
{
    return weights == MPI_UNWEIGHTED ? 1 : weights[index];
}

static int check_ranks(const communicator_t *comm, int count, const char *count_name, const int *ranks,
                       const char *name)
{
    int code = argument_array(count, count_name, ranks, name);

    for (int i = 0; i < count && code == MPI_SUCCESS; i++)
        if (ranks[i] < 0 || ranks[i] >= comm->size)
            code = error_make(MPI_ERR_RANK, "%s[%d] is %d, and %s has %d ranks", name, i, ranks[i],
                              communicator_label(comm).text, comm->size);
    return code;
}

static int check_weights(int count, const int *weights, const char *name)
{
    if (count && (!weights || weights == MPI_WEIGHTS_EMPTY))
        return error_make(MPI_ERR_ARG, "%s is %s, and there are %d edges", name, weights ? "MPI_WEIGHTS_EMPTY" : "NULL",
                          count);
    for (int i = 0; i < count; i++)
        if (weight_at(weights, i) < 0)
            return error_make(MPI_ERR_ARG, "%s[%d] is %d", name, i, weights[i]);
    return MPI_SUCCESS;
}

int mpi_dist_graph_create_adjacent(communicator_t *comm_old, int indegree, const int sources[],
                                   const int sourceweights[], int outdegree, const int destinations[],
                                   const int destweights[], info_t *info, int reorder, communicator_t **comm_dist_graph)
{
    int code = communicator_check_intra(comm_old, "comm_old");

    (void)reorder;
    if (code == MPI_SUCCESS)
        code = check_ranks(comm_old, indegree, "indegree", sources, "sources");
    if (code == MPI_SUCCESS)
        code = check_ranks(comm_old, outdegree, "outdegree", destinations, "destinations");
    if (code == MPI_SUCCESS)
        code = check_weights(indegree, sourceweights, "sourceweights");
    if (code == MPI_SUCCESS)
        code = check_weights(outdegree, destweights, "destweights");
    if (code == MPI_SUCCESS)
        code = topology_take_ranks(comm_old, comm_old->size, comm_dist_graph);
    if (code != MPI_SUCCESS)
        return code;
    mpi_comm_set_info(*comm_dist_graph, info);
    topology_t *topology = create_graph((size_t)indegree, (size_t)outdegree,
                                        sourceweights != MPI_UNWEIGHTED && destweights != MPI_UNWEIGHTED);
    for (int i = 0; topology && i < indegree; i++)
        add_edge(topology, (edge_t){false, sources[i], weight_at(sourceweights, i)});
    for (int i = 0; topology && i < outdegree; i++)
        add_edge(topology, (edge_t){true, destinations[i], weight_at(destweights, i)});
    return topology_attach(*comm_dist_graph, topology);
}

/* The edges that this rank was given, which may be anybody's. */
typedef struct {
    int n, count;
    const int *sources, *degrees, *destinations, *weights;
} given_t;

/* One direction of the exchange: a block of edges for each rank, measured in bytes. */
typedef struct {
    size_t *lengths, *offsets;
    edge_t *edges;
    size_t count;
} blocks_t;

/* Counts an edge into a rank's block, and stores it too once there is room. */
static void post_edge(blocks_t *blocks, int rank, edge_t edge)
{
    if (blocks->edges)
        blocks->edges[(blocks->offsets[rank] + blocks->lengths[rank]) / sizeof edge] = edge;
    blocks->lengths[rank] += sizeof edge;
}

static void post_edges(blocks_t *blocks, int size, const given_t *given)
{
    for (int rank = 0; rank < size; rank++)
        blocks->lengths[rank] = 0;
    for (int i = 0, at = 0; i < given->n; i++) {
        for (const int end = at + given->degrees[i]; at < end; at++) {
            const int weight = weight_at(given->weights, at);

            post_edge(blocks, given->sources[i], (edge_t){true, given->destinations[at], weight});
            post_edge(blocks, given->destinations[at], (edge_t){false, given->sources[i], weight});
        }
    }
}

/* Once the lengths are known. */
static int allocate_blocks(blocks_t *blocks, int size)
{
    for (int rank = 0; rank < size; rank++) {
        blocks->offsets[rank] = blocks->count * sizeof(edge_t);
        blocks->count += blocks->lengths[rank] / sizeof(edge_t);
    }
    blocks->edges = calloc(blocks->count + 1, sizeof(edge_t));
    return blocks->edges ? MPI_SUCCESS : error_no_memory();
}

static topology_t *collect_edges(const blocks_t *blocks, bool weighted)
{
    size_t outdegree = 0;

    for (size_t i = 0; i < blocks->count; i++)
        outdegree += blocks->edges[i].outgoing != 0;
    topology_t *topology = create_graph(blocks->count - outdegree, outdegree, weighted);
    for (size_t i = 0; topology && i < blocks->count; i++)
        add_edge(topology, blocks->edges[i]);
    return topology;
}

/* Sends each edge to both its ends. They list their edges by the rank that gave them and then in its order, so that
 * both agree on which is which of several between them. */
static int exchange_edges(communicator_t *comm, const given_t *given)
{
    const size_t size = (size_t)comm->size;
    size_t *table = calloc(4 * size, sizeof *table);

    if (!table)
        return error_no_memory();
    blocks_t out = {.lengths = table, .offsets = table + size},
             in = {.lengths = table + 2 * size, .offsets = table + 3 * size};
    post_edges(&out, comm->size, given);
    int code = allocate_blocks(&out, comm->size);
    if (code == MPI_SUCCESS) {
        post_edges(&out, comm->size, given);
        code = error_check(comm_alltoall(comm->native, out.lengths, in.lengths, sizeof(size_t)));
    }
    if (code == MPI_SUCCESS)
        code = allocate_blocks(&in, comm->size);
    if (code == MPI_SUCCESS)
        code = error_check(
            comm_alltoallv(comm->native, out.edges, out.lengths, out.offsets, in.edges, in.lengths, in.offsets));
    if (code == MPI_SUCCESS && !(comm->topology = collect_edges(&in, given->weights != MPI_UNWEIGHTED)))
        code = error_no_memory();
    free(in.edges);
    free(out.edges);
    free(table);
    return code;
}

/* Also counts the edges. */
static int check_given(const communicator_t *comm, given_t *given)
{
    int code = check_ranks(comm, given->n, "n", given->sources, "sources");

    if (code == MPI_SUCCESS)
        code = argument_array(given->n, "n", given->degrees, "degrees");
    for (int i = 0; i < given->n && code == MPI_SUCCESS; i++)
        if (given->degrees[i] < 0 || __builtin_add_overflow(given->count, given->degrees[i], &given->count))
            code = error_make(MPI_ERR_ARG, "degrees[%d] is %d", i, given->degrees[i]);
    if (code == MPI_SUCCESS)
        code = check_ranks(comm, given->count, "degrees", given->destinations, "destinations");
    return code == MPI_SUCCESS ? check_weights(given->count, given->weights, "weights") : code;
}

int mpi_dist_graph_create(communicator_t *comm_old, int n, const int sources[], const int degrees[],
                          const int destinations[], const int weights[], info_t *info, int reorder,
                          communicator_t **comm_dist_graph)
{
    given_t given = {n, 0, sources, degrees, destinations, weights};
    int code = communicator_check_intra(comm_old, "comm_old");

    (void)reorder;
    if (code == MPI_SUCCESS)
        code = check_given(comm_old, &given);
    if (code == MPI_SUCCESS)
        code = topology_take_ranks(comm_old, comm_old->size, comm_dist_graph);
    if (code != MPI_SUCCESS)
        return code;
    mpi_comm_set_info(*comm_dist_graph, info);
    /* On the new communicator, whose freeing after a failure here ends the others' wait. */
    code = exchange_edges(*comm_dist_graph, &given);
    if (code != MPI_SUCCESS)
        object_release(*comm_dist_graph);
    return code;
}

int mpi_dist_graph_neighbors_count(communicator_t *comm, int *indegree, int *outdegree, int *weighted)
{
    const int code = topology_check(comm, MPI_DIST_GRAPH);

    if (code != MPI_SUCCESS)
        return code;
    *indegree = comm->topology->source_count;
    *outdegree = comm->topology->destination_count;
    *weighted = comm->topology->weights.sources != NULL;
    return MPI_SUCCESS;
}

static bool wants_weights(const topology_t *topology, const int *weights)
{
    return topology->weights.sources && weights != MPI_UNWEIGHTED && weights != MPI_WEIGHTS_EMPTY;
}

int mpi_dist_graph_neighbors(communicator_t *comm, int maxindegree, int sources[], int sourceweights[],
                             int maxoutdegree, int destinations[], int destweights[])
{
    const topology_t *graph = comm->topology;
    int code = topology_check(comm, MPI_DIST_GRAPH);

    if (code == MPI_SUCCESS)
        code = topology_report(graph->sources, graph->source_count, maxindegree, "maxindegree", sources, "sources");
    if (code == MPI_SUCCESS)
        code = topology_report(graph->destinations, graph->destination_count, maxoutdegree, "maxoutdegree",
                               destinations, "destinations");
    if (code == MPI_SUCCESS && wants_weights(graph, sourceweights))
        code = topology_report(graph->weights.sources, graph->source_count, maxindegree, "maxindegree", sourceweights,
                               "sourceweights");
    if (code == MPI_SUCCESS && wants_weights(graph, destweights))
        code = topology_report(graph->weights.destinations, graph->destination_count, maxoutdegree, "maxoutdegree",
                               destweights, "destweights");
    return code;
}
