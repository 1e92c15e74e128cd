/* The builders that the table of algorithms lists, one file to a collective. Costs are for P members and N bytes. */
#ifndef COLL_ALG_BUILDERS_H
#define COLL_ALG_BUILDERS_H

#include "coll/alg/phase.h"

/* What a pass takes of a vector. A reduce works in scratch, and an allreduce may stage its messages there. */
#define REDUCE_SLICE MIB
#define ALLREDUCE_SLICE (4 * MIB)
/* Short, since the last member of a chain waits for one slice at every member before it. */
#define CHAIN_SLICE (64 * KIB)

typedef void builder_fn(schedule_t *schedule, const coll_call_t *call);

builder_fn barrier_dissemination;
builder_fn bcast_binomial, bcast_scatter;
builder_fn gather_binomial, gatherv_binomial, gather_linear;
builder_fn scatter_binomial, scatterv_binomial, scatter_linear;
builder_fn allgather_bruck, allgatherv_bruck, allgather_ring;
builder_fn alltoall_bruck, alltoall_pairwise, alltoallv_sparse;
builder_fn reduce_binomial, reduce_halving, reduce_direct;
builder_fn allreduce_doubling, allreduce_halving, allreduce_ring, allreduce_direct;
builder_fn reduce_scatter_halving, reduce_scatter_ring, reduce_scatter_direct;
builder_fn scan_doubling, scan_chain;
builder_fn exchange_direct;

/* The members with whom an alltoall exchanges at once. Few long blocks keep a link busy, and more would congest it. */
static inline size_t alltoall_partners(size_t longest)
{
    return longest > 8 * KIB ? 4 : SCHEDULE_WINDOW / 2;
}

#endif
