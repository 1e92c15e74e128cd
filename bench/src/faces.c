/* Two ranks exchange a face of a grid in three ways, in alternating turns: as strided blocks, packed by hand, and as
 * MPI's vector type. Each face is written before it is sent, and read when it has come. See bench/faces. */
#include "bench.h"
#include "placement.h"

#include <mpi.h>
#include <string.h>

enum {
    TURNS = 31,
    TURN_BYTES = 1 << 20
};

typedef enum {
    STRIDED,
    PACKED,
    VECTOR,
    WAYS
} way_t;

/* In doubles. */
typedef struct {
    const char *name;
    size_t count, block, stride;
} shape_t;

typedef struct {
    shape_t shape;
    comm_group_t *group;
    int partner;
    double *grid, *ghosts, *in, *out;
    MPI_Datatype vector;
    double round;
} exchange_t;

/* As a program would, with a loop of its own for single values. */
static void copy_blocks(double *to, size_t to_stride, const double *from, size_t from_stride, const shape_t *shape)
{
    if (shape->block == 1)
        for (size_t i = 0; i < shape->count; i++)
            to[i * to_stride] = from[i * from_stride];
    else
        for (size_t i = 0; i < shape->count; i++)
            memcpy(&to[i * to_stride], &from[i * from_stride], shape->block * sizeof *to);
}

static void exchange(exchange_t *x, way_t way)
{
    const shape_t *shape = &x->shape;
    const size_t bytes = shape->count * shape->block * sizeof(double);
    comm_strided_t face = {.base = x->ghosts,
                           .length = shape->block * sizeof(double),
                           .levels = 1,
                           .counts = {shape->count},
                           .strides = {(ptrdiff_t)(shape->stride * sizeof(double))}};
    comm_request_t *request;

    if (way == STRIDED) {
        bench_try(comm_irecv_strided(x->group, x->partner, 0, &face, &request));
        face.base = x->grid;
        bench_try(comm_send_strided(x->group, x->partner, 0, &face));
        bench_try(comm_wait(&request, NULL));
    } else if (way == PACKED) {
        copy_blocks(x->in, shape->block, x->grid, shape->stride, shape);
        bench_try(comm_sendrecv(x->group, x->partner, 0, x->in, bytes, x->partner, 0, x->out, bytes, NULL));
        copy_blocks(x->ghosts, shape->stride, x->out, shape->block, shape);
    } else {
        MPI_Sendrecv(x->grid, 1, x->vector, x->partner, 0, x->ghosts, 1, x->vector, x->partner, 0, MPI_COMM_WORLD,
                     MPI_STATUS_IGNORE);
    }
}

static void step(exchange_t *x, way_t way)
{
    const shape_t *shape = &x->shape;
    bool wrong = false;

    x->round++;
    for (size_t at = 0; at < shape->block; at += 8)
        for (size_t i = 0; i < shape->count; i++)
            x->grid[i * shape->stride + at] = x->round;
    exchange(x, way);
    for (size_t at = 0; at < shape->block; at += 8)
        for (size_t i = 0; i < shape->count; i++)
            wrong |= x->ghosts[i * shape->stride + at] != x->round;
    if (wrong)
        bench_fail("%s came wrong", shape->name);
}

/* Seconds for a step, at the slower rank. */
static double take_turn(exchange_t *x, way_t way)
{
    const size_t steps = 1 + TURN_BYTES / (x->shape.count * x->shape.block * sizeof(double));

    step(x, way);
    step(x, way);
    const double start = bench_now();
    for (size_t i = 0; i < steps; i++)
        step(x, way);
    double time = (bench_now() - start) / (double)steps;
    bench_try(comm_allreduce(x->group, &time, &time, 1, COMM_DOUBLE, COMM_MAX));
    return time;
}

static void race(comm_group_t *group, atomic_uint *ball, shape_t shape)
{
    const size_t span = shape.count * shape.stride * sizeof(double), bytes = shape.count * shape.block * sizeof(double);
    exchange_t x = {shape,
                    group,
                    1 - comm_rank(group),
                    bench_allocate(span),
                    bench_allocate(span),
                    bench_allocate(bytes),
                    bench_allocate(bytes),
                    MPI_DATATYPE_NULL,
                    0};

    MPI_Type_vector((int)shape.count, (int)shape.block, (int)shape.stride, MPI_DOUBLE, &x.vector);
    MPI_Type_commit(&x.vector);
    for (int turn = 0; turn < TURNS; turn++) {
        const double before = placement_probe(ball, !x.partner);
        double times[WAYS];

        for (way_t way = 0; way < WAYS; way++)
            times[way] = take_turn(&x, way);
        const double after = placement_probe(ball, !x.partner);
        if (x.partner)
            printf("%s|%.1f %.1f|%.0f %.0f %.0f\n", shape.name, before * 1e9, after * 1e9, times[STRIDED] * 1e9,
                   times[PACKED] * 1e9, times[VECTOR] * 1e9);
    }
    MPI_Type_free(&x.vector);
    free(x.grid);
    free(x.ghosts);
    free(x.in);
    free(x.out);
}

int main(void)
{
    static const shape_t shapes[] = {{"1,024 doubles, 272 B apart", 1024, 1, 34},
                                     {"4,096 doubles, 528 B apart", 4096, 1, 66},
                                     {"16,384 doubles, 1 KiB apart", 16384, 1, 130},
                                     {"every second of 131,072 doubles", 65536, 1, 2},
                                     {"4,096 pairs of doubles, 544 B apart", 4096, 2, 68},
                                     {"4,096 cells of 5 doubles, 2.6 KiB apart", 4096, 5, 330},
                                     {"128 rows of 1 KiB", 128, 128, 16900}};
    comm_context_t *context;
    atomic_uint *ball;
    MPI_Win shared;
    MPI_Aint size;
    int unit;

    MPI_Init(NULL, NULL);
    MPI_Win_allocate_shared(sizeof *ball, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &ball, &shared);
    *ball = 0;
    MPI_Win_shared_query(shared, 0, &size, &unit, &ball);
    MPI_Barrier(MPI_COMM_WORLD);
    bench_try(comm_init(NULL, &context));
    for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++)
        race(comm_world(context), ball, shapes[i]);
    bench_try(comm_finalize(context));
    MPI_Win_free(&shared);
    MPI_Finalize();
    return 0;
}
