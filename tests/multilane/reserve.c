/* TCP as the reserve of RDMA. */
#include "proto/traffic.h"

#include "fixture.h"

enum {
    TCP = 2 /* the rail after the two of RDMA */
};

static sim_config_t with_reserve(int ranks)
{
    sim_config_t config = two_nodes(1, RATES(200, 200, 100));

    config.ranks = ranks;
    for (int rail = 0; rail < TCP; rail++)
        config.rail[rail].rdma = config.rail[rail].silent_deaths = true;
    config.rail[TCP].reserve = true;
    config.settings.log = LOG_WARN;
    log_capture();
    return config;
}

static void cut_rdma(bench_t *bench, void (*change)(sim_t *sim, int rail))
{
    for (int rail = 0; rail < TCP; rail++)
        change(bench->sim, rail);
}

Test(reserve, is_not_dialled_while_an_rdma_lane_works)
{
    const sim_config_t config = with_reserve(2);
    bench_t bench = bench_open(&config);

    bench_flow(&bench, 0, 1, 256 * KIB, 2)->gap = 100 * MILLISECOND;
    bench_run(&bench, SECOND);
    sim_pause(bench.sim, 1);
    bench_run(&bench, 20 * SECOND);
    sim_resume(bench.sim, 1);
    bench_run(&bench, SECOND);
    sim_reset(bench.sim, 0);
    sim_reset(bench.sim, 1);
    bench_run(&bench, 2 * SECOND);
    sim_cut(bench.sim, 0);
    bench_run(&bench, 10 * SECOND);
    bench_drain(&bench, SECOND);
    cr_expect_eq(sim_dials(bench.sim, TCP), 0);
    bench_close(&bench);
}

Test(reserve, is_not_dialled_because_the_first_rdma_dial_was_slow)
{
    for (uint64_t seed = 1; seed <= 20; seed++) {
        sim_config_t config = with_reserve(2);

        config.seed = seed;
        for (int rail = 0; rail < TCP; rail++)
            config.rail[rail].dial_time = 800 * MILLISECOND;
        bench_t bench = bench_open(&config);
        bench_flow(&bench, 0, 1, 256 * KIB, 2)->count = 4;
        bench_drain(&bench, 5 * SECOND);
        cr_expect_eq(sim_dials(bench.sim, TCP), 0, "seed %lu", seed);
        bench_close(&bench);
    }
}

Test(reserve, takes_over_with_one_warning_until_rdma_is_back)
{
    for (int variant = 0; variant < 8; variant++) {
        sim_config_t config = with_reserve(3);
        config.settings.rndv_mode = (rndv_mode_t)(variant / 2);
        bench_t bench = bench_open(&config);
        const bool met = variant % 2;
        flow_t *flow = bench_flow(&bench, 0, 1, 256 * KIB, 2);

        flow->gap = bench_flow(&bench, 2, 0, 256 * KIB, 2)->gap = 100 * MILLISECOND;
        bench_run(&bench, met ? 505 * MILLISECOND : 0);
        cut_rdma(&bench, sim_cut);
        bench_run(&bench, 40 * SECOND);
        cr_expect_lt(flow->longest_pause, (met ? 1200 : 2500) * MILLISECOND, "%lu", flow->longest_pause);
        cr_expect_eq(log_count("[0] warning: no RDMA lane reaches world rank"), 1);
        cr_expect(log_count("over TCP (rail2): it does not answer on rail0, rail1"));

        cut_rdma(&bench, sim_restore);
        bench_run(&bench, 2 * SECOND);
        const uint64_t before = sim_rail_bytes(bench.sim, TCP);
        bench_run(&bench, 2 * SECOND);
        cr_expect_lt(sim_rail_bytes(bench.sim, TCP) - before, KIB);
        cr_expect_eq(bench_lanes_up(&bench, 0, 1), 2);
        bench_drain(&bench, SECOND);
        bench_close(&bench);
    }
}

Test(reserve, serves_a_host_with_no_rdma_at_once)
{
    static const unsigned node_rails[] = {0x7, 0x4};
    sim_config_t config = with_reserve(2);
    config.node_rails = node_rails;
    bench_t bench = bench_open(&config);

    cr_expect_eq(bench_greet(&bench, 0, 1, MILLISECOND), COMM_OK);
    cr_expect_eq(log_count("it offers no device that pairs with ours"), 2);
    bench_close(&bench);
}

Test(reserve, shows_a_death_within_a_second)
{
    SIM_EACH_SEED(seed, 40)
    {
        sim_config_t config = with_reserve(2 + (int)(seed % 4));
        config.seed = seed;
        bench_t bench = bench_open(&config);
        traffic_t op;

        if (seed % 3 == 0)
            bench_flow(&bench, 0, 1, MIB, 1)->count = 1;
        bench_drain(&bench, SECOND);
        traffic_receive(&op, sim_world(bench.sim, config.ranks - 1), 0, 9, TAG_EXACT, 8);
        bench_run(&bench, SECOND + sim_below(bench.sim, 3 * SECOND));
        sim_kill(bench.sim, 0);
        cr_assert_eq(sim_wait(bench.sim, &op.request, SECOND), COMM_ERR_PEER_FAILED);
        cr_assert(strstr(request_cause(&op.request), "its process has ended"));
        bench_close(&bench);
        traffic_free(&op, 1);
    }
}
