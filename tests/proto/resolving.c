/* A slow launcher delays what needs the address that it fetches, and nothing else. */
#include <criterion/criterion.h>

#include "proto/rma/region.h"
#include "traffic.h"

static sim_t *create(uint64_t seed, int per_node)
{
    sim_config_t config = sim_config(seed, 4, per_node);

    config.lookup_time = 3 * SECOND;
    return sim_create(&config);
}

Test(resolving, messages_wait_for_the_address_and_keep_their_order)
{
    int resolving = 0;

    SIM_EACH_SEED(seed, 30)
    {
        sim_t *sim = create(seed, 1 + seed % 4);
        traffic_t ops[8];

        for (int i = 0; i < 4; i++) {
            const size_t length = i % 2 ? 200 * KIB : 100;

            traffic_send(&ops[i], sim_world(sim, 0), 1, 1, length, seed + i);
            traffic_receive(&ops[4 + i], sim_world(sim, 1), 0, 1, TAG_EXACT, length);
        }
        sim_run_for(sim, MILLISECOND);
        resolving += group_peek(sim_world(sim, 0), 1)->peer->state == PEER_RESOLVING;
        for (int i = 0; i < 8; i++)
            cr_assert_eq(sim_wait(sim, &ops[i].request, PATIENCE), COMM_OK);
        for (int i = 0; i < 4; i++)
            cr_assert(traffic_holds(&ops[4 + i], i % 2 ? 200 * KIB : 100, seed + i));
        cr_assert(sim_finalize(sim, PATIENCE));
        sim_destroy(sim);
        traffic_free(ops, 8);
    }
    cr_assert(resolving || getenv("COMMTEST_SEED"));
}

Test(resolving, a_peer_that_dies_meanwhile_ends_what_waits_for_it)
{
    SIM_EACH_SEED(seed, 10)
    {
        sim_t *sim = create(seed, 1 + seed % 2);
        traffic_t op;

        sim_kill(sim, 1);
        traffic_send(&op, sim_world(sim, 0), 1, 1, MIB, seed);
        cr_assert_eq(sim_wait(sim, &op.request, PATIENCE), COMM_ERR_PEER_FAILED);
        sim_destroy(sim);
        traffic_free(&op, 1);
    }
}

/* Sent as a request instead, it would need the owner to run. */
Test(resolving, an_access_to_shared_memory_is_still_direct)
{
    sim_t *sim = create(1, 4);
    engine_t *owner = sim_engine(sim, 1), *origin = sim_engine(sim, 0);
    uint64_t word = 7;
    const rma_call_t put = {{.length = sizeof word, .atomic = RMA_NO_ATOMIC, .needs = COMM_ACCESS_WRITE}, &word, NULL};
    comm_region_t *region;
    comm_request_t request;
    comm_key_t key;
    void *memory, *mapped;

    cr_assert_eq(heap_alloc(&owner->heap, sizeof word, &memory), COMM_OK);
    cr_assert_eq(region_register(&owner->rma, memory, sizeof word, COMM_ACCESS_WRITE, &region), COMM_OK);
    memcpy(&key, &region->key, sizeof key);
    sim_pause(sim, 1);
    cr_assert_eq(rma_map(&origin->rma, &key, COMM_ACCESS_WRITE, &mapped), COMM_PENDING);
    request_init(&request, &origin->requests);
    rma_start(&origin->rma, &request, &key, &put);
    cr_assert_eq(request.status, COMM_PENDING);
    cr_assert(sim_wait(sim, &request, 4 * SECOND) == COMM_OK && *(uint64_t *)memory == word);
    cr_assert_eq(rma_map(&origin->rma, &key, COMM_ACCESS_WRITE, &mapped), COMM_OK);
    sim_destroy(sim);
}
