#include <criterion/criterion.h>
#include <stdlib.h>

#include "traffic.h"

static sim_t *pair(int per_node)
{
    const sim_config_t config = sim_config(1, 2, per_node);

    return sim_create(&config);
}

Test(groups, hold_messages_until_their_members_are_known)
{
    for (int per_node = 1; per_node <= 2; per_node++) {
        sim_t *sim = pair(per_node);
        comm_group_t *late = NULL;
        traffic_t ops[2];

        cr_assert_eq(group_create(&sim_engine(sim, 1)->groups, 77, &late), COMM_OK);
        traffic_send(&ops[0], traffic_group(sim, 0, 77), 1, 3, 100, 9);
        sim_run_for(sim, 10 * MILLISECOND);
        cr_assert_eq(group_set_members(late, NULL, 2), COMM_OK);
        traffic_receive(&ops[1], late, 0, 3, TAG_EXACT, 100);
        cr_assert(ops[1].request.status == COMM_OK && traffic_holds(&ops[1], 100, 9));
        sim_destroy(sim);
        traffic_free(ops, 2);
    }
}

Test(groups, when_freed_deliver_completed_sends_and_end_all_else)
{
    for (int per_node = 1; per_node <= 2; per_node++) {
        sim_t *sim = pair(per_node);
        comm_group_t *freed = traffic_group(sim, 0, 77);
        comm_group_t *kept = traffic_group(sim, 1, 77);
        traffic_t ops[8];

        traffic_send(&ops[0], freed, 1, 1, 100, 9);
        traffic_send(&ops[1], freed, 1, 2, MIB, 9);
        traffic_receive(&ops[2], freed, 1, 3, TAG_EXACT, 8);
        traffic_send(&ops[3], kept, 0, 4, MIB, 9);
        traffic_receive(&ops[4], kept, 0, 5, TAG_EXACT, 8);
        sim_run_for(sim, 10 * MILLISECOND);
        sim_engine(sim, 0);
        group_free(freed);
        sim_run_for(sim, 10 * MILLISECOND);
        sim_engine(sim, 1);
        traffic_receive(&ops[5], kept, 0, 1, TAG_EXACT, 100);
        traffic_receive(&ops[6], kept, 0, 2, TAG_EXACT, MIB);
        traffic_receive(&ops[7], kept, COMM_ANY_SOURCE, 0, 0, 8);

        const comm_status_t expected[] = {
            COMM_OK, COMM_ERR_CANCELED,    COMM_ERR_CANCELED,   COMM_ERR_PEER_CLOSED, COMM_ERR_PEER_CLOSED,
            COMM_OK, COMM_ERR_PEER_CLOSED, COMM_ERR_PEER_CLOSED};
        for (int i = 0; i < 8; i++)
            cr_assert(ops[i].request.status == expected[i] && ops[i].ends == 1, "request %d", i);
        cr_assert(traffic_holds(&ops[5], 100, 9));
        sim_destroy(sim);
        traffic_free(ops, 8);
    }
}

Test(groups, answer_a_first_contact_after_they_were_freed)
{
    sim_t *sim = pair(1);
    traffic_t op;

    group_free(traffic_group(sim, 0, 77));
    traffic_receive(&op, traffic_group(sim, 1, 77), COMM_ANY_SOURCE, 0, 0, 8);
    cr_assert_eq(sim_wait(sim, &op.request, PATIENCE), COMM_ERR_PEER_CLOSED);
    sim_destroy(sim);
    traffic_free(&op, 1);
}

/* So many that a search in a line would run into the time-out. */
Test(groups, find_the_rank_of_each_member_and_of_no_other)
{
    enum {
        SIZE = 1000000
    };
    sim_t *sim = pair(2);
    engine_t *engine = sim_engine(sim, 0);
    const uint64_t job = engine->env.self.job;
    proc_t *procs = calloc(SIZE, sizeof *procs);
    comm_group_t *group = NULL;
    int right = 0;

    for (int rank = 0; rank < SIZE; rank++)
        procs[rank] = (proc_t){.job = job, .rank = 2 * (SIZE - 1 - rank)};
    cr_assert_eq(group_create(&engine->groups, 77, &group), COMM_OK);
    cr_assert_eq(group_rank_of(group, procs[SIZE - 1]), COMM_NO_RANK);
    cr_assert_eq(group_set_members(group, procs, SIZE), COMM_OK);
    for (int rank = 0; rank < SIZE; rank++)
        right += group_rank_of(group, procs[rank]) == rank &&
                 group_rank_of(group, (proc_t){.job = job + rank % 2, .rank = rank + 1}) == COMM_NO_RANK;
    cr_assert_eq(right, SIZE);
    sim_destroy(sim);
    free(procs);
}
