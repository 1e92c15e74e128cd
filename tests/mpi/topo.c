/* Topologies, on at least four ranks. */
#include "check.h"

#define WORLD MPI_COMM_WORLD
#define SAME(array, ...) (memcmp(array, (int[]){__VA_ARGS__}, sizeof((int[]){__VA_ARGS__})) == 0)

/* The least difference between the largest and the smallest of three factors. */
static int least_spread(int number)
{
    int least = number;

    for (int a = 1; a * a * a <= number; a++)
        for (int b = a; a * b * b <= number; b++)
            if (number % (a * b) == 0 && number / (a * b) - a < least)
                least = number / (a * b) - a;
    return least;
}

static void dimensions(void)
{
    int mixed[] = {0, 3, 0}, many[40] = {0}, worst[12] = {0}, prime[2] = {0};
    long product = 1;

    for (int number = 1; number < 2000; number++) {
        int dims[3] = {0};

        OK(MPI_Dims_create(number, 3, dims));
        CHECK(dims[0] * dims[1] * dims[2] == number && dims[0] >= dims[1] && dims[1] >= dims[2]);
        CHECK(dims[0] - dims[2] == least_spread(number));
    }
    CHECK(MPI_Dims_create(72, 3, mixed) == MPI_SUCCESS && SAME(mixed, 6, 3, 4));
    CHECK(MPI_Dims_create(12, 40, many) == MPI_SUCCESS && SAME(many, 3, 2, 2, 1) && many[39] == 1);
    CHECK(MPI_Dims_create(2147483647, 2, prime) == MPI_SUCCESS && SAME(prime, 2147483647, 1));
    OK(MPI_Dims_create(2095133040, 12, worst));
    for (size_t i = 0; i < COUNT_OF(worst); i++)
        product *= worst[i];
    CHECK(product == 2095133040);
    REFUSED(MPI_Dims_create(7, 2, (int[]){2, 0}), MPI_ERR_DIMS, "dims[0] is 2");
    REFUSED(MPI_Dims_create(8, 2, (int[]){2, 2}), MPI_ERR_DIMS, "4 places");
}

static void grids(void)
{
    int dims[2], periods[2], coords[2], heard[4] = {-1, -1, -1, -1}, source, dest;
    MPI_Comm grid, copy, row;

    REFUSED(MPI_Cart_create(WORLD, 2, (int[]){size, 2}, (int[]){0, 0}, 0, &grid), MPI_ERR_ARG, "dims");
    REFUSED(MPI_Cart_shift(WORLD, 0, 1, &source, &dest), MPI_ERR_TOPOLOGY, "Cartesian");
    OK(MPI_Cart_create(WORLD, 2, (int[]){2, size / 2}, (int[]){0, 5}, 1, &grid));
    CHECK((grid == MPI_COMM_NULL) == (rank >= size / 2 * 2));
    if (grid == MPI_COMM_NULL)
        return;
    OK(MPI_Comm_dup(grid, &copy));
    OK(MPI_Comm_free(&grid));
    const int width = size / 2, y = rank / width, x = rank % width;
    const int left = y * width + (x + width - 1) % width, right = y * width + (x + 1) % width;
    OK(MPI_Cart_get(copy, 2, dims, periods, coords));
    CHECK(SAME(dims, 2, width) && SAME(periods, 0, 1) && SAME(coords, y, x));
    CHECK(MPI_Cart_rank(copy, (int[]){y, x - 3 * width}, &dest) == MPI_SUCCESS && dest == rank);
    REFUSED(MPI_Cart_rank(copy, (int[]){2, 0}, &dest), MPI_ERR_ARG, "coords[0]");
    OK(MPI_Cart_shift(copy, 0, 1, &source, &dest));
    CHECK(y ? source == x && dest == MPI_PROC_NULL : source == MPI_PROC_NULL && dest == width + x);
    OK(MPI_Neighbor_allgather(&rank, 1, MPI_INT, heard, 1, MPI_INT, copy));
    CHECK(SAME(heard, y ? x : -1, y ? -1 : width + x, left, right));
    OK(MPI_Cart_sub(copy, (int[]){0, 1}, &row));
    OK(MPI_Cart_get(row, 1, dims, periods, coords));
    CHECK(dims[0] == width && periods[0] && coords[0] == x);
    OK(MPI_Comm_free(&row));
    OK(MPI_Cart_sub(copy, (int[]){0, 0}, &row));
    CHECK(rank ? row == MPI_COMM_NULL : MPI_Comm_free(&row) == MPI_SUCCESS);
    OK(MPI_Comm_free(&copy));
}

static void graphs(void)
{
    const int index[] = {2, 3, 4}, edges[] = {2, 1, 0, 0};
    int index_out[3], edges_out[4], count;
    MPI_Comm graph;

    REFUSED(MPI_Graph_create(WORLD, 2, index, edges, 0, &graph), MPI_ERR_ARG, "edges[0]");
    OK(MPI_Graph_create(WORLD, 3, index, edges, 0, &graph));
    CHECK((graph == MPI_COMM_NULL) == (rank >= 3));
    if (rank >= 3)
        return;
    CHECK(MPI_Topo_test(graph, &count) == MPI_SUCCESS && count == MPI_GRAPH);
    OK(MPI_Graph_get(graph, 3, 4, index_out, edges_out));
    CHECK(SAME(index_out, 2, 3, 4) && SAME(edges_out, 2, 1, 0, 0));
    CHECK(MPI_Graph_neighbors_count(graph, 1, &count) == MPI_SUCCESS && count == 1);
    OK(MPI_Graph_neighbors(graph, 1, 3, edges_out));
    CHECK(SAME(edges_out, 0, 1));
    OK(MPI_Comm_free(&graph));
}

/* Each rank has two edges to the next, weighing 1 and 2 more than its rank. */
static void verify_ring(MPI_Comm graph)
{
    int in, out, weighted, sources[2], destinations[2], in_weights[2], out_weights[2];

    OK(MPI_Dist_graph_neighbors_count(graph, &in, &out, &weighted));
    CHECK(in == 2 && out == 2 && weighted);
    OK(MPI_Dist_graph_neighbors(graph, 2, sources, in_weights, 2, destinations, out_weights));
    CHECK(SAME(sources, previous, previous) && SAME(in_weights, previous + 1, previous + 2));
    CHECK(SAME(destinations, next, next) && SAME(out_weights, rank + 1, rank + 2));
    OK(MPI_Comm_free(&graph));
}

static void distributed_graphs(void)
{
    const int far = (rank + 2) % size, beyond = (far + 1) % size;
    int in, out, weighted;
    MPI_Comm graph;

    OK(MPI_Dist_graph_create_adjacent(WORLD, 2, (int[]){previous, previous}, (int[]){previous + 1, previous + 2}, 2,
                                      (int[]){next, next}, (int[]){rank + 1, rank + 2}, MPI_INFO_NULL, 0, &graph));
    verify_ring(graph);
    OK(MPI_Dist_graph_create(WORLD, 1, &far, (int[]){2}, (int[]){beyond, beyond}, (int[]){far + 1, far + 2},
                             MPI_INFO_NULL, 0, &graph));
    verify_ring(graph);
    /* Through a volatile, or the compiler warns that it is no array. */
    int *volatile unweighted = MPI_UNWEIGHTED;
    OK(MPI_Dist_graph_create(WORLD, 0, NULL, NULL, NULL, unweighted, MPI_INFO_NULL, 0, &graph));
    CHECK(MPI_Dist_graph_neighbors_count(graph, &in, &out, &weighted) == MPI_SUCCESS && !in && !out && !weighted);
    OK(MPI_Comm_free(&graph));
    REFUSED(MPI_Dist_graph_create(WORLD, 1, &rank, (int[]){1}, &size, unweighted, MPI_INFO_NULL, 0, &graph),
            MPI_ERR_RANK, "destinations[0]");
}

int main(int argc, char **argv)
{
    static const mpi_case_t cases[] = {{"dimensions", dimensions, false},
                                       {"grids", grids, false},
                                       {"graphs", graphs, false},
                                       {"distributed_graphs", distributed_graphs, false}};

    return mpi_main(argc, argv, MPI_THREAD_SINGLE, cases, COUNT_OF(cases));
}
