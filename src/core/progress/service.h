/* The service thread, which makes progress and sends heartbeats while the program is outside the library. */
#ifndef CORE_PROGRESS_SERVICE_H
#define CORE_PROGRESS_SERVICE_H

#include "core/progress/context.h"

/* Starts none under COMM_PROGRESS=manual. */
comm_status_t service_start(comm_context_t *context);
/* Called without the lock. Does nothing if no thread runs. */
void service_stop(comm_context_t *context);

#endif
