#include <criterion/criterion.h>
#include <stdlib.h>

#include "proto/tag/unexpected.h"
#include "traffic.h"

enum {
    RANKS = 3,
    FLOOD = 400
};

static size_t held_credit(const engine_t *engine)
{
    const match_queue_t *queue = &engine->groups.world->matchers[SPACE_USER].unexpected;
    size_t held = 0;

    for (const match_message_t *message = match_first(queue); message; message = match_next(queue, message))
        held += unexpected_record(message) ? unexpected_record(message)->cost : 0;
    return held;
}

static size_t all_credit(const engine_t *engine)
{
    size_t total = engine->peers.credit.free + held_credit(engine);

    for (int rank = 0; rank < RANKS; rank++) {
        const peer_t *peer = peer_find(&engine->peers, (proc_t){.job = engine->env.self.job, .rank = rank});
        total += peer ? peer->credit.granted : engine->peers.credit.initial;
    }
    return total;
}

Test(credit, bounds_what_a_receiver_holds_and_loses_nothing)
{
    SIM_EACH_SEED(seed, 30)
    {
        uint64_t state = seed;
        sim_config_t config = sim_config(seed, RANKS, 2);
        const size_t limit = config.settings.unexpected_limit = sim_draw(&state, 200 * KIB);
        sim_t *sim = sim_create(&config);
        traffic_t *sends = calloc(FLOOD, sizeof *sends);
        size_t completed = 0;

        for (int i = 0; i < FLOOD; i++) {
            traffic_send(&sends[i], sim_world(sim, 1 + i % 2), 0, 7, sim_below(sim, 3000), i);
            sim_step(sim);
            cr_assert_eq(all_credit(sim_peek(sim, 0)), limit);
        }
        sim_run_for(sim, 100 * MILLISECOND);
        for (int i = 0; i < FLOOD; i++)
            completed += sends[i].ends ? sends[i].size : 0;
        cr_assert_leq(completed, limit);
        cr_assert_leq(sim_peek(sim, 0)->peers.credit.free, limit);
        cr_assert_geq(held_credit(sim_peek(sim, 0)) + 32 * KIB, limit / 2, "most of the pool lay idle");

        for (int i = 0; i < FLOOD; i++) {
            traffic_t receive;
            traffic_receive(&receive, sim_world(sim, 0), 1 + i % 2, 7, TAG_EXACT, 3000);
            cr_assert_eq(sim_wait(sim, &receive.request, PATIENCE), COMM_OK);
            cr_assert_eq(sim_wait(sim, &sends[i].request, PATIENCE), COMM_OK);
            cr_assert(traffic_holds(&receive, sends[i].size, i));
            cr_assert_eq(all_credit(sim_peek(sim, 0)), limit);
            traffic_free(&receive, 1);
        }
        sim_destroy(sim);
        free(sends);
    }
}

/* Many times a peer's window, with nobody receiving: the sender must not be left to wait while the pool has room. */
Test(credit, flows_for_as_long_as_the_pool_lasts)
{
    for (int per_node = 1; per_node <= 2; per_node++) {
        const sim_config_t config = sim_config(1, 2, per_node);
        sim_t *sim = sim_create(&config);
        for (int i = 0; i < 1500; i++) {
            traffic_t send;
            traffic_send(&send, sim_world(sim, 0), 1, 7, 4 * KIB, i);
            cr_assert_eq(sim_wait(sim, &send.request, PATIENCE), COMM_OK);
        }
        sim_destroy(sim);
    }
}

/* On a node, and on an RDMA lane, where each RTS brings a key. */
Test(credit, pays_for_every_record_and_the_rest_are_received_without_one)
{
    for (int per_node = 1; per_node <= 2; per_node++) {
        sim_config_t config = sim_config(1, 2, per_node);

        config.settings.unexpected_limit = 64 * KIB;
        config.settings.rndv_mode = RNDV_GET;
        config.rail[0].rdma = true;
        sim_t *sim = sim_create(&config);
        const match_queue_t *queue = &sim_peek(sim, 0)->groups.world->matchers[SPACE_USER].unexpected;
        traffic_t *sends = calloc(FLOOD, sizeof *sends);
        size_t stored = 0;

        for (int i = 0; i < FLOOD; i++)
            traffic_send(&sends[i], sim_world(sim, 1), 0, i, i % 4 ? 40 * KIB : 8, i);
        sim_run_for(sim, 100 * MILLISECOND);
        cr_assert_eq(queue->count, FLOOD);
        for (const match_message_t *message = match_first(queue); message; message = match_next(queue, message)) {
            const unexpected_t *record = unexpected_record(message);
            cr_assert(!record || record->cost > sizeof *record + record->stored);
            stored += record ? record->cost : 0;
        }
        cr_assert_leq(stored, config.settings.unexpected_limit);
        for (int i = FLOOD; i-- > 0;) {
            traffic_t receive;
            traffic_receive(&receive, sim_world(sim, 0), 1, i, TAG_EXACT, 40 * KIB);
            cr_assert_eq(sim_wait(sim, &receive.request, PATIENCE), COMM_OK);
            cr_assert_eq(sim_wait(sim, &sends[i].request, PATIENCE), COMM_OK);
            cr_assert(traffic_holds(&receive, sends[i].size, i));
            traffic_free(&receive, 1);
        }
        sim_destroy(sim);
        free(sends);
    }
}
