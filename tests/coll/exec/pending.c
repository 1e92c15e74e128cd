/* Calls that are pending on many groups cost nothing while they wait. */
#include "coll/exec/executor.h"
#include "coll/member_call.h"

static size_t visits;

/* NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp): the linker chooses these names. */
__typeof__(executor_advance) __real_executor_advance, __wrap_executor_advance;
__typeof__(executor_awaited) __real_executor_awaited, __wrap_executor_awaited;

advance_t __wrap_executor_advance(executor_t *executor)
{
    visits++;
    return __real_executor_advance(executor);
}

size_t __wrap_executor_awaited(const executor_t *executor, int ranks[AWAITED_MAX], size_t count)
{
    visits++;
    return __real_executor_awaited(executor, ranks, count);
}
/* NOLINTEND(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp) */

/* Rank 0 starts a barrier on each group, and rank 1 joins one every 5 ms. Returns the visits for each group. */
static size_t visits_per_group(size_t count, int per_node)
{
    const sim_config_t config = sim_config(1, 2, per_node);
    const coll_call_t barrier = {.kind = COLL_BARRIER};
    sim_t *sim = sim_create(&config);
    struct {
        comm_group_t *groups[2];
        comm_request_t requests[2];
    } *all = calloc(count, sizeof *all);

    cr_assert(all);
    rig_force(sim, 2, "auto");
    visits = 0;
    for (int rank = 0; rank < 2; rank++) {
        for (size_t i = 0; i < count; i++) {
            if (rank == 0)
                dup_world(sim, 2, i + 1, all[i].groups);
            request_init(&all[i].requests[rank], &sim_engine(sim, rank)->requests);
            coll_start(&all[i].requests[rank], all[i].groups[rank], &barrier);
            if (rank == 0)
                continue;
            sim_run_for(sim, 5 * MILLISECOND);
            cr_assert(sim_wait_all(sim, all[i].requests, 2, SECOND));
            cr_assert(all[i].requests[0].status == COMM_OK && all[i].requests[1].status == COMM_OK);
        }
    }
    sim_destroy(sim);
    free(all);
    return visits / count;
}

Test(pending, ten_times_the_groups_cost_the_same_each)
{
    for (int per_node = 1; per_node <= 2; per_node++) {
        const size_t few = visits_per_group(400, per_node), many = visits_per_group(4000, per_node);

        cr_assert(few >= 2 && 2 * many <= 3 * few && many <= 16, "%zu visits among 400, %zu among 4000", few, many);
    }
}

Test(pending, a_mismatch_is_found_among_many_stalled_calls)
{
    enum {
        GROUPS = 1000
    };
    static comm_group_t *groups[GROUPS][2];
    static member_call_t calls[GROUPS + 1];
    sim_t *sim = rig_create(0, 2);

    rig_force(sim, 2, "auto");
    for (size_t i = 0; i < GROUPS; i++) {
        dup_world(sim, 2, i + 1, groups[i]);
        member_call(&calls[i], sim, groups[i][0], &(trial_plan_t){COLL_BARRIER, .size = 2});
    }
    sim_run_for(sim, 10 * SECOND);
    /* A root only sends, so it is for rank 0 to ask again. */
    member_call(&calls[GROUPS], sim, groups[GROUPS - 1][1], &(trial_plan_t){COLL_BCAST, .size = 2, .root = 1});
    cr_assert_eq(sim_wait(sim, &calls[GROUPS - 1].request, 2 * SECOND), COMM_ERR_MISMATCH, "%s",
                 calls[GROUPS - 1].cause);
    sim_destroy(sim);
    member_calls_finish(calls, GROUPS + 1, false);
}
