/* Random rails, traffic and mishaps: every message arrives once, whole and in order, and every lane comes back. */
#include "proto/multilane/state.h"

#include "fixture.h"

static sim_config_t draw_config(uint64_t seed)
{
    uint64_t state = seed;
    sim_config_t config = sim_config(seed, 2 + (int)sim_draw(&state, 2), 1);
    const bool pinned = sim_draw(&state, 5) == 0;
    const uint64_t rdma_odds = 2 * sim_draw(&state, 3); /* in four: none, some or all rails */

    config.lookup_time = sim_draw(&state, 2) * 5 * MILLISECOND;
    config.rails = 1 + (int)sim_draw(&state, 4);
    config.cross_routed = sim_draw(&state, 4) == 0;
    config.settings.rndv_mode = (rndv_mode_t)sim_draw(&state, 4);
    config.settings.progress = sim_draw(&state, 4) ? PROGRESS_AUTO : PROGRESS_MANUAL;
    for (int i = 0; i < config.rails; i++)
        config.rail[i] = (sim_rail_t){.rate = 10 * SIM_MBIT << sim_draw(&state, 10),
                                      .burst = sim_draw(&state, 2) * 512 * KIB,
                                      .delay = MICROSECOND << sim_draw(&state, 13),
                                      .jitter = MICROSECOND << sim_draw(&state, 10),
                                      .packet_max = 8 * KIB << sim_draw(&state, 6),
                                      .pinned_weight = pinned ? 1 + sim_draw(&state, 5) : 0,
                                      .rdma = sim_draw(&state, 4) < rdma_odds,
                                      .unguarded = sim_draw(&state, 4) == 0,
                                      .closing = sim_draw(&state, 3) * 400 * MILLISECOND};
    return config;
}

static void cause_mishap(bench_t *bench, const sim_config_t *config)
{
    sim_t *sim = bench->sim;
    const int rail = (int)sim_below(sim, config->rails);
    const int rank = (int)sim_below(sim, config->ranks);

    switch (sim_below(sim, 7)) {
    case 0:
    case 1:
        sim_cut(sim, rail);
        break;
    case 2:
        sim_restore(sim, rail);
        break;
    case 3:
    case 4:
        sim_reset(sim, rail);
        break;
    case 5:
        sim_set_rate(sim, rail, 10 * SIM_MBIT << sim_below(sim, 10));
        break;
    default:
        sim_pause(sim, rank);
        bench_run(bench, sim_below(sim, 500 * MILLISECOND));
        sim_resume(sim, rank);
    }
}

Test(random, traffic_survives_cuts_resets_and_pauses)
{
    SIM_EACH_SEED(seed, 300)
    {
        const sim_config_t config = draw_config(seed);
        bench_t bench = bench_open(&config);
        sim_t *sim = bench.sim;

        for (int i = 0; i < 4; i++) {
            const int from = i ? (int)sim_below(sim, config.ranks) : 0;
            const int to = (from + 1 + (i ? (int)sim_below(sim, config.ranks - 1) : 0)) % config.ranks;
            flow_t *flow = bench_flow(&bench, from, to, i % 2 ? 12 * KIB : 400 * KIB, 1 + (int)sim_below(sim, 6));

            flow->varied = true;
            flow->combined = i == 2;
            flow->count = 1;
        }
        for (int round = 0; round < 12; round++) {
            for (size_t i = 0; i < bench.flow_count; i++)
                bench.flows[i]->count += i % 2 ? 8 : 2;
            bench_run(&bench, sim_below(sim, MILLISECOND << sim_below(sim, 4)));
            cause_mishap(&bench, &config);
            bench_run(&bench, sim_below(sim, 2) * sim_below(sim, SECOND));
        }
        for (int rail = 0; rail < config.rails; rail++)
            sim_restore(sim, rail);
        bench_drain(&bench, 20 * SECOND);
        bench_run(&bench, 5 * SECOND);
        cr_assert_eq(bench_lanes_up(&bench, 0, 1), (size_t)config.rails);
        cr_assert_eq(sim_stray_writes(sim), 0);
        cr_assert(sim_finalize(sim, 5 * SECOND));
        bench_close(&bench);
    }
}
