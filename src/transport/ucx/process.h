/* What UCX does to the whole process: its signal handlers, its log and its errors. */
#ifndef TRANSPORT_UCX_PROCESS_H
#define TRANSPORT_UCX_PROCESS_H

#include <ucp/api/ucp.h>

#include "base/error.h"
#include "base/log.h"

/* UCX prints an error for each broken connection, which to us is routine. While this is set, what it says on this
 * thread goes to that log at debug level; an MPI's use of UCX is not affected. */
extern _Thread_local const log_t *ucx_log;

/* Returns the value to put back in ucx_log afterwards. */
static inline const log_t *ucx_divert_log(const log_t *log)
{
    const log_t *outer = ucx_log;

    ucx_log = log;
    return outer;
}

/* Before the first diversion. */
void ucx_prepare(void);

comm_status_t ucx_status(ucs_status_t status);
/* Sets the thread's error line from a failed call and from what UCX logged about it. */
COLD comm_status_t ucx_error(ucs_status_t status, const char *device, const char *what);

enum {
    UCX_START_DESCRIPTORS = 16 /* enough to start a device */
};

/* Whether the process's limit leaves fewer than `wanted`, which is at most UCX_START_DESCRIPTORS. */
bool ucx_lacks_descriptors(int wanted);

#endif
