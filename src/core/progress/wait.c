#include "core/progress/wait.h"

#include <sched.h>
#include <stdio.h>

#include "base/system.h"
#include "inspect/capture.h"
#include "proto/group/words.h"

/* docs/performance.md has what each of the rules here gains. */
#define SPIN_TIME (30 * MICROSECOND)
#define SPIN_TIME_SHARING_CORE (3 * MICROSECOND)  /* about what it costs to switch threads and back */
#define AWAKE_TIME (400 * MICROSECOND)            /* several times what a wake-up costs */
#define AWAKE_TIME_AFTER_SLEEP (60 * MICROSECOND) /* the wait is a long one, and probably a heartbeat woke it */
#define AWAKE_BUDGET_MAX (32 * MILLISECOND)
#define SLOW_YIELD (2 * MICROSECOND) /* a yield that takes this long has run another thread */
/* One that takes this long has given a whole time slice to a thread that does not yield. While that is the rule, waits
 * sleep instead, since a sleeper that is woken gets its core back at once. */
#define LOST_SLICE MILLISECOND
#define NO_YIELD_TIME (200 * MILLISECOND)
/* A sleep that nobody may be there to end has a time-out, which doubles from the first to the second. */
#define BACKOFF_MIN (50 * MICROSECOND)
#define BACKOFF_MAX MILLISECOND

enum {
    POLLS_PER_CLOCK = 32,
    CROWDING_STEP = 4, /* for a slow yield; a quick one takes off 1 */
    CROWDING_MAX = 16,
    YIELDS_REMEMBERED = 8 /* two lost slices among so many yields make it the rule */
};

typedef struct {
    comm_context_t *context;
    waiter_t *waiter;
    nanos_t began, deadline, idle_since, backoff;
    nanos_t checked_at; /* when the clock was last read, or 0 after a sleep */
    bool others_called; /* another thread has made calls since this one last slept */
    bool slept, named;
    bool late; /* the record has to hear when something happens */
} wait_t;

static const comm_request_t *subject_of(const waiter_t *waiter)
{
    return waiter->subject ? waiter->subject(waiter) : NULL;
}

static NOINLINE void end_lateness(wait_t *wait)
{
    record_t *record = observe_record(wait->context);

    wait->late = false;
    if (record)
        record_wake(record, subject_of(wait->waiter));
}

/* Without the lock, so the caller reads the progress callback before it lets go. */
static void run_callbacks(waiter_t *waiter, comm_progress_fn callback, void *arg)
{
    if (UNLIKELY(callback != NULL))
        callback(arg);
    if (UNLIKELY(waiter->between_polls != NULL))
        waiter->between_polls(waiter);
}

/* Releases the lock for a moment. A yield is timed, to learn whether another process wants this core. */
static inline void release_briefly(wait_t *wait, bool yield)
{
    comm_context_t *context = wait->context;
    const uint32_t calls = context_calls(context);
    const comm_progress_fn callback = context->callback;
    void *arg = context->callback_arg;
    nanos_t took = 0;

    if (yield && context->sharing_core)
        lock_unbias(&context->lock); /* spares the next thread the membarrier */
    context_leave(context);
    run_callbacks(wait->waiter, callback, arg);
    if (yield && !context->oversubscribed) {
        const nanos_t before = system_now();
        sched_yield();
        took = system_now() - before;
    } else if (yield || UNLIKELY(lock_contended(&context->lock))) {
        sched_yield(); /* under contention, or we would take the mutex again before its next owner has woken */
    }
    context_enter(context, "");
    const bool others_called = context_calls(context) != calls + 1;
    wait->others_called |= others_called;
    if (!yield)
        return;
    /* Another process on this core may be the peer that we wait for. One of our own threads is not. */
    context->sharing_core = others_called;
    if (took > SLOW_YIELD && !others_called)
        context->crowding = MIN(context->crowding + CROWDING_STEP, CROWDING_MAX);
    else if (context->crowding && !context->oversubscribed)
        context->crowding--;
    if (took >= LOST_SLICE && context->yields_since_loss < YIELDS_REMEMBERED) {
        context->no_yield_until = system_now() + NO_YIELD_TIME;
        context->crowding = 0;
    }
    context->yields_since_loss = took >= LOST_SLICE ? 0 : context->yields_since_loss + 1;
}

/* Takes the lock back without context_enter, which would wake the leader and count as a call. */
static NOINLINE void sleep_once(wait_t *wait, nanos_t now)
{
    comm_context_t *context = wait->context;
    waiter_t *waiter = wait->waiter;
    const uint32_t calls = context_calls(context);
    const leader_state_t leader = atomic_load(&context->leader);
    const comm_progress_fn callback = context->callback;
    void *arg = context->callback_arg;
    const nanos_t soon = now + wait->backoff;
    const nanos_t until = MIN(wait->deadline, callback || waiter->between_polls ? soon : NEVER);
    _Atomic uint32_t futex = 0;

    context->engine.loop.counters[COUNTER_SLEEPS]++;
    waiter->futex = &futex;
    list_init(&waiter->link);
    if (leader == LEADER_ASLEEP)
        sleep_as_follower(context, waiter, until, true);
    else if (leader == LEADER_WOKEN || wait->others_called)
        sleep_as_follower(context, waiter, MIN(until, soon), false);
    else
        sleep_as_leader(context, until);
    run_callbacks(waiter, callback, arg);
    lock_acquire(&context->lock);
    list_remove(&waiter->link);
    waiter->futex = NULL;
    wait->others_called = context_calls(context) != calls;
    wait->backoff = MIN(2 * wait->backoff, BACKOFF_MAX);
    wait->checked_at = 0;
    wait->slept = true;
}

/* Asked only before a sleep, when many polls have shown that no send to self is on its way. */
static bool gives_up(const wait_t *wait)
{
    return wait->deadline == NEVER && wait->context->engine.requests.orphan_policy == COMM_ORPHANS_FAIL_IN_WAIT &&
           wait->waiter->fail_orphan && wait->waiter->fail_orphan(wait->waiter);
}

/* Reads the clock, and spins, yields or sleeps by how long the wait has been idle. False once it has timed out. */
static NOINLINE bool back_off(wait_t *wait, int timeout_ms, bool idle)
{
    comm_context_t *context = wait->context;
    const nanos_t now = system_now();

    if (!wait->began) {
        wait->began = wait->waiter->began = now;
        wait->waiter->call = NULL;
        wait->waiter->mark = STALL_UNSEEN;
        wait->deadline = timeout_ms < 0 ? NEVER : now + (nanos_t)timeout_ms * MILLISECOND;
        list_append(&context->waiters, &wait->waiter->sibling);
    }
    if (UNLIKELY(observe_record(context)))
        wait->late = record_wait(observe_record(context), subject_of(wait->waiter), idle, now);
    if (now >= wait->deadline)
        return false;
    /* Only this thread can tell, and another may write the report. No wait sleeps sooner than this. */
    if (!wait->named && now - wait->began >= AWAKE_TIME_AFTER_SLEEP) {
        wait->waiter->call = words_call(&context->engine.groups);
        wait->named = true;
    }
    const nanos_t elapsed = wait->checked_at ? now - wait->checked_at : 0;
    wait->checked_at = now;
    /* Between long transfers a peer computes for about as long as they take, so time at work adds to the time awake. */
    if (!wait->idle_since) {
        wait->idle_since = now;
        context->awake_budget = MIN(context->awake_budget + 2 * elapsed, AWAKE_BUDGET_MAX);
    }
    const nanos_t idle_time = idle ? now - wait->idle_since : 0;
    const nanos_t spin_time = context->crowding ? 0 : context->sharing_core ? SPIN_TIME_SHARING_CORE : SPIN_TIME;
    const bool may_yield = now >= context->no_yield_until;
    const bool overdue = idle_time >= (wait->slept || !may_yield ? AWAKE_TIME_AFTER_SLEEP : AWAKE_TIME);
    if (overdue)
        context->awake_budget -=
            context->crowding || !may_yield ? context->awake_budget : MIN(context->awake_budget, elapsed);
    if (!overdue || context->awake_budget)
        release_briefly(wait, idle && may_yield && idle_time >= spin_time);
    else if (!gives_up(wait))
        sleep_once(wait, now);
    return true;
}

bool wait_until(comm_context_t *context, waiter_t *waiter, int timeout_ms)
{
    wait_t wait = {.context = context, .waiter = waiter, .backoff = BACKOFF_MIN};
    bool spinning = !context->crowding && timeout_ms != 0;
    bool ready;

    for (unsigned polls = 1; !(ready = waiter->ready(waiter)); polls++) {
        const bool worked = context_progress_in_call(context);
        if (worked) {
            wait.idle_since = 0;
            if (UNLIKELY(wait.late))
                end_lateness(&wait);
            /* We took the lock back without context_enter, and may have done what a sleeper waits for. */
            if (UNLIKELY(wait.slept)) {
                sleep_wake_leader(context);
                sleep_wake_event_loop(context);
                engine_disarm(&context->engine);
            }
        }
        if ((worked || !spinning) && (ready = waiter->ready(waiter)))
            break;
        if (spinning && polls % POLLS_PER_CLOCK != 0) {
            if (!worked)
                cpu_relax();
            release_briefly(&wait, false);
        } else if (back_off(&wait, timeout_ms, !worked)) {
            spinning = !context->crowding && !wait.slept;
        } else {
            break;
        }
    }
    if (wait.began) {
        list_remove(&waiter->sibling);
        if (UNLIKELY(observe_record(context)))
            end_lateness(&wait);
    }
    if (UNLIKELY(wait.slept))
        service_on_return(context);
    if (UNLIKELY(wait.slept) && atomic_load(&context->leader) == LEADER_NONE && !context->armed)
        engine_disarm(&context->engine);
    if (UNLIKELY(!list_empty(&context->followers)))
        sleep_promote_follower(context);
    return ready;
}

static bool has_ended(waiter_t *waiter)
{
    return wait_has_ended(waiter->arg);
}

void wait_describe_request(const comm_request_t *request, char *text, size_t capacity)
{
    if (request->type->describe && request->status == COMM_PENDING)
        request->type->describe(request, text, capacity);
    else
        snprintf(text, capacity, "%s", request->type->name);
}

void wait_describe(const waiter_t *waiter, char *text, size_t capacity)
{
    wait_describe_request(waiter->arg, text, capacity);
}

void wait_capture(const waiter_t *waiter, snapshot_t *snapshot)
{
    capture_request(snapshot, waiter->arg);
}

const comm_request_t *wait_subject(const waiter_t *waiter)
{
    return waiter->arg;
}

bool wait_fail_orphan(waiter_t *waiter)
{
    comm_request_t *request = waiter->arg;
    const bool orphan = message_is_orphan(request);

    if (orphan)
        message_fail_orphan(request);
    return orphan;
}

bool wait_for_request_within(comm_context_t *context, comm_request_t *request, int timeout_ms)
{
    waiter_t waiter; /* not zeroed, since this is on the path of every blocking call */

    waiter.ready = has_ended;
    waiter.describe = wait_describe;
    waiter.capture = wait_capture;
    waiter.between_polls = NULL;
    waiter.fail_orphan = wait_fail_orphan;
    waiter.subject = wait_subject;
    waiter.arg = request;
    return wait_until(context, &waiter, timeout_ms);
}
