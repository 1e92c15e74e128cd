/* Cases for offload. Every rank has a worker from a private service, and the workers share `in` and `out`. */
#include <comm/offload.h>
#include <string.h>

#include "pattern.h"

enum {
    DIRECT_BYTES = 4 << 20, /* how much the direct allreduce is timed on, within these many calls: */
    DIRECT_LEAST = 5,
    DIRECT_MOST = 201
};

typedef struct {
    comm_offload_service_t *service;
    comm_offload_worker_t *worker;
    comm_offload_domain_t *domain;
    char *own_in, *own_out; /* the caller's, set aside for memory that a worker can map */
    double direct;
} offload_t;

static void offload_open(bench_t *b)
{
    offload_t *offload = b->state = bench_allocate(sizeof *offload);
    comm_buffer_t buffers[] = {{.length = b->footprint}, {.length = b->footprint}};

    bench_try(comm_alloc(b->context, b->footprint, &buffers[0].base));
    bench_try(comm_alloc(b->context, b->footprint, &buffers[1].base));
    *offload = (offload_t){.own_in = b->in, .own_out = b->out};
    b->in = memset(buffers[0].base, 0, b->footprint);
    b->out = memset(buffers[1].base, 0, b->footprint);
    bench_try(comm_offload_service_open(b->context, NULL, NULL, &offload->service));
    bench_try(comm_offload_worker_create(offload->service, NULL, &offload->worker));
    bench_try(comm_offload_domain_create(b->group, offload->worker, 2, buffers, &offload->domain));
}

static void offload_close(bench_t *b)
{
    const offload_t *offload = b->state;

    bench_try(comm_offload_domain_destroy(offload->domain));
    comm_offload_service_close(offload->service);
    comm_free(b->context, b->in);
    comm_free(b->context, b->out);
    b->in = offload->own_in;
    b->out = offload->own_out;
}

/* A flush with nothing before it does no work. */
static void task(bench_t *b)
{
    const offload_t *offload = b->state;
    comm_request_t *request;

    bench_try(comm_offload_flush(offload->domain, &request));
    bench_try(comm_wait(&request, NULL));
}

static void offloaded(bench_t *b)
{
    const offload_t *offload = b->state;
    comm_request_t *request;

    pattern_write(b, 0, b->size);
    bench_try(comm_offload_allreduce(offload->domain, b->in, b->out, b->size / sizeof(float), COMM_FLOAT, COMM_SUM,
                                     &request));
    bench_try(comm_wait(&request, NULL));
    pattern_check_sum(b, b->out, 0, b->size, 0, b->ranks);
}

static void open_and_time_direct(bench_t *b)
{
    const bench_case_t *direct = bench_find((const bench_case_t *[]){bench_collectives, NULL}, "allreduce");
    const size_t wanted = DIRECT_LEAST + DIRECT_BYTES / b->size, calls = wanted < DIRECT_MOST ? wanted : DIRECT_MOST;
    double times[DIRECT_MOST];

    offload_open(b);
    for (size_t i = 0; i < calls; i++, b->round++) {
        const double start = bench_now();
        direct->step(b);
        times[i] = bench_now() - start;
    }
    ((offload_t *)b->state)->direct = bench_median(times, calls);
}

static void print_direct(const bench_t *b)
{
    printf("  direct=%.3fus", ((const offload_t *)b->state)->direct * 1e6);
}

const bench_case_t bench_offload[] = {
    {"task", task, BENCH_NO_DATA, offload_open, offload_close,
     .summary = "round trip of an empty task, from each rank to its worker"},
    {"offload_allreduce", offloaded, BENCH_ONE_BLOCK, open_and_time_direct, offload_close,
     .summary = "sum of floats by the ranks' workers, beside the ranks' own median", .remark = print_direct},
    {0},
};
