/* Progress that the program drives: by calling, from its event loop, or beside another runtime. */
#include <errno.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "core/api/active.h"
#include "core/join/join.h"
#include "core/progress/entry.h"

/* The caller looks at its requests after this, so all that has happened so far is no news to it. To an event loop
 * on another thread it still is. */
static void take_news(comm_context_t *context)
{
    const void *self = __builtin_thread_pointer();

    if (!context->news && context->failures_seen == context->engine.failed_requests)
        return;
    context->news_taker = !context->news_taker || context->news_taker == self ? self : context;
    context->news = false;
    context->failures_seen = context->engine.failed_requests;
}

comm_status_t comm_progress(comm_context_t *context)
{
    const comm_status_t status = entry_lock(context, "comm_progress");

    if (status != COMM_OK)
        return status;
    const bool worked = entry_poll(context);
    if (!list_empty(&context->engine.upcalls))
        context_run_upcalls(context);
    take_news(context);
    entry_leave_idle(context, !worked);
    return COMM_OK;
}

comm_status_t comm_set_progress_callback(comm_context_t *context, comm_progress_fn callback, void *arg)
{
    const comm_status_t status = entry_lock(context, "comm_set_progress_callback");

    if (status != COMM_OK)
        return status;
    context->idle = callback;
    context->idle_arg = arg;
    context_leave(context);
    return COMM_OK;
}

static comm_status_t open_event_fd(comm_context_t *context)
{
    const int set = epoll_create1(EPOLL_CLOEXEC);

    if (context->news_fd < 0)
        context->news_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (context->timer_fd < 0)
        context->timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
    comm_status_t status = set < 0 || context->news_fd < 0 || context->timer_fd < 0
                               ? error_from_errno(errno, "opening the context's descriptor")
                               : COMM_OK;
    const int fds[] = {context->news_fd, context->timer_fd, host_fd(context->engine.host)};
    for (size_t i = 0; i < COUNT_OF(fds) + context->device_count && status == COMM_OK; i++)
        status = sleep_add_fd(set, i < COUNT_OF(fds) ? fds[i] : context->devices[i - COUNT_OF(fds)]->fd);
    if (status == COMM_OK && context->joins)
        status = sleep_add_fd(set, joins_fd(context->joins));
    if (status == COMM_OK)
        context->event_fd = set;
    else if (set >= 0)
        close(set);
    return status;
}

comm_status_t comm_context_fd(comm_context_t *context, int *fd)
{
    comm_status_t status = fd ? entry_lock(context, "comm_context_fd") : entry_null("comm_context_fd", "fd");

    if (status != COMM_OK)
        return status;
    if (context->event_fd < 0)
        status = open_event_fd(context);
    if (status == COMM_OK)
        *fd = context->event_fd;
    context_leave(context);
    return status;
}

static bool arm(comm_context_t *context)
{
    engine_t *engine = &context->engine;
    eventfd_t count;

    eventfd_read(context->news_fd, &count);
    host_clear_doorbell(engine->host);
    engine_run_alarms(engine);
    context->news |= context->news_taker && context->news_taker != __builtin_thread_pointer();
    context->news_taker = NULL;
    const bool quiet = !context->news && list_empty(&engine->upcalls) && engine_arm(engine) &&
                       context->failures_seen == engine->failed_requests;
    context->news = false;
    context->failures_seen = engine->failed_requests;
    if (quiet && !context->service_running) {
        const nanos_t due = engine_deadline(engine);
        const struct itimerspec timer = {
            .it_value = {.tv_sec = (time_t)(due / SECOND), .tv_nsec = (long)(due % SECOND)}};
        timerfd_settime(context->timer_fd, TFD_TIMER_ABSTIME, &timer, NULL);
    }
    return quiet;
}

comm_status_t comm_context_arm(comm_context_t *context)
{
    comm_status_t status = entry_lock(context, "comm_context_arm");

    if (status != COMM_OK)
        return status;
    if (context->event_fd < 0)
        status = open_event_fd(context);
    if (status == COMM_OK) {
        context->armed = arm(context);
        status = context->armed ? COMM_OK : COMM_PENDING;
        lock_unbias(&context->lock);
    }
    context_leave(context);
    return status;
}
