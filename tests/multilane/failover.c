#include "proto/multilane/state.h"

#include "fixture.h"

static bench_t open_logged(const unsigned *rates, rndv_mode_t mode, nanos_t timeout)
{
    sim_config_t config = two_nodes(1, rates);

    use_mode(&config, mode);
    config.settings.peer_timeout = timeout;
    config.settings.log = LOG_WARN;
    log_capture();
    return bench_open(&config);
}

static void lose_a_lane(rndv_mode_t mode, int rail, bool reset)
{
    bench_t bench = open_logged(RATES(100, 40), mode, 30 * SECOND);
    flow_t *bulk = bench_flow(&bench, 0, 1, 256 * KIB, 2);
    flow_t *small = bench_flow(&bench, 1, 0, 100, 4);

    small->gap = MILLISECOND;
    bench_run(&bench, 200 * MILLISECOND);
    (reset ? sim_reset : sim_cut)(bench.sim, rail);
    bench_run(&bench, 1500 * MILLISECOND);
    cr_expect_eq(bench_lanes_up(&bench, 0, 1), reset ? 2 : 1);
    sim_restore(bench.sim, rail);
    bench_drain(&bench, SECOND);
    bench_run(&bench, 2 * SECOND);
    cr_expect(bulk->longest_pause < 900 * MILLISECOND && bulk->longest_send < 900 * MILLISECOND &&
                  small->longest_pause < 400 * MILLISECOND,
              "mode %d, rail %d: pauses of %lu, %lu and %lu ns", mode, rail, bulk->longest_pause, bulk->longest_send,
              small->longest_pause);
    cr_expect(bench_lanes_up(&bench, 0, 1) == 2 && bench_lanes_up(&bench, 1, 0) == 2);
    cr_expect(sim_finalize(bench.sim, SECOND));
    cr_expect_eq(log_count("is back"), 2);
    cr_expect_eq(log_count("lane rail"), reset ? 2 : 4);
    bench_close(&bench);
}

Test(failover, any_lane_may_be_cut_or_reset_in_any_mode)
{
    for (rndv_mode_t mode = RNDV_GET; mode <= RNDV_AM; mode++)
        for (int variant = 0; variant < 4; variant++)
            lose_a_lane(mode, variant % 2, variant / 2);
}

Test(failover, a_sole_lane_resumes_within_the_time_out_and_fails_after_it)
{
    for (nanos_t timeout = 500 * MILLISECOND; timeout < 60 * SECOND; timeout *= 8) {
        bench_t bench = open_logged(RATES(100), RNDV_AM, timeout);

        bench_flow(&bench, 0, 1, 256 * KIB, 2)->varied = true;
        bench_run(&bench, 20 * MILLISECOND);
        sim_cut(bench.sim, 0);
        bench_run(&bench, timeout / 10 * 8);
        sim_restore(bench.sim, 0);
        bench_drain(&bench, timeout / 10);
        bench_run(&bench, 10 * timeout);
        sim_cut(bench.sim, 0);
        cr_expect_eq(bench_greet(&bench, 0, 1, timeout / 2 * 3), COMM_ERR_PEER_FAILED);
        bench_close(&bench);
    }
}

Test(failover, a_kill_shows_at_once_and_is_not_blamed_on_lanes)
{
    for (int variant = 0; variant < 3; variant++) {
        bench_t bench = open_logged(RATES(100, 100), RNDV_AM, 30 * SECOND);

        cr_assert(variant == 0 || bench_greet(&bench, 0, 1, SECOND) == COMM_OK);
        bench_run(&bench, 2 * SECOND);
        if (variant == 2)
            sim_cut(bench.sim, 1);
        sim_kill(bench.sim, 1);
        cr_assert(group_contact(sim_world(bench.sim, 0), 1));
        bench_run(&bench, (variant == 2 ? 700 : 10) * MILLISECOND);
        cr_expect_eq(bench_peer(&bench, 0, 1)->failure, COMM_ERR_PEER_FAILED, "variant %d", variant);
        cr_expect(variant == 2 || log_count("lane") == 0);
        bench_close(&bench);
    }
}

Test(failover, a_job_that_is_stopped_for_a_while_loses_no_lane)
{
    bench_t bench = open_logged(RATES(100, 40), RNDV_AM, 30 * SECOND);

    bench_flow(&bench, 0, 1, 256 * KIB, 2);
    for (int stopped = 1; stopped < 4; stopped++) {
        bench_run(&bench, 100 * MILLISECOND);
        for (int rank = 0; rank < 2; rank++)
            if (stopped >> rank & 1)
                sim_pause(bench.sim, rank);
        bench_run(&bench, stopped == 3 ? 100 * SECOND : 2 * SECOND);
        sim_resume(bench.sim, 0);
        sim_resume(bench.sim, 1);
    }
    bench_drain(&bench, SECOND);
    cr_expect_eq(log_count("lane"), 0);
    bench_close(&bench);
}

Test(failover, what_is_kept_for_resending_is_bounded)
{
    enum {
        COUNT = 400
    };
    static comm_request_t requests[COUNT];
    static const char bytes[2000];
    bench_t bench = open_logged(RATES(1000, 1000), RNDV_AM, 30 * SECOND);

    cr_assert_eq(bench_greet(&bench, 0, 1, SECOND), COMM_OK);
    sim_pause(bench.sim, 1);
    for (int i = 0; i < COUNT; i++) {
        request_init(&requests[i], &sim_engine(bench.sim, 0)->requests);
        message_send(&requests[i], sim_world(bench.sim, 0), SPACE_USER, 1, 1, layout_of(bytes, sizeof bytes));
    }
    cr_expect_not(sim_wait_all(bench.sim, requests, COUNT, SECOND));
    cr_expect_leq(conn_of(bench_peer(&bench, 0, 1)->channel)->kept, CONN_KEPT_MAX + 2 * sizeof bytes);
    sim_resume(bench.sim, 1);
    cr_expect(sim_wait_all(bench.sim, requests, COUNT, 10 * MILLISECOND));
    bench_close(&bench);
}
