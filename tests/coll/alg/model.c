/*
 * The cost model against the simulator, on a network with the model's own figures and a rank to a node. The simulator
 * charges nothing for copying, reducing or crowding, so those terms are left out here. Set COMMTEST_SEEDS for all
 * algorithms and longer messages at the larger sizes, which takes a minute or two.
 */
#include <criterion/criterion.h>
#include <stdio.h>

#include "coll/alg/algorithm.h"
#include "coll/rig.h"

enum {
    RANKS_MAX = 4096
};

#define BYTES_MAX 150e6
/* A prediction is within this factor, and the chosen algorithm within the next of the best. */
#define TOLERANCE 2.0
#define REGRET 1.5

static size_t lengths[2][RANKS_MAX], offsets[RANKS_MAX];
static comm_request_t requests[RANKS_MAX];
static char *in, *out; /* all ranks share them, since only the time is looked at */

/* In nanoseconds, which at this rate are the model's unit. In an alltoallv half the blocks are empty. */
static double simulate(sim_t *sim, int ranks, const coll_algorithm_t *row, size_t length)
{
    const nanos_t start = sim_now(sim);
    kernel_t kernel;

    cr_assert_eq(kernel_select(COMM_UINT8, COMM_SUM, &kernel), COMM_OK);
    for (int rank = 0; rank < ranks; rank++) {
        offsets[rank] = rank * length;
        lengths[0][rank] = row->kind == COLL_ALLTOALLV && rank % 2 ? 0 : length;
        lengths[1][rank] = length - lengths[0][rank];
    }
    for (int rank = 0; rank < ranks; rank++) {
        coll_call_t call = {row->kind, .in = row->kind == COLL_BCAST ? out : in, .out = out, .length = length,
                            .kernel = coll_reduces(row->kind) ? &kernel : NULL};

        if (coll_is_uneven(row->kind) && !coll_gathers(row->kind))
            call.in_lengths = lengths[row->kind == COLL_ALLTOALLV && rank % 2], call.in_offsets = offsets;
        if (coll_is_uneven(row->kind) && (coll_gathers(row->kind) || row->kind == COLL_ALLTOALLV))
            call.out_lengths = lengths[row->kind == COLL_ALLTOALLV && rank % 2], call.out_offsets = offsets;
        request_init(&requests[rank], &sim_engine(sim, rank)->requests);
        coll_start(&requests[rank], sim_world(sim, rank), &call);
    }
    for (int rank = 0; rank < ranks; rank++)
        cr_assert_eq(sim_wait(sim, &requests[rank], RIG_LIMIT), COMM_OK);
    return (double)(sim_now(sim) - start);
}

/* Runs with too many connections or bytes are left out, for the sake of time. */
static bool is_affordable(const coll_algorithm_t *row, int ranks, size_t length)
{
    const double scale = getenv("COMMTEST_SEEDS") ? 1 : 1.0 / 12;
    const int levels = 32 - __builtin_clz(ranks);
    const bool tree = strstr("binomial chain", row->name);
    const bool all_pairs = strstr("ring direct pairwise sparse", row->name);
    const bool all_blocks = (row->kind >= COLL_ALLGATHER && row->kind <= COLL_ALLTOALLV) ||
                            row->kind == COLL_REDUCE_SCATTER || row->kind == COLL_REDUCE_SCATTERV;
    const double blocks = (double)ranks * (all_blocks ? ranks : 1);
    const bool repeats = strcmp(row->name, "doubling") == 0 || (row->kind == COLL_ALLTOALL && !all_pairs);

    return (double)ranks * (all_pairs ? ranks
                            : tree    ? 1
                                      : levels) <=
               60e3 * scale &&
           blocks * (double)MAX(length, 8) * (repeats ? levels : 1) <= BYTES_MAX * scale / (ranks < 1000 ? 2 : 1);
}

/* Returns the number of runs. */
static int check_kind(sim_t *sim, int ranks, const coll_algorithm_t *first, size_t length)
{
    cost_model_t model = cost_model;
    double best = 0, chosen = 0, least = 0;
    char choice[64];
    int runs = 0;

    model.compute = model.crowding = 0;
    for (const coll_algorithm_t *row = first; row < coll_algorithms + coll_algorithm_count && row->kind == first->kind;
         row++) {
        const double predicted = row->cost(&model, ranks, (double)length);
        double took = 0;

        if (is_affordable(row, ranks, length)) {
            snprintf(choice, sizeof choice, "%s=%s", coll_kind_name(row->kind), row->name);
            rig_force(sim, ranks, choice);
            /* The model is of a warm network: the first runs may have to dial, and to widen the lanes' windows. */
            took = simulate(sim, ranks, row, length);
            for (int tries = 0; tries < 4 && took > 1.2 * predicted; tries++) {
                const double again = simulate(sim, ranks, row, length);

                took = MIN(took, again);
            }
            cr_expect(took < predicted * TOLERANCE && predicted < took * TOLERANCE,
                      "%s of %zu among %d: predicted %.0f, took %.0f", choice, length, ranks, predicted, took);
            best = runs++ ? MIN(best, took) : took;
        }
        if (row == first || predicted < least) {
            least = predicted;
            chosen = took;
        }
    }
    cr_expect(chosen <= best * REGRET, "%s of %zu among %d: the choice took %.0f, the best %.0f",
              coll_kind_name(first->kind), length, ranks, chosen, best);
    return runs;
}

static void check(int ranks, size_t step)
{
    sim_config_t config = sim_config(1, ranks, 1);
    int runs = 0;

    config.rail[0] =
        (sim_rail_t){.rate = SECOND, .delay = (nanos_t)cost_model.latency, .overhead = (size_t)cost_model.overhead};
    config.settings.unexpected_limit = 16384 * MIB; /* the model knows nothing of credit */
    sim_t *sim = sim_create(&config);
    in = calloc(1, (size_t)BYTES_MAX);
    out = calloc(1, (size_t)BYTES_MAX);
    cr_assert(in && out);
    for (const coll_algorithm_t *row = coll_algorithms; row < coll_algorithms + coll_algorithm_count; row++) {
        const coll_kind_t kind = row->kind;
        /* These are chosen with no knowledge of the lengths, or are the twin of another kind. */
        const bool sized =
            kind != COLL_BARRIER && kind != COLL_GATHERV && kind != COLL_SCATTERV && kind != COLL_ALLTOALLV;
        const bool twin = kind == COLL_REDUCE_SCATTERV || kind == COLL_EXSCAN;

        for (size_t length = 8;
             (row == coll_algorithms || kind != row[-1].kind) && !twin && length <= (sized ? 4 * MIB : 8);
             length *= step)
            runs += check_kind(sim, ranks, row, kind == COLL_BARRIER ? 0 : length);
    }
    cr_assert_geq(runs, 6);
    sim_destroy(sim);
    free(in);
    free(out);
}

Test(model, holds_among_few)
{
    check(4, 4);
    check(7, 4);
    check(16, 8);
}

Test(model, holds_among_many)
{
    check(50, 8);
    check(128, 32);
}

Test(model, holds_among_thousands)
{
    if (getenv("COMMTEST_SEEDS"))
        check(1000, 64);
    check(RANKS_MAX, 64);
}
