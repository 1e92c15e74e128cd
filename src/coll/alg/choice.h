/* Which point-to-point algorithm a call takes, by the table and by COMM_COLL_ALGORITHM. */
#ifndef COLL_ALG_CHOICE_H
#define COLL_ALG_CHOICE_H

#include "coll/alg/algorithm.h"

/* What a kind of call is forced to: one of these, or FORCED_ROW plus the first row of the name. */
enum {
    FORCED_AUTO,
    FORCED_P2P,
    FORCED_ROW
};

/* Failure leaves `forced` alone, and sets the thread's error line. */
comm_status_t choice_parse(const char *text, uint8_t forced[COLL_KINDS]);
/* Any value is safe. */
const char *choice_forced_name(uint8_t forced);

const coll_algorithm_t *choice_find(const coll_call_t *call, int members, uint8_t forced);

/* Whether a reduction gives the same bits in any order. */
static inline bool choice_any_order(const kernel_t *kernel)
{
    return !kernel || (!kernel->function && kernel->type <= COMM_UINT64);
}

#endif
