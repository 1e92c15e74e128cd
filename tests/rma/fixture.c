#include "fixture.h"

#include <criterion/criterion.h>
#include <stdlib.h>

exposed_t expose(sim_t *sim, int rank, size_t length, bool shared)
{
    return expose_with(sim, rank, length, shared, COMM_ACCESS_READ | COMM_ACCESS_WRITE);
}

exposed_t expose_with(sim_t *sim, int rank, size_t length, bool shared, unsigned access)
{
    engine_t *engine = sim_engine(sim, rank);
    exposed_t exposed = {.rank = rank, .shared = shared};
    void *base = shared ? NULL : malloc(length);

    cr_assert(shared ? heap_alloc(&engine->heap, length, &base) == COMM_OK : base != NULL);
    exposed.base = memset(base, 0, length);
    cr_assert(region_register(&engine->rma, base, length, access, &exposed.region) == COMM_OK);
    memcpy(&exposed.key, &exposed.region->key, sizeof exposed.key);
    return exposed;
}

static bool is_idle(void *region)
{
    return region_idle(region);
}

void deregister(sim_t *sim, exposed_t *exposed)
{
    sim_engine(sim, exposed->rank);
    region_revoke(exposed->region);
    cr_assert(region_idle(exposed->region) || sim_run_until(sim, is_idle, exposed->region, PATIENCE));
    region_free(exposed->region);
    exposed->region = NULL;
}

void exposed_free(const exposed_t *exposed)
{
    if (!exposed->shared)
        free(exposed->base);
}

static void count_end(comm_request_t *request)
{
    CONTAINER_OF(request, access_t, request)->ends++;
}

static void start(access_t *access, engine_t *engine, const exposed_t *exposed, rma_call_t call)
{
    access->ends = 0;
    request_init(&access->request, &engine->requests);
    access->request.on_end = count_end;
    rma_start(&engine->rma, &access->request, &exposed->key, &call);
}

void start_put(access_t *access, sim_t *sim, int rank, const exposed_t *to, size_t offset, void *from, size_t length)
{
    const rma_request_t request = {.offset = offset,
                                   .length = length,
                                   .operand = 1,
                                   .atomic = COMM_ATOMIC_ADD,
                                   .needs = COMM_ACCESS_READ | COMM_ACCESS_WRITE};

    start(access, sim_engine(sim, rank), to, (rma_call_t){request, from, &access->previous});
}

void start_plain_put(access_t *access, sim_t *sim, int rank, const exposed_t *to, size_t offset, void *from,
                     size_t length)
{
    const rma_request_t request = {
        .offset = offset, .length = length, .atomic = RMA_NO_ATOMIC, .needs = COMM_ACCESS_WRITE};

    start(access, sim_engine(sim, rank), to, (rma_call_t){request, from, NULL});
}

void start_atomic(access_t *access, sim_t *sim, int rank, const exposed_t *on, uint32_t atomic, uint64_t operand,
                  uint64_t expected)
{
    const rma_request_t request = {
        .operand = operand, .expected = expected, .atomic = atomic, .needs = COMM_ACCESS_READ | COMM_ACCESS_WRITE};

    start(access, sim_engine(sim, rank), on, (rma_call_t){request, NULL, &access->previous});
}

void start_get(access_t *access, sim_t *sim, int rank, const exposed_t *from, size_t offset, void *to, size_t length)
{
    const rma_request_t request = {
        .offset = offset, .length = length, .atomic = RMA_NO_ATOMIC, .needs = COMM_ACCESS_READ};

    start(access, sim_engine(sim, rank), from, (rma_call_t){request, to, NULL});
}
