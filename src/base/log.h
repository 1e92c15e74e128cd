/* Lines on standard error, each written whole and marked with the rank it comes from. */
#ifndef BASE_LOG_H
#define BASE_LOG_H

#include "base/util.h"

typedef enum {
    LOG_NONE,
    LOG_ERROR,
    LOG_WARN,
    LOG_INFO,
    LOG_DEBUG
} log_level_t;

typedef struct {
    log_level_t level;
    int rank; /* negative until it is known */
} log_t;

COLD void log_line(const log_t *log, log_level_t level, const char *format, ...) PRINTF(3, 4);
/* The same for a text of any length, which ends in a newline. Only its first line is marked. */
COLD void log_lines(const log_t *log, log_level_t level, const char *text);
/* Writes it all, and raises no SIGPIPE. False with errno set. */
bool log_write(int fd, const char *text, size_t length);

#endif
