/* One combination by an operator of COMM_OP_IN_CALLS, which waits as a chore for a thread of the program's. */
#ifndef COLL_EXEC_DEFERRED_H
#define COLL_EXEC_DEFERRED_H

#include "coll/exec/scratch.h"
#include "coll/exec/sequence.h"

typedef struct {
    chore_t chore;
    bool busy; /* the chore is waiting or running, and has the operands */
    sequence_t *sequence;
    scratch_t **spares;
    const kernel_t *kernel;
    char *to;
    const char *left, *right;
    size_t length;
    scratch_t *held;   /* an operand's memory, released at the end; may be NULL */
    scratch_t *result; /* the operator overwrites its right operand, so a result on the left is made here first */
} deferred_t;

/* The fields from `sequence` to `held` are set, and the operands are aligned. It wakes the sequence as it ends, or
 * fails it for lack of memory. */
void deferred_start(deferred_t *deferred);
/* False while it is running. */
bool deferred_stop(deferred_t *deferred);

#endif
