/* Every algorithm against the plain reference, on simulated ranks. */
#include <criterion/criterion.h>
#include <stdio.h>

#include "coll/alg/algorithm.h"
#include "coll/rig.h"

enum {
    RANKS_MAX = 17,
    OUTSTANDING = 4
};

static trial_plan_t draw_plan(sim_t *sim, coll_kind_t kind, int size, size_t length)
{
    const unsigned in_place[] = {0, ~0U, (unsigned)sim_random(sim)};

    return (trial_plan_t){.kind = kind,
                          .size = size,
                          .root = (int)sim_below(sim, size),
                          .length = length,
                          .flavor = sim_below(sim, TRIAL_FLAVORS),
                          .in_place = in_place[sim_below(sim, 3)],
                          .seed = sim_random(sim),
                          .packed = sim_below(sim, 2) ? 0 : (unsigned)sim_random(sim),
                          .in_calls = sim_below(sim, 2)};
}

static const coll_algorithm_t *force_row(sim_t *sim, int size, size_t index)
{
    const coll_algorithm_t *row = &coll_algorithms[index];
    char choice[64];

    snprintf(choice, sizeof(choice), "p2p,%s=%s", coll_kind_name(row->kind), row->name);
    rig_force(sim, size, choice);
    return row;
}

Test(algorithms, each_row_on_every_size)
{
    SIM_EACH_SEED(seed, 2 * RANKS_MAX)
    {
        int size = 1 + (int)(seed % RANKS_MAX);
        sim_t *sim = rig_create(seed, size);

        for (size_t index = 0; index < coll_algorithm_count; index++) {
            const coll_algorithm_t *row = force_row(sim, size, index);
            const size_t lengths[] = {0, 1 + sim_below(sim, 24), sim_below(sim, 300), sim_below(sim, 8000 / size)};
            trial_plan_t plans[OUTSTANDING];

            for (size_t i = 0; i < OUTSTANDING; i++) {
                plans[i] = draw_plan(sim, row->kind, size, lengths[(i + seed) % OUTSTANDING]);
                plans[i].any_order = row->own_order;
            }
            rig_run(sim, plans, OUTSTANDING, true, row->name);
        }
        sim_destroy(sim);
    }
}

/* Long enough for a second pass, with a short last slice. */
static size_t long_length(coll_kind_t kind, int size)
{
    if (kind == COLL_REDUCE || kind == COLL_ALLREDUCE)
        return (size == 2 ? 4 * MIB : (size_t)MAX(size, 4) * 256 * KIB) + 100;
    return (kind == COLL_ALLTOALL || kind == COLL_ALLTOALLV) && size < 4 ? 4 * MIB : 256 * KIB + 36;
}

Test(algorithms, each_row_in_several_passes)
{
    SIM_EACH_SEED(seed, 3)
    {
        int size = (int[]){6, 2, 5, 3, 4}[seed % 5];
        sim_t *sim = rig_create(seed + 1, size);

        for (size_t index = 0; index < coll_algorithm_count; index++) {
            const coll_algorithm_t *row = force_row(sim, size, index);
            trial_plan_t plan = draw_plan(sim, row->kind, size, long_length(row->kind, size));

            plan.any_order = row->own_order;
            rig_run(sim, &plan, 1, true, row->name);
        }
        sim_destroy(sim);
    }
}

static bool is_provided(sim_t *sim, const trial_plan_t *plan)
{
    trial_t trial;
    kernel_t kernel;
    bool provided;

    trial_prepare(&trial, plan, 0);
    if (coll_reduces(plan->kind) && kernel_select(trial.type, trial.op, &kernel) == COMM_OK)
        trial.call.kernel = &kernel;
    provided = coll_route(sim_world(sim, 0), &trial.call).provider != NULL;
    trial_finish(&trial);
    return provided;
}

/* Lengths that wrap round its slots, and that take several segments between the leaders of nodes. */
Test(algorithms, the_tree_streams_long_messages)
{
    int provided[2] = {0}; /* on one node, and on several */

    SIM_EACH_SEED(seed, 8)
    {
        int size = 2 + (int)(seed % 7);
        sim_t *sim = rig_create(seed % 2 ? 4 * seed : 4 * seed + 2 + seed / 2 % 2, size);

        for (coll_kind_t kind = 0; kind < COLL_KINDS; kind++) {
            bool whole = kind == COLL_BCAST || kind == COLL_REDUCE || kind == COLL_ALLREDUCE;
            trial_plan_t plan = draw_plan(sim, kind, size, (whole ? MIB : MIB / 2 / size) + sim_below(sim, 9999));

            if (is_provided(sim, &plan)) {
                provided[seed % 2 == 0]++;
                rig_run(sim, &plan, 1, true, "tree");
            }
        }
        sim_destroy(sim);
    }
    cr_assert(getenv("COMMTEST_SEED") || getenv("COMMTEST_SEEDS") || (provided[0] && provided[1]));
}

/* With "auto" the providers take what they can. Kinds and lengths mix, so one call's algorithm follows another's. */
Test(algorithms, the_default_choice_on_every_size)
{
    SIM_EACH_SEED(seed, 4 * RANKS_MAX)
    {
        int size = 1 + (int)(seed % RANKS_MAX);
        const char *choice = seed % 5 ? "auto" : "p2p";
        sim_t *sim = rig_create(seed, size);
        trial_plan_t plans[2 * COLL_KINDS];

        rig_force(sim, size, choice);
        for (size_t i = 0; i < COUNT_OF(plans); i++) {
            coll_kind_t kind = i % 2 ? i / 2 : sim_below(sim, COLL_KINDS);
            size_t longest = MIB / (size_t)(size * size * (kind == COLL_ALLREDUCE || kind == COLL_BCAST ? 1 : 8));

            plans[i] = draw_plan(sim, kind, size, sim_below(sim, 1 + (longest >> sim_below(sim, 12))));
        }
        rig_run(sim, plans, COUNT_OF(plans), true, choice);
        cr_assert(sim_finalize(sim, RIG_LIMIT));
        sim_destroy(sim);
    }
}
