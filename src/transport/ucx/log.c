#include "transport/ucx/log.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "transport/ucx/quirks.h"

_Thread_local const log_t *ucx_log;
static _Thread_local char last_error[ERROR_LINE_MAX / 2]; /* UCX's latest diverted error */
static bool diverting;

PRINTF(6, 0)
static ucs_log_func_rc_t on_log(const char *file, unsigned line, const char *function, ucs_log_level_t level,
                                const ucs_log_component_config_t *component, const char *format, va_list arguments)
{
    const quirks_log_t kind = quirks_log_classify(function, level);

    (void)file, (void)line, (void)component;
    if (kind == QUIRKS_LOG_DROP)
        return UCS_LOG_FUNC_RC_STOP;
    if (!ucx_log || level == UCS_LOG_LEVEL_FATAL || level > UCS_LOG_LEVEL_WARN || kind == QUIRKS_LOG_SHOW)
        return UCS_LOG_FUNC_RC_CONTINUE;
    vsnprintf(last_error, sizeof last_error, format, arguments);
    log_line(ucx_log, LOG_DEBUG, "UCX: %s", last_error);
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

void ucx_log_prepare(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, start_diverting);
    last_error[0] = '\0';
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

comm_status_t ucx_error(ucs_status_t status, const char *device, const char *what)
{
    if (quirks_explain_limit(status, what))
        return COMM_ERR_LIMIT;
    error_format("%s on %s: %s%s%s", what, device, ucs_status_string(status), last_error[0] ? "; UCX said: " : "",
                 last_error);
    last_error[0] = '\0';
    return ucx_status(status);
}
