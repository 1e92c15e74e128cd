/* Whole programs as cases: a step is one run, and the size is that of a rank's share of the data. */
#include "bench.h"

#include <string.h>

/* ---- Conjugate gradient on a five-point stencil. Each rank has a strip of rows, with a halo row on either side. */

enum {
    CG_WIDTH = 32,
    CG_ITERATIONS = 40
};

static const double CG_DIAGONAL = 4.5; /* dominant, so that the iterations suffice on a grid of any height */

static size_t cg_points(const bench_t *b)
{
    return (b->size / sizeof(double) / CG_WIDTH + (b->size < sizeof(double) * CG_WIDTH)) * CG_WIDTH;
}

/* The state is four vectors, each between its halos. */
static double *cg_vector(const bench_t *b, size_t index)
{
    return (double *)b->state + index * (cg_points(b) + 2 * (size_t)CG_WIDTH) + CG_WIDTH;
}

static void cg_open(bench_t *b)
{
    b->state = bench_allocate(4 * (cg_points(b) + 2 * (size_t)CG_WIDTH) * sizeof(double));
}

static double cg_source(const bench_t *b, size_t point)
{
    return (double)((point * 7 + (size_t)b->rank + b->round) % 16);
}

static double cg_dot(bench_t *b, const double *u, const double *v)
{
    double lanes[CG_WIDTH] = {0}, mine = 0, all;

    for (size_t row = 0; row < cg_points(b); row += CG_WIDTH)
        for (size_t i = 0; i < CG_WIDTH; i++)
            lanes[i] += u[row + i] * v[row + i];
    for (size_t i = 0; i < CG_WIDTH; i++)
        mine += lanes[i];
    bench_try(comm_allreduce(b->group, &mine, &all, 1, COMM_DOUBLE, COMM_SUM));
    return all;
}

static void cg_apply(bench_t *b, double *v, double *restrict product)
{
    const size_t points = cg_points(b), bytes = CG_WIDTH * sizeof(double);
    const int up = b->rank > 0 ? b->rank - 1 : COMM_NO_RANK, down = b->rank + 1 < b->ranks ? b->rank + 1 : COMM_NO_RANK;
    bench_request_t requests[4];

    bench_try(comm_irecv(b->group, up, 0, v - CG_WIDTH, bytes, &requests[0]));
    bench_try(comm_irecv(b->group, down, 0, v + points, bytes, &requests[1]));
    bench_try(comm_isend(b->group, up, 0, v, bytes, &requests[2]));
    bench_try(comm_isend(b->group, down, 0, v + points - CG_WIDTH, bytes, &requests[3]));
    bench_try(comm_wait_all(4, requests, NULL));
    for (const double *row = v; row < v + points; row += CG_WIDTH, product += CG_WIDTH) {
        for (int i = 0; i < CG_WIDTH; i++)
            product[i] = CG_DIAGONAL * row[i] - row[i - CG_WIDTH] - row[i + CG_WIDTH] - row[i - 1] - row[i + 1];
        product[0] += row[-1]; /* the neighbours in memory at a row's ends are not neighbours on the grid */
        product[CG_WIDTH - 1] += row[CG_WIDTH];
    }
}

static void cg(bench_t *b)
{
    const size_t points = cg_points(b);
    double *x = cg_vector(b, 0), *r = cg_vector(b, 1), *p = cg_vector(b, 2), *q = cg_vector(b, 3);

    for (size_t i = 0; i < points; i++) {
        x[i] = 0;
        p[i] = r[i] = cg_source(b, i);
    }
    const double first = cg_dot(b, r, r);
    double norm = first;
    for (int iteration = 0; iteration < CG_ITERATIONS && norm > 0; iteration++) {
        cg_apply(b, p, q);
        const double before = norm, alpha = norm / cg_dot(b, p, q);
        for (size_t i = 0; i < points; i++) {
            x[i] += alpha * p[i];
            r[i] -= alpha * q[i];
        }
        norm = cg_dot(b, r, r);
        for (size_t i = 0; i < points; i++)
            p[i] = r[i] + norm / before * p[i];
    }

    cg_apply(b, x, q);
    for (size_t i = 0; i < points; i++)
        r[i] = cg_source(b, i) - q[i];
    b->wrong |= !(cg_dot(b, r, r) < 1e-12 * first);
}

/* ---- Bucket sort: each rank draws keys, sends each to the owner of its range, and sorts those it gets. */

enum {
    SORT_RANGE_BITS = 10,
    SORT_RANGE = 1 << SORT_RANGE_BITS
};

typedef struct {
    uint32_t *keys, *bucketed, *received;
    uint64_t *sending, *receiving; /* keys, by rank */
    bench_extent_t *in_lengths, *in_offsets, *out_lengths, *out_offsets;
    size_t capacity; /* of `keys` and `received`: far more than even keys ever need */
} sort_t;

static void sort_open(bench_t *b)
{
    const size_t ranks = (size_t)b->ranks, capacity = 2 * b->size / sizeof(uint32_t) + 64;
    sort_t *s = bench_allocate(sizeof *s + ranks * (2 * sizeof(uint64_t) + 4 * sizeof(bench_extent_t)) +
                               2 * capacity * sizeof(uint32_t));

    s->sending = (uint64_t *)(s + 1);
    s->receiving = s->sending + ranks;
    s->in_lengths = (bench_extent_t *)(s->receiving + ranks);
    s->in_offsets = s->in_lengths + ranks;
    s->out_lengths = s->in_offsets + ranks;
    s->out_offsets = s->out_lengths + ranks;
    s->keys = (uint32_t *)(s->out_offsets + ranks);
    s->received = s->keys + capacity;
    s->bucketed = (uint32_t *)b->in;
    s->capacity = capacity;
    b->state = s;
}

/* Lays blocks of these many keys end to end, and returns their total. */
static size_t sort_lay_out(int ranks, const uint64_t *counts, bench_extent_t *lengths, bench_extent_t *offsets)
{
    size_t total = 0;

    for (int rank = 0; rank < ranks; total += counts[rank++]) {
        lengths[rank] = (bench_extent_t)(counts[rank] * sizeof(uint32_t));
        offsets[rank] = (bench_extent_t)(total * sizeof(uint32_t));
    }
    return total;
}

/* Returns the sum of the keys. */
static uint64_t sort_draw(const bench_t *b, sort_t *s)
{
    const size_t count = b->size / sizeof(uint32_t);
    const uint64_t span = (uint64_t)b->ranks * SORT_RANGE, seed = (uint64_t)b->round << 32 | (uint64_t)b->rank << 20;
    uint64_t sum = 0;

    memset(s->sending, 0, (size_t)b->ranks * sizeof *s->sending);
    for (size_t i = 0; i < count; i++) {
        const uint64_t hash = (seed + i) * 0x9e3779b97f4a7c15U;
        const uint32_t key = (uint32_t)((((hash ^ hash >> 32) * 0xd6e8feb86659fd93U) >> 32) * span >> 32);
        s->keys[i] = key;
        s->sending[key >> SORT_RANGE_BITS]++;
        sum += key;
    }
    sort_lay_out(b->ranks, s->sending, s->in_lengths, s->in_offsets);

    uint64_t *next = s->receiving; /* free until the counts are exchanged */
    for (int rank = 0; rank < b->ranks; rank++)
        next[rank] = (size_t)s->in_offsets[rank] / sizeof(uint32_t);
    for (size_t i = 0; i < count; i++)
        s->bucketed[next[s->keys[i] >> SORT_RANGE_BITS]++] = s->keys[i];
    return sum;
}

/* A counting sort into `keys`. Returns their sum. */
static uint64_t sort_locally(bench_t *b, sort_t *s, size_t count)
{
    const uint32_t base = (uint32_t)b->rank * SORT_RANGE;
    uint32_t tally[SORT_RANGE] = {0}, strays = 0, *sorted = s->keys;
    uint64_t sum = 0;

    for (size_t i = 0; i < count; i++) {
        strays |= (s->received[i] - base) >> SORT_RANGE_BITS;
        tally[s->received[i] % SORT_RANGE]++;
    }
    b->wrong |= strays != 0;
    for (uint32_t key = 0; key < SORT_RANGE; key++) {
        for (uint32_t i = 0; i < tally[key]; i++)
            *sorted++ = base + key;
        sum += (uint64_t)tally[key] * (base + key);
    }
    return sum;
}

static void sort(bench_t *b)
{
    sort_t *s = b->state;
    uint64_t balance = sort_draw(b, s), lost;

    bench_try(comm_alltoall(b->group, s->sending, s->receiving, sizeof(uint64_t)));
    const size_t count = sort_lay_out(b->ranks, s->receiving, s->out_lengths, s->out_offsets);
    if (count > s->capacity)
        bench_fail("rank %d is to sort %zu keys, and has room for %zu", b->rank, count, s->capacity);
    bench_try(comm_alltoallv(b->group, s->bucketed, s->in_lengths, s->in_offsets, s->received, s->out_lengths,
                             s->out_offsets));
    balance -= sort_locally(b, s, count);
    bench_try(comm_allreduce(b->group, &balance, &lost, 1, COMM_UINT64, COMM_SUM));
    b->wrong |= lost != 0;
}

const bench_case_t BENCH_TABLE(programs)[] = {
    {"cg", cg, BENCH_ONE_BLOCK, cg_open, .summary = "40 iterations of conjugate gradient, with halo exchange",
     .largest = 64 << 10},
    {"sort", sort, BENCH_ONE_BLOCK, sort_open, .summary = "bucket sort of 32-bit keys on alltoallv"},
    {0},
};
