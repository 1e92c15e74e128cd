/*
 * Waiting for a signal word. A task looks at a few of the words in turn, and at all of them before a sleep. Peers that
 * write directly ring the doorbell only while its `watching` flag is set. A network card rings nothing, so where one
 * may write, an alarm ends each sleep.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "proto/rma/state.h"

#define PAUSE_MIN (50 * MICROSECOND)
#define PAUSE_MAX (5 * MILLISECOND)

enum {
    MISSES_PER_TURN = 8
};

/* In an array and apart from its request, so that looking at thousands costs few cache misses. */
typedef struct signal_wait {
    const uint64_t *word;
    uint64_t value;
    comm_until_t until;
    comm_request_t *request;
} signal_wait_t;

static signal_wait_t *wait_of(const comm_request_t *request)
{
    return &request->signal.rma->signals[request->signal.index];
}

static uint64_t look(const signal_wait_t *wait)
{
    return atomic_load((const _Atomic uint64_t *)wait->word);
}

static bool reached(const signal_wait_t *wait, uint64_t now)
{
    if (wait->until == COMM_UNTIL_AT_LEAST)
        return now >= wait->value;
    return (now == wait->value) == (wait->until == COMM_UNTIL_EQUAL);
}

static bool satisfied(const signal_wait_t *wait)
{
    const uint64_t now = look(wait);

    if (!reached(wait, now))
        return false;
    if (wait->request->signal.seen)
        *wait->request->signal.seen = now;
    return true;
}

void rma_forget_signal(comm_request_t *request)
{
    rma_t *rma = request->signal.rma;
    signal_wait_t *wait = wait_of(request);

    *wait = rma->signals[--rma->signal_count];
    wait->request->signal.index = request->signal.index;
    if (!rma->signal_count) {
        atomic_store_explicit(&rma->doorbell->flags->watching, 0, memory_order_relaxed);
        task_stop(&rma->signal_task);
        alarm_clear(&rma->signal_alarm);
    }
}

void rma_hurry_signal(comm_request_t *request)
{
    if (reached(wait_of(request), look(wait_of(request))))
        request->signal.rma->next_signal = request->signal.index;
}

/* It only has to wake us: the task looks at the words. */
void rma_on_signal_alarm(alarm_t *alarm)
{
    (void)alarm;
}

/* A signal is seen at most an eighth of the wait too late. */
static void set_alarm(rma_t *rma)
{
    size_t writers = 0;

    for (size_t i = 0; i < rma->peers->iface_count; i++)
        writers += rma->peers->ifaces[i]->silent_writers;
    if (!writers || !rma->signal_count || (rma->signals_since && !list_empty(&rma->signal_alarm.link)))
        return;

    const nanos_t now = loop_now(rma->env->loop);
    if (!rma->signals_since)
        rma->signals_since = now;
    alarm_set(rma->env->loop, &rma->signal_alarm, now + MIN(MAX((now - rma->signals_since) / 8, PAUSE_MIN), PAUSE_MAX));
}

bool rma_check_signals(task_t *task)
{
    rma_t *rma = CONTAINER_OF(task, rma_t, signal_task);
    const bool before_sleep = atomic_load_explicit(&rma->doorbell->flags->asleep, memory_order_relaxed);
    size_t misses_left = before_sleep ? rma->signal_count : MIN(rma->signal_count, (size_t)MISSES_PER_TURN);
    bool any = false;

    while (misses_left && rma->signal_count) {
        if (rma->next_signal >= rma->signal_count)
            rma->next_signal = 0;
        comm_request_t *request = rma->signals[rma->next_signal].request;
        if (satisfied(&rma->signals[rma->next_signal])) {
            rma_forget_signal(request);
            request_succeed(request);
            any = true;
        } else {
            rma->next_signal++;
            misses_left--;
        }
    }
    set_alarm(rma);
    return any;
}

static void cancel(comm_request_t *request)
{
    rma_forget_signal(request);
    request_fail(request, COMM_ERR_CANCELED, "%s", comm_strerror(COMM_ERR_CANCELED));
}

void rma_cancel_signals(rma_t *rma)
{
    while (rma->signal_count)
        cancel(rma->signals->request);
}

static void describe(const comm_request_t *request, char *text, size_t capacity)
{
    static const char *const words[] = {
        [COMM_UNTIL_EQUAL] = "equal", [COMM_UNTIL_NOT_EQUAL] = "differ from", [COMM_UNTIL_AT_LEAST] = "reach"};
    const signal_wait_t *wait = wait_of(request);

    snprintf(text, capacity, "the signal word at %p to %s %" PRIu64 "; it is %" PRIu64, (const void *)wait->word,
             words[wait->until], wait->value, look(wait));
}

static const request_class_t signal_class = {REQUEST_SIGNAL, "signal wait", cancel, describe};

static bool make_room(rma_t *rma)
{
    if (rma->signal_count < rma->signal_capacity)
        return true;
    const size_t capacity = 2 * rma->signal_capacity + 8;
    signal_wait_t *signals = realloc(rma->signals, capacity * sizeof *signals);

    if (signals) {
        rma->signals = signals;
        rma->signal_capacity = capacity;
    }
    return signals != NULL;
}

void rma_wait_signal(rma_t *rma, comm_request_t *request, const uint64_t *word, comm_until_t until, uint64_t value,
                     uint64_t *seen)
{
    const signal_wait_t wait = {word, value, until, request};

    request_begin(request, &signal_class, COMM_NO_RANK, value);
    request->signal.rma = rma;
    request->signal.seen = seen;
    if (satisfied(&wait)) {
        request_succeed(request);
        return;
    }
    if (!make_room(rma)) {
        request_fail(request, COMM_ERR_NO_MEMORY, "out of memory for one more signal wait");
        return;
    }
    request->signal.index = rma->signal_count;
    rma->signals[rma->signal_count++] = wait;
    rma->signals_since = 0;
    atomic_store(&rma->doorbell->flags->watching, 1);
    task_start(rma->env->loop, &rma->signal_task);
}
