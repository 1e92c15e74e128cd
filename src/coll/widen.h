/* Reductions whose kernel widens or finishes. Each segment is widened into scratch, reduced there, and finished. */
#ifndef COLL_WIDEN_H
#define COLL_WIDEN_H

#include "coll/exec/provider.h"
#include "coll/exec/scratch.h"

typedef struct {
    size_t count, done, segment; /* elements of `in`: all, finished, and being reduced */
    size_t first, last;          /* those of them whose results are ours */
    bool reducing;
    scratch_t *scratch;
    kernel_t kernel;
    coll_call_t call;
} widen_t;

static inline bool widen_needed(const coll_call_t *call)
{
    return call->kernel && call->kernel->finish;
}

/* The call on one segment of `count` elements, without its buffers. It points to `kernel`. */
coll_call_t widen_segment_call(const coll_call_t *call, size_t count, kernel_t *kernel);
/* The elements of `in`. */
size_t widen_count(const coll_call_t *call, int members);

void widen_begin(coll_group_t *state);
turn_t widen_advance(coll_group_t *state, unsigned looks);

#endif
