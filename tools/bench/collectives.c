/* Cases for collectives. The size is that of one rank's block, and reductions are sums of floats.
 *
 * The root moves on at every step. With a fixed one, ranks that only send run ahead, and the figure is the depth of a
 * queue instead of the time of a call. */
#include "pattern.h"

/* The layout for the v-variants: odd ranks have half a block, and a gap after it. */
typedef struct {
    bench_extent_t *lengths, *offsets, *counts, *own_lengths;
    size_t packed_offset; /* of this rank's block, were there no gaps */
    bench_extent_t storage[];
} uneven_t;

static size_t uneven_length(const bench_t *b, int rank)
{
    return rank % 2 ? (b->size / sizeof(float) + 1) / 2 * sizeof(float) : b->size;
}

static size_t block(const bench_t *b, int rank)
{
    return (size_t)rank * b->size;
}

static void uneven_open(bench_t *b)
{
    const size_t ranks = (size_t)b->ranks;
    uneven_t *v = bench_allocate(sizeof *v + 4 * ranks * sizeof *v->storage);

    *v = (uneven_t){v->storage, v->storage + ranks, v->storage + 2 * ranks, v->storage + 3 * ranks, 0};
    for (int rank = 0; rank < b->ranks; rank++) {
        v->lengths[rank] = (bench_extent_t)uneven_length(b, rank);
        v->offsets[rank] = (bench_extent_t)block(b, rank);
        v->counts[rank] = (bench_extent_t)(uneven_length(b, rank) / sizeof(float));
        v->own_lengths[rank] = (bench_extent_t)uneven_length(b, b->rank);
        if (rank < b->rank)
            v->packed_offset += uneven_length(b, rank);
    }
    b->state = v;
}

static int root_of(const bench_t *b)
{
    return (int)(b->round % (uint32_t)b->ranks);
}

static size_t length_of(const bench_t *b, int rank)
{
    return b->state ? uneven_length(b, rank) : b->size;
}

static void write_blocks(bench_t *b)
{
    for (int rank = 0; rank < b->ranks; rank++)
        pattern_write(b, block(b, rank), length_of(b, rank));
}

static void check_gathered(bench_t *b)
{
    for (int rank = 0; rank < b->ranks; rank++)
        pattern_check(b, b->out + block(b, rank), 0, length_of(b, rank), rank);
}

static void check_exchanged(bench_t *b)
{
    for (int rank = 0; rank < b->ranks; rank++)
        pattern_check(b, b->out + block(b, rank), block(b, b->rank), length_of(b, b->rank), rank);
}

static void barrier(bench_t *b)
{
    bench_try(comm_barrier(b->group));
}

static void bcast(bench_t *b)
{
    const int root = root_of(b);

    if (b->rank == root)
        pattern_write(b, 0, b->size);
    bench_try(comm_bcast(b->group, b->rank == root ? b->in : b->out, b->size, root));
    if (b->rank != root)
        pattern_check(b, b->out, 0, b->size, root);
}

static void gather(bench_t *b)
{
    const uneven_t *v = b->state;
    const size_t length = length_of(b, b->rank);
    const int root = root_of(b);

    pattern_write(b, 0, length);
    bench_try(v ? comm_gatherv(b->group, b->in, length, b->out, v->lengths, v->offsets, root)
                : comm_gather(b->group, b->in, b->out, length, root));
    if (b->rank == root)
        check_gathered(b);
}

static void scatter(bench_t *b)
{
    const uneven_t *v = b->state;
    const size_t length = length_of(b, b->rank);
    const int root = root_of(b);

    if (b->rank == root)
        write_blocks(b);
    bench_try(v ? comm_scatterv(b->group, b->in, v->lengths, v->offsets, b->out, length, root)
                : comm_scatter(b->group, b->in, b->out, length, root));
    pattern_check(b, b->out, block(b, b->rank), length, root);
}

static void allgather(bench_t *b)
{
    const uneven_t *v = b->state;

    pattern_write(b, 0, length_of(b, b->rank));
    bench_try(v ? comm_allgatherv(b->group, b->in, b->out, v->lengths, v->offsets)
                : comm_allgather(b->group, b->in, b->out, b->size));
    check_gathered(b);
}

static void alltoall(bench_t *b)
{
    const uneven_t *v = b->state;

    write_blocks(b);
    bench_try(v ? comm_alltoallv(b->group, b->in, v->lengths, v->offsets, b->out, v->own_lengths, v->offsets)
                : comm_alltoall(b->group, b->in, b->out, b->size));
    check_exchanged(b);
}

static void reduce(bench_t *b)
{
    const int root = root_of(b);

    pattern_write(b, 0, b->size);
    bench_try(comm_reduce(b->group, b->in, b->out, b->size / sizeof(float), COMM_FLOAT, COMM_SUM, root));
    if (b->rank == root)
        pattern_check_sum(b, b->out, 0, b->size, 0, b->ranks);
}

static void allreduce(bench_t *b)
{
    pattern_write(b, 0, b->size);
    bench_try(comm_allreduce(b->group, b->in, b->out, b->size / sizeof(float), COMM_FLOAT, COMM_SUM));
    pattern_check_sum(b, b->out, 0, b->size, 0, b->ranks);
}

static void reduce_scatter(bench_t *b)
{
    write_blocks(b);
    bench_try(comm_reduce_scatter(b->group, b->in, b->out, b->size / sizeof(float), COMM_FLOAT, COMM_SUM));
    pattern_check_sum(b, b->out, block(b, b->rank), b->size, 0, b->ranks);
}

static void reduce_scatterv(bench_t *b)
{
    const uneven_t *v = b->state;
    size_t offset = 0;

    for (int rank = 0; rank < b->ranks; offset += uneven_length(b, rank++))
        pattern_write(b, offset, uneven_length(b, rank));
    bench_try(comm_reduce_scatterv(b->group, b->in, b->out, v->counts, COMM_FLOAT, COMM_SUM));
    pattern_check_sum(b, b->out, v->packed_offset, uneven_length(b, b->rank), 0, b->ranks);
}

static void scan(bench_t *b)
{
    pattern_write(b, 0, b->size);
    bench_try(comm_scan(b->group, b->in, b->out, b->size / sizeof(float), COMM_FLOAT, COMM_SUM));
    pattern_check_sum(b, b->out, 0, b->size, 0, b->rank + 1);
}

static void exscan(bench_t *b)
{
    pattern_write(b, 0, b->size);
    bench_try(comm_exscan(b->group, b->in, b->out, b->size / sizeof(float), COMM_FLOAT, COMM_SUM));
    if (b->rank > 0)
        pattern_check_sum(b, b->out, 0, b->size, 0, b->rank);
}

const bench_case_t BENCH_TABLE(collectives)[] = {
    {"barrier", barrier, BENCH_NO_DATA, .summary = "barrier"},
    {"bcast", bcast, BENCH_ONE_BLOCK, .summary = "broadcast"},
    {"gather", gather, BENCH_RANK_BLOCKS, .summary = "gather"},
    {"gatherv", gather, BENCH_RANK_BLOCKS, uneven_open, .summary = "gather; odd ranks give half a block"},
    {"scatter", scatter, BENCH_RANK_BLOCKS, .summary = "scatter"},
    {"scatterv", scatter, BENCH_RANK_BLOCKS, uneven_open, .summary = "scatter; odd ranks get half a block"},
    {"allgather", allgather, BENCH_RANK_BLOCKS, .summary = "allgather"},
    {"allgatherv", allgather, BENCH_RANK_BLOCKS, uneven_open, .summary = "allgather; odd ranks give half a block"},
    {"alltoall", alltoall, BENCH_RANK_BLOCKS, .summary = "all-to-all"},
    {"alltoallv", alltoall, BENCH_RANK_BLOCKS, uneven_open, .summary = "all-to-all; odd ranks get half blocks"},
    {"reduce", reduce, BENCH_ONE_BLOCK, .summary = "sum of floats, at the root"},
    {"allreduce", allreduce, BENCH_ONE_BLOCK, .summary = "sum of floats, at every rank"},
    {"reduce_scatter", reduce_scatter, BENCH_RANK_BLOCKS, .summary = "sum of floats, a block for each rank"},
    {"reduce_scatterv", reduce_scatterv, BENCH_RANK_BLOCKS, uneven_open,
     .summary = "sum of floats; odd ranks get half a block"},
    {"scan", scan, BENCH_ONE_BLOCK, .summary = "running sum of floats"},
    {"exscan", exscan, BENCH_ONE_BLOCK, .summary = "running sum of floats, without the rank's own"},
    {0},
};
