/* Segments go to the teams in use, and members always agree on whether they have one. */
#include "coll/hier/team.h"
#include "coll/member_call.h"

#define RING sizeof(slots_ring_t)

static void reduce_on(sim_t *sim, comm_group_t **groups, int size, int calls)
{
    const trial_plan_t plan = {COLL_ALLREDUCE, size, .length = 64, .flavor = TRIAL_DOUBLES};
    member_call_t parts[MEMBERS_MAX];

    while (calls--) {
        for (int rank = 0; rank < size; rank++)
            member_call(&parts[rank], sim, groups[rank], &plan);
        member_calls_wait(sim, parts, size, SECOND);
        for (int rank = 0; rank < size; rank++)
            cr_assert_eq(parts[rank].request.status, COMM_OK, "%s", parts[rank].cause);
        member_calls_finish(parts, size, true);
    }
}

static bool in_slots(comm_group_t *group)
{
    return strcmp(rig_route(group, COLL_ALLREDUCE, 64, COMM_DOUBLE), "slots") == 0;
}

static const host_ops_t *sim_ops;
static size_t mapped, most_mapped, attached;

static comm_status_t count_attach(host_t *host, uint64_t name, segment_t *segment)
{
    const comm_status_t status = sim_ops->attach(host, name, segment);

    if (status == COMM_OK && segment->length % RING == 128) {
        attached++;
        mapped += segment->length;
        most_mapped = MAX(most_mapped, mapped);
    }
    return status;
}

static void count_detach(host_t *host, segment_t *segment)
{
    mapped -= segment->length % RING == 128 ? segment->length : 0;
    sim_ops->detach(host, segment);
}

/* Counts the teams' segments that rank 1 attaches: they are a header and whole rings. */
static void count_mappings(sim_t *sim)
{
    static host_ops_t ops;
    host_t *host = sim_engine(sim, 1)->env.host;

    sim_ops = host->ops;
    ops = *sim_ops;
    ops.attach = count_attach;
    ops.detach = count_detach;
    host->ops = &ops;
    mapped = most_mapped = attached = 0;
}

Test(team, each_of_many_groups_gets_a_segment_in_its_turn)
{
    for (int size = 4; size <= MEMBERS_MAX; size += 8) {
        static comm_group_t *groups[150][MEMBERS_MAX];
        sim_t *sim = rig_create(0, size);

        count_mappings(sim);
        for (size_t i = 0; i < COUNT_OF(groups); i++) {
            dup_world(sim, size, i + 1, groups[i]);
            reduce_on(sim, groups[i], size, PROVIDER_AFTER_CALLS);
            cr_assert_eq(attached, i, "short-lived so far");
            reduce_on(sim, groups[i], size, 2);
            cr_assert(attached == i + 1 && in_slots(groups[i][0]) && in_slots(groups[i][size - 1]), "group %zu", i);
            cr_assert_leq(coll_quota_used(sim_peek(sim, 0)), sim_peek(sim, 0)->env.settings.coll_quota);
        }
        cr_assert(most_mapped > 32 * MIB && most_mapped <= TEAM_MAPPED_MAX, "%zu", most_mapped);
        reduce_on(sim, groups[0], size, TEAM_RETRY_MIN + 1);
        cr_assert_eq(attached, COUNT_OF(groups) + 1, "the first group is in use again");
        sim_destroy(sim);
    }
}

/* Only rank 1 is short of room, so rank 0 offers a segment only once it has lain idle. */
Test(team, members_agree_when_one_has_spent_its_quota)
{
    sim_t *sim = rig_create(0, 2);
    comm_group_t *groups[2][2];

    sim_engine(sim, 1)->env.settings.coll_quota = RING;
    for (int i = 0; i < 2; i++) {
        dup_world(sim, 2, i + 1, groups[i]);
        reduce_on(sim, groups[i], 2, PROVIDER_AFTER_CALLS + 1);
        for (int rank = 0; rank < 2; rank++)
            cr_assert(in_slots(groups[i][rank]) == (i == 0) && coll_quota_used(sim_peek(sim, rank)) == RING);
    }
    sim_run_for(sim, 3 * TEAM_IDLE);
    reduce_on(sim, groups[1], 2, TEAM_RETRY_MIN + 1);
    cr_assert(in_slots(groups[1][0]) && in_slots(groups[1][1]) && coll_quota_used(sim_peek(sim, 1)) == RING);
    reduce_on(sim, groups[0], 2, 1);
    cr_assert_eq(coll_quota_used(sim_peek(sim, 0)), RING);
    sim_destroy(sim);
}

Test(team, groups_that_compete_for_room_seldom_map)
{
    sim_t *sim = rig_create(0, 2);
    comm_group_t *groups[4][2];

    count_mappings(sim);
    for (int i = 0; i < 4; i++) {
        sim_engine(sim, i % 2)->env.settings.coll_quota = 2 * RING;
        dup_world(sim, 2, i + 1, groups[i]);
    }
    for (int i = 0; i < 4 * 4000; i++)
        reduce_on(sim, groups[i % 4], 2, 1);
    cr_assert(attached >= 4 && attached <= 40, "%zu", attached);
    sim_destroy(sim);
}

/* Each member goes at its own pace, so segments are wanted while they hold slots that some member has yet to read. */
Test(team, no_data_is_lost_when_segments_change_hands)
{
    size_t total = 0, room = 0;

    SIM_EACH_SEED(seed, 8)
    {
        enum {
            GROUPS = 3,
            CALLS = 600,
            LEAD_MAX = 4
        };
        static member_call_t calls[MEMBERS_MAX][CALLS];
        static trial_plan_t plans[CALLS];
        const int size = 2 + (int)(seed % 5);
        sim_t *sim = rig_create(seed % 3 ? 4 * seed : 4 * seed + 2, size);
        comm_group_t *groups[GROUPS][MEMBERS_MAX];
        int made[MEMBERS_MAX] = {0}, on[CALLS];

        rig_force(sim, size, "auto");
        count_mappings(sim);
        for (int rank = 0; rank < size; rank++)
            sim_engine(sim, rank)->env.settings.coll_quota = (1 + sim_below(sim, 2)) * RING;
        for (int i = 0; i < GROUPS; i++)
            dup_world(sim, size, i + 1, groups[i]);
        for (int i = 0; i < CALLS; i++) {
            on[i] = i && sim_below(sim, 25) ? on[i - 1] : (int)sim_below(sim, GROUPS);
            plans[i] = (trial_plan_t){sim_below(sim, 2) ? COLL_BCAST : sim_below(sim, COLL_KINDS), size,
                                      (int)sim_below(sim, size), sim_below(sim, 24) ? sim_below(sim, 100) : 80 * KIB,
                                      .seed = sim_random(sim)};
        }
        for (int left = size * CALLS; left;) {
            int rank = (int)sim_below(sim, size);

            /* Members that drift far apart would never be idle on a group at the same time. */
            for (int other = 0; other < size; other++)
                if (made[other] + LEAD_MAX < made[rank])
                    rank = other;
            for (uint64_t burst = sim_below(sim, 6); burst && made[rank] < CALLS; burst--, left--, made[rank]++)
                member_call(&calls[rank][made[rank]], sim, groups[on[made[rank]]][rank], &plans[made[rank]]);
            sim_run_for(sim, sim_below(sim, 8) ? MILLISECOND : 3 * TEAM_IDLE);
        }
        for (int rank = 0; rank < size; rank++) {
            member_calls_wait(sim, calls[rank], CALLS, RIG_LIMIT);
            for (int i = 0; i < CALLS; i++)
                cr_assert_eq(calls[rank][i].request.status, COMM_OK, "%s", calls[rank][i].cause);
            member_calls_finish(calls[rank], CALLS, true);
        }
        total += attached;
        room += sim_peek(sim, 1)->env.settings.coll_quota / RING;
        sim_destroy(sim);
    }
    cr_assert(getenv("COMMTEST_SEED") || 2 * total > 3 * room, "only %zu segments in room for %zu", total, room);
}

static comm_status_t refuse(host_t *host, uint64_t name, segment_t *segment)
{
    (void)host, (void)name, (void)segment;
    return COMM_ERR_LIMIT;
}

Test(team, members_agree_when_one_cannot_map_the_segment)
{
    sim_t *sim = rig_create(0, 3);
    host_t *host = sim_engine(sim, 2)->env.host;
    host_ops_t ops = *host->ops;
    comm_group_t *groups[3];

    rig_run(sim, &(trial_plan_t){COLL_BARRIER, .size = 3}, 1, false, "contact");
    ops.attach = refuse;
    host->ops = &ops;
    dup_world(sim, 3, 1, groups);
    reduce_on(sim, groups, 3, PROVIDER_AFTER_CALLS + 2);
    for (int rank = 0; rank < 3; rank++) {
        cr_assert_str_eq(rig_route(groups[rank], COLL_BARRIER, 0, COMM_INT8), "p2p");
        cr_assert_eq(coll_quota_used(sim_peek(sim, rank)), sizeof(slots_ring_t), "the world's alone");
    }
    sim_destroy(sim);
}

Test(team, a_small_shmmax_costs_only_the_teams_that_exceed_it)
{
    for (int size = 3; size <= 4; size++) {
        sim_config_t config = sim_config(1, size, size);

        config.segment_max = MIB;
        sim_t *sim = sim_create(&config);
        rig_run(sim, &(trial_plan_t){COLL_ALLREDUCE, size, .length = 100 * KIB, TRIAL_DOUBLES}, 1, true, "small");
        cr_assert_eq(in_slots(sim_world(sim, 1)), size * RING < MIB);
        sim_destroy(sim);
    }
}

Test(team, slots_outlast_their_writer)
{
    sim_t *sim = rig_create(0, 2);
    const trial_plan_t plan = {COLL_BCAST, 2, .length = 100 * KIB};
    comm_group_t *groups[2];
    member_call_t parts[2];

    dup_world(sim, 2, 1, groups);
    reduce_on(sim, groups, 2, PROVIDER_AFTER_CALLS + 1);
    member_call(&parts[0], sim, groups[0], &plan);
    member_calls_wait(sim, parts, 1, SECOND);
    group_free(groups[0]);
    sim_run_for(sim, SECOND);
    member_call(&parts[1], sim, groups[1], &plan);
    member_calls_wait(sim, parts, 2, SECOND);
    cr_assert_eq(parts[1].request.status, COMM_OK, "%s", parts[1].cause);
    member_calls_finish(parts, 2, true);
    sim_destroy(sim);
}

Test(team, a_root_copies_its_own_long_block_while_it_waits)
{
    static const coll_kind_t kinds[] = {COLL_GATHER, COLL_GATHERV, COLL_SCATTER};
    sim_t *sim = rig_create(0, 2);
    comm_group_t *groups[2];

    dup_world(sim, 2, 1, groups);
    reduce_on(sim, groups, 2, PROVIDER_AFTER_CALLS + 1);
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        const trial_plan_t plan = {kinds[i], 2, .length = MIB, .seed = 1};
        member_call_t parts[2];
        const coll_call_t *call = &parts[0].trial.call;

        member_call(&parts[0], sim, groups[0], &plan);
        sim_run_for(sim, 10 * MILLISECOND);
        cr_assert_eq(parts[0].request.status, COMM_PENDING);
        cr_assert_gt(call->length, SLOTS_SPAN_MAX);
        cr_assert_arr_eq((char *)call->out + (call->out_offsets ? call->out_offsets[0] : 0), call->in, call->length);
        member_call(&parts[1], sim, groups[1], &plan);
        member_calls_wait(sim, parts, 2, SECOND);
        cr_assert(parts[0].request.status == COMM_OK && parts[1].request.status == COMM_OK);
        member_calls_finish(parts, 2, true);
    }
    sim_destroy(sim);
}
