/* One member's part in a collective under test: its buffers, and what a plain reference says they must become. */
#ifndef TESTS_COLL_TRIAL_H
#define TESTS_COLL_TRIAL_H

#include "coll/sched/call.h"

typedef enum {
    TRIAL_INTEGERS, /* a sum that wraps */
    TRIAL_DOUBLES,  /* a sum whose bits show the order */
    TRIAL_MATRICES, /* a user's product that does not commute, on 12-byte elements */
    TRIAL_MEAN,     /* of bfloat16, which is wrong if it is rounded twice */
    TRIAL_FLAVORS
} trial_flavor_t;

/* The same at every member. */
typedef struct {
    coll_kind_t kind;
    int size, root;
    size_t length;         /* of a block, or about the mean of uneven ones; rounded down to whole elements */
    trial_flavor_t flavor; /* of a reduction */
    unsigned in_place;     /* a bit for each rank, modulo 32 */
    bool any_order;        /* the algorithm has an order of its own, so only values that add exactly are used */
    bool sampled;          /* a member checks just one element of a reduction, since each costs a walk over all */
    uint64_t seed;
    unsigned packed; /* a bit for each rank, modulo 32, whose buffers only a packer can reach */
    bool in_calls;   /* the product of matrices has COMM_OP_IN_CALLS */
} trial_plan_t;

typedef struct {
    trial_plan_t plan;
    int rank;
    coll_call_t call; /* all but the kernel */
    comm_type_t type;
    comm_op_t op;
    size_t unit, count;
    coll_options_t options;

    unsigned char *buffers[2];
    size_t extents[2], *arrays;
} trial_t;

void trial_prepare(trial_t *trial, const trial_plan_t *plan, int rank);
/* The call as the plan has this member make it, but for the kernel. */
coll_call_t trial_call(trial_t *trial);
/* NULL if the buffers are as they should be, else what is wrong. Frees them either way. */
const char *trial_finish(trial_t *trial);

/* The kind and all else that the plan says, for messages. */
const char *trial_describe(const trial_plan_t *plan);

#endif
