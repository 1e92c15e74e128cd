#include "fixture.h"

static void expect_lanes(const sim_config_t *config, size_t count)
{
    bench_t bench = bench_open(config);
    comm_lane_info_t lanes[LIMIT_LANES];

    cr_assert_eq(bench_greet(&bench, 0, 1, MILLISECOND), COMM_OK, "the likeliest path must come first");
    bench_flow(&bench, 1, 0, MIB, 1)->count = 4;
    bench_drain(&bench, SECOND);
    for (int i = 0; i < 2; i++) {
        bench_run(&bench, 20 * SECOND);
        cr_expect_eq(bench_lanes(&bench, i, !i, lanes), count);
        cr_expect_eq(bench_lanes_up(&bench, i, !i), count);
    }
    for (size_t i = 0; i < count; i++)
        cr_expect_gt(lanes[i].bytes_sent, 100 * KIB);
    bench_close(&bench);
}

Test(pairing, finds_the_rails_that_both_nodes_are_on)
{
    static const unsigned node_rails[] = {0x7, 0xe};
    sim_config_t config = two_nodes(1, RATES(1000, 1000, 1000, 1000));

    config.node_rails = node_rails;
    expect_lanes(&config, 2);
    config.cross_routed = true;
    expect_lanes(&config, 2);
    config.rail[1].unroutable = true;
    expect_lanes(&config, 1);
}

Test(pairing, takes_eight_lanes_out_of_64_pairs)
{
    sim_config_t config = two_nodes(1, RATES(100, 100, 100, 100, 100, 100, 100, 100));

    config.cross_routed = true;
    expect_lanes(&config, 8);
}

Test(pairing, no_lane_in_common_names_both_sides_and_the_setting)
{
    static const unsigned node_rails[] = {0x1, 0x6};

    for (int routed = 0; routed < 2; routed++) {
        sim_config_t config = two_nodes(1, RATES(1000, 1000, 1000));
        config.node_rails = node_rails;
        config.cross_routed = routed;
        config.settings.peer_timeout = 2 * SECOND;
        bench_t bench = bench_open(&config);

        cr_assert_eq(bench_greet(&bench, 0, 1, routed ? 3 * SECOND : MILLISECOND), COMM_ERR_UNREACHABLE);
        const char *cause = peer_cause(bench_peer(&bench, 1, 0));
        cr_expect(strstr(cause, "rank 1 offers rail1, rail2 and world rank 0 offers rail0") &&
                      strstr(cause, "COMM_LANES"),
                  "%s", cause);
        bench_close(&bench);
    }
}

Test(pairing, a_rail_that_is_out_at_first_contact_joins_later)
{
    const sim_config_t config = two_nodes(1, RATES(1000, 1000));
    bench_t bench = bench_open(&config);

    sim_cut(bench.sim, 0);
    cr_assert_eq(bench_greet(&bench, 0, 1, 200 * MILLISECOND), COMM_OK);
    bench_run(&bench, 60 * SECOND);
    sim_restore(bench.sim, 0);
    bench_run(&bench, 5 * SECOND);
    cr_expect_eq(bench_lanes_up(&bench, 0, 1), 2);
    bench_close(&bench);
}

Test(pairing, a_peer_in_manual_progress_may_stay_away)
{
    for (int met = 0; met < 2; met++) {
        sim_config_t config = two_nodes(1, RATES(1000, 1000));
        config.settings.progress = PROGRESS_MANUAL;
        config.settings.peer_timeout = 500 * MILLISECOND;
        config.settings.log = LOG_WARN;
        bench_t bench = bench_open(&config);

        log_capture();
        cr_assert(!met || bench_greet(&bench, 0, 1, SECOND) == COMM_OK);
        bench_flow(&bench, 0, 1, 100 * KIB, 2)->varied = true;
        bench_run(&bench, met ? MILLISECOND : 0);
        sim_pause(bench.sim, 1);
        bench_run(&bench, SECOND);
        const uint64_t before = sim_rail_bytes(bench.sim, 0);
        bench_run(&bench, 600 * SECOND);
        cr_expect_lt(sim_rail_bytes(bench.sim, 0) - before, 10 * KIB, "%lu", sim_rail_bytes(bench.sim, 0) - before);
        sim_resume(bench.sim, 1);
        bench_drain(&bench, 100 * MILLISECOND);
        bench_run(&bench, SECOND);
        cr_expect_eq(bench_lanes_up(&bench, 0, 1), 2);
        cr_expect_eq(log_count("lane"), 0);
        bench_close(&bench);
    }
}
