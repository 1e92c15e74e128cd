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

sim_t *two_nodes(uint64_t seed, int ranks, rndv_mode_t mode, network_t network)
{
    sim_config_t config = sim_config(seed, ranks, ranks / 2);

    config.rails = 2;
    config.rail[0].rdma = network != NETWORK_TCP;
    config.rail[0].queue_pairs = network == NETWORK_CARDS;
    config.rail[0].jitter = 30 * MICROSECOND;
    config.rail[1] = config.rail[0];
    config.rail[1].rate /= 3;
    config.settings.rndv_mode = mode;
    config.report_deaths = true;
    return sim_create(&config);
}

void upset(sim_t *sim, upset_t what, int origin, exposed_t *exposed, size_t length)
{
    if (what == UPSET_CUT) {
        sim_cut(sim, (int)sim_below(sim, 2));
    } else if (what == UPSET_RESET) {
        sim_reset(sim, (int)sim_below(sim, 2));
    } else if (what == UPSET_DEREGISTER) {
        deregister(sim, exposed);
        memset(exposed->base, -1, length);
    } else if (what == UPSET_KILL_OWNER || what == UPSET_KILL_ORIGIN) {
        sim_kill(sim, what == UPSET_KILL_OWNER ? 0 : origin);
    } else if (what != UPSET_NONE) {
        sim_leave(sim, what == UPSET_OWNER_LEAVES ? 0 : origin);
    }
}

comm_status_t failure_after(upset_t what, int rank, int origin)
{
    if (what == UPSET_DEREGISTER)
        return COMM_ERR_ACCESS;
    if (what == UPSET_KILL_OWNER)
        return COMM_ERR_PEER_FAILED;
    if (what == UPSET_OWNER_LEAVES)
        return rank == 0 ? COMM_ERR_CANCELED : COMM_ERR_PEER_CLOSED;
    return what == UPSET_ORIGIN_LEAVES && rank == origin ? COMM_ERR_CANCELED : COMM_OK;
}

static void count_end(comm_request_t *request)
{
    CONTAINER_OF(request, access_t, request)->ends++;
}

rma_t *access_prepare(access_t *access, sim_t *sim, int rank)
{
    engine_t *engine = sim_engine(sim, rank);

    access->ends = 0;
    request_init(&access->request, &engine->requests);
    access->request.on_end = count_end;
    return &engine->rma;
}

static void start(access_t *access, sim_t *sim, int rank, const exposed_t *exposed, rma_call_t call)
{
    rma_start(access_prepare(access, sim, rank), &access->request, &exposed->key, &call);
}

void start_put(access_t *access, sim_t *sim, int rank, const exposed_t *to, size_t offset, void *from, size_t length)
{
    const rma_request_t request = {.offset = offset,
                                   .length = length,
                                   .operand = 1,
                                   .atomic = COMM_ATOMIC_ADD,
                                   .needs = COMM_ACCESS_READ | COMM_ACCESS_WRITE};

    start(access, sim, rank, to, (rma_call_t){request, from, &access->previous});
}

void start_plain_put(access_t *access, sim_t *sim, int rank, const exposed_t *to, size_t offset, void *from,
                     size_t length)
{
    const rma_request_t request = {
        .offset = offset, .length = length, .atomic = RMA_NO_ATOMIC, .needs = COMM_ACCESS_WRITE};

    start(access, sim, rank, to, (rma_call_t){request, from, NULL});
}

void start_atomic(access_t *access, sim_t *sim, int rank, const exposed_t *on, uint32_t atomic, uint64_t operand,
                  uint64_t expected)
{
    const rma_request_t request = {
        .operand = operand, .expected = expected, .atomic = atomic, .needs = COMM_ACCESS_READ | COMM_ACCESS_WRITE};

    start(access, sim, rank, on, (rma_call_t){request, NULL, &access->previous});
}

void start_get(access_t *access, sim_t *sim, int rank, const exposed_t *from, size_t offset, void *to, size_t length)
{
    const rma_request_t request = {
        .offset = offset, .length = length, .atomic = RMA_NO_ATOMIC, .needs = COMM_ACCESS_READ};

    start(access, sim, rank, from, (rma_call_t){request, to, NULL});
}
