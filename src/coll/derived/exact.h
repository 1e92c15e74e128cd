/*
 * Sums of doubles with no rounding but the last. An accumulator is a fixed-point number that spans every double, and
 * accumulators add as arrays of integers, so neither the order nor the number of members can change the result.
 */
#ifndef COLL_DERIVED_EXACT_H
#define COLL_DERIVED_EXACT_H

#include "proto/engine.h"

enum {
    EXACT_DIGITS = 66 /* of 32 bits, from 2^-1074 up; the last takes all that is carried */
};

typedef struct {
    int64_t digits[EXACT_DIGITS + 1];
    /* Nonzero if there were any. A zero sum is negative only if all its terms were. */
    int64_t nans, infinities[2], signs[2];
} exact_t;

/* Every digit but the last is left in [0, 2^32), so the accumulators of LIMIT_RANKS members add without overflow. */
void exact_accumulate(exact_t *exact, const double *values, size_t count);
/* To nearest, ties to even, whatever the rounding mode. Changes `exact`. */
double exact_round(exact_t *exact);

/* `request` has been through request_init. `own` is copied, and `sum` is written when the request succeeds. */
void exact_start(comm_request_t *request, comm_group_t *group, const exact_t *own, double *sum);

#endif
