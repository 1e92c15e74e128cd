/*
 * Saves what a process has when it ends without finalize: by comm_abort, by exit, or by SIGTERM, SIGINT or SIGABRT
 * where the program has left those alone. The work is done on a thread of its own, since the one that is ending the
 * process may be in a signal handler, or hold any lock. That thread and the handlers exist only while there is work.
 */
#ifndef CORE_PROFILING_SALVAGE_H
#define CORE_PROFILING_SALVAGE_H

#include <comm/status.h>

#include "base/list.h"

typedef struct salvage {
    list_t link;
    /* `culprit`: this process is ending of its own accord. */
    void (*save)(struct salvage *salvage, bool culprit);
} salvage_t;

/* Failure sets the thread's error line. */
comm_status_t salvage_add(salvage_t *salvage);
/* Runs `last`, which an ending process waits for. `save` does not run afterwards. */
void salvage_remove(salvage_t *salvage, void (*last)(salvage_t *salvage));
/* Has everything saved, and waits a few seconds at most for that. Safe in a signal handler. */
void salvage_now(void);
/* Whether a signal has come that ends the process as soon as everything is saved. */
bool salvage_is_signalled(void);

#endif
