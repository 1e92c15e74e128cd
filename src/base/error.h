/* The calling thread's error line, which comm_last_error returns. */
#ifndef BASE_ERROR_H
#define BASE_ERROR_H

#include <comm/layer.h>

#include "base/util.h"

enum {
    ERROR_LINE_MAX = 512
};

/* Both set the line, and may take the current one as an argument. COLD keeps error paths out of the fast ones. */
COLD comm_status_t comm_set_last_error(comm_status_t status, const char *format, ...); /* NOLINT: adds COLD */
COLD comm_status_t error_from_errno(int code, const char *what);

#define error_format(...) ((void)comm_set_last_error(COMM_OK, __VA_ARGS__))
/* Sets the line and yields `status`. A macro, so that the compiler sees which status comes back. */
#define error_set(status, ...) (error_format(__VA_ARGS__), (status))
/* Puts `what` before the current line. */
#define error_prefix(status, what) error_set(status, "%s: %s", what, comm_last_error())

#endif
