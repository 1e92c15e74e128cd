/* Sets up COMM_PROFILE and COMM_TRACE, with the public calls: rank 0's settings and clock go to all ranks. */
#ifndef CORE_API_PROFILING_START_H
#define CORE_API_PROFILING_START_H

#include "core/profiling/profiling.h"

/* Collective, as the last step of comm_init. It fails at all ranks or at none, and sets the thread's error line; the
 * caller then finalizes. */
comm_status_t profiling_start(comm_context_t *context);

#endif
