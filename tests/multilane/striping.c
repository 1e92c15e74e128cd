/* Speeds here are on the simulator's clock, so they are exact. */
#include "proto/multilane/state.h"

#include "fixture.h"

static double rate_of(const unsigned *rates, size_t length, int depth, rndv_mode_t mode)
{
    sim_config_t config = two_nodes(1, rates);
    use_mode(&config, mode);
    bench_t bench = bench_open(&config);
    const flow_t *flow = bench_flow(&bench, 0, 1, length, depth);

    bench_run(&bench, 150 * MILLISECOND);
    const double rate = bench_measure(&bench, flow, 300 * MILLISECOND);
    bench_close(&bench);
    return rate;
}

static void expect_sum(const unsigned *rates, size_t length, int depth, rndv_mode_t mode)
{
    const double rate = rate_of(rates, length, depth, mode);
    unsigned sum = 0;

    for (size_t i = 0; rates[i]; i++)
        sum += rates[i];
    cr_expect(rate >= 0.93 * sum, "%.0f of %u Mbit/s, %d of %zu bytes at once, mode %d", rate, sum, depth, length,
              mode);
}

Test(striping, unequal_lanes_deliver_their_sum)
{
    expect_sum(RATES(2000, 500), 8 * MIB, 1, RNDV_AM);
    expect_sum(RATES(100, 1000, 400), 2 * MIB, 1, RNDV_AM);
    expect_sum(RATES(300, 300), 2 * MIB, 1, RNDV_AM);
    expect_sum(RATES(250, 1000), 4 * MIB, 1, RNDV_PUT);
    expect_sum(RATES(250, 1000), 4 * MIB, 1, RNDV_GET);
}

Test(striping, so_does_a_stream_of_medium_messages)
{
    expect_sum(RATES(250, 1000), 64 * KIB, 16, RNDV_AM);
    expect_sum(RATES(250, 1000), 256 * KIB, 1, RNDV_AM);
    expect_sum(RATES(250, 1000), 8 * KIB, 32, RNDV_AM);
}

Test(striping, and_both_directions_at_once)
{
    const sim_config_t config = two_nodes(1, RATES(1000, 250));
    bench_t bench = bench_open(&config);
    const flow_t *there = bench_flow(&bench, 0, 1, 2 * MIB, 2);

    bench_run(&bench, 100 * MILLISECOND);
    const flow_t *back = bench_flow(&bench, 1, 0, 2 * MIB, 2);
    bench_run(&bench, 100 * MILLISECOND);
    for (int i = 0; i < 2; i++) {
        const double rate = bench_measure(&bench, i ? back : there, 200 * MILLISECOND);
        cr_expect(rate >= 0.93 * 1250, "%.0f Mbit/s", rate);
    }
    bench_close(&bench);
}

Test(striping, weights_follow_a_swap_of_the_rates)
{
    const sim_config_t config = two_nodes(1, RATES(1000, 250));
    bench_t bench = bench_open(&config);
    const flow_t *flow = bench_flow(&bench, 0, 1, 2 * MIB, 1);
    comm_lane_info_t lanes[LIMIT_LANES];

    for (int fast = 0; fast < 2; fast++) {
        sim_set_rate(bench.sim, fast, 1000 * SIM_MBIT);
        sim_set_rate(bench.sim, !fast, 250 * SIM_MBIT);
        bench_run(&bench, 300 * MILLISECOND);
        const double rate = bench_measure(&bench, flow, 100 * MILLISECOND);
        cr_expect(rate >= 0.93 * 1250, "%.0f Mbit/s", rate);
        cr_assert_eq(bench_lanes(&bench, 0, 1, lanes), 2);
        cr_expect_float_eq(lanes[fast].weight / 65536.0, 0.8, 0.04, "weight %u", lanes[fast].weight);
    }
    bench_close(&bench);
}

Test(striping, a_lane_that_recovers_is_used_again)
{
    const sim_config_t config = two_nodes(1, RATES(400, 1));
    bench_t bench = bench_open(&config);
    const flow_t *flow = bench_flow(&bench, 0, 1, 256 * KIB, 1);

    bench_run(&bench, SECOND);
    sim_set_rate(bench.sim, 1, 400 * SIM_MBIT);
    bench_run(&bench, 900 * MILLISECOND);
    const double rate = bench_measure(&bench, flow, 100 * MILLISECOND);
    cr_expect(rate >= 0.93 * 800, "%.0f Mbit/s", rate);
    bench_close(&bench);
}

Test(striping, a_receiver_that_is_often_away_does_not_pass_for_a_slow_lane)
{
    for (int variant = 0; variant < 4; variant++) {
        sim_config_t config = two_nodes(1, RATES(1000, 250));
        config.rails = 1 + variant % 2;
        use_mode(&config, variant / 2 ? RNDV_PUT : RNDV_AM);
        bench_t bench = bench_open(&config);
        const flow_t *flow = bench_flow(&bench, 0, 1, MIB, 4);

        for (int slice = 0; slice < 50; slice++) {
            sim_pause(bench.sim, 1);
            bench_run(&bench, 7800 * MICROSECOND);
            sim_resume(bench.sim, 1);
            bench_run(&bench, 200 * MICROSECOND);
        }
        const double rate = flow->bytes / 0.4 / SIM_MBIT;
        cr_expect(rate >= 0.75 * (1000 + variant % 2 * 250), "variant %d: %.0f Mbit/s", variant, rate);
        bench_close(&bench);
    }
}

/* From the first message on, and with lulls in which the shaper's bucket fills again. */
static nanos_t time_taken(const unsigned *rates, nanos_t slow_delay, size_t length, nanos_t gap, nanos_t *longest)
{
    sim_config_t config = two_nodes(1, rates);
    config.rail[0].delay += rates[1] ? slow_delay : 0;
    bench_t bench = bench_open(&config);

    cr_assert_eq(bench_greet(&bench, 0, 1, SECOND), COMM_OK);
    /* Otherwise the first RTS would have only the far lane to take. */
    if (slow_delay) {
        conn_widen(conn_of(bench_peer(&bench, 0, 1)->channel));
        sim_engine(bench.sim, 0);
        bench_run(&bench, 2 * CONN_TICK);
    }
    flow_t *flow = bench_flow(&bench, 0, 1, length, 1);
    flow->count = MIN(32 * MIB / length, gap ? 8 : 200);
    flow->gap = gap;
    bench_drain(&bench, 60 * SECOND);
    const nanos_t total = flow->total_latency;
    *longest = flow->longest_send;
    bench_close(&bench);
    return total;
}

Test(striping, a_far_slower_lane_does_not_slow_a_transfer)
{
    for (size_t length = 64 * KIB; length <= 4 * MIB; length *= 8) {
        for (int variant = 0; variant < 4; variant++) {
            const nanos_t gap = variant & 1 ? 300 * MILLISECOND : 0;
            const nanos_t delay = variant & 2 ? 2 * MILLISECOND : 0;
            nanos_t longest[2];
            const nanos_t alone = time_taken(RATES(2000), 0, length, gap, &longest[0]);
            const nanos_t both = time_taken(RATES(20, 2000), delay, length, gap, &longest[1]);

            cr_expect(both <= alone * 1.02 + MILLISECOND && longest[1] <= longest[0] + 2 * MILLISECOND,
                      "%zu bytes, variant %d: %lu against %lu ns, longest %lu against %lu", length, variant, both,
                      alone, longest[1], longest[0]);
        }
    }
}

Test(striping, pinned_weights_give_the_shares_whatever_the_rates)
{
    for (rndv_mode_t mode = RNDV_GET; mode <= RNDV_AM; mode++) {
        sim_config_t config = two_nodes(1, RATES(500, 2000));
        config.rail[0].pinned_weight = 3;
        config.rail[1].pinned_weight = 1;
        use_mode(&config, mode);
        bench_t bench = bench_open(&config);
        comm_lane_info_t lanes[LIMIT_LANES];

        bench_flow(&bench, 0, 1, MIB + 1, 1)->count = 8;
        bench_drain(&bench, SECOND);
        cr_assert_eq(bench_lanes(&bench, 0, 1, lanes), 2);
        cr_expect(lanes[0].weight == 49152 && lanes[1].weight == 16384);
        cr_expect_float_eq(lanes[0].bytes_sent, 6.0 * MIB, 16.0 * KIB, "%lu", lanes[0].bytes_sent);
        cr_expect_float_eq(lanes[1].bytes_sent, 2.0 * MIB, 16.0 * KIB, "%lu", lanes[1].bytes_sent);
        bench_close(&bench);
    }
}

Test(striping, small_messages_take_the_quickest_lane_and_pass_bulk_data)
{
    sim_config_t config = two_nodes(1, RATES(500, 2000));
    config.rail[0].delay = MILLISECOND;
    bench_t bench = bench_open(&config);
    flow_t *small = bench_flow(&bench, 0, 1, 8, 1);

    small->gap = 300 * MICROSECOND;
    for (int loaded = 0; loaded < 2; loaded++) {
        const flow_t *bulk = loaded ? bench_flow(&bench, 0, 1, 4 * MIB, 2) : NULL;

        bench_run(&bench, 150 * MILLISECOND);
        const uint64_t before = small->received;
        small->total_latency = 0;
        const double rate = bench_measure(&bench, bulk ? bulk : small, 150 * MILLISECOND);
        const nanos_t latency = small->total_latency / MAX(small->received - before, 1);
        cr_expect(latency > 0 && latency < (loaded ? 100 : 20) * MICROSECOND, "%lu ns", latency);
        cr_expect(!loaded || rate >= 0.85 * 2500, "%.0f Mbit/s", rate);
    }
    bench_close(&bench);
}

static bool count_packet(void *arg, const sim_packet_t *packet)
{
    (void)packet;
    ++*(unsigned *)arg;
    return true;
}

Test(striping, a_ping_pong_is_one_packet_each_way_and_idling_is_cheap)
{
    const sim_config_t config = two_nodes(1, RATES(2000, 500));
    bench_t bench = bench_open(&config);
    const multilane_t *net = multilane_of(sim_peek(bench.sim, 0)->network);
    unsigned packets = 0;

    cr_assert_eq(bench_greet(&bench, 0, 1, SECOND), COMM_OK);
    bench_run(&bench, 300 * MILLISECOND);
    const size_t objects = net->records.capacity + net->rtx[0].capacity;
    sim_tap(bench.sim, count_packet, &packets);
    for (int i = 0; i < 1000; i++)
        cr_assert_eq(bench_greet(&bench, i % 2, !(i % 2), SECOND), COMM_OK);
    cr_expect_leq(packets, 1005, "%u", packets);
    cr_expect_eq(net->records.capacity + net->rtx[0].capacity, objects);

    packets = 0;
    bench_run(&bench, 10 * SECOND);
    cr_expect(packets >= 20 && packets <= 100, "%u", packets);
    bench_close(&bench);
}
