/*
 * Reductions that do not run in the caller's buffers as they are. Where the kernel asks for it, which all members know,
 * each segment is widened into scratch, reduced there, and finished. What only this member knows must not change the
 * messages, so packed data of any other kernel is one segment, as is a result that has to move to the start.
 */
#ifndef COLL_EXEC_WIDEN_H
#define COLL_EXEC_WIDEN_H

#include "coll/sched/call.h"

typedef struct {
    size_t count, done; /* elements of `in`: all, and finished */
    size_t step;        /* elements of a segment */
    size_t first, last; /* those of them whose results are ours */
    int operands;       /* members that contribute to our results */
    size_t scratch;     /* bytes that it needs */
    kernel_t kernel;
    coll_call_t segment; /* the call that reduces one segment; no later one is longer than the first */
} widen_t;

static inline bool widen_needed(const coll_call_t *call)
{
    return call->kernel && (call->kernel->segmented || call->options);
}

/* Sets up the first segment, but for its buffers. */
void widen_begin(widen_t *widen, const coll_call_t *call, int rank, int members);
/* Widens the next segment into `scratch`. The caller then runs widen->segment. */
void widen_load(widen_t *widen, const coll_call_t *call, char *scratch);
/* Finishes the segment into the call's `out`. False if it was the last. */
bool widen_store(widen_t *widen, const coll_call_t *call);

#endif
