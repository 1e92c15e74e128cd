/*
 * Waiting for a signal word. A task looks at a few of the words in turn, and at all of them before a sleep. Peers that
 * write directly ring the doorbell only while its `watching` flag is set. A network card rings nothing, so where one
 * may write, an alarm ends each sleep.
 */
#include <inttypes.h>
#include <stdio.h>

#include "proto/rma/state.h"

#define PAUSE_MIN (50 * MICROSECOND)
#define PAUSE_MAX (5 * MILLISECOND)

enum {
    MISSES_PER_TURN = 8
};

static uint64_t look(const comm_request_t *request)
{
    return atomic_load((const _Atomic uint64_t *)request->signal.word);
}

static bool reached(const comm_request_t *request, uint64_t now)
{
    if (request->signal.until == COMM_UNTIL_AT_LEAST)
        return now >= request->tag;
    return (now == request->tag) == (request->signal.until == COMM_UNTIL_EQUAL);
}

static bool satisfied(const comm_request_t *request)
{
    const uint64_t now = look(request);

    if (!reached(request, now))
        return false;
    if (request->signal.seen)
        *request->signal.seen = now;
    return true;
}

void rma_forget_signal(comm_request_t *request)
{
    rma_t *rma = request->signal.rma;

    list_remove(&request->signal.sibling);
    if (list_empty(&rma->signals)) {
        atomic_store_explicit(&rma->doorbell->flags->watching, 0, memory_order_relaxed);
        task_stop(&rma->signal_task);
        alarm_clear(&rma->signal_alarm);
    }
}

void rma_hurry_signal(comm_request_t *request)
{
    if (!reached(request, look(request)))
        return;
    list_remove(&request->signal.sibling);
    list_append(request->signal.rma->signals.next, &request->signal.sibling);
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
    if (!writers || list_empty(&rma->signals) || (rma->signals_since && !list_empty(&rma->signal_alarm.link)))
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
    const list_t *first_missed = NULL;
    size_t misses_left = before_sleep ? SIZE_MAX : MISSES_PER_TURN;
    bool any = false;

    while (misses_left && !list_empty(&rma->signals) && rma->signals.next != first_missed) {
        list_t *node = rma->signals.next;
        comm_request_t *request = CONTAINER_OF(node, comm_request_t, signal.sibling);
        if (satisfied(request)) {
            rma_forget_signal(request);
            request_succeed(request);
            any = true;
        } else {
            list_remove(node);
            list_append(&rma->signals, node);
            first_missed = first_missed ? first_missed : node;
            misses_left = any ? 0 : misses_left - 1;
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
    LIST_EACH (node, &rma->signals)
        cancel(CONTAINER_OF(node, comm_request_t, signal.sibling));
}

static void describe(const comm_request_t *request, char *text, size_t capacity)
{
    static const char *const words[] = {
        [COMM_UNTIL_EQUAL] = "equal", [COMM_UNTIL_NOT_EQUAL] = "differ from", [COMM_UNTIL_AT_LEAST] = "reach"};

    snprintf(text, capacity, "the signal word at %p to %s %" PRIu64 "; it is %" PRIu64,
             (const void *)request->signal.word, words[request->signal.until], request->tag, look(request));
}

static const request_class_t signal_class = {REQUEST_SIGNAL, "signal wait", cancel, describe};

void rma_wait_signal(rma_t *rma, comm_request_t *request, const uint64_t *word, comm_until_t until, uint64_t value,
                     uint64_t *seen)
{
    request_begin(request, &signal_class, COMM_NO_RANK, value);
    request->signal.rma = rma;
    request->signal.word = word;
    request->signal.until = until;
    request->signal.seen = seen;
    if (satisfied(request)) {
        request_succeed(request);
        return;
    }
    list_append(&rma->signals, &request->signal.sibling);
    rma->signals_since = 0;
    atomic_store(&rma->doorbell->flags->watching, 1);
    task_start(rma->env->loop, &rma->signal_task);
}
