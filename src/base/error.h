/* The calling thread's error line, which comm_last_error returns. */
#ifndef BASE_ERROR_H
#define BASE_ERROR_H

#include <comm/status.h>

#include "base/util.h"

enum {
    ERROR_LINE_MAX = 512
};

/* Both may take the current line as an argument. */
COLD void error_format(const char *format, ...) PRINTF(1, 2);
COLD comm_status_t error_from_errno(int code, const char *what);

/* Sets the line and yields `status`. A macro, so that the compiler sees which status comes back. */
#define error_set(status, ...) (error_format(__VA_ARGS__), (status))

#endif
