/* The one place where handlers and completion callbacks run. */
#ifndef CORE_API_ACTIVE_H
#define CORE_API_ACTIVE_H

#include "core/progress/context.h"

/* Runs the upcalls that are due now, unless a thread is running one. Releases the lock around each. */
void context_run_upcalls(comm_context_t *context);

#endif
