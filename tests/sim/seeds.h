/* The loop of a property test. */
#ifndef SIM_SEEDS_H
#define SIM_SEEDS_H

#include "base/util.h"

/* Runs its body for seeds 1 to `count`, to COMMTEST_SEEDS if that is set, or for COMMTEST_SEED alone. With both, it
 * runs so many from that one on. A process that ends inside the body, by a fatal assertion or a crash, prints the seed.
 */
#define SIM_EACH_SEED(seed, count) for (uint64_t seed = 0, seed##_turn = 0; sim_next_seed(&seed, seed##_turn++, count);)
bool sim_next_seed(uint64_t *seed, uint64_t turn, uint64_t count);

#endif
