/*
 * Conjugate gradients for Poisson's equation on a square grid, whose rows are dealt out to the ranks.
 * Dot products use comm_exact_sum, so every residual has the same bits on any number of ranks.
 */
#include <comm/comm.h>
#include <math.h>
#include <stdio.h>

#define SIDE ((size_t)48)
#define STEP_LIMIT 500
#define TOLERANCE 1e-10

static comm_context_t *context;
static comm_group_t *group;
static size_t cells; /* that this rank owns */

static void fail(const char *why)
{
    fprintf(stderr, "cg: %s\n", why);
    comm_abort(context, 1);
}

static void check(comm_status_t status)
{
    if (status != COMM_OK)
        fail(comm_last_error());
}

/* Fills the row before and the row after our own from the neighbours. At the grid's edge they stay zero. */
static void exchange_halos(double *v)
{
    int rank = comm_rank(group);
    int above = rank > 0 ? rank - 1 : COMM_NO_RANK, below = rank + 1 < comm_size(group) ? rank + 1 : COMM_NO_RANK;
    size_t row = SIDE * sizeof(*v);
    comm_request_t *requests[4];

    check(comm_irecv(group, above, 0, v - SIDE, row, &requests[0]));
    check(comm_irecv(group, below, 0, v + cells, row, &requests[1]));
    check(comm_isend(group, above, 0, v, row, &requests[2]));
    check(comm_isend(group, below, 0, v + cells - SIDE, row, &requests[3]));
    check(comm_wait_all(4, requests, NULL));
}

/* The five-point stencil. */
static void multiply(double *v, double *product)
{
    const double *up = v - SIDE, *down = v + SIDE;

    exchange_halos(v);
    for (size_t i = 0; i < cells; i++)
        product[i] = 4 * v[i] - up[i] - down[i] - (i % SIDE ? v[i - 1] : 0) - ((i + 1) % SIDE ? v[i + 1] : 0);
}

static double dot(const double *a, const double *b)
{
    static double terms[SIDE * SIDE];
    double sum = 0;

    for (size_t i = 0; i < cells; i++)
        terms[i] = a[i] * b[i];
    check(comm_exact_sum(group, terms, cells, &sum));
    return sum;
}

/* `r` comes in as the right-hand side, and `x` as zero. */
static void solve(double *x, double *r)
{
    static double padded[(SIDE + 2) * SIDE], q[SIDE * SIDE];
    double *p = padded + SIDE, squared = dot(r, r), beta = 0;

    for (int step = 1; step <= STEP_LIMIT && sqrt(squared) > TOLERANCE; step++) {
        for (size_t i = 0; i < cells; i++)
            p[i] = r[i] + beta * p[i];
        multiply(p, q);
        double alpha = squared / dot(p, q), previous = squared;

        for (size_t i = 0; i < cells; i++) {
            x[i] += alpha * p[i];
            r[i] -= alpha * q[i];
        }
        squared = dot(r, r);
        beta = squared / previous;
        if (comm_rank(group) == 0)
            printf("step %3d  residual %.17g\n", step, sqrt(squared));
    }
}

int main(void)
{
    static double padded[(SIDE + 2) * SIDE], x[SIDE * SIDE], r[SIDE * SIDE];
    double *truth = padded + SIDE;

    if (comm_init(NULL, &context) != COMM_OK) {
        fprintf(stderr, "cg: %s\n", comm_last_error());
        return 1;
    }
    group = comm_world(context);
    size_t rank = (size_t)comm_rank(group), size = (size_t)comm_size(group), first = SIDE * rank / size * SIDE;

    if (size > SIDE)
        fail("there are more ranks than rows");
    cells = SIDE * (rank + 1) / size * SIDE - first;

    /* Start from a known solution, so that the answer can be checked. */
    for (size_t i = 0; i < cells; i++)
        truth[i] = sin((double)(first + i));
    multiply(truth, r);
    solve(x, r);
    for (size_t i = 0; i < cells; i++)
        if (!(fabs(x[i] - truth[i]) < 1e-6))
            fail("the solution is wrong");
    if (rank == 0)
        printf("solved\n");
    return comm_finalize(context) == COMM_OK ? 0 : 1;
}
