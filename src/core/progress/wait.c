#include "core/progress/wait.h"

#include <sched.h>
#include <stdio.h>

#include "base/system.h"

/* A wake-up takes tens of microseconds, so a wait stays awake for several times that. Having slept once it is likely
 * to be long, and what wakes it a mere heartbeat. */
#define SPIN_TIME (30 * MICROSECOND)
#define SPIN_TIME_IN_COMPANY (3 * MICROSECOND) /* about what it costs to switch threads and back */
#define AWAKE_TIME (400 * MICROSECOND)
#define AWAKE_TIME_AGAIN (60 * MICROSECOND)
/* Between long transfers a peer is away about as long as they take, so time spent working buys time awake. */
#define MOST_EARNED (32 * MILLISECOND)
#define SHORTEST_NAP (50 * MICROSECOND)
#define LONGEST_NAP MILLISECOND
/* A yield that takes this long has run another thread. */
#define SLOW_YIELD (2 * MICROSECOND)

enum {
    LOOKS_PER_CLOCK = 32,
    CROWDING_STEP = 4,
    CROWDING_MAX = 16
};

typedef struct {
    comm_context_t *context;
    waiter_t *waiter;
    nanos_t began, deadline, idle_since, paced_at, nap;
    bool company; /* another thread has made calls since we last slept */
    bool slept, reported;
} wait_t;

static void run_asides(waiter_t *waiter, void (*idle)(void *arg), void *arg)
{
    if (UNLIKELY(idle != NULL))
        idle(arg);
    if (UNLIKELY(waiter->aside != NULL))
        waiter->aside(waiter);
}

/* Lets go of the lock for a moment. */
static inline void breathe(wait_t *wait, bool yield)
{
    comm_context_t *context = wait->context;
    const uint32_t calls = atomic_load_explicit(&context->calls, memory_order_relaxed);
    void (*idle)(void *) = context->idle;
    void *arg = context->idle_arg;
    bool slow = false;

    if (yield && context->taking_turns)
        lock_unbias(&context->lock); /* spares the next thread the barrier */
    context_leave(context);
    run_asides(wait->waiter, idle, arg);
    if (yield && !context->oversubscribed) {
        const nanos_t before = system_now();
        sched_yield();
        slow = system_now() - before > SLOW_YIELD;
    } else if (yield || UNLIKELY(lock_contended(&context->lock))) {
        sched_yield(); /* the mutex is not fair to a thread that slept on it */
    }
    context_enter(context, "");
    const bool company = atomic_load_explicit(&context->calls, memory_order_relaxed) != calls + 1;
    wait->company |= company;
    if (!yield)
        return;
    /* Our own threads do not hold up the peer that we wait for, as another process on this core may. */
    context->taking_turns = company;
    if (slow && !company)
        context->crowding = MIN(context->crowding + CROWDING_STEP, CROWDING_MAX);
    else if (context->crowding)
        context->crowding--;
}

static COLD void report_stall(wait_t *wait, nanos_t now)
{
    char text[1024] = "";

    wait->reported = true;
    wait->waiter->describe(wait->waiter, text, sizeof text);
    log_line(&wait->context->engine.log, LOG_WARN, "still waiting after %.3g s: %s",
             (double)(now - wait->began) / (double)SECOND, text);
}

static nanos_t report_time(const wait_t *wait)
{
    const nanos_t after = wait->context->engine.settings.stall_report;

    return after && !wait->reported && wait->waiter->describe ? wait->began + after : NEVER;
}

/* Sleeps once. Coming back is not a call: it neither kicks the parked thread nor looks like company to others. */
static NOINLINE void doze(wait_t *wait, nanos_t now)
{
    comm_context_t *context = wait->context;
    waiter_t *waiter = wait->waiter;
    const uint32_t calls = atomic_load_explicit(&context->calls, memory_order_relaxed);
    const park_t park = atomic_load(&context->park);
    void (*idle)(void *) = context->idle;
    void *arg = context->idle_arg;
    const nanos_t soon = now + wait->nap;
    const nanos_t until = MIN(MIN(wait->deadline, report_time(wait)), idle || waiter->aside ? soon : NEVER);
    _Atomic uint32_t futex = 0;

    waiter->futex = &futex;
    list_init(&waiter->link);
    if (park == PARK_ASLEEP)
        sleep_nap(context, waiter, until, true);
    else if (park == PARK_KICKED || wait->company)
        sleep_nap(context, waiter, MIN(until, soon), false);
    else
        sleep_park(context, until);
    run_asides(waiter, idle, arg);
    lock_acquire(&context->lock);
    list_remove(&waiter->link);
    waiter->futex = NULL;
    wait->company = atomic_load_explicit(&context->calls, memory_order_relaxed) != calls;
    wait->nap = MIN(2 * wait->nap, LONGEST_NAP);
    wait->slept = true;
}

/* The part of a round that needs the clock. False once the time is up. */
static NOINLINE bool pace(wait_t *wait, int timeout_ms, bool idle)
{
    comm_context_t *context = wait->context;
    const nanos_t now = system_now();

    if (!wait->began) {
        wait->began = now;
        list_append(&context->waiters, &wait->waiter->sibling);
        wait->deadline = timeout_ms < 0 ? NEVER : now + (nanos_t)timeout_ms * MILLISECOND;
    }
    if (now >= wait->deadline)
        return false;
    if (now >= report_time(wait))
        report_stall(wait, now);
    const nanos_t lapse = wait->paced_at ? now - wait->paced_at : 0;
    if (!wait->idle_since) {
        wait->idle_since = now;
        context->earned = MIN(context->earned + 2 * lapse, MOST_EARNED);
    }
    const nanos_t idled = idle ? now - wait->idle_since : 0;
    const bool tired = idled >= (wait->slept ? AWAKE_TIME_AGAIN : AWAKE_TIME);
    if (tired)
        context->earned =
            context->crowding || context->oversubscribed ? 0 : context->earned - MIN(context->earned, lapse);
    wait->paced_at = tired && !context->earned ? 0 : now;
    if (!wait->paced_at)
        doze(wait, now);
    else
        breathe(wait, idle && (idled >= (context->taking_turns ? SPIN_TIME_IN_COMPANY : SPIN_TIME) ||
                               context->oversubscribed || context->crowding));
    return true;
}

bool wait_until(comm_context_t *context, waiter_t *waiter, int timeout_ms)
{
    wait_t wait = {.context = context, .waiter = waiter, .nap = SHORTEST_NAP};
    bool ready;
    bool spinning = !context->oversubscribed && !context->crowding && timeout_ms != 0;

    for (unsigned looks = 1; !(ready = waiter->ready(waiter)); looks++) {
        const bool worked = context_progress(context);
        if (worked) {
            wait.idle_since = 0;
            if (UNLIKELY(wait.slept)) {
                sleep_kick(context); /* we may have done what it waits for */
                sleep_tell_program(context);
                engine_disarm(&context->engine);
            }
        }
        if ((worked || !spinning) && (ready = waiter->ready(waiter)))
            break;
        if (spinning && looks % LOOKS_PER_CLOCK != 0) {
            if (!worked)
                cpu_relax();
            breathe(&wait, false);
        } else if (pace(&wait, timeout_ms, !worked)) {
            spinning = !context->oversubscribed && !context->crowding && !wait.slept;
        } else {
            break;
        }
    }
    if (wait.began)
        list_remove(&waiter->sibling);
    if (UNLIKELY(wait.slept) && atomic_load(&context->park) == PARK_NONE && !context->armed)
        engine_disarm(&context->engine);
    if (UNLIKELY(!list_empty(&context->nappers)))
        sleep_hand_over(context);
    return ready;
}

static bool has_ended(waiter_t *waiter)
{
    return ((const comm_request_t *)waiter->arg)->status != COMM_PENDING;
}

void wait_describe_request(const comm_request_t *request, char *text, size_t capacity)
{
    if (request->type->describe)
        request->type->describe(request, text, capacity);
    else
        snprintf(text, capacity, "%s", request->type->name);
}

static void describe_request(const waiter_t *waiter, char *text, size_t capacity)
{
    wait_describe_request(waiter->arg, text, capacity);
}

bool wait_for_request_within(comm_context_t *context, comm_request_t *request, int timeout_ms)
{
    waiter_t waiter;

    waiter.ready = has_ended;
    waiter.describe = describe_request;
    waiter.aside = NULL;
    waiter.arg = request;
    return wait_until(context, &waiter, timeout_ms);
}
