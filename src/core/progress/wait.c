#include "core/progress/wait.h"

#include <sched.h>
#include <stdio.h>

#include "base/system.h"
#include "inspect/capture.h"
#include "proto/group/words.h"

/* A sleep that nobody may be there to end has a time-out, which doubles from the first to the second. */
#define BACKOFF_MIN (50 * MICROSECOND)
#define BACKOFF_MAX MILLISECOND

enum {
    POLLS_PER_CLOCK = 32
};

typedef struct {
    comm_context_t *context;
    waiter_t *waiter;
    nanos_t began, deadline, idle_since, backoff;
    nanos_t asleep_after; /* `idle_since` at its first sleep */
    bool others_called;   /* another thread has made calls since this one last slept */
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
    nanos_t began = 0, ended = 0;

    if (yield && context->patience.sharing_core)
        lock_unbias(&context->lock); /* spares the next thread the membarrier */
    context_leave(context);
    run_callbacks(wait->waiter, callback, arg);
    if (yield && !context->patience.oversubscribed) {
        began = system_now();
        sched_yield();
        ended = system_now();
    } else if (yield || UNLIKELY(lock_contended(&context->lock))) {
        sched_yield(); /* under contention, or we would take the mutex again before its next owner has woken */
    }
    context_enter(context, "");
    const bool others_called = context_calls(context) != calls + 1;
    wait->others_called |= others_called;
    if (yield)
        patience_note_yield(&context->patience, began, ended, others_called);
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
    if (!wait->slept)
        wait->asleep_after = wait->idle_since;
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
    /* Only this thread can tell, and another may write the report while it sleeps. */
    if (!wait->named && now - wait->began >= AWAKE_TIME_MIN) {
        wait->waiter->call = words_call(&context->engine.groups);
        wait->named = true;
    }
    if (!wait->idle_since)
        wait->idle_since = now;
    const idle_step_t step =
        idle ? patience_step(&context->patience, now, now - wait->idle_since, wait->slept) : IDLE_SPIN;
    if (step != IDLE_SLEEP)
        release_briefly(wait, step == IDLE_YIELD);
    else if (!gives_up(wait))
        sleep_once(wait, now);
    return true;
}

static NOINLINE void end_slept_wait(comm_context_t *context)
{
    service_on_return(context);
    if (atomic_load(&context->leader) == LEADER_NONE && !context->armed)
        engine_disarm(&context->engine);
}

bool wait_until(comm_context_t *context, waiter_t *waiter, int timeout_ms)
{
    wait_t wait = {.context = context, .waiter = waiter, .backoff = BACKOFF_MIN};
    bool spinning = !context->patience.crowding && timeout_ms != 0;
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
            spinning = !context->patience.crowding && !wait.slept;
        } else {
            break;
        }
    }
    if (wait.began) {
        list_remove(&waiter->sibling);
        if (UNLIKELY(observe_record(context)))
            end_lateness(&wait);
    }
    if (UNLIKELY(ready ? wait.slept : timeout_ms != 0))
        patience_note_wait(&context->patience, ready ? system_now() - wait.asleep_after : NEVER);
    if (UNLIKELY(wait.slept))
        end_slept_wait(context);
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
