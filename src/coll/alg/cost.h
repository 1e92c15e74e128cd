/*
 * The cost model that chooses among the point-to-point algorithms. Its unit is the time in which a link carries one
 * byte, which makes the figures nearly the same for slow and fast networks. They are constants, since every member
 * must choose alike and results must repeat. tests/coll/alg/model.c checks each formula against the simulator.
 */
#ifndef COLL_ALG_COST_H
#define COLL_ALG_COST_H

#include "base/util.h"

typedef struct {
    double latency;   /* of a message, one way */
    double overhead;  /* for which a message keeps its sender, and its receiver, from the next */
    double eager_max; /* a longer message takes a round trip first */
    double compute;   /* to copy or to reduce a byte */
    double crowding;  /* more for a byte when all send to distant ranks at once, and so share NICs and switches */
} cost_model_t;

extern const cost_model_t cost_model;

/* Until the last member has finished. `length` is as in algorithm.h. */
typedef double cost_fn(const cost_model_t *model, int members, double length);

cost_fn cost_dissemination;
cost_fn cost_bcast_binomial, cost_bcast_scatter;
/* Of a gather, and of a scatter, which is its mirror image. */
cost_fn cost_gather_binomial, cost_gatherv_binomial, cost_gather_linear;
cost_fn cost_allgather_bruck, cost_allgatherv_bruck, cost_allgather_ring;
cost_fn cost_alltoall_bruck, cost_alltoall_pairwise, cost_alltoallv_sparse;
cost_fn cost_reduce_binomial, cost_reduce_halving, cost_reduce_direct;
cost_fn cost_allreduce_doubling, cost_allreduce_halving, cost_allreduce_ring;
cost_fn cost_reduce_scatter_halving, cost_reduce_scatter_ring;
cost_fn cost_scan_doubling, cost_scan_chain;

#endif
