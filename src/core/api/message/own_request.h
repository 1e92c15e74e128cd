/* Requests that the program makes and ends itself. */
#ifndef CORE_API_MESSAGE_OWN_REQUEST_H
#define CORE_API_MESSAGE_OWN_REQUEST_H

#include "core/progress/context.h"

/* For finalize, under the lock: ends those that are pending. */
void own_requests_cancel(comm_context_t *context);

#endif
