/* The service thread, which makes progress while the program is away, and keeps its heartbeat going. */
#ifndef CORE_PROGRESS_SERVICE_H
#define CORE_PROGRESS_SERVICE_H

#include "core/progress/context.h"

/* Starts none under COMM_PROGRESS=manual. */
comm_status_t service_start(comm_context_t *context);
/* Without the lock. Does nothing if none runs. */
void service_stop(comm_context_t *context);

#endif
