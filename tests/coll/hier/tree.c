/* The aggregation tree: that it gives the bits that messages give, on every layout. */
#include "coll/hier/tree.h"
#include "coll/member_call.h"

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

        cr_assert_str_eq(rig_route(sim_world(sim, 0), COLL_ALLREDUCE, length, COMM_DOUBLE), cases[at].floats);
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
            plan.packed = kind == COLL_BCAST ? ~2U : 0;
            if (levels)
                rig_run(sim, &plan, 1, true, "tree");
        }
        cr_assert_str_eq(rig_route(sim_world(sim, 0), COLL_ALLREDUCE, length, COMM_DOUBLE), cases[at].floats);
        cr_assert_str_neq(rig_route(sim_world(sim, size - 1), COLL_ALLREDUCE, length, COMM_INT32), "p2p");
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
            cr_assert_str_eq(rig_route(sim_world(sim, 0), plan.kind, plan.length, COMM_DOUBLE), name);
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

static topology_t place_of_rank;
static size_t placed[512];

static topology_t give_place(void)
{
    return place_of_rank;
}

static void count_placement(const topology_t *topology, void *pages, size_t length)
{
    cr_assert(pages && length >= 2 * sizeof(slots_ring_t));
    placed[topology->domains[TOPOLOGY_NUMA] - 1]++;
}

/* Doubles are checked against the common order, so they have the same bits on every layout and in every run. */
Test(tree, calls_run_over_the_levels_of_a_machine)
{
    static const struct {
        const char *machine;
        int ranks, per_node;
        const char *floats;
        size_t segments[2]; /* on NUMA nodes 0 and 1, of all hosts */
    } cases[] = {
        {"pack:2 numa:1 l3:3 core:4 pu:1", 24, 24, "leaders", {4, 3}},
        {"pack:2 numa:1 l3:2 core:6 pu:1", 24, 24, "slots", {3, 2}},
        {"pack:2 numa:1 l3:3 core:4 pu:1", 48, 24, "leaders", {10, 8}},
        {"pack:2 numa:1 l3:3 core:3 pu:1", 35, 18, "p2p", {8, 6}},
        {"pack:2 numa:4 l3:8 core:8 pu:1", 512, 512, "leaders", {10, 9}},
    };

    SIM_EACH_SEED(seed, COUNT_OF(cases))
    {
        const size_t at = seed % COUNT_OF(cases);
        const int size = cases[at].ranks;
        const sim_config_t config = sim_config(seed, size, cases[at].per_node);
        sim_t *sim = sim_create(&config);
        const topology_t *places = rig_places(cases[at].machine, cases[at].per_node, 1, 1);

        rig_force(sim, size, "auto");
        memset(placed, 0, sizeof placed);
        for (int rank = 0; rank < size; rank++) {
            place_of_rank = places[rank % cases[at].per_node];
            place_of_rank.place = count_placement;
            coll_locate(sim_engine(sim, rank), give_place);
        }
        rig_run(sim, &(trial_plan_t){COLL_BARRIER, .size = size}, 1, true, "first");
        cr_assert_str_eq(rig_route(sim_world(sim, 1), COLL_ALLREDUCE, 64, COMM_DOUBLE), cases[at].floats);
        cr_assert_str_eq(rig_route(sim_world(sim, 1), COLL_ALLREDUCE, 64, COMM_INT32), "leaders");
        for (int i = 0; i < (size > 64 ? 6 : size > 24 ? 21 : 24); i++) {
            const trial_plan_t plan = {(coll_kind_t[]){COLL_BCAST, COLL_REDUCE, COLL_ALLREDUCE}[i % 3],
                                       size,
                                       (int)sim_below(sim, size),
                                       i >= 21 ? MIB + 24 : sim_below(sim, 2000),
                                       i < 3 ? TRIAL_DOUBLES : sim_below(sim, TRIAL_FLAVORS),
                                       (unsigned)sim_random(sim),
                                       .sampled = size > 64,
                                       .seed = seed + i};

            rig_force(sim, size, i < 12 ? "auto" : "leaders");
            rig_run(sim, &plan, 1, true, "levels");
        }
        cr_assert(placed[0] == cases[at].segments[0] && placed[1] == cases[at].segments[1], "%zu, %zu", placed[0],
                  placed[1]);
        sim_destroy(sim);
    }
}
