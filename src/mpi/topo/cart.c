/* Cartesian topologies. Ranks count through the grid with the last dimension changing fastest. */
#include "calls.h"
#include "mpi/base/argument.h"
#include "mpi/topo/topology.h"

/* How far apart the ranks of two neighbours in that dimension are. */
static int stride_of(const topology_t *grid, int dimension)
{
    int stride = 1;

    for (int i = dimension + 1; i < grid->cart.ndims; i++)
        stride *= grid->cart.dims[i];
    return stride;
}

static int coordinate_of(const topology_t *grid, int rank, int dimension)
{
    return rank / stride_of(grid, dimension) % grid->cart.dims[dimension];
}

/* The coordinate within the grid, or -1 if it is beyond an edge. */
static int wrap(const topology_t *grid, int dimension, int64_t coordinate)
{
    const int extent = grid->cart.dims[dimension];

    if (grid->cart.periods[dimension])
        return (int)((coordinate % extent + extent) % extent);
    return coordinate >= 0 && coordinate < extent ? (int)coordinate : -1;
}

static int shift(const topology_t *grid, int rank, int dimension, int64_t distance)
{
    const int from = coordinate_of(grid, rank, dimension), to = wrap(grid, dimension, from + distance);

    return to < 0 ? MPI_PROC_NULL : rank + (to - from) * stride_of(grid, dimension);
}

/* A grid of the dimensions that are `kept`, or of all if that is NULL. */
static int attach_grid(communicator_t *comm, int ndims, const int *dims, const int *periods, const int *kept)
{
    topology_t *grid = topology_create(MPI_CART, 4 * (size_t)ndims);

    if (!grid)
        return topology_attach(comm, NULL);
    grid->cart.dims = grid->numbers;
    grid->cart.periods = grid->cart.dims + ndims;
    grid->sources = grid->destinations = grid->cart.periods + ndims;
    for (int i = 0; i < ndims; i++) {
        if (kept && !kept[i])
            continue;
        grid->cart.dims[grid->cart.ndims] = dims[i];
        grid->cart.periods[grid->cart.ndims++] = periods[i] != 0;
    }
    grid->source_count = grid->destination_count = 2 * grid->cart.ndims;
    for (int i = 0; i < grid->source_count; i++)
        grid->sources[i] = shift(grid, comm->rank, i / 2, i % 2 ? 1 : -1);
    return topology_attach(comm, grid);
}

/* Checks the arguments, and gives the number of places. */
static int measure(const communicator_t *comm, int ndims, const int *dims, const int *periods, int *size)
{
    int code = communicator_check_intra(comm, "comm");
    int64_t product = 1;

    if (code == MPI_SUCCESS && ndims < 0)
        code = error_make(MPI_ERR_DIMS, "ndims is %d", ndims);
    if (code == MPI_SUCCESS)
        code = argument_array(ndims, "ndims", dims, "dims");
    if (code == MPI_SUCCESS)
        code = argument_array(ndims, "ndims", periods, "periods");
    for (int i = 0; i < ndims && code == MPI_SUCCESS; i++) {
        product *= dims[i];
        if (dims[i] < 0)
            code = error_make(MPI_ERR_DIMS, "dims[%d] is %d", i, dims[i]);
        else if (product > comm->size)
            code = error_make(MPI_ERR_ARG, "dims has more places than the communicator's %d ranks", comm->size);
    }
    *size = (int)product;
    return code;
}

int mpi_cart_create(communicator_t *comm_old, int ndims, const int dims[], const int periods[], int reorder,
                    communicator_t **comm_cart)
{
    int size;
    int code = measure(comm_old, ndims, dims, periods, &size);

    (void)reorder;
    if (code == MPI_SUCCESS)
        code = topology_take_ranks(comm_old, size, comm_cart);
    return code == MPI_SUCCESS && *comm_cart ? attach_grid(*comm_cart, ndims, dims, periods, NULL) : code;
}

int mpi_cart_map(communicator_t *comm, int ndims, const int dims[], const int periods[], int *newrank)
{
    int size;
    const int code = measure(comm, ndims, dims, periods, &size);

    if (code == MPI_SUCCESS)
        *newrank = comm->rank < size ? comm->rank : MPI_UNDEFINED;
    return code;
}

int mpi_cart_sub(communicator_t *comm, const int remain_dims[], communicator_t **newcomm)
{
    const topology_t *grid = comm->topology;
    int code = topology_check(comm, MPI_CART), color = 0, kept = 0;

    if (code == MPI_SUCCESS)
        code = argument_array(grid->cart.ndims, "ndims", remain_dims, "remain_dims");
    if (code != MPI_SUCCESS)
        return code;
    for (int i = 0; i < grid->cart.ndims; i++) {
        if (remain_dims[i])
            kept++;
        else
            color = color * grid->cart.dims[i] + coordinate_of(grid, comm->rank, i);
    }
    /* A grid of no dimensions has one place, which goes to rank 0 as in MPI_Cart_create. */
    code = mpi_comm_split(comm, kept || comm->rank == 0 ? color : MPI_UNDEFINED, 0, newcomm);
    if (code != MPI_SUCCESS || !*newcomm)
        return code;
    return attach_grid(*newcomm, grid->cart.ndims, grid->cart.dims, grid->cart.periods, remain_dims);
}

int mpi_cartdim_get(communicator_t *comm, int *ndims)
{
    const int code = topology_check(comm, MPI_CART);

    if (code == MPI_SUCCESS)
        *ndims = comm->topology->cart.ndims;
    return code;
}

int mpi_cart_coords(communicator_t *comm, int rank, int maxdims, int coords[])
{
    const topology_t *grid = comm->topology;
    int code = topology_check(comm, MPI_CART);

    if (code != MPI_SUCCESS)
        return code;
    if (rank < 0 || rank >= comm->size)
        return communicator_bad_rank(comm, MPI_ERR_RANK, "rank", rank);
    if (maxdims < grid->cart.ndims)
        return error_make(MPI_ERR_ARG, "maxdims is %d, and the grid has %d dimensions", maxdims, grid->cart.ndims);
    code = argument_array(grid->cart.ndims, "maxdims", coords, "coords");
    for (int i = 0; i < grid->cart.ndims && code == MPI_SUCCESS; i++)
        coords[i] = coordinate_of(grid, rank, i);
    return code;
}

int mpi_cart_get(communicator_t *comm, int maxdims, int dims[], int periods[], int coords[])
{
    const topology_t *grid = comm->topology;
    int code = mpi_cart_coords(comm, comm->rank, maxdims, coords);

    if (code == MPI_SUCCESS)
        code = topology_report(grid->cart.dims, grid->cart.ndims, maxdims, "maxdims", dims, "dims");
    if (code == MPI_SUCCESS)
        code = topology_report(grid->cart.periods, grid->cart.ndims, maxdims, "maxdims", periods, "periods");
    return code;
}

int mpi_cart_rank(communicator_t *comm, const int coords[], int *rank)
{
    const topology_t *grid = comm->topology;
    int code = topology_check(comm, MPI_CART), result = 0;

    if (code == MPI_SUCCESS)
        code = argument_array(grid->cart.ndims, "ndims", coords, "coords");
    if (code != MPI_SUCCESS)
        return code;
    for (int i = 0; i < grid->cart.ndims; i++) {
        const int coordinate = wrap(grid, i, coords[i]);

        if (coordinate < 0)
            return error_make(MPI_ERR_ARG, "coords[%d] is %d, in a dimension of %d that is not periodic", i, coords[i],
                              grid->cart.dims[i]);
        result = result * grid->cart.dims[i] + coordinate;
    }
    *rank = result;
    return MPI_SUCCESS;
}

int mpi_cart_shift(communicator_t *comm, int direction, int disp, int *rank_source, int *rank_dest)
{
    const topology_t *grid = comm->topology;
    const int code = topology_check(comm, MPI_CART);

    if (code != MPI_SUCCESS)
        return code;
    if (direction < 0 || direction >= grid->cart.ndims)
        return error_make(MPI_ERR_ARG, "direction is %d, and the grid has %d dimensions", direction, grid->cart.ndims);
    *rank_source = shift(grid, comm->rank, direction, -(int64_t)disp);
    *rank_dest = shift(grid, comm->rank, direction, disp);
    return MPI_SUCCESS;
}
