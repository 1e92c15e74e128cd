#include <criterion/criterion.h>

#include "traffic.h"

Test(leave, holds_every_rank_until_the_last_has_left_or_died)
{
    SIM_EACH_SEED(seed, 150)
    {
        uint64_t state = seed;
        const int ranks = 2 + (int)sim_draw(&state, 12);
        const sim_config_t config = sim_config(seed, ranks, 1 + (int)sim_draw(&state, ranks));
        sim_t *sim = sim_create(&config);
        const int last = (int)sim_below(sim, ranks);
        bool killed[16] = {false};

        for (int rank = 0; rank < ranks; rank++) {
            if (rank != last && !killed[rank])
                sim_leave(sim, rank);
            sim_run_for(sim, sim_below(sim, 200 * MICROSECOND));
            const int victim = (int)sim_below(sim, 3 * (uint64_t)ranks);
            if (victim < ranks && victim != last && !killed[victim]) {
                sim_kill(sim, victim);
                killed[victim] = true;
            }
        }
        sim_run_for(sim, 2 * SECOND);
        for (int rank = 0; rank < ranks; rank++)
            cr_assert_eq(sim_alive(sim, rank), !killed[rank]);
        if (sim_below(sim, 2))
            sim_kill(sim, last);
        else
            sim_leave(sim, last);
        sim_run_for(sim, 3 * SECOND);
        for (int rank = 0; rank < ranks; rank++)
            cr_assert_not(sim_alive(sim, rank), "rank %d is still there", rank);
        sim_destroy(sim);
    }
}

Test(leave, tells_a_waiting_rank_after_all_that_was_sent)
{
    for (int per_node = 1; per_node <= 2; per_node++) {
        const sim_config_t config = sim_config(1, 2, per_node);
        sim_t *sim = sim_create(&config);
        traffic_t ops[3];

        traffic_send(&ops[0], sim_world(sim, 0), 1, 1, 500, 4);
        cr_assert_eq(sim_wait(sim, &ops[0].request, PATIENCE), COMM_OK);
        sim_leave(sim, 0);
        traffic_receive(&ops[1], sim_world(sim, 1), 0, 2, TAG_EXACT, 500);
        cr_assert_eq(sim_wait(sim, &ops[1].request, PATIENCE), COMM_ERR_PEER_CLOSED);
        traffic_receive(&ops[2], sim_world(sim, 1), 0, 1, TAG_EXACT, 500);
        cr_assert(ops[2].request.status == COMM_OK && traffic_holds(&ops[2], 500, 4));
        sim_destroy(sim);
        traffic_free(ops, 3);
    }
}

/* As a joined job does: it waits for its frames to be acknowledged, and for nothing else. */
Test(leave, a_send_succeeds_though_its_receiver_goes_straight_after)
{
    SIM_EACH_SEED(seed, 60)
    {
        sim_config_t config = sim_config(seed, 2, 1);
        traffic_t ops[2];

        config.rails = 2;
        config.rail[0].rdma = seed / 20 % 2;
        config.rail[1] = config.rail[0];
        config.rail[1].delay = 20 * MICROSECOND << seed % 5;
        config.settings.rndv_mode = seed / 5 % 4;
        sim_t *sim = sim_create(&config);
        const size_t length = 100 * KIB + sim_below(sim, 4 * MIB);

        traffic_send(&ops[0], sim_world(sim, 0), 1, 1, length, seed);
        traffic_receive(&ops[1], sim_world(sim, 1), 0, 1, TAG_EXACT, length);
        cr_assert_eq(sim_wait(sim, &ops[1].request, PATIENCE), COMM_OK);
        sim_cut(sim, 1);
        channel_t *channel = group_peek(sim_world(sim, 1), 0)->peer->channel;
        while (sim_engine(sim, 1), !channel->ops->flushed(channel))
            sim_run_for(sim, 10 * MICROSECOND);
        sim_kill(sim, 1);
        cr_assert_eq(sim_wait(sim, &ops[0].request, 3 * PATIENCE), COMM_OK);
        sim_destroy(sim);
        traffic_free(ops, 2);
    }
}

/* Another thread, or a callback, may still post one while finalize waits for released requests. */
Test(leave, a_receive_of_a_refused_offer_fails_in_every_mode)
{
    for (int variant = 0; variant < 8; variant++) {
        sim_config_t config = sim_config(1, 2, 1 + variant / 4);
        traffic_t ops[2];

        config.rail[0].rdma = true;
        config.settings.rndv_mode = variant % 4;
        sim_t *sim = sim_create(&config);
        traffic_send(&ops[0], sim_world(sim, 0), 1, 1, MIB, 1);
        sim_run_for(sim, SECOND);
        tags_refuse_offers(&sim_engine(sim, 1)->tags);
        cr_assert_eq(sim_wait(sim, &ops[0].request, PATIENCE), COMM_ERR_PEER_CLOSED);
        traffic_receive(&ops[1], sim_world(sim, 1), 0, 1, TAG_EXACT, MIB);
        const comm_status_t status = sim_wait(sim, &ops[1].request, PATIENCE);
        cr_assert(status != COMM_PENDING && status != COMM_OK, "variant %d: %d", variant, status);
        sim_destroy(sim);
        traffic_free(ops, 2);
    }
}
