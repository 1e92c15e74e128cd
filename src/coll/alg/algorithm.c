#include "coll/alg/algorithm.h"

#include "coll/alg/builders.h"

enum {
    FEW = 3,   /* members among whom a tree saves no round */
    MANY = 64, /* members beyond which talking to each needs a long message to pay for it */
};

/* The ring departs from the common order, so where that shows in the bits, "direct" is the bandwidth-optimal one. */
/* clang-format off */
#define REDUCE_SCATTER_ROWS(kind)                                                                   \
    {kind, "direct",  reduce_scatter_direct,  .max_members = FEW},                                  \
    {kind, "halving", reduce_scatter_halving, .max_length = 16 * KIB},                              \
    {kind, "ring",    reduce_scatter_ring,    .needs = NEEDS_COMMUTATIVE},                          \
    {kind, "direct",  reduce_scatter_direct,  .needs = 0}

#define SCAN_ROWS(kind)                                                                             \
    {kind, "doubling", scan_doubling, .max_length = 128 * KIB},                                     \
    {kind, "doubling", scan_doubling, .max_length = 4 * MIB, .min_members = MANY},                  \
    {kind, "chain",    scan_chain,    .needs = 0}

const coll_algorithm_t coll_algorithms[] = {
    {COLL_BARRIER,    "dissemination", barrier_dissemination, .needs = 0},

    {COLL_BCAST,      "binomial", bcast_binomial,     .max_length = 64 * KIB},
    {COLL_BCAST,      "binomial", bcast_binomial,     .max_members = 2},
    {COLL_BCAST,      "scatter",  bcast_scatter,      .needs = 0},

    {COLL_GATHER,     "binomial", gather_binomial,    .max_length = 4 * KIB, .min_members = FEW + 1},
    {COLL_GATHER,     "linear",   gather_linear,      .needs = 0},
    {COLL_GATHERV,    "binomial", gatherv_binomial,   .min_members = 32},
    {COLL_GATHERV,    "linear",   gather_linear,      .needs = 0},

    {COLL_SCATTER,    "binomial", scatter_binomial,   .max_length = 4 * KIB, .min_members = FEW + 1},
    {COLL_SCATTER,    "linear",   scatter_linear,     .needs = 0},
    {COLL_SCATTERV,   "binomial", scatterv_binomial,  .min_members = 32},
    {COLL_SCATTERV,   "linear",   scatter_linear,     .needs = 0},

    {COLL_ALLGATHER,  "bruck",    allgather_bruck,    .max_length = 32 * KIB, .min_members = FEW + 1},
    {COLL_ALLGATHER,  "ring",     allgather_ring,     .needs = 0},
    {COLL_ALLGATHERV, "bruck",    allgatherv_bruck,   .max_length = 8 * KIB, .min_members = FEW + 1},
    {COLL_ALLGATHERV, "ring",     allgather_ring,     .needs = 0},

    {COLL_ALLTOALL,   "bruck",    alltoall_bruck,     .max_length = 256, .min_members = 8},
    {COLL_ALLTOALL,   "pairwise", alltoall_pairwise,  .needs = 0},
    {COLL_ALLTOALLV,  "sparse",   alltoallv_sparse,   .min_members = 32},
    {COLL_ALLTOALLV,  "pairwise", alltoall_pairwise,  .needs = 0},

    {COLL_REDUCE,     "binomial", reduce_binomial,    .max_length = 64 * KIB},
    {COLL_REDUCE,     "binomial", reduce_binomial,    .max_members = 4},
    {COLL_REDUCE,     "halving",  reduce_halving,     .needs = NEEDS_POWER_OF_TWO},
    {COLL_REDUCE,     "halving",  reduce_halving,     .max_length = 512 * KIB},
    {COLL_REDUCE,     "halving",  reduce_halving,     .max_length = 32 * MIB, .min_members = MANY},
    {COLL_REDUCE,     "direct",   reduce_direct,      .needs = 0},

    {COLL_ALLREDUCE,  "doubling", allreduce_doubling, .max_length = 8 * KIB},
    {COLL_ALLREDUCE,  "halving",  allreduce_halving,  .needs = NEEDS_POWER_OF_TWO},
    {COLL_ALLREDUCE,  "halving",  allreduce_halving,  .max_length = 256 * KIB},
    {COLL_ALLREDUCE,  "halving",  allreduce_halving,  .max_length = 32 * MIB, .min_members = MANY},
    {COLL_ALLREDUCE,  "ring",     allreduce_ring,     .needs = NEEDS_COMMUTATIVE},
    {COLL_ALLREDUCE,  "direct",   allreduce_direct,   .needs = 0},

    REDUCE_SCATTER_ROWS(COLL_REDUCE_SCATTER),
    REDUCE_SCATTER_ROWS(COLL_REDUCE_SCATTERV),
    SCAN_ROWS(COLL_SCAN),
    SCAN_ROWS(COLL_EXSCAN),
};
/* clang-format on */

const size_t coll_algorithm_count = COUNT_OF(coll_algorithms);

const tree_algorithm_info_t tree_algorithms[TREE_ALGORITHMS] = {
    [TREE_SLOTS] = {"slots", "in the tree, where the group is one team", ~0U},
    [TREE_SHARES] = {"shares", "likewise, for a long vector", 1U << COLL_REDUCE | 1U << COLL_ALLREDUCE},
    [TREE_LEADERS] = {"leaders", "in the tree, over several teams",
                      1U << COLL_BARRIER | 1U << COLL_BCAST | 1U << COLL_REDUCE | 1U << COLL_ALLREDUCE},
};
