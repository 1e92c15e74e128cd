/* Failures and revocations reach everyone, and nobody is accused without cause. */
#include <criterion/criterion.h>
#include <malloc.h>
#include <stdlib.h>

#include "proto/traffic.h"

enum {
    MOST = 24
};

Test(notices, of_deaths_reach_every_wildcard_receive_within_a_second)
{
    SIM_EACH_SEED(seed, 100)
    {
        uint64_t state = seed;
        const int ranks = 3 + (int)sim_draw(&state, MOST - 3);
        const sim_config_t config = sim_config(seed, ranks, 1 + (int)sim_draw(&state, ranks));
        sim_t *sim = sim_create(&config);
        traffic_t ops[MOST];
        int dead = 0;

        for (int rank = 0; rank < ranks; rank++)
            traffic_receive(&ops[rank], sim_world(sim, rank), COMM_ANY_SOURCE, 1, TAG_EXACT, 8);
        sim_run_for(sim, sim_below(sim, 2) * sim_below(sim, 300 * MILLISECOND));
        for (uint64_t n = 1 + sim_below(sim, 3); n > 0; n--) {
            const int victim = (int)sim_below(sim, ranks);
            if (sim_alive(sim, victim)) {
                sim_kill(sim, victim);
                dead++;
            }
        }
        sim_run_for(sim, SECOND);
        for (int rank = 0; rank < ranks; rank++) {
            if (!sim_alive(sim, rank))
                continue;
            cr_assert_eq(ops[rank].request.status, COMM_ERR_PEER_FAILED);
            cr_assert_not(sim_alive(sim, ops[rank].request.source));
            cr_assert_eq(sim_peek(sim, rank)->groups.world->failed, dead);
        }
        cr_assert(sim_finalize(sim, PATIENCE));
        sim_destroy(sim);
        traffic_free(ops, ranks);
    }
}

Test(notices, of_a_revocation_passes_members_that_died_or_freed_the_group)
{
    SIM_EACH_SEED(seed, 100)
    {
        uint64_t state = seed;
        const int ranks = 2 + (int)sim_draw(&state, MOST - 2);
        const sim_config_t config = sim_config(seed, ranks, 1 + (int)sim_draw(&state, ranks));
        sim_t *sim = sim_create(&config);
        const int first = (int)sim_below(sim, ranks);
        comm_group_t *groups[MOST] = {NULL};

        for (int rank = 0; rank < ranks; rank++)
            groups[rank] = traffic_group(sim, rank, 77);
        for (int rank = 0; rank < ranks; rank++) {
            const uint64_t lot = rank == first ? 2 : sim_below(sim, 3);
            if (lot == 0)
                sim_kill(sim, rank);
            else if (lot == 1)
                group_free(groups[rank]);
            groups[rank] = lot == 2 ? groups[rank] : NULL;
        }
        sim_engine(sim, first);
        group_revoke(groups[first]);
        sim_run_for(sim, 3 * SECOND);
        for (int rank = 0; rank < ranks; rank++)
            cr_assert(!groups[rank] || groups[rank]->revoked, "rank %d did not hear", rank);
        sim_destroy(sim);
    }
}

static sim_t *impatient_pair(int per_node, progress_mode_t progress, traffic_t *receive)
{
    sim_config_t config = sim_config(1, 2, per_node);

    config.settings.peer_timeout = SECOND;
    config.settings.progress = progress;
    sim_t *sim = sim_create(&config);
    traffic_receive(receive, sim_world(sim, 0), 1, 1, TAG_EXACT, 8);
    sim_run_for(sim, 10 * SECOND);
    cr_assert_eq(receive->request.status, COMM_PENDING);
    return sim;
}

Test(notices, of_silence_comes_after_the_timeout_and_only_while_listening)
{
    for (int per_node = 1; per_node <= 2; per_node++) {
        traffic_t op;
        sim_t *sim = impatient_pair(per_node, PROGRESS_AUTO, &op);

        sim_pause(sim, 0);
        sim_pause(sim, 1);
        sim_run_for(sim, 60 * SECOND);
        sim_resume(sim, 0);
        sim_run_for(sim, 300 * MILLISECOND);
        sim_resume(sim, 1);
        sim_run_for(sim, 5 * SECOND);
        sim_pause(sim, 1);
        cr_assert_eq(sim_wait(sim, &op.request, 700 * MILLISECOND), COMM_PENDING);
        cr_assert_eq(sim_wait(sim, &op.request, 700 * MILLISECOND), COMM_ERR_PEER_FAILED);
        cr_assert(strstr(request_cause(&op.request), "COMM_PEER_TIMEOUT"));
        sim_destroy(sim);
        traffic_free(&op, 1);
    }
}

Test(notices, spares_a_rank_in_manual_progress_until_it_dies)
{
    for (int per_node = 1; per_node <= 2; per_node++) {
        traffic_t op;
        sim_t *sim = impatient_pair(per_node, PROGRESS_MANUAL, &op);

        sim_pause(sim, 1);
        cr_assert_eq(sim_wait(sim, &op.request, 60 * SECOND), COMM_PENDING);
        sim_kill(sim, 1);
        cr_assert_eq(sim_wait(sim, &op.request, SECOND), COMM_ERR_PEER_FAILED);
        sim_destroy(sim);
        traffic_free(&op, 1);
    }
}

/* The eleven ranks that run are a run of ranks, and each talks to the ten others. */
Test(notices, and_all_other_state_stay_small_in_a_world_of_half_a_million)
{
    enum {
        PRESENT = 11
    };
    int present[PRESENT];
    sim_config_t config = sim_config(1, 500000, 4);

    for (int i = 0; i < PRESENT; i++)
        present[i] = 250000 + i;
    config.present = present;
    config.present_count = PRESENT;
    const struct mallinfo2 before = mallinfo2();
    sim_t *sim = sim_create(&config);
    for (int i = 0; i < PRESENT * PRESENT; i++) {
        traffic_t ops[2];
        traffic_send(&ops[0], sim_world(sim, present[i / PRESENT]), present[i % PRESENT], 1, 100, i);
        traffic_receive(&ops[1], sim_world(sim, present[i % PRESENT]), present[i / PRESENT], 1, TAG_EXACT, 100);
        cr_assert_eq(sim_wait(sim, &ops[1].request, PATIENCE), COMM_OK);
        traffic_free(ops, 2);
    }
    sim_run_for(sim, SECOND);
    const struct mallinfo2 after = mallinfo2();
    cr_assert_lt((after.uordblks + after.hblkhd - before.uordblks - before.hblkhd) / PRESENT, MIB);
    cr_assert_leq(map_count(&sim_peek(sim, present[0])->peers.by_proc), PRESENT + 1);
    sim_destroy(sim);
}
