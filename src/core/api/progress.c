/* The public calls with which a program drives progress: directly, from an event loop, or beside another runtime. */
#include <sys/eventfd.h>
#include <sys/timerfd.h>

#include "core/progress/entry.h"
#include "proto/am/upcall.h"

/* The one place where handlers and completion callbacks run: on one thread at a time, and without the lock. */
static void run_upcalls(comm_context_t *context)
{
    list_t due;

    if (context->in_upcall)
        return;
    /* Upcalls that become due meanwhile wait for the next call, so that this one ends. */
    list_move(&due, &context->engine.upcalls);
    context->in_upcall = true;
    while (!list_empty(&due)) {
        upcall_t *upcall = CONTAINER_OF(due.next, upcall_t, link);
        comm_info_t info;

        list_remove(&upcall->link);
        entry_report(upcall->request, &info);
        context_leave(context);
        upcall->call(upcall, &info);
        context_enter(context, "comm_progress");
        upcall->release(upcall);
    }
    context->in_upcall = false;
}

/* The caller will test its requests next, so its next arm need not report the progress made so far. An arm on another
 * thread still has to. */
static void mark_progress_seen(comm_context_t *context)
{
    const void *self = __builtin_thread_pointer();

    if (!context->progressed && context->failures_seen == context->engine.requests.failures)
        return;
    context->progress_thread = !context->progress_thread || context->progress_thread == self ? self : context;
    context->progressed = false;
    context->failures_seen = context->engine.requests.failures;
}

comm_status_t comm_progress(comm_context_t *context)
{
    OBSERVE_AS(context, __func__, 0, true);
    const comm_status_t status = entry_lock(context, __func__);

    if (status != COMM_OK)
        return status;
    const bool worked = entry_poll(context);
    if (!list_empty(&context->engine.upcalls))
        run_upcalls(context);
    mark_progress_seen(context);
    entry_leave_idle(context, !worked);
    return COMM_OK;
}

comm_status_t comm_set_progress_callback(comm_context_t *context, comm_progress_fn callback, void *arg)
{
    const comm_status_t status = entry_lock(context, __func__);

    if (status != COMM_OK)
        return status;
    context->callback = callback;
    context->callback_arg = arg;
    return entry_leave(context, __func__, COMM_OK);
}

comm_status_t comm_context_fd(comm_context_t *context, int *fd)
{
    comm_status_t status = fd ? entry_lock(context, __func__) : entry_null(__func__, "fd");

    if (status != COMM_OK)
        return status;
    status = sleep_open_event_fd(context);
    if (status == COMM_OK)
        *fd = context->event_fd;
    return entry_leave(context, __func__, status);
}

/* False if something has happened that the event loop has not seen. */
static bool arm(comm_context_t *context)
{
    engine_t *engine = &context->engine;
    eventfd_t count;

    eventfd_read(context->notify_fd, &count);
    host_clear_doorbell(engine->env.host);
    loop_run_alarms(&engine->loop);
    const bool unseen = context->progressed || !list_empty(&engine->upcalls) || !list_empty(&engine->loop.chores) ||
                        (context->progress_thread && context->progress_thread != __builtin_thread_pointer());
    const nanos_t due = unseen ? 0 : sleep_arm(context);
    const bool quiet = due && context->failures_seen == engine->requests.failures;
    context->progressed = false;
    context->progress_thread = NULL;
    context->failures_seen = engine->requests.failures;
    /* A service thread polls in the loop's place, and wakes it only if that finds something. */
    if (quiet && context->service.running)
        service_look_by(context, due);
    else if (quiet)
        timerfd_settime(context->timer_fd, TFD_TIMER_ABSTIME, &(struct itimerspec){.it_value = timespec_of(due)}, NULL);
    return quiet;
}

comm_status_t comm_context_arm(comm_context_t *context)
{
    comm_status_t status = entry_lock(context, __func__);

    if (status != COMM_OK)
        return status;
    status = sleep_open_event_fd(context);
    if (status != COMM_OK)
        return entry_leave(context, __func__, status);
    context->armed = arm(context);
    status = context->armed ? COMM_OK : COMM_PENDING;
    lock_unbias(&context->lock);
    context_leave(context);
    return status;
}

comm_status_t comm_service_set_affinity(comm_context_t *context, size_t count, const int *cpus)
{
    cpu_set_t set;

    if (context && context->state != CONTEXT_OPEN)
        return context_refuse(context, __func__);
    if (!context || !cpus || count == 0)
        return error_set(COMM_ERR_INVALID, "comm_service_set_affinity: it takes a context and at least one CPU");
    if (!context->service.running)
        return error_set(COMM_ERR_UNSUPPORTED,
                         "comm_service_set_affinity: COMM_PROGRESS=manual starts no service thread");
    CPU_ZERO(&set);
    for (size_t i = 0; i < count; i++) {
        if (cpus[i] < 0 || cpus[i] >= CPU_SETSIZE)
            return error_set(COMM_ERR_INVALID, "comm_service_set_affinity: there is no CPU %d", cpus[i]);
        CPU_SET((size_t)cpus[i], &set);
    }
    context_enter(context, __func__);
    const bool confined = service_confine(context, &set);
    context_leave(context);
    if (!confined)
        return error_set(COMM_ERR_INVALID, "comm_service_set_affinity: this process may use none of those CPUs");
    return COMM_OK;
}
