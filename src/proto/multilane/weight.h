/* Fixed-point weights, and the split of a length by them. Pure arithmetic. */
#ifndef PROTO_MULTILANE_WEIGHT_H
#define PROTO_MULTILANE_WEIGHT_H

#include <comm/lanes.h>

#include "base/limits.h"
#include "proto/memory/layout.h"

#define WEIGHT_ONE ((uint32_t)1 << COMM_WEIGHT_SHIFT)

/* A lane's rate and limits. The fragment limits are multiples of LAYOUT_GRAIN. */
typedef struct {
    double rate; /* positive, in any unit */
    size_t smallest, largest;
} weight_input_t;

typedef struct {
    uint32_t weight, weight_sum; /* the sums run up to and including this lane */
    size_t smallest, largest, largest_sum;
} weight_t;

typedef struct {
    size_t count, heaviest;
    weight_t lanes[LIMIT_LANES];
} weights_t;

/* Weights are at least 1, and sum to exactly WEIGHT_ONE. `count` may be 0. */
void weights_set(weights_t *weights, const weight_input_t *inputs, size_t count);
/* The shares sum to `length`. The heaviest lane also takes those below their lane's smallest fragment, and the odd
 * bytes, so that all the others are multiples of LAYOUT_GRAIN. There must be a lane. */
void weights_split(const weights_t *weights, size_t length, size_t shares[LIMIT_LANES]);

#endif
