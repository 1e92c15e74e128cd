#include "coll/alg/algorithm.h"

#include "coll/alg/builders.h"

/* "direct" costs what "ring" does and keeps the common order, but it connects every member with every other. */
/* clang-format off */
const coll_algorithm_t coll_algorithms[] = {
    {COLL_BARRIER,         "dissemination", barrier_dissemination,  cost_dissemination,          false},

    {COLL_BCAST,           "binomial",      bcast_binomial,         cost_bcast_binomial,         false},
    {COLL_BCAST,           "scatter",       bcast_scatter,          cost_bcast_scatter,          false},

    {COLL_GATHER,          "linear",        gather_linear,          cost_gather_linear,          false},
    {COLL_GATHER,          "binomial",      gather_binomial,        cost_gather_binomial,        false},
    {COLL_GATHERV,         "linear",        gather_linear,          cost_gather_linear,          false},
    {COLL_GATHERV,         "binomial",      gatherv_binomial,       cost_gatherv_binomial,       false},

    {COLL_SCATTER,         "linear",        scatter_linear,         cost_gather_linear,          false},
    {COLL_SCATTER,         "binomial",      scatter_binomial,       cost_gather_binomial,        false},
    {COLL_SCATTERV,        "linear",        scatter_linear,         cost_gather_linear,          false},
    {COLL_SCATTERV,        "binomial",      scatterv_binomial,      cost_gatherv_binomial,       false},

    {COLL_ALLGATHER,       "ring",          allgather_ring,         cost_allgather_ring,         false},
    {COLL_ALLGATHER,       "bruck",         allgather_bruck,        cost_allgather_bruck,        false},
    {COLL_ALLGATHERV,      "ring",          allgather_ring,         cost_allgather_ring,         false},
    {COLL_ALLGATHERV,      "bruck",         allgatherv_bruck,       cost_allgatherv_bruck,       false},

    {COLL_ALLTOALL,        "pairwise",      alltoall_pairwise,      cost_alltoall_pairwise,      false},
    {COLL_ALLTOALL,        "bruck",         alltoall_bruck,         cost_alltoall_bruck,         false},
    {COLL_ALLTOALLV,       "pairwise",      alltoall_pairwise,      cost_alltoall_pairwise,      false},
    {COLL_ALLTOALLV,       "sparse",        alltoallv_sparse,       cost_alltoallv_sparse,       false},

    {COLL_REDUCE,          "binomial",      reduce_binomial,        cost_reduce_binomial,        false},
    {COLL_REDUCE,          "halving",       reduce_halving,         cost_reduce_halving,         false},
    {COLL_REDUCE,          "direct",        reduce_direct,          cost_reduce_direct,          false},

    {COLL_ALLREDUCE,       "doubling",      allreduce_doubling,     cost_allreduce_doubling,     false},
    {COLL_ALLREDUCE,       "halving",       allreduce_halving,      cost_allreduce_halving,      false},
    {COLL_ALLREDUCE,       "ring",          allreduce_ring,         cost_allreduce_ring,         true},
    {COLL_ALLREDUCE,       "direct",        allreduce_direct,       cost_allreduce_ring,         false},

    {COLL_REDUCE_SCATTER,  "ring",          reduce_scatter_ring,    cost_reduce_scatter_ring,    true},
    {COLL_REDUCE_SCATTER,  "direct",        reduce_scatter_direct,  cost_reduce_scatter_ring,    false},
    {COLL_REDUCE_SCATTER,  "halving",       reduce_scatter_halving, cost_reduce_scatter_halving, false},
    {COLL_REDUCE_SCATTERV, "ring",          reduce_scatter_ring,    cost_reduce_scatter_ring,    true},
    {COLL_REDUCE_SCATTERV, "direct",        reduce_scatter_direct,  cost_reduce_scatter_ring,    false},
    {COLL_REDUCE_SCATTERV, "halving",       reduce_scatter_halving, cost_reduce_scatter_halving, false},

    {COLL_SCAN,            "doubling",      scan_doubling,          cost_scan_doubling,          false},
    {COLL_SCAN,            "chain",         scan_chain,             cost_scan_chain,             false},
    {COLL_EXSCAN,          "doubling",      scan_doubling,          cost_scan_doubling,          false},
    {COLL_EXSCAN,          "chain",         scan_chain,             cost_scan_chain,             false},
};
/* clang-format on */

const size_t coll_algorithm_count = COUNT_OF(coll_algorithms);

const tree_algorithm_info_t tree_algorithms[TREE_ALGORITHMS] = {
    [TREE_SLOTS] = {"slots", "in the tree, where the group is one team", ~0U},
    [TREE_SHARES] = {"shares", "likewise, for a long vector", 1U << COLL_REDUCE | 1U << COLL_ALLREDUCE},
    [TREE_LEADERS] = {"leaders", "in the tree, over several teams",
                      1U << COLL_BARRIER | 1U << COLL_BCAST | 1U << COLL_REDUCE | 1U << COLL_ALLREDUCE},
};
