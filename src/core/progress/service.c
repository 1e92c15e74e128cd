/*
 * The program's calls do nothing for this thread's sake but count themselves. While the count moves the thread naps
 * without touching the lock, but for a rare visit to run the alarms. Once the count stands still it takes over.
 */
#include "core/progress/service.h"

#include <sched.h>

#include "base/system.h"
#include "core/progress/sleep.h"
#include "proto/liveness.h"

/* Each look takes a few microseconds from a program that shares our core, so they thin out while it stays busy. */
#define SHORTEST_LOOK (500 * MICROSECOND)
#define LONGEST_LOOK (4 * MILLISECOND)
/* A peer that streams to us is back sooner than a sleep would be. */
#define STAY_AWAKE (50 * MICROSECOND)

static bool never(waiter_t *waiter)
{
    (void)waiter;
    return false;
}

static uint32_t calls(const comm_context_t *context)
{
    return atomic_load_explicit(&context->calls, memory_order_relaxed);
}

static bool serve_once(comm_context_t *context)
{
    engine_t *engine = &context->engine;
    const uint64_t failures = engine->failed_requests;

    engine_run_alarms(engine);
    if (!context_progress(context) && failures == engine->failed_requests)
        return false;
    sleep_tell_program(context);
    return true;
}

/* Works and sleeps in the program's place, until it makes a call. */
static void stand_in(comm_context_t *context, uint32_t seen)
{
    waiter_t waiter = {.ready = never, .futex = &context->service_futex};
    nanos_t worked_at = 0;

    list_init(&waiter.link);
    do {
        lock_acquire(&context->lock);
        list_remove(&waiter.link);
        const park_t park = atomic_load(&context->park);
        if (atomic_load(&context->stopping)) {
            context_leave(context);
        } else if (park == PARK_ASLEEP) {
            /* Not for ever: the parked thread may wake and stay in the program's progress callback. */
            sleep_nap(context, &waiter, system_now() + liveness_period(&context->engine), true);
        } else if (park == PARK_KICKED) {
            sleep_nap(context, &waiter, system_now() + SHORTEST_LOOK, false);
        } else if (serve_once(context) || calls(context) != seen) {
            worked_at = system_now();
            context_leave(context);
            if (lock_contended(&context->lock))
                sched_yield();
        } else if (system_now() - worked_at < STAY_AWAKE) {
            context_leave(context);
            sched_yield();
        } else {
            sleep_park(context, NEVER);
        }
        /* After a nap the waiter may still be on the list, and only the lock allows taking it off. */
        if (park != PARK_NONE) {
            lock_acquire(&context->lock);
            list_remove(&waiter.link);
            context_leave(context);
        }
    } while (calls(context) == seen && !atomic_load(&context->stopping));
}

static void *serve(void *arg)
{
    comm_context_t *context = arg;
    const nanos_t period = liveness_period(&context->engine) / 2;
    nanos_t look = SHORTEST_LOOK;
    nanos_t visited_at = system_now();

    while (!atomic_load(&context->stopping)) {
        const uint32_t seen = calls(context);
        futex_sleep(&context->service_futex, system_now() + MIN(look, period));
        const bool away = calls(context) == seen;
        look = away ? SHORTEST_LOOK : MIN(2 * look, LONGEST_LOOK);
        if (away || system_now() - visited_at >= period) {
            stand_in(context, seen);
            visited_at = system_now();
        }
    }
    return NULL;
}

comm_status_t service_start(comm_context_t *context)
{
    if (context->engine.settings.progress == PROGRESS_MANUAL)
        return COMM_OK;
    const int code = system_start_thread(&context->service, serve, context);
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
    sleep_kick(context);
    futex_wake(&context->service_futex);
    context_leave(context);
    pthread_join(context->service, NULL);
    context->service_running = false;
}

comm_status_t comm_service_set_affinity(comm_context_t *context, size_t count, const int *cpus)
{
    cpu_set_t set;

    if (!context || context->forked || !cpus || count == 0)
        return error_set(COMM_ERR_INVALID, "comm_service_set_affinity: it takes a context and at least one CPU");
    if (!context->service_running)
        return error_set(COMM_ERR_UNSUPPORTED,
                         "comm_service_set_affinity: COMM_PROGRESS=manual starts no service thread");
    CPU_ZERO(&set);
    for (size_t i = 0; i < count; i++) {
        if (cpus[i] < 0 || cpus[i] >= CPU_SETSIZE)
            return error_set(COMM_ERR_INVALID, "comm_service_set_affinity: there is no CPU %d", cpus[i]);
        CPU_SET((size_t)cpus[i], &set);
    }
    if (pthread_setaffinity_np(context->service, sizeof set, &set) != 0)
        return error_set(COMM_ERR_INVALID, "comm_service_set_affinity: this process may use none of those CPUs");
    return COMM_OK;
}
