/*
 * A look costs the program a few microseconds, so the thread learns whether looking pays. After a look that served the
 * program, the next comes DELAY_MIN after the program's return. After one that did not, the delay doubles, until only
 * the tick is left.
 */
#include "core/progress/service.h"

#include <errno.h>
#include <poll.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "base/system.h"
#include "core/progress/sleep.h"
#include "proto/peer/liveness.h"

#define DELAY_MIN (200 * MICROSECOND)
/* A program that is back sooner than this was only between two calls. */
#define ABSENCE_MIN (100 * MICROSECOND)
/* A peer that streams to us sends again sooner than we could sleep and wake. */
#define AWAKE_TIME (50 * MICROSECOND)

enum {
    ABSENCES_PER_TRY = 8
};

static nanos_t tick_of(const comm_context_t *context)
{
    return liveness_period(&context->engine.env) / 2;
}

static void set_timer(service_thread_t *service, nanos_t when)
{
    service->due = when;
    timerfd_settime(service->timer_fd, TFD_TIMER_ABSTIME, &(struct itimerspec){.it_value = timespec_of(when)}, NULL);
}

void service_look_by(comm_context_t *context, nanos_t when)
{
    if (when < context->service.due)
        set_timer(&context->service, when);
}

void service_pace(service_thread_t *service, nanos_t absence, nanos_t tick)
{
    const bool paid = service->served && absence >= ABSENCE_MIN;

    if (paid)
        service->absences = 0;
    /* After a long absence the program may be in a new phase. While that proves wrong, only some count. */
    const bool afresh = paid || (absence >= tick && service->absences++ % ABSENCES_PER_TRY == 0);
    service->delay = afresh ? DELAY_MIN : MIN(2 * service->delay, tick);
}

void service_on_return(comm_context_t *context)
{
    service_thread_t *service = &context->service;

    if (atomic_load(&service->state) == SERVICE_BEHIND)
        return;
    const nanos_t now = system_now();

    /* For an event loop the engine stays armed: otherwise each arm would set the timer of sleep_arm again. */
    if (atomic_exchange(&service->state, SERVICE_BEHIND) == SERVICE_WATCHING && !context->armed &&
        atomic_load(&context->leader) == LEADER_NONE)
        engine_disarm(&context->engine);
    service_pace(service, now - service->ahead_since, tick_of(context));
    service_look_by(context, now + service->delay);
}

/* OpenMP pins the thread that calls comm_init, and the rank's other CPUs show only in threads that start later. Given
 * all of them, the kernel runs us on one that is idle. */
static void place(service_thread_t *service, nanos_t now)
{
    cpu_set_t cpus;

    if (service->confined || now - service->placed_at < SECOND)
        return;
    service->placed_at = now;
    if (system_cpus_of_other_threads(&cpus))
        sched_setaffinity(0, sizeof cpus, &cpus);
}

bool service_confine(comm_context_t *context, const cpu_set_t *cpus)
{
    const bool done = pthread_setaffinity_np(context->service.thread, sizeof *cpus, cpus) == 0;

    context->service.confined |= done;
    return done;
}

static bool progress_once(comm_context_t *context)
{
    engine_t *engine = &context->engine;
    const uint64_t failures = engine->requests.failures;

    loop_run_alarms(&engine->loop);
    if (!context_progress(context) && failures == engine->requests.failures)
        return false;
    sleep_wake_event_loop(context);
    return true;
}

/* One round of work. Returns when the next is due, or 0 for at once. */
static nanos_t look(comm_context_t *context, nanos_t now, nanos_t *worked_at)
{
    service_thread_t *service = &context->service;
    const nanos_t tick = now + tick_of(context);
    const service_state_t state = atomic_exchange(&service->state, SERVICE_AHEAD);

    if (state == SERVICE_BEHIND) {
        service->ahead_since = now;
        service->served = false;
        *worked_at = 0;
    }
    /* A leader runs the timers itself. Any other waiter does too, unless it stays in the program's callback. */
    if (atomic_load(&context->leader) == LEADER_ASLEEP)
        return tick + tick_of(context);
    if (state == SERVICE_BEHIND && !list_empty(&context->waiters))
        return tick;
    /* Ahead of the poll, so that a doorbell rung after that is not lost. */
    if (state == SERVICE_WATCHING)
        host_clear_doorbell(context->engine.env.host);
    const bool busy = engine_is_busy(&context->engine);
    if (progress_once(context)) {
        service->served |= busy;
        *worked_at = system_now();
        return 0;
    }
    if (busy && now - *worked_at < AWAKE_TIME)
        return 0;
    /* With nothing pending, a message that woke us would only have been put in a queue. */
    if (!busy && !context->armed && now - service->ahead_since < tick_of(context))
        return tick;
    const nanos_t due = sleep_arm(context);
    if (!due) {
        service->served |= busy;
        context->progressed = true;
        sleep_wake_event_loop(context);
    }
    sleep_wake_ready(context); /* which may set a timer */
    atomic_store(&service->state, SERVICE_WATCHING);
    return MIN(MIN(due, loop_deadline(&context->engine.loop)), tick + tick_of(context));
}

/* A program that has come back does not stop us watching, since that would take a thread switch. So the first thing to
 * arrive may wake us for nothing. */
static void await(comm_context_t *context, bool watching)
{
    struct pollfd fds[] = {{.fd = context->service.timer_fd, .events = POLLIN},
                           {.fd = context->sleep_fd, .events = POLLIN}};

    if (!watching || (poll(fds, 2, -1) > 0 && atomic_load(&context->service.state) == SERVICE_BEHIND))
        poll(fds, 1, -1);
}

static void *run(void *arg)
{
    comm_context_t *context = arg;
    service_thread_t *service = &context->service;
    nanos_t worked_at = 0;
    bool returned = false; /* the program has called between two rounds of one look */

    for (;;) {
        lock_acquire(&context->lock);
        if (service->stopping)
            break;
        /* The timer has been set by service_on_return, unless it had run out already. */
        returned = returned && atomic_load(&service->state) == SERVICE_BEHIND;
        const nanos_t worked_before = worked_at;
        const nanos_t began = system_now();
        const nanos_t due = returned ? began + service->delay : look(context, began, &worked_at);
        const bool watching = atomic_load(&service->state) == SERVICE_WATCHING;

        /* A program that waits for the lock is not away, or a slow round would make itself seem wanted. */
        if (lock_contended(&context->lock))
            service->ahead_since += system_now() - began;
        if (due && service->served)
            place(service, system_now());
        if (due)
            set_timer(service, due);
        context_leave(context);
        returned = !due;
        if (due)
            await(context, watching);
        else if (lock_contended(&context->lock) || worked_at == worked_before)
            sched_yield();
    }
    context_leave(context);
    return NULL;
}

comm_status_t service_start(comm_context_t *context)
{
    service_thread_t *service = &context->service;

    if (context->engine.env.settings.progress == PROGRESS_MANUAL)
        return COMM_OK;
    service->delay = DELAY_MIN;
    service->timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
    const int code = service->timer_fd < 0 ? errno : system_start_thread(&service->thread, run, context);
    if (code != 0) {
        if (service->timer_fd >= 0)
            close(service->timer_fd);
        return error_from_errno(code, "starting the service thread (COMM_PROGRESS=manual does without)");
    }
    pthread_setname_np(service->thread, "comm-service");
    service->running = true;
    return COMM_OK;
}

void service_stop(comm_context_t *context)
{
    service_thread_t *service = &context->service;

    if (!service->running)
        return;
    lock_acquire(&context->lock);
    service->stopping = true;
    atomic_store(&service->state, SERVICE_BEHIND);
    set_timer(service, system_now());
    context_leave(context);
    pthread_join(service->thread, NULL);
    close(service->timer_fd);
    service->running = false;
}
