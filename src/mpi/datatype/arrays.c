/* The constructors of parts of arrays. Each works outward from the dimension that runs fastest, and resizes the map
 * after each to the whole of that dimension. */
#include "calls.h"
#include "mpi/datatype/derived.h"

static int check_shape(const recipe_t *recipe, int ndims, int order)
{
    if (ndims <= 0)
        return error_make(MPI_ERR_ARG, "ndims is %d", ndims);
    if (order != MPI_ORDER_C && order != MPI_ORDER_FORTRAN)
        return error_make(MPI_ERR_ARG, "order is %d, neither MPI_ORDER_C nor MPI_ORDER_FORTRAN", order);
    return recipe_check(recipe);
}

static size_t dimension(int step, int ndims, int order)
{
    return (size_t)(order == MPI_ORDER_C ? ndims - 1 - step : step);
}

int mpi_type_create_subarray(int ndims, numbers_t sizes, numbers_t subsizes, numbers_t starts, int order,
                             datatype_t *oldtype, datatype_t **newtype, bool large)
{
    const recipe_t recipe = {
        MPI_COMBINER_SUBARRAY,
        {ONE_INT(ndims), COUNTS(sizes, ndims), COUNTS(subsizes, ndims), COUNTS(starts, ndims), ONE_INT(order)},
        &oldtype,
        1};
    const int code = check_shape(&recipe, ndims, order);
    typemap_t map = oldtype->map;
    arena_t arena = {0};

    if (code != MPI_SUCCESS)
        return code;
    for (int step = 0; step < ndims; step++) {
        const size_t i = dimension(step, ndims, order);
        const long long size = numbers_at(sizes, i), subsize = numbers_at(subsizes, i), start = numbers_at(starts, i);
        const ptrdiff_t extent = typemap_extent(&map);
        if (size <= 0 || subsize < 0 || start < 0 || start > size - subsize) {
            arena_free(&arena);
            return error_make(MPI_ERR_ARG, "sizes[%zu] is %lld, with subsizes[%zu] %lld and starts[%zu] %lld", i, size,
                              i, subsize, i, start);
        }
        map = typemap_repeat(&arena, &map, arena_mul(&arena, start, extent), (size_t)subsize, extent);
        map = typemap_resize(&arena, &map, 0, arena_mul(&arena, size, extent));
    }
    return datatype_create(&arena, &map, &recipe, newtype);
}

/* Every distribution is a cyclic one, of blocks of some length. */
static int find_block(size_t i, MPI_Count size, int distribution, int argument, int processes, MPI_Count *block)
{
    const bool chosen = argument != MPI_DISTRIBUTE_DFLT_DARG;

    if (size < 0)
        return error_make(MPI_ERR_ARG, "gsizes[%zu] is %lld", i, (long long)size);
    if (distribution == MPI_DISTRIBUTE_NONE) {
        *block = MAX(size, 1);
        if (processes != 1)
            return error_make(MPI_ERR_ARG, "psizes[%zu] is %d in a dimension that is not distributed", i, processes);
        return MPI_SUCCESS;
    }
    if (distribution != MPI_DISTRIBUTE_BLOCK && distribution != MPI_DISTRIBUTE_CYCLIC)
        return error_make(MPI_ERR_ARG, "distribs[%zu] is %d, which is not a distribution", i, distribution);

    const MPI_Count least = distribution == MPI_DISTRIBUTE_BLOCK && size ? (size - 1) / processes + 1 : 1;
    if (chosen && argument < least)
        return error_make(MPI_ERR_ARG, "dargs[%zu] is %d, and has to be at least %lld", i, argument, (long long)least);
    *block = chosen ? argument : least;
    return MPI_SUCCESS;
}

/* Of `size` copies of the map, dealt out in blocks, those that one process gets: some whole blocks, and perhaps a part.
 */
static typemap_t deal(arena_t *arena, const typemap_t *map, ptrdiff_t size, ptrdiff_t block, int process, int processes)
{
    const ptrdiff_t extent = typemap_extent(map), whole_extent = arena_mul(arena, size, extent);
    const ptrdiff_t blocks = size / block, rest = size - blocks * block;
    const ptrdiff_t own = blocks / processes + (process < blocks % processes);
    typemap_join_t join = {0};

    /* These displacements are all within the whole extent, so they fit if that does. */
    if (own && !arena_failed(arena)) {
        const typemap_t one = typemap_repeat(arena, map, 0, (size_t)block, extent);
        const typemap_t all = typemap_repeat(arena, &one, process * block * extent, (size_t)own,
                                             own > 1 ? processes * block * extent : 0);
        typemap_join_add(arena, &join, &all, 0, 1);
    }
    if (process == blocks % processes && !arena_failed(arena))
        typemap_join_add(arena, &join, map, blocks * block * extent, (size_t)rest);

    const typemap_t joined = typemap_join_end(arena, &join);
    return typemap_resize(arena, &joined, 0, whole_extent);
}

static int check_grid(int size, int rank, int ndims, const int psizes[])
{
    long long processes = 1;

    if (size <= 0)
        return error_make(MPI_ERR_ARG, "size is %d", size);
    if (rank < 0 || rank >= size)
        return error_make(MPI_ERR_RANK, "rank is %d, and size is %d", rank, size);
    for (int i = 0; i < ndims && processes <= size; i++) {
        if (psizes[i] <= 0)
            return error_make(MPI_ERR_ARG, "psizes[%d] is %d", i, psizes[i]);
        processes *= psizes[i];
    }
    return processes == size ? MPI_SUCCESS : error_make(MPI_ERR_ARG, "size is %d, not the product of psizes", size);
}

int mpi_type_create_darray(int size, int rank, int ndims, numbers_t gsizes, const int distribs[], const int dargs[],
                           const int psizes[], int order, datatype_t *oldtype, datatype_t **newtype, bool large)
{
    const recipe_t recipe = {MPI_COMBINER_DARRAY,
                             {ONE_INT(size), ONE_INT(rank), ONE_INT(ndims), COUNTS(gsizes, ndims),
                              INTS(distribs, ndims), INTS(dargs, ndims), INTS(psizes, ndims), ONE_INT(order)},
                             &oldtype,
                             1};
    int code = check_shape(&recipe, ndims, order);
    typemap_t map = oldtype->map;
    arena_t arena = {0};

    if (code == MPI_SUCCESS)
        code = check_grid(size, rank, ndims, psizes);
    if (code != MPI_SUCCESS)
        return code;
    /* Whatever the array's order, the grid's last coordinate runs fastest. `done` counts the processes so far. */
    for (int step = 0, done = 1; step < ndims; step++) {
        const size_t i = dimension(step, ndims, order);
        const int spacing = order == MPI_ORDER_C ? done : size / done / psizes[i];
        MPI_Count block = 1;
        code = find_block(i, numbers_at(gsizes, i), distribs[i], dargs[i], psizes[i], &block);
        if (code != MPI_SUCCESS) {
            arena_free(&arena);
            return code;
        }
        map = deal(&arena, &map, numbers_at(gsizes, i), block, rank / spacing % psizes[i], psizes[i]);
        done *= psizes[i];
    }
    return datatype_create(&arena, &map, &recipe, newtype);
}
