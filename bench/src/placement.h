/* Tells whether the cores of two ranks share a cache just now. */
#ifndef RACE_PLACEMENT_H
#define RACE_PLACEMENT_H

#include "bench.h"

#include <stdatomic.h>

enum {
    PROBE_TRIPS = 200
};

/* Seconds for a cache line to cross. Both ranks call it, on one word of shared memory that starts at 0. */
static inline double placement_probe(atomic_uint *ball, int rank)
{
    static unsigned hits;
    double least = 1;

    for (int trial = 0; trial < 3; trial++) {
        const double start = bench_now();
        for (const unsigned end = hits + 2 * PROBE_TRIPS; hits != end; hits += 2) {
            while (atomic_load_explicit(ball, memory_order_acquire) != hits + (unsigned)rank)
                continue;
            atomic_store_explicit(ball, hits + (unsigned)rank + 1, memory_order_release);
        }
        const double each = (bench_now() - start) / (2 * PROBE_TRIPS);
        least = each < least ? each : least;
    }
    return least;
}

#endif
