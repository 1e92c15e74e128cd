/* Blocking calls: the thread polls the engine itself. While nothing happens it spins, then yields, then sleeps. */
#ifndef CORE_PROGRESS_WAIT_H
#define CORE_PROGRESS_WAIT_H

#include "core/progress/observe.h"
#include "core/progress/sleep.h"

/* Waits until the waiter is ready. Called and returns with the lock held, but releases it in between. False if
 * `timeout_ms` ran out; a negative one never does. */
bool wait_until(comm_context_t *context, waiter_t *waiter, int timeout_ms);
/* Likewise, until a pending request has ended. */
bool wait_for_request_within(comm_context_t *context, comm_request_t *request, int timeout_ms);

static inline void wait_for_request(comm_context_t *context, comm_request_t *request)
{
    wait_for_request_within(context, request, -1);
}

/* What a stall report says of a pending request. */
void wait_describe_request(const comm_request_t *request, char *text, size_t capacity);
/* The same, as the `describe` of a waiter whose `arg` is the request. */
void wait_describe(const waiter_t *waiter, char *text, size_t capacity);

/* The `capture` and `fail_orphan` of such a waiter. */
void wait_capture(const waiter_t *waiter, snapshot_t *snapshot);
bool wait_fail_orphan(waiter_t *waiter);
/* Its `subject`. */
const comm_request_t *wait_subject(const waiter_t *waiter);

/* The program has looked at a request of the pool, and found it pending. */
static inline void wait_note_test(comm_context_t *context, comm_request_t *request)
{
    if (UNLIKELY(!context->watch.polling.seen))
        watch_note_test(context, request);
    if (UNLIKELY(observe_record(context)))
        record_miss(observe_record(context), request);
}

/* How many times a direct path may poll shared memory before it falls back on wait_until. */
static inline unsigned wait_direct_polls(const comm_context_t *context)
{
    return context->patience.crowding || context->callback || !list_empty(&context->engine.loop.tasks) ? 1 : 128;
}

/* For a request that the program waits for or tests. One that is interrupted counts too, though it stays pending. */
static inline bool wait_has_ended(comm_request_t *request)
{
    if (request->status != COMM_PENDING)
        return true;
    if (UNLIKELY(request->type->kind == REQUEST_SIGNAL))
        rma_hurry_signal(request);
    return UNLIKELY(message_is_interrupted(request));
}

#endif
