/* Links that lose only long packets, or only those of one direction. */
#include "proto/traffic.h"

#include "fixture.h"

#define TIMEOUT (5 * SECOND)

typedef enum {
    FAULT_MTU,
    FAULT_ONE_WAY,
    FAULT_OTHER_WAY,
    FAULTS
} fault_t;

static bench_t open_with(fault_t fault, int rails, rndv_mode_t mode)
{
    sim_config_t config = two_nodes(1, RATES(100, 100));

    config.rails = rails;
    use_mode(&config, mode);
    config.settings.peer_timeout = TIMEOUT;
    config.settings.log = LOG_WARN;
    log_capture();
    bench_t bench = bench_open(&config);
    cr_assert_eq(bench_greet(&bench, 0, 1, SECOND), COMM_OK);
    if (fault == FAULT_MTU)
        sim_set_mtu(bench.sim, 0, 1500);
    else
        sim_cut_one_way(bench.sim, 0, fault == FAULT_OTHER_WAY);
    return bench;
}

static void expect_error(fault_t fault, rndv_mode_t mode, size_t length)
{
    bench_t bench = open_with(fault, 1, mode);
    traffic_t ops[3];

    traffic_send(&ops[0], sim_world(bench.sim, 0), 1, 1, length, 0);
    traffic_receive(&ops[1], sim_world(bench.sim, 1), 0, 1, TAG_EXACT, length);
    traffic_receive(&ops[2], sim_world(bench.sim, 0), 1, 1, TAG_EXACT, 8);
    bench_run(&bench, TIMEOUT);
    cr_expect_eq(ops[2].request.status, COMM_PENDING, "the link may yet be mended");
    bench_run(&bench, TIMEOUT / 2);

    /* The first to give up names the link. The other may only see it go. */
    const char *causes[] = {peer_cause(bench_peer(&bench, 0, 1)), peer_cause(bench_peer(&bench, 1, 0))};
    const char *cause = causes[!strstr(causes[0], "rail0")];
    cr_expect(strstr(cause, "rail0") && (fault != FAULT_MTU || strstr(cause, "MTU")), "fault %d: %s", fault, cause);
    cr_expect_eq(log_count("is back"), 0);
    bench_run(&bench, 2 * TIMEOUT);
    cr_expect(ops[0].request.status != COMM_PENDING && ops[1].request.status != COMM_PENDING &&
              ops[2].request.status < 0);
    bench_close(&bench);
    traffic_free(ops, 3);
}

Test(half_broken, a_sole_link_gives_an_error_that_names_it)
{
    for (fault_t fault = 0; fault < FAULTS; fault++) {
        expect_error(fault, RNDV_AM, 4 * KIB);
        for (rndv_mode_t mode = RNDV_GET; mode <= RNDV_AM; mode++)
            expect_error(fault, mode, MIB);
    }
}

Test(half_broken, a_sole_link_that_is_mended_in_time_carries_on)
{
    bench_t bench = open_with(FAULT_MTU, 1, RNDV_AM);

    bench_flow(&bench, 0, 1, 100 * KIB, 2);
    bench_run(&bench, TIMEOUT - SECOND / 2);
    sim_set_mtu(bench.sim, 0, 0);
    bench_drain(&bench, SECOND);
    bench_close(&bench);
}

Test(half_broken, another_link_takes_over_and_nothing_flaps)
{
    for (fault_t fault = 0; fault < FAULTS; fault++) {
        for (rndv_mode_t mode = RNDV_GET; mode <= RNDV_AM; mode++) {
            bench_t bench = open_with(fault, 2, mode);
            flow_t *flow = bench_flow(&bench, 0, 1, 100 * KIB, 1);

            flow->gap = 250 * MILLISECOND;
            bench_run(&bench, 60 * SECOND);
            cr_expect_lt(flow->longest_pause, (mode == RNDV_AM ? 1200 : 3200) * MILLISECOND, "fault %d, mode %d: %lu",
                         fault, mode, flow->longest_pause);
            cr_expect(log_count("is back") == 0 && log_count("rail0") <= 4 && log_count("rail1") == 0,
                      "fault %d, mode %d: %d lines", fault, mode, log_count("rail"));
            cr_expect(fault != FAULT_MTU || log_count("MTU"));
            cr_expect_leq(sim_dials(bench.sim, 0), 50, "fault %d: %lu", fault, sim_dials(bench.sim, 0));

            sim_set_mtu(bench.sim, 0, 0);
            sim_restore(bench.sim, 0);
            bench_run(&bench, 62 * SECOND);
            cr_expect_eq(bench_lanes_up(&bench, 0, 1), 2);
            bench_drain(&bench, SECOND);
            bench_close(&bench);
        }
    }
}
