/*
 * The program's calls do nothing for this thread but count themselves. While the count moves, the thread sleeps and
 * takes the lock only now and then, to run the timers. Once the count stands still, it makes progress for the program.
 */
#include "core/progress/service.h"

#include <sched.h>

#include "base/system.h"
#include "core/progress/sleep.h"
#include "proto/peer/liveness.h"

/* Each check of the count preempts a program that shares our core, so the interval doubles while the program is busy.
 */
#define CHECK_INTERVAL_MIN (500 * MICROSECOND)
#define CHECK_INTERVAL_MAX (4 * MILLISECOND)
/* A peer that streams to us sends again sooner than we could sleep and wake. */
#define AWAKE_TIME (50 * MICROSECOND)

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

/* Releases the lock. Even behind a sleeping leader there is a time-out: the leader may wake and then stay in the
 * program's progress callback. */
static void follow(comm_context_t *context, bool leader_asleep)
{
    waiter_t waiter = {.futex = &context->service_futex};
    const nanos_t timeout = leader_asleep ? liveness_period(&context->engine.env) : CHECK_INTERVAL_MIN;

    sleep_as_follower(context, &waiter, system_now() + timeout, leader_asleep);
    lock_acquire(&context->lock);
    list_remove(&waiter.link);
    context_leave(context);
}

/* Makes progress, and sleeps when there is none to make, until the count of calls is no longer `seen`. */
static void take_over(comm_context_t *context, uint32_t seen)
{
    nanos_t worked_at = 0;

    do {
        lock_acquire(&context->lock);
        const leader_state_t leader = atomic_load(&context->leader);
        if (atomic_load(&context->stopping)) {
            context_leave(context);
        } else if (leader != LEADER_NONE) {
            follow(context, leader == LEADER_ASLEEP);
        } else if (progress_once(context) || context_calls(context) != seen) {
            worked_at = system_now();
            context_leave(context);
            if (lock_contended(&context->lock))
                sched_yield();
        } else if (system_now() - worked_at < AWAKE_TIME) {
            context_leave(context);
            sched_yield();
        } else {
            sleep_as_leader(context, NEVER);
        }
    } while (context_calls(context) == seen && !atomic_load(&context->stopping));
}

static void *run(void *arg)
{
    comm_context_t *context = arg;
    const nanos_t period = liveness_period(&context->engine.env) / 2;
    nanos_t interval = CHECK_INTERVAL_MIN;
    nanos_t polled_at = system_now();

    while (!atomic_load(&context->stopping)) {
        const uint32_t seen = context_calls(context);
        futex_sleep(&context->service_futex, system_now() + MIN(interval, period));
        const bool away = context_calls(context) == seen;
        interval = away ? CHECK_INTERVAL_MIN : MIN(2 * interval, CHECK_INTERVAL_MAX);
        if (away || system_now() - polled_at >= period) {
            take_over(context, seen);
            polled_at = system_now();
        }
    }
    return NULL;
}

comm_status_t service_start(comm_context_t *context)
{
    if (context->engine.env.settings.progress == PROGRESS_MANUAL)
        return COMM_OK;
    const int code = system_start_thread(&context->service, run, context);
    if (code != 0)
        return error_from_errno(code, "starting the service thread (COMM_PROGRESS=manual does without)");
    pthread_setname_np(context->service, "comm-service");
    context->service_running = true;
    return COMM_OK;
}

void service_stop(comm_context_t *context)
{
    if (!context->service_running)
        return;
    /* Under the lock, so that the thread is asleep already or will see the flag before it sleeps. */
    lock_acquire(&context->lock);
    atomic_store(&context->stopping, true);
    sleep_wake_leader(context);
    futex_wake(&context->service_futex);
    context_leave(context);
    pthread_join(context->service, NULL);
    context->service_running = false;
}
