#include "base/log.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void log_line(const log_t *log, log_level_t level, const char *format, ...)
{
    static const char *const names[] = {"", "error", "warning", "info", "debug"};
    char text[2048];
    va_list args;

    if (level > log->level)
        return;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    if (log->rank >= 0)
        dprintf(2, "libcomm[%d] %s: %s\n", log->rank, names[level], text);
    else
        dprintf(2, "libcomm %s: %s\n", names[level], text);
}
