/* What is dialled and when, and what an idle job costs. */
#include <stdlib.h>

#include "proto/multilane/state.h"
#include "proto/traffic.h"

#include "fixture.h"

static sim_config_t hosts(int ranks, int per_node, int rails)
{
    sim_config_t config = sim_config(1, ranks, per_node);

    config.rails = rails;
    config.settings.log = LOG_WARN;
    log_capture();
    return config;
}

static uint64_t all_dials(const sim_t *sim)
{
    uint64_t dials = 0;

    for (int rail = 0; rail < LIMIT_LANES; rail++)
        dials += sim_dials(sim, rail);
    return dials;
}

/* Each rank sends to each, itself too. */
static traffic_t *start_all_to_all(sim_t *sim, int ranks)
{
    traffic_t *ops = calloc(2 * (size_t)ranks * ranks, sizeof *ops);

    for (size_t i = 0; i < (size_t)ranks * ranks; i++) {
        const int from = (int)i / ranks, to = (int)i % ranks;

        traffic_send(&ops[2 * i], sim_world(sim, from), to, 1, KIB, i);
        traffic_receive(&ops[2 * i + 1], sim_world(sim, to), from, 1, TAG_EXACT, KIB);
    }
    return ops;
}

static void finish_all_to_all(sim_t *sim, traffic_t *ops, int ranks)
{
    const size_t count = 2 * (size_t)ranks * ranks;

    for (size_t i = 0; i < count; i++)
        if (sim_wait(sim, &ops[i].request, PATIENCE) != COMM_OK)
            cr_assert_fail("%s", request_cause(&ops[i].request));
    traffic_free(ops, count);
    free(ops);
}

Test(dialling, short_messages_take_one_lane_and_bulk_data_one_for_each_device)
{
    sim_config_t config = hosts(2, 1, 8);
    config.cross_routed = true;
    bench_t bench = bench_open(&config);

    for (int i = 0; i < 10; i++)
        cr_assert_eq(bench_greet(&bench, i % 2, !(i % 2), SECOND), COMM_OK);
    bench_run(&bench, 60 * SECOND);
    cr_expect_eq(all_dials(bench.sim), 2);
    bench_flow(&bench, 0, 1, MIB, 1)->count = 1;
    bench_drain(&bench, SECOND);
    bench_run(&bench, 60 * SECOND);
    cr_expect_eq(all_dials(bench.sim), 16);
    cr_expect_eq(bench_lanes_up(&bench, 1, 0), 8);
    bench_close(&bench);
}

Test(dialling, a_slow_answer_is_waited_for)
{
    enum {
        RANKS = 16
    };
    sim_config_t config = hosts(RANKS, 1, 4);

    for (int rail = 0; rail < config.rails; rail++)
        config.rail[rail].dial_time = 3 * SECOND;
    sim_t *sim = sim_create(&config);
    finish_all_to_all(sim, start_all_to_all(sim, RANKS), RANKS);
    cr_expect_eq(all_dials(sim), RANKS * (RANKS - 1), "%lu", all_dials(sim));
    cr_expect(sim_finalize(sim, PATIENCE));
    sim_destroy(sim);
}

Test(dialling, a_pause_costs_no_dial_and_no_lane)
{
    enum {
        RANKS = 12
    };
    const sim_config_t config = hosts(RANKS, 1, 8);
    sim_t *sim = sim_create(&config);

    sim_run_for(sim, SECOND);
    for (int round = 0; round < 2; round++) {
        sim_pause(sim, 1);
        traffic_t *ops = start_all_to_all(sim, RANKS);
        sim_run_for(sim, config.settings.peer_timeout - MILLISECOND);
        sim_resume(sim, 1);
        finish_all_to_all(sim, ops, RANKS);
    }
    cr_expect_eq(all_dials(sim), RANKS * (RANKS - 1));
    cr_expect_eq(log_count("lane"), 0);
    sim_destroy(sim);
}

Test(dialling, takes_turns_and_those_who_wait_for_one_are_not_judged)
{
    enum {
        RANKS = 6 * DIAL_TURNS
    };
    static traffic_t ops[RANKS];
    sim_config_t config = hosts(RANKS, 1, 1);
    config.settings.peer_timeout = SECOND;
    config.rail[0].dial_time = 450 * MILLISECOND;
    sim_t *sim = sim_create(&config);

    for (int rank = 1; rank < RANKS; rank++)
        traffic_send(&ops[rank], sim_world(sim, 0), rank, 1, 8, 0);
    sim_run_for(sim, MICROSECOND * 50);
    cr_expect_eq(all_dials(sim), DIAL_TURNS);
    sim_run_for(sim, 4 * SECOND);
    for (int rank = 1; rank < RANKS; rank++) {
        traffic_t op;

        traffic_receive(&op, sim_world(sim, rank), 0, 1, TAG_EXACT, 8);
        cr_assert_eq(op.request.status, COMM_OK, "nothing came to rank %d", rank);
        traffic_free(&op, 1);
    }
    cr_expect_eq(sim_peek(sim, 0)->groups.world->failed, 0);
    sim_destroy(sim);
    traffic_free(ops, RANKS);
}

Test(dialling, what_the_first_peer_has_shown_serves_for_the_next)
{
    const sim_config_t config = hosts(8, 2, 3);
    bench_t bench = bench_open(&config);

    sim_cut(bench.sim, 0);
    cr_assert_eq(bench_greet(&bench, 0, 2, 200 * MILLISECOND), COMM_OK);
    cr_expect_eq(bench_greet(&bench, 2, 1, 200 * MILLISECOND), COMM_OK);
    bench_run(&bench, SECOND);
    cr_assert_eq(bench_greet(&bench, 1, 4, 200 * MILLISECOND), COMM_OK);
    cr_expect_eq(bench_greet(&bench, 1, 3, MILLISECOND), COMM_OK, "the same host");
    cr_expect_eq(bench_greet(&bench, 1, 6, MILLISECOND), COMM_OK, "one like it");
    bench_close(&bench);
}

Test(dialling, the_sole_lane_of_short_messages_is_replaced_within_a_second)
{
    const sim_config_t config = hosts(2, 1, 3);
    bench_t bench = bench_open(&config);

    cr_assert_eq(bench_greet(&bench, 0, 1, SECOND), COMM_OK);
    sim_cut(bench.sim, 0);
    cr_expect_eq(bench_greet(&bench, 0, 1, 500 * MILLISECOND), COMM_OK);
    bench_close(&bench);
}

static bool count_packet(void *arg, const sim_packet_t *packet)
{
    (void)packet;
    ++*(unsigned *)arg;
    return true;
}

/* Also requires that only a few channels take part in a tick. */
static double idle_packets_per_rank(int ranks)
{
    const sim_config_t config = hosts(ranks, 1, 2);
    sim_t *sim = sim_create(&config);
    unsigned packets = 0;
    size_t awake = 0;

    finish_all_to_all(sim, start_all_to_all(sim, ranks), ranks);
    sim_run_for(sim, 5 * SECOND);
    sim_tap(sim, count_packet, &packets);
    sim_run_for(sim, 20 * SECOND);
    for (int rank = 0; rank < ranks; rank++)
        LIST_EACH (node, &sim_peek(sim, rank)->peers.liveness.awake)
            awake++;
    cr_expect_leq(awake, 8 * (size_t)ranks, "%zu", awake);
    sim_destroy(sim);
    return (double)packets / ranks;
}

Test(idling, costs_the_same_in_a_job_of_any_size)
{
    const double few = idle_packets_per_rank(8);
    const double many = idle_packets_per_rank(48);

    cr_expect_leq(many, 1.5 * few, "%.0f packets against %.0f", many, few);
}

/* Half of the hosts go at once, so their ranks cannot be found out by their neighbours alone. */
Test(idling, does_not_delay_the_error_of_those_who_wait)
{
    enum {
        RANKS = 24
    };
    static const int lost[] = {12, 14, 16, 18, 20, 22};
    const sim_config_t config = hosts(RANKS, 2, 1);
    sim_t *sim = sim_create(&config);
    traffic_t op;

    finish_all_to_all(sim, start_all_to_all(sim, RANKS), RANKS);
    traffic_receive(&op, sim_world(sim, 5), 19, 1, TAG_EXACT, 8);
    sim_run_for(sim, 10 * SECOND);
    sim_partition(sim, lost, COUNT_OF(lost));
    cr_expect_eq(sim_wait(sim, &op.request, config.settings.peer_timeout + 3 * SECOND), COMM_ERR_PEER_FAILED);
    sim_run_for(sim, config.settings.peer_timeout + 5 * SECOND);
    cr_expect_eq(sim_peek(sim, 5)->groups.world->failed, RANKS / 2, "the others follow together");
    sim_destroy(sim);
    traffic_free(&op, 1);
}
