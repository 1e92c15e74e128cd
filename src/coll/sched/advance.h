/* What everything that runs a collective in steps has in common: the executor, shared-memory slots, providers. */
#ifndef COLL_SCHED_ADVANCE_H
#define COLL_SCHED_ADVANCE_H

#include "base/util.h"

typedef enum {
    ADVANCE_BLOCKED, /* it waits for messages, and is woken when one ends */
    ADVANCE_POLLING, /* it waits for a store to shared memory, which only polling shows */
    ADVANCE_MOVED,
    ADVANCE_DONE
} advance_t;

/* One step copies about this much at most, since the context's lock is held. */
#define ADVANCE_BUDGET (256 * KIB)

enum {
    AWAITED_MAX = 64 /* members that a blocked call can name as those it waits for */
};

#endif
