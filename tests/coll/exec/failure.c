/* Deaths, revocations and departures at any moment: every call ends once, soon, and says who is at fault. */
#include "coll/exec/provider.h"
#include "coll/member_call.h"

enum {
    CALLS = 4
};

typedef enum {
    FAULT_KILL,
    FAULT_REVOKE,
    FAULT_FREE,
    FAULTS
} fault_t;

static void inject(sim_t *sim, fault_t fault, comm_group_t **groups, int size, int victim)
{
    if (fault == FAULT_KILL) {
        sim_kill(sim, victim);
    } else if (fault == FAULT_FREE) {
        sim_engine(sim, victim);
        group_free(groups[victim]);
    }
    for (int rank = 0; rank < size && fault == FAULT_REVOKE; rank++) {
        sim_engine(sim, rank);
        group_revoke(groups[rank]);
        for (uint64_t steps = sim_below(sim, 20); steps; steps--)
            sim_step(sim);
    }
}

static void expect_error(const member_call_t *part, fault_t fault, int victim)
{
    static const comm_status_t statuses[FAULTS] = {COMM_ERR_PEER_FAILED, COMM_ERR_REVOKED, COMM_ERR_PEER_CLOSED};
    const comm_request_t *request = &part->request;

    cr_assert_eq(request->status, statuses[fault], "rank %d: %d, %s", part->trial.rank, request->status, part->cause);
    cr_assert_eq(request->source, fault == FAULT_REVOKE ? COMM_NO_RANK : victim, "%s", part->cause);
}

Test(failure, pending_and_later_calls_end_once)
{
    SIM_EACH_SEED(seed, 640)
    {
        static member_call_t parts[MEMBERS_MAX][CALLS + 1];
        const int size = 2 + (int)(seed % 7);
        const fault_t fault = seed % FAULTS;
        sim_config_t config = sim_config(seed, size, 1 + (int)(seed / 3 % size));

        config.report_deaths = true;
        config.rail[0].rdma = seed % 5 == 0;
        sim_t *sim = sim_create(&config);
        const int victim = (int)sim_below(sim, size);
        comm_group_t *groups[MEMBERS_MAX];

        dup_world(sim, size, seed, groups);
        for (int rank = 0; rank < size && fault != FAULT_FREE; rank++)
            groups[rank] = sim_world(sim, rank);
        rig_force(sim, size, sim_below(sim, 4) ? "auto" : "p2p");
        for (int i = 0; i < CALLS; i++) {
            const trial_plan_t plan = {.kind = i == 0 && seed % 2 ? COLL_BCAST : sim_below(sim, COLL_KINDS),
                                       .size = size,
                                       .root = (int)sim_below(sim, size),
                                       .length = i == 0 && seed % 2 ? PROVIDER_FROM_LENGTH
                                                                    : sim_below(sim, (size_t)2 << sim_below(sim, 15)),
                                       .flavor = sim_below(sim, TRIAL_FLAVORS),
                                       .seed = sim_random(sim),
                                       .packed = seed % 3 ? 0 : 0x55,
                                       .in_calls = seed / 2 % 2};

            for (int rank = 0; rank < size; rank++)
                member_call(&parts[rank][i], sim, groups[rank], &plan);
        }
        for (uint64_t steps = sim_below(sim, (uint64_t)size << sim_below(sim, 8)); steps; steps--)
            sim_step(sim);
        inject(sim, fault, groups, size, victim);
        for (int rank = 0; rank < size; rank++)
            if (rank != victim)
                member_call(&parts[rank][CALLS], sim, groups[rank], &(trial_plan_t){COLL_BARRIER, .size = size});
        for (int rank = 0; rank < size; rank++) {
            member_calls_wait(sim, parts[rank], CALLS + 1, SECOND);
            for (int i = 0; i <= CALLS && rank != victim; i++)
                if (i == CALLS || parts[rank][i].request.status != COMM_OK)
                    expect_error(&parts[rank][i], fault, victim);
        }
        cr_assert(sim_finalize(sim, 100 * SECOND));
        sim_destroy(sim);
        for (int rank = 0; rank < size; rank++)
            member_calls_finish(parts[rank], CALLS + 1, true);
    }
}

/* A member that hears of the failure gives up its long messages. In a group this large some of their other ends hear
 * of it only later, by relay. */
Test(failure, a_member_that_gives_up_is_not_taken_for_gone)
{
    enum {
        MEMBERS = 24
    };
    static const request_class_t class = {.name = "alltoall"};

    SIM_EACH_SEED(seed, 12)
    {
        static member_call_t parts[MEMBERS];
        sim_config_t config = sim_config(seed, MEMBERS, 1 + (int)(seed % 3));
        comm_request_t refused;

        config.rail[0].rdma = seed % 2;
        sim_t *sim = sim_create(&config);
        rig_force(sim, MEMBERS, "p2p");
        rig_run(sim, &(trial_plan_t){COLL_ALLTOALL, .size = MEMBERS, .length = 8}, 1, false, "first");
        for (int rank = 1; rank < MEMBERS; rank++)
            member_call(&parts[rank], sim, sim_world(sim, rank),
                        &(trial_plan_t){COLL_ALLTOALL, .size = MEMBERS, .length = 128 * KIB});
        for (uint64_t steps = sim_below(sim, 2000); steps; steps--)
            sim_step(sim);
        request_init(&refused, &sim_engine(sim, 0)->requests);
        request_begin(&refused, &class, COMM_NO_RANK, 0);
        coll_refuse(&refused, sim_world(sim, 0));
        member_calls_wait(sim, parts + 1, MEMBERS - 1, SECOND);
        for (int rank = 1; rank < MEMBERS; rank++)
            cr_assert(parts[rank].request.status == COMM_ERR_NO_MEMORY && parts[rank].request.source == 0,
                      "rank %d: %s", rank, parts[rank].cause);
        sim_destroy(sim);
        member_calls_finish(parts + 1, MEMBERS - 1, false);
    }
}

/* Rank 2 fails the second call while rank 1 has yet to make the first. */
Test(failure, earlier_calls_still_finish)
{
    SIM_EACH_SEED(seed, 4)
    {
        sim_t *sim = rig_create(seed % 2, 3);
        const trial_plan_t bcast = {COLL_BCAST, .size = 3, .length = 8}, barrier = {COLL_BARRIER, .size = 3};
        member_call_t parts[5];

        rig_force(sim, 3, seed < 3 ? "auto" : "p2p");
        rig_run(sim, &barrier, 1, false, "first");
        member_call(&parts[0], sim, sim_world(sim, 0), &bcast);
        member_call(&parts[1], sim, sim_world(sim, 2), &bcast);
        member_calls_wait(sim, parts, 2, SECOND);
        sim_leave(sim, 0);
        member_call(&parts[2], sim, sim_world(sim, 2), &barrier);
        sim_run_for(sim, SECOND);
        member_call(&parts[3], sim, sim_world(sim, 1), &bcast);
        member_call(&parts[4], sim, sim_world(sim, 1), &barrier);
        member_calls_wait(sim, parts, 5, SECOND);
        cr_assert_eq(parts[3].request.status, COMM_OK, "%s", parts[3].cause);
        expect_error(&parts[2], FAULT_FREE, 0);
        expect_error(&parts[4], FAULT_FREE, 0);
        sim_destroy(sim);
        member_calls_finish(parts, 5, true);
    }
}

Test(failure, a_stalled_call_names_the_missing_ranks)
{
    sim_t *sim = rig_create(0, 4);
    const trial_plan_t plan = {COLL_ALLREDUCE, .size = 4, .length = 8, .flavor = TRIAL_DOUBLES};
    char text[256];
    member_call_t parts[3];

    rig_run(sim, &plan, 1, false, "first");
    member_call(&parts[0], sim, sim_world(sim, 0), &plan);
    member_call(&parts[1], sim, sim_world(sim, 0), &plan);
    member_call(&parts[2], sim, sim_world(sim, 2), &plan);
    sim_run_for(sim, 10 * SECOND);
    parts[0].request.type->describe(&parts[0].request, text, sizeof text);
    cr_assert_str_eq(text, "allreduce(8 bytes, COMM_DOUBLE, COMM_SUM), collective number 2 on the world group, "
                           "missing ranks 1, 3 of that group");
    parts[1].request.type->describe(&parts[1].request, text, sizeof text);
    cr_assert(strstr(text, "its turn behind allreduce"), "%s", text);
    sim_destroy(sim);
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        cr_assert_eq(parts[i].request.status, COMM_ERR_CANCELED);
    member_calls_finish(parts, COUNT_OF(parts), false);
}

/* Its notice of leaving may overtake, on a quicker lane, its acknowledgement of what we sent. */
Test(failure, a_member_that_has_finished_may_leave_at_once)
{
    SIM_EACH_SEED(seed, 300)
    {
        static member_call_t parts[MEMBERS_MAX];
        const int size = 2 + (int)(seed % 4);
        sim_config_t config = sim_config(seed, size, 1 + (int)(seed / 4 % 2));

        config.rails = 2;
        config.rail[1] = config.rail[0];
        config.rail[1].delay = 20 * MICROSECOND << seed % 13;
        config.settings.rndv_mode = seed / 8 % 4;
        sim_t *sim = sim_create(&config);
        const trial_plan_t plan = {.kind = sim_below(sim, COLL_KINDS),
                                   .size = size,
                                   .root = (int)sim_below(sim, size),
                                   .length = sim_below(sim, 400 * KIB),
                                   .seed = sim_random(sim)};
        comm_group_t *groups[MEMBERS_MAX];

        dup_world(sim, size, seed, groups);
        for (int rank = 0; rank < size; rank++)
            member_call(&parts[rank], sim, groups[rank], &plan);
        for (int left = size; left;) {
            cr_assert(sim_step(sim) && sim_now(sim) < 60 * SECOND);
            for (int rank = 0; rank < size; rank++) {
                if (!groups[rank] || !parts[rank].ends)
                    continue;
                cr_assert_eq(parts[rank].request.status, COMM_OK, "%s", parts[rank].cause);
                sim_engine(sim, rank);
                group_free(groups[rank]);
                groups[rank] = NULL;
                if (seed / 32 % 2)
                    sim_leave(sim, rank);
                left--;
            }
        }
        member_calls_finish(parts, size, true);
        sim_destroy(sim);
    }
}

Test(failure, a_call_that_outlasts_its_group_no_longer_names_it)
{
    const trial_plan_t plan = {COLL_BCAST, 2, .length = 4 * MIB};
    sim_config_t config = sim_config(1, 2, 1);
    comm_group_t *groups[2];
    member_call_t parts[2];

    config.rail[0].rdma = true;
    sim_t *sim = sim_create(&config);
    dup_world(sim, 2, 1, groups);
    for (int rank = 0; rank < 2; rank++)
        member_call(&parts[rank], sim, groups[rank], &plan);
    /* The root's buffer is exposed once the other member is reading it. */
    while (!map_count(&sim_engine(sim, 1)->peers.rndv.by_id))
        cr_assert(sim_step(sim));
    cr_assert_eq(coll_group_of(&parts[0].request), groups[0]);
    group_free(groups[0]);
    cr_assert_eq(parts[0].request.status, COMM_PENDING);
    cr_assert_null(coll_group_of(&parts[0].request));
    member_calls_wait(sim, parts, 1, SECOND);
    group_free(groups[1]);
    member_calls_wait(sim, parts, 2, SECOND);
    member_calls_finish(parts, 2, false);
    sim_destroy(sim);
}
