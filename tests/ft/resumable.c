/* Receives that outlast failures, among ordinary wildcards, while members die at random times. */
#include <criterion/criterion.h>

#include "coll/agree/agree.h"
#include "proto/traffic.h"

enum {
    RANKS = 5,
    SENDER = 1, /* the ranks after it die */
    RECEIVES = 6
};

static void post_resumable(comm_request_t *request, sim_t *sim, uint64_t *value)
{
    request_init(request, &sim_engine(sim, 0)->requests);
    message_prepare_receive(request, sim_world(sim, 0), SPACE_USER, COMM_ANY_SOURCE, 0, layout_of(value, sizeof *value),
                            0);
    request->type = &message_resumable_class;
    message_start_receive(request, TAG_EXACT);
}

/* An ordinary wildcard ends with the death, and every resumable one is then interrupted. */
static void lose(sim_t *sim, int victim, const comm_request_t *receives, size_t count)
{
    comm_request_t ordinary, named;
    comm_group_t *world = sim_world(sim, 0);

    request_init(&ordinary, &sim_engine(sim, 0)->requests);
    request_init(&named, &sim_engine(sim, 0)->requests);
    message_receive(&ordinary, world, SPACE_USER, COMM_ANY_SOURCE, 1, TAG_EXACT, layout_of(NULL, 0));
    message_receive(&named, world, SPACE_USER, victim, 1, TAG_EXACT, layout_of(NULL, 0));
    sim_run_for(sim, sim_random(sim) % MILLISECOND);
    sim_kill(sim, victim);
    cr_assert_eq(sim_wait(sim, &named, PATIENCE), COMM_ERR_PEER_FAILED);
    cr_assert_eq(ordinary.status, COMM_ERR_PEER_FAILED);
    for (size_t i = 0; i < count; i++)
        cr_assert(message_is_interrupted(&receives[i]));
}

Test(resumable, they_keep_their_order_through_deaths)
{
    SIM_EACH_SEED(seed, 24)
    {
        const sim_config_t config = sim_config(seed, RANKS, 1 + (int)(seed % 3));
        sim_t *sim = sim_create(&config);
        comm_request_t receives[RECEIVES + 1], send;
        uint64_t values[RECEIVES + 1] = {0};
        size_t posted = 0;

        for (int victim = SENDER + 1; victim < RANKS; victim++) {
            post_resumable(&receives[posted], sim, &values[posted]);
            lose(sim, victim, receives, ++posted);
            post_resumable(&receives[posted], sim, &values[posted]);
            cr_assert(message_is_interrupted(&receives[posted++]));
            if (victim + 1 < RANKS || seed % 2) {
                group_acknowledge(sim_world(sim, 0), victim);
                cr_assert(!message_is_interrupted(&receives[0]));
            }
        }
        /* They match whether or not the last death has been acknowledged. */
        for (uint64_t i = 0; i < RECEIVES; i++) {
            request_init(&send, &sim_engine(sim, SENDER)->requests);
            message_send(&send, sim_world(sim, SENDER), SPACE_USER, 0, 0, layout_of(&i, sizeof i));
            cr_assert_eq(sim_wait(sim, &send, PATIENCE), COMM_OK);
            cr_assert_eq(sim_wait(sim, &receives[i], PATIENCE), COMM_OK);
            cr_assert_eq(values[i], i);
        }
        post_resumable(&receives[RECEIVES], sim, &values[RECEIVES]);
        group_revoke(sim_world(sim, SENDER));
        cr_assert_eq(sim_wait(sim, &receives[RECEIVES], PATIENCE), COMM_ERR_REVOKED);
        sim_destroy(sim);
    }
}

Test(survivors, they_agree_and_the_group_is_not_revoked)
{
    SIM_EACH_SEED(seed, 24)
    {
        const sim_config_t config = sim_config(seed, RANKS, 1 + (int)(seed % 3));
        sim_t *sim = sim_create(&config);
        comm_request_t requests[RANKS];
        comm_group_t *survivors[RANKS];
        const int victim = (int)(seed % RANKS);

        for (int rank = 0; rank < RANKS; rank++) {
            cr_assert_eq(recovery_init(sim_engine(sim, rank)), COMM_OK);
            request_init(&requests[rank], &sim_engine(sim, rank)->requests);
            if (rank != victim)
                recovery_gather_survivors(&requests[rank], sim_world(sim, rank), &survivors[rank]);
        }
        sim_run_for(sim, sim_random(sim) % MILLISECOND);
        sim_kill(sim, victim);
        for (int rank = 0; rank < RANKS; rank++) {
            if (rank == victim)
                continue;
            cr_assert_eq(sim_wait(sim, &requests[rank], PATIENCE), COMM_OK);
            cr_assert(survivors[rank]->size == RANKS - 1 && survivors[rank]->rank == rank - (rank > victim));
            cr_assert(!sim_world(sim, rank)->revoked);
        }
        sim_destroy(sim);
    }
}
