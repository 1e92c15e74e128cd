/* Error lines for the offload library, its plugins and comm-offloadd. */
#ifndef OFFLOAD_ERROR_H
#define OFFLOAD_ERROR_H

#include <comm/layer.h>

/* Sets the line and yields `status`. A macro, so that the compiler sees which status comes back. */
#define offload_fail(status, ...) (comm_set_last_error(COMM_OK, __VA_ARGS__), (status))

/* If `status` is an error, puts `what` before the thread's line. */
static inline comm_status_t offload_explain(comm_status_t status, const char *what)
{
    return status == COMM_OK ? status : offload_fail(status, "%s: %s", what, comm_last_error());
}

static inline comm_status_t offload_null(const char *call)
{
    return offload_fail(COMM_ERR_INVALID, "%s: an argument is NULL", call);
}

static inline comm_status_t offload_no_memory(void)
{
    return offload_fail(COMM_ERR_NO_MEMORY, "out of memory");
}

#endif
