/* The leader, rank 0, is lost while it announces its decision, and one member never hears it. */
#include <criterion/criterion.h>

#include "coll/agree/agree.h"
#include "proto/traffic.h"

enum {
    MOST = 5
};

typedef struct {
    sim_t *sim;
    int missed;
    comm_group_t *groups[MOST];
    comm_request_t requests[MOST];
    uint64_t flags[MOST];
} ballot_t;

static bool drop_to_missed(void *arg, const sim_packet_t *packet)
{
    return packet->from != 0 || packet->to != ((const ballot_t *)arg)->missed;
}

static void run_until_leader_decides(ballot_t *ballot, sim_config_t config)
{
    config.settings.peer_timeout = SECOND;
    ballot->sim = sim_create(&config);
    for (int i = 0; i < config.ranks; i++) {
        cr_assert_eq(recovery_init(sim_engine(ballot->sim, i)), COMM_OK);
        ballot->groups[i] = traffic_group(ballot->sim, i, 77);
        ballot->flags[i] = 0x100 | i;
        request_init(&ballot->requests[i], &sim_engine(ballot->sim, i)->requests);
        recovery_agree(&ballot->requests[i], ballot->groups[i], &ballot->flags[i]);
    }
    cr_assert_eq(sim_wait(ballot->sim, &ballot->requests[0], PATIENCE), COMM_OK);
    sim_tap(ballot->sim, drop_to_missed, ballot);
}

static void expect_same(ballot_t *ballot, int rank)
{
    cr_assert_eq(sim_wait(ballot->sim, &ballot->requests[rank], PATIENCE), COMM_OK, "rank %d: %s", rank,
                 comm_strerror(ballot->requests[rank].status));
    cr_assert_eq(ballot->flags[rank], 0x100);
}

/* Shared memory is read first, so rank 2 hears from the new leader before it hears from the old one. */
Test(lost_decision, reaches_a_new_leader_that_asked_too_early)
{
    static const int nodes[] = {0, 1, 1};
    sim_config_t config = sim_config(1, 3, 1);
    ballot_t ballot = {.missed = 1};

    config.nodes = nodes;
    run_until_leader_decides(&ballot, config);
    sim_pause(ballot.sim, 2);
    sim_run_for(ballot.sim, MILLISECOND);
    peer_fail(peer_find(&sim_engine(ballot.sim, 1)->peers, group_proc(ballot.groups[1], 0)), COMM_ERR_IO,
              "is out of reach");
    sim_run_for(ballot.sim, MILLISECOND);
    sim_resume(ballot.sim, 2);
    expect_same(&ballot, 2);
    expect_same(&ballot, 1);
    sim_destroy(ballot.sim);
}

/* The leader's host is silent, so the member that is left over has no quorum of its own. */
Test(lost_decision, outlives_the_group_of_those_who_heard_it)
{
    for (int missed = 1; missed < MOST; missed++) {
        ballot_t ballot = {.missed = missed};

        run_until_leader_decides(&ballot, sim_config(1, MOST, 1));
        sim_run_for(ballot.sim, MILLISECOND);
        sim_partition(ballot.sim, &(int){0}, 1);
        for (int rank = 1; rank < MOST; rank++) {
            if (rank == missed)
                continue;
            expect_same(&ballot, rank);
            sim_engine(ballot.sim, rank);
            group_free(ballot.groups[rank]);
        }
        expect_same(&ballot, missed);
        sim_destroy(ballot.sim);
    }
}
