#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

static _Thread_local char last_error[ERROR_LINE_MAX];

static const char *const texts[] = {
    [-COMM_OK] = "success",
    [-COMM_ERR_INVALID] = "invalid argument",
    [-COMM_ERR_NO_MEMORY] = "out of memory",
    [-COMM_ERR_UNSUPPORTED] = "not supported",
    [-COMM_ERR_CONFIG] = "bad setting",
    [-COMM_ERR_UNREACHABLE] = "peer unreachable",
    [-COMM_ERR_TIMEOUT] = "timed out",
    [-COMM_ERR_TRUNCATED] = "message truncated",
    [-COMM_ERR_CANCELED] = "canceled",
    [-COMM_ERR_PEER_FAILED] = "peer failed",
    [-COMM_ERR_PEER_CLOSED] = "peer closed",
    [-COMM_ERR_REVOKED] = "group revoked",
    [-COMM_ERR_MISMATCH] = "members disagree on a collective call",
    [-COMM_ERR_ACCESS] = "access denied",
    [-COMM_ERR_LIMIT] = "limit reached",
    [-COMM_ERR_IO] = "input or output error",
};

const char *comm_strerror(comm_status_t status)
{
    if (status == COMM_PENDING)
        return "not finished yet";
    return status <= 0 && status > -(int)COUNT_OF(texts) ? texts[-status] : "unknown status";
}

const char *comm_last_error(void)
{
    return last_error[0] ? last_error : "no error";
}

comm_status_t comm_set_last_error(comm_status_t status, const char *format, ...)
{
    char line[ERROR_LINE_MAX] = ""; /* a copy, since an argument may be the current line */
    va_list args;

    va_start(args, format);
    if (format)
        vsnprintf(line, sizeof line, format, args);
    va_end(args);
    memcpy(last_error, line, strlen(line) + 1);
    return status;
}

comm_status_t error_from_errno(int code, const char *what)
{
    char text[128];
    struct rlimit files;

    if (code == EMFILE && getrlimit(RLIMIT_NOFILE, &files) == 0)
        return error_set(COMM_ERR_LIMIT, "%s: all %llu file descriptors are in use; raise the limit with ulimit -n",
                         what, (unsigned long long)files.rlim_cur);
    error_format("%s: %s", what, strerror_r(code, text, sizeof text));
    if (code == ENOMEM || code == ENOBUFS)
        return COMM_ERR_NO_MEMORY;
    return code == ENFILE || code == ENOSPC || code == EAGAIN ? COMM_ERR_LIMIT : COMM_ERR_IO;
}
