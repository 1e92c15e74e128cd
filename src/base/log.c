#include "base/log.h"

#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool log_write(int fd, const char *text, size_t length)
{
    sigset_t broken_pipe;
    sigset_t before;
    int code = 0;

    sigemptyset(&broken_pipe);
    sigaddset(&broken_pipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &broken_pipe, &before);
    for (size_t done = 0; done < length && !code;) {
        const ssize_t written = write(fd, text + done, length - done);
        if (written >= 0)
            done += (size_t)written;
        else if (errno != EINTR)
            code = errno;
    }
    if (code == EPIPE && !sigismember(&before, SIGPIPE))
        sigtimedwait(&broken_pipe, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    errno = code;
    return code == 0;
}

static size_t write_mark(const log_t *log, log_level_t level, char *line, size_t capacity)
{
    static const char *const names[] = {"", "error", "warning", "info", "debug"};

    return (size_t)(log->rank >= 0 ? snprintf(line, capacity, "libcomm[%d] %s: ", log->rank, names[level])
                                   : snprintf(line, capacity, "libcomm %s: ", names[level]));
}

void log_lines(const log_t *log, log_level_t level, const char *text)
{
    char mark[64], *whole;

    if (level > log->level)
        return;
    write_mark(log, level, mark, sizeof mark);
    const int length = asprintf(&whole, "%s%s", mark, text);
    if (length < 0)
        return;
    log_write(STDERR_FILENO, whole, (size_t)length);
    free(whole);
}

void log_line(const log_t *log, log_level_t level, const char *format, ...)
{
    char line[2048];
    va_list args;

    if (level > log->level)
        return;
    size_t length = write_mark(log, level, line, sizeof line);
    va_start(args, format);
    vsnprintf(line + length, sizeof line - length, format, args);
    va_end(args);
    length = strlen(line);
    line[length] = '\n';
    log_write(STDERR_FILENO, line, length + 1);
}
