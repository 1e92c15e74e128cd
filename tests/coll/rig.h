/* Runs trials of collectives on simulated ranks. */
#ifndef TESTS_COLL_RIG_H
#define TESTS_COLL_RIG_H

#include "coll/coll.h"
#include "coll/trial.h"
#include "sim/sim.h"

#define RIG_LIMIT (20 * SECOND)

/* The seed chooses between one node, a node for each rank, and uneven nodes with ranks in and out of order. */
sim_t *rig_create(uint64_t seed, int ranks);
/* The places of a node's ranks in a synthetic machine, until the next call. Rank r is bound to `width` processors from
 * r * stride on, modulo the ranks. */
const topology_t *rig_places(const char *machine, int ranks, int stride, int width);
/* In the words of coll_force, on every rank. */
void rig_force(sim_t *sim, int ranks, const char *choice);
/* The tree's algorithm for a call whose operator, if any, is a sum; or "p2p". */
const char *rig_route(comm_group_t *group, coll_kind_t kind, size_t length, comm_type_t type);
/* Every member starts all the plans, at moments of its own if `staggered`. Asserts that all end well. */
void rig_run(sim_t *sim, const trial_plan_t *plans, size_t count, bool staggered, const char *label);

#endif
