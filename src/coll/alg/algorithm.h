/*
 * The table of algorithms, and the choice among them. A call takes the row of its kind that costs least (cost.h), and
 * of equals the first.
 *
 * Reduce, allreduce and reduce-scatter combine in one order, whatever the algorithm, root, length and lanes, so that
 * they all give the same bits. With 2^k + r members, r < 2^k, the first 2r combine in pairs: 0 with 1, 2 with 3.
 * That leaves 2^k values, and neighbours among them combine in pairs until one is left. The lower ranks are always
 * on the left. Recursive doubling, and recursive halving that starts with the nearest partner, keep this order.
 */
#ifndef COLL_ALG_ALGORITHM_H
#define COLL_ALG_ALGORITHM_H

#include "coll/alg/cost.h"
#include "coll/sched/schedule.h"

/* A scan of up to this many bytes from all members is by doubling, so that the slots can give the same bits. */
#define SCAN_DOUBLING_MAX (128 * KIB)

typedef struct {
    coll_kind_t kind;
    const char *name; /* one word, for the setting */
    /* There are at least two members. The length may be 0, and the buffers then NULL. */
    void (*build)(schedule_t *schedule, const coll_call_t *call);
    /* The length is the call's, but the mean block in allgatherv and reduce_scatterv, and 0 where members do not know
     * each other's. */
    cost_fn *cost;
    /* It departs from the order above, so it needs an operator that commutes. Unless forced, it is taken only where no
     * order changes the bits. */
    bool own_order;
} coll_algorithm_t;

extern const coll_algorithm_t coll_algorithms[];
extern const size_t coll_algorithm_count;

/* The algorithms of the shared-memory provider, which come before those above. See shm/slots.h and hier/tree.h. */
typedef enum {
    TREE_SLOTS,
    TREE_SHARES,
    TREE_LEADERS,
    TREE_ALGORITHMS
} tree_algorithm_t;

typedef struct {
    const char *name, *when;
    unsigned kinds; /* a bit for each */
} tree_algorithm_info_t;

extern const tree_algorithm_info_t tree_algorithms[TREE_ALGORITHMS];

/* What a kind of call is forced to: one of these, or FORCED_ROW plus a row. */
enum {
    FORCED_AUTO,
    FORCED_TREE, /* plus a tree_algorithm_t */
    FORCED_P2P = FORCED_TREE + TREE_ALGORITHMS,
    FORCED_ROW
};

/* Failure leaves `forced` alone, and sets the thread's error line. */
comm_status_t choice_parse(const char *text, uint8_t forced[COLL_KINDS]);
/* Any value is safe. */
const char *choice_forced_name(uint8_t forced);

/* The value that forces that algorithm on a kind, or -1 if the kind has none of the name. */
int choice_named(coll_kind_t kind, const char *name);
/* The row that costs least; one with an order of its own only if `any_order`. There are at least two members. */
const coll_algorithm_t *choice_cheapest(coll_kind_t kind, int members, size_t length, bool any_order);
/* The point-to-point algorithm for a call. */
const coll_algorithm_t *choice_find(const coll_call_t *call, int members);

static inline bool choice_allows_provider(const coll_call_t *call)
{
    return call->forced < FORCED_P2P;
}

/* Whether a reduction gives the same bits in any order. */
static inline bool choice_any_order(const kernel_t *kernel)
{
    return !kernel || (!kernel->function && kernel->type <= COMM_UINT64);
}

#endif
