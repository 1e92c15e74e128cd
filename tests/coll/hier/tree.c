/* The aggregation tree: its layout, its quota, and that it gives the bits that messages give. */
#include "coll/hier/tree.h"
#include "coll/member_call.h"

static const char *route_of(comm_group_t *group, coll_kind_t kind, size_t length, comm_type_t type)
{
    kernel_t kernel;

    cr_assert_eq(kernel_select(type, COMM_SUM, &kernel), COMM_OK);
    const coll_call_t call = {kind, .length = length, .kernel = coll_reduces(kind) ? &kernel : NULL};
    const coll_route_t route = coll_route(group, &call);
    return route.provider ? route.algorithm : "p2p";
}

Test(tree, teams_follow_the_hosts)
{
    static const struct {
        const char *hosts, *teams; /* a digit for each rank */
        bool keeps_order;
    } cases[] = {
        {"11111", "00000", true},
        {"112233", "001122", true},
        {"111222", "000111", false},
        {"1212", "0101", false},
        {"1001", "0120", false},
        {"111122", "000011", false},
        {"111111112222", "000011112222", true},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const int size = (int)strlen(cases[i].hosts);
        char teams[16] = "";
        uint64_t hosts[16];
        tree_layout_t layout;

        for (int rank = 0; rank < size; rank++)
            hosts[rank] = cases[i].hosts[rank] - '0';
        cr_assert(tree_layout_make(&layout, hosts, size, size - 1));
        for (int rank = 0; rank < size; rank++)
            teams[rank] = (char)('0' + layout.team_of[rank]);
        cr_assert_str_eq(teams, cases[i].teams);
        cr_assert_eq(layout.keeps_order, cases[i].keeps_order, "%s", cases[i].hosts);
        cr_assert_eq(layout.members[layout.rank], size - 1);
        tree_layout_destroy(&layout);
    }
}

/* The reference sums doubles in the common order, so passing it is giving the bits of every other algorithm. */
Test(tree, long_calls_stream_through_every_layout)
{
    static const struct {
        int ranks, per_node;
        size_t length;
        const char *floats;
    } cases[] = {
        {2, 2, 30 * KIB, "slots"},     {2, 2, 700 * KIB, "shares"},   {3, 3, MIB, "shares"},
        {7, 7, 100 * KIB, "shares"},   {6, 2, 1100 * KIB, "leaders"}, {5, 3, 1100 * KIB, "p2p"},
        {24, 12, 20 * KIB, "leaders"}, {64, 64, 2 * KIB, "shares"},   {70, 70, KIB, "p2p"},
    };

    SIM_EACH_SEED(seed, COUNT_OF(cases))
    {
        const size_t at = seed % COUNT_OF(cases), length = cases[at].length + 24;
        const int size = cases[at].ranks;
        const sim_config_t config = sim_config(seed, size, cases[at].per_node);
        sim_t *sim = sim_create(&config);

        cr_assert_str_eq(route_of(sim_world(sim, 0), COLL_ALLREDUCE, length, COMM_DOUBLE), cases[at].floats);
        for (coll_kind_t kind = 0; kind < COLL_KINDS; kind++) {
            const bool levels = kind == COLL_BCAST || kind == COLL_REDUCE || kind == COLL_ALLREDUCE;
            trial_plan_t plan = {kind,
                                 size,
                                 (int)sim_below(sim, size),
                                 levels ? length : length / size,
                                 TRIAL_DOUBLES,
                                 (unsigned)sim_random(sim),
                                 .sampled = size > 8,
                                 .seed = seed};

            if (levels || kind == COLL_BARRIER || size == cases[at].per_node)
                rig_run(sim, &plan, 1, true, "tree");
            plan.flavor = (trial_flavor_t[]){TRIAL_INTEGERS, TRIAL_MATRICES, TRIAL_MEAN}[sim_below(sim, 3)];
            if (levels && kind != COLL_BCAST)
                rig_run(sim, &plan, 1, true, "tree");
        }
        cr_assert_str_eq(route_of(sim_world(sim, 0), COLL_ALLREDUCE, length, COMM_DOUBLE), cases[at].floats);
        cr_assert_str_neq(route_of(sim_world(sim, size - 1), COLL_ALLREDUCE, length, COMM_INT32), "p2p");
        sim_destroy(sim);
    }
}

Test(tree, its_algorithms_can_be_forced)
{
    SIM_EACH_SEED(seed, 24)
    {
        const int size = 2 + (int)(seed / 4 % 6);
        const char *name = seed % 2 ? "slots" : "shares";
        const size_t lengths[] = {0, 8, 1000, 300 * KIB};
        sim_t *sim = rig_create(4 * seed, size);

        rig_force(sim, size, name);
        for (size_t i = 0; i < COUNT_OF(lengths); i++) {
            const trial_plan_t plan = {seed & 2 ? COLL_REDUCE : COLL_ALLREDUCE,
                                       size,
                                       (int)sim_below(sim, size),
                                       lengths[i],
                                       sim_below(sim, TRIAL_FLAVORS),
                                       (unsigned)sim_random(sim),
                                       .seed = seed};

            rig_run(sim, &plan, 1, true, name);
            cr_assert_str_eq(route_of(sim_world(sim, 0), plan.kind, plan.length, COMM_DOUBLE), name);
        }
        cr_assert_eq(coll_force(sim_engine(sim, 0), "bcast=shares"), COMM_ERR_CONFIG);
        sim_destroy(sim);
    }
}

/* Scans have no common order; the tree follows the algorithm that it stands in for. */
Test(tree, scans_give_the_bits_of_their_fallback)
{
    SIM_EACH_SEED(seed, 33)
    {
        enum {
            COUNT = 8 * KIB
        };
        static double in[MEMBERS_MAX][COUNT], out[2][MEMBERS_MAX][COUNT];
        const int size = 2 + (int)(seed % 11);
        const size_t length = sizeof(double) * (size_t[]){9, 2 * COUNT / size, COUNT}[seed % 3];
        sim_t *sim = rig_create(0, size);
        comm_request_t requests[MEMBERS_MAX];
        kernel_t kernel;

        cr_assert_eq(kernel_select(COMM_DOUBLE, COMM_SUM, &kernel), COMM_OK);
        memset(out, 0, sizeof out);
        for (int i = 0; i < size * COUNT; i++)
            in[i / COUNT][i % COUNT] = 1.0 / (double)(1 + sim_below(sim, 1000));
        for (int way = 0; way < 2; way++) {
            rig_force(sim, size, way ? "p2p" : "auto");
            for (int rank = 0; rank < size; rank++) {
                request_init(&requests[rank], &sim_engine(sim, rank)->requests);
                coll_start(&requests[rank], sim_world(sim, rank),
                           &(coll_call_t){seed % 2 ? COLL_SCAN : COLL_EXSCAN, .in = in[rank], .out = out[way][rank],
                                          .length = length, .kernel = &kernel});
            }
            for (int rank = 0; rank < size; rank++)
                cr_assert_eq(sim_wait(sim, &requests[rank], RIG_LIMIT), COMM_OK);
        }
        cr_assert_arr_eq(out[0], out[1], sizeof out[0]);
        sim_destroy(sim);
    }
}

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

Test(tree, members_agree_when_one_has_spent_its_quota)
{
    sim_t *sim = rig_create(0, 2);
    comm_group_t *groups[3][2];

    sim_engine(sim, 1)->env.settings.coll_quota = sizeof(slots_ring_t);
    for (int i = 0; i < 3; i++) {
        dup_world(sim, 2, i + 1, groups[i]);
        reduce_on(sim, groups[i], 2, PROVIDER_AFTER_CALLS);
        cr_assert_eq(coll_quota_used(sim_peek(sim, 0)), i == 1 ? sizeof(slots_ring_t) : 0, "short-lived so far");
        reduce_on(sim, groups[i], 2, 2);
        for (int rank = 0; rank < 2; rank++) {
            cr_assert_str_eq(route_of(groups[i][rank], COLL_ALLREDUCE, 64, COMM_DOUBLE), i == 1 ? "p2p" : "slots");
            cr_assert_eq(coll_quota_used(sim_peek(sim, rank)), sizeof(slots_ring_t));
            if (i == 1)
                group_free(groups[0][rank]);
        }
    }
    sim_destroy(sim);
}

static comm_status_t refuse(host_t *host, uint64_t name, segment_t *segment)
{
    (void)host, (void)name, (void)segment;
    return COMM_ERR_LIMIT;
}

Test(tree, members_agree_when_one_cannot_map_the_segment)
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
        cr_assert_str_eq(route_of(groups[rank], COLL_BARRIER, 0, COMM_INT8), "p2p");
        cr_assert_eq(coll_quota_used(sim_peek(sim, rank)), sizeof(slots_ring_t), "the world's alone");
    }
    sim_destroy(sim);
}

Test(tree, slots_outlast_their_writer)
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
