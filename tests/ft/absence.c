/* A rank is out of touch for about the time-out, and then finds that the others have ended. */
#include <criterion/criterion.h>

#include "coll/agree/agree.h"
#include "proto/traffic.h"

static comm_status_t shrink_after_absence(uint64_t seed, bool alone)
{
    sim_config_t config = sim_config(seed, 3, 1 + (int)(seed % 3));
    comm_request_t requests[3];
    comm_group_t *survivors;
    uint64_t flags = 1;

    config.settings.peer_timeout = SECOND;
    config.report_deaths = seed % 2;
    sim_t *sim = sim_create(&config);
    for (int rank = 0; rank < 3; rank++) {
        cr_assert_eq(recovery_init(sim_engine(sim, rank)), COMM_OK);
        request_init(&requests[rank], &sim_engine(sim, rank)->requests);
        recovery_agree(&requests[rank], sim_world(sim, rank), &flags);
    }
    cr_assert(sim_wait_all(sim, requests, 3, PATIENCE));
    sim_run_for(sim, 500 * MILLISECOND);

    for (int rank = 0; rank < 3; rank++)
        if (rank == 1 || !alone)
            sim_pause(sim, rank);
    sim_run_for(sim, 3 * SECOND);
    for (int rank = 0; rank < 3 && !alone; rank++)
        sim_resume(sim, rank);
    sim_run_for(sim, SECOND);
    sim_kill(sim, 0);
    sim_kill(sim, 2);
    if (alone)
        sim_resume(sim, 1);

    request_init(&requests[1], &sim_engine(sim, 1)->requests);
    recovery_shrink(&requests[1], sim_world(sim, 1), &survivors);
    const comm_status_t status = sim_wait(sim, &requests[1], PATIENCE);
    sim_destroy(sim);
    return status;
}

Test(absence, the_others_may_have_gone_on_before_they_ended)
{
    SIM_EACH_SEED(seed, 24)
    {
        cr_assert_eq(shrink_after_absence(seed, true), COMM_ERR_PEER_FAILED);
    }
}

Test(absence, is_forgotten_once_they_are_heard_again)
{
    SIM_EACH_SEED(seed, 24)
    {
        cr_assert_eq(shrink_after_absence(seed, false), COMM_OK);
    }
}

Test(absence, a_partition_that_heals_after_the_other_side_has_ended)
{
    for (nanos_t span = 800 * MILLISECOND; span < 2 * SECOND; span += 200 * MILLISECOND) {
        sim_config_t config = sim_config(1, 2, 1);
        comm_request_t request;
        comm_group_t *survivors;

        config.settings.peer_timeout = SECOND;
        config.report_deaths = true;
        sim_t *sim = sim_create(&config);
        sim_run_for(sim, SECOND);
        sim_partition(sim, &(int){0}, 1);
        sim_run_for(sim, span);
        sim_kill(sim, 0);
        sim_heal(sim);
        sim_run_for(sim, 100 * MILLISECOND);
        cr_assert_eq(recovery_init(sim_engine(sim, 1)), COMM_OK);
        request_init(&request, &sim_engine(sim, 1)->requests);
        recovery_shrink(&request, sim_world(sim, 1), &survivors);
        cr_assert_eq(sim_wait(sim, &request, PATIENCE), COMM_ERR_PEER_FAILED);
        sim_destroy(sim);
    }
}
