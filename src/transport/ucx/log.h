/* UCX's log and its errors, turned into ours. */
#ifndef TRANSPORT_UCX_LOG_H
#define TRANSPORT_UCX_LOG_H

#include <ucp/api/ucp.h>

#include "base/error.h"
#include "base/log.h"

/* UCX prints an error for each broken connection, which to us is routine. While this is set, what it says on this
 * thread goes to that log at debug level; an MPI's use of UCX is not affected. */
extern _Thread_local const log_t *ucx_log;

/* Returns the value to put back in ucx_log afterwards. */
static inline const log_t *ucx_log_divert(const log_t *log)
{
    const log_t *outer = ucx_log;

    ucx_log = log;
    return outer;
}

/* Before the first diversion. */
void ucx_log_prepare(void);

comm_status_t ucx_status(ucs_status_t status);
/* Sets the thread's error line from a failed call and from what UCX logged about it. */
COLD comm_status_t ucx_error(ucs_status_t status, const char *device, const char *what);

#endif
