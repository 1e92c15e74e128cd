#include "coll/rig.h"

#include <criterion/criterion.h>
#include <stdio.h>

sim_t *rig_create(uint64_t seed, int ranks)
{
    static int nodes[64];
    uint64_t state = seed, layout = seed % 4;
    sim_config_t config = sim_config(seed, ranks, layout == 0 ? ranks : 1);

    cr_assert_leq((size_t)ranks, COUNT_OF(nodes));
    for (int rank = 1, last = 0; rank < ranks; rank++) {
        nodes[rank] = sim_draw(&state, 3) == 0 ? last + 1 : layout == 2 ? last : (int)sim_draw(&state, last + 1);
        last = MAX(last, nodes[rank]);
    }
    config.nodes = layout >= 2 ? nodes : NULL;
    config.rail[0].jitter = 30 * MICROSECOND;
    return sim_create(&config);
}

const topology_t *rig_places(const char *machine, int ranks, int stride, int width)
{
    static topology_t places[512];
    static char text[COUNT_OF(places)][24];
    const char *lists[COUNT_OF(places)];

    cr_assert_leq((size_t)ranks, COUNT_OF(places));
    for (int rank = 0; rank < ranks; rank++) {
        snprintf(text[rank], sizeof text[rank], "%d-%d", rank * stride % ranks, rank * stride % ranks + width - 1);
        lists[rank] = text[rank];
    }
    topology_synthetic(machine, (size_t)ranks, lists, places);
    return places;
}

void rig_force(sim_t *sim, int ranks, const char *choice)
{
    for (int rank = 0; rank < ranks; rank++)
        cr_assert_eq(coll_force(sim_engine(sim, rank), choice), COMM_OK, "%s", comm_last_error());
}

const char *rig_route(comm_group_t *group, coll_kind_t kind, size_t length, comm_type_t type)
{
    kernel_t kernel;

    cr_assert_eq(kernel_select(type, COMM_SUM, &kernel), COMM_OK);
    const coll_call_t call = {kind, .length = length, .kernel = coll_reduces(kind) ? &kernel : NULL};
    const coll_route_t route = coll_route(group, &call);
    return route.provider ? route.algorithm : "p2p";
}

static void start(sim_t *sim, trial_t *trial, comm_request_t *request)
{
    coll_call_t call = trial_call(trial);
    kernel_t kernel;

    if (coll_reduces(call.kind) && kernel_select(trial->type, trial->op, &kernel) == COMM_OK)
        call.kernel = &kernel;
    request_init(request, &sim_engine(sim, trial->rank)->requests);
    coll_start(request, sim_world(sim, trial->rank), &call);
}

void rig_run(sim_t *sim, const trial_plan_t *plans, size_t count, bool staggered, const char *label)
{
    size_t size = (size_t)plans[0].size, total = count * size, first = sim_below(sim, size);
    trial_t *trials = calloc(total, sizeof(*trials));
    comm_request_t *requests = calloc(total, sizeof(*requests));

    cr_assert(trials && requests);
    for (size_t i = 0; i < total; i++) {
        trial_prepare(&trials[i], &plans[i % count], (int)((first + i / count) % size));
        start(sim, &trials[i], &requests[i]);
        if (staggered && sim_below(sim, 4) == 0)
            sim_run_for(sim, sim_below(sim, 100 * MICROSECOND));
        if (plans[i % count].kind == COLL_BARRIER && i < total - count)
            for (size_t earlier = i % count; earlier <= i; earlier += count)
                if (requests[earlier].status != COMM_PENDING)
                    cr_assert_fail("%s: a barrier ended before all had entered", label);
    }
    sim_wait_all(sim, requests, total, RIG_LIMIT);
    for (size_t i = 0; i < total; i++) {
        comm_status_t status = requests[i].status;
        const char *fault = status == COMM_OK        ? trial_finish(&trials[i])
                            : status == COMM_PENDING ? "it never ended"
                                                     : request_cause(&requests[i]);

        if (fault)
            cr_assert_fail("%s, %s: at rank %d %s", label, trial_describe(&trials[i].plan), trials[i].rank, fault);
    }
    free(requests);
    free(trials);
}
