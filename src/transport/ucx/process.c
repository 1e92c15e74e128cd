#include "transport/ucx/process.h"

#include <dlfcn.h>
#include <errno.h>
#include <pmix.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <ucs/debug/debug.h>
#include <ucs/debug/log_def.h>

#include "transport/device.h"

_Thread_local const log_t *ucx_log;
static _Thread_local char complaint[ERROR_LINE_MAX / 2]; /* UCX's latest diverted error */
static bool diverting;
static atomic_flag told_of_descriptors = ATOMIC_FLAG_INIT;

static bool handled_by_ucs(int number)
{
    struct sigaction action;
    Dl_info handler, ucs;

    return sigaction(number, NULL, &action) == 0 && dladdr((void *)action.sa_handler, &handler) &&
           dladdr((void *)ucs_debug_disable_signal, &ucs) && handler.dli_fbase == ucs.dli_fbase;
}

/* UCS takes these as it loads, just before us. It keeps those that the user asked it to take. */
__attribute__((constructor)) static void return_signals(void)
{
    static const int faults[] = {SIGILL, SIGSEGV, SIGBUS, SIGFPE};

    if (!getenv("UCX_DEBUG_SIGNO") && handled_by_ucs(SIGHUP))
        ucs_debug_disable_signal(SIGHUP);
    if (getenv("UCX_HANDLE_ERRORS") || getenv("UCX_ERROR_SIGNALS"))
        return;
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        if (handled_by_ucs(faults[i]))
            ucs_debug_disable_signal(faults[i]);
}

PRINTF(6, 0)
static ucs_log_func_rc_t on_log(const char *file, unsigned line, const char *function, ucs_log_level_t level,
                                const ucs_log_component_config_t *component, const char *format, va_list arguments)
{
    (void)file, (void)line, (void)component;
    /* UCX's own thread warns of a peer that left between connecting and being accepted. */
    if (!ucx_log && level == UCS_LOG_LEVEL_WARN && strcmp(function, "uct_tcp_cm_handle_incoming_conn") == 0)
        return UCS_LOG_FUNC_RC_STOP;
    /* While it has no descriptor for a lane that comes in, that thread says so without a pause. */
    if (!ucx_log && strstr(format, "ulimit -n") && atomic_flag_test_and_set(&told_of_descriptors))
        return UCS_LOG_FUNC_RC_STOP;
    /* The parser speaks of mistakes in UCX_* settings. */
    if (!ucx_log || level == UCS_LOG_LEVEL_FATAL || level > UCS_LOG_LEVEL_WARN || strstr(function, "config_parser"))
        return UCS_LOG_FUNC_RC_CONTINUE;
    vsnprintf(complaint, sizeof complaint, format, arguments);
    log_line(ucx_log, LOG_DEBUG, "UCX: %s", complaint);
    return UCS_LOG_FUNC_RC_STOP;
}

static void start_diverting(void)
{
    diverting = !getenv("UCX_LOG_LEVEL");
    if (diverting)
        ucs_log_push_handler(on_log);
}

__attribute__((destructor)) static void stop_diverting(void)
{
    if (diverting)
        ucs_log_pop_handler();
}

void ucx_prepare(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, start_diverting);
    complaint[0] = '\0';
}

comm_status_t ucx_status(ucs_status_t status)
{
    switch (status) {
    case UCS_OK:
        return COMM_OK;
    case UCS_ERR_NO_MEMORY:
        return COMM_ERR_NO_MEMORY;
    case UCS_ERR_CANCELED:
        return COMM_ERR_CANCELED;
    case UCS_ERR_INVALID_PARAM:
    case UCS_ERR_INVALID_ADDR:
        return COMM_ERR_INVALID;
    case UCS_ERR_NO_DEVICE:
        return COMM_ERR_CONFIG;
    case UCS_ERR_UNSUPPORTED:
        return COMM_ERR_UNSUPPORTED;
    case UCS_ERR_EXCEEDS_LIMIT:
        return COMM_ERR_LIMIT;
    case UCS_ERR_UNREACHABLE:
    case UCS_ERR_NOT_CONNECTED:
    case UCS_ERR_CONNECTION_RESET:
    case UCS_ERR_REJECTED:
    case UCS_ERR_TIMED_OUT:
    case UCS_ERR_ENDPOINT_TIMEOUT:
        return COMM_ERR_UNREACHABLE;
    default:
        return COMM_ERR_IO;
    }
}

bool ucx_lacks_descriptors(int wanted)
{
    int fds[UCX_START_DESCRIPTORS];
    int count = 0;

    while (count < wanted && (fds[count] = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0)) >= 0)
        count++;
    const bool lacking = count < wanted && errno == EMFILE;
    while (count > 0)
        close(fds[--count]);
    return lacking;
}

comm_status_t ucx_error(ucs_status_t status, const char *device, const char *what)
{
    /* UCX has no status for this, and names no limit. */
    if (status != UCS_ERR_NO_MEMORY && ucx_lacks_descriptors(1))
        return error_from_errno(EMFILE, what);
    error_format("%s on %s: %s%s%s", what, device, ucs_status_string(status), complaint[0] ? "; UCX said: " : "",
                 complaint);
    complaint[0] = '\0';
    return ucx_status(status);
}

void transport_versions(const char **ucx, const char **pmix)
{
    *ucx = ucp_get_version_string();
    *pmix = PMIx_Get_version();
}
