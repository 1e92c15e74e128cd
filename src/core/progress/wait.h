/* Blocking: a waiter makes progress itself while it spins, then yields, then sleeps. */
#ifndef CORE_PROGRESS_WAIT_H
#define CORE_PROGRESS_WAIT_H

#include "core/progress/sleep.h"

/* Called and returns with the lock held, and releases it on the way. False if `timeout_ms` ran out; a negative one
 * never does. */
bool wait_until(comm_context_t *context, waiter_t *waiter, int timeout_ms);
/* Likewise, until a pending request has ended. */
bool wait_for_request_within(comm_context_t *context, comm_request_t *request, int timeout_ms);

static inline void wait_for_request(comm_context_t *context, comm_request_t *request)
{
    wait_for_request_within(context, request, -1);
}

/* What a stall report says of a pending request. */
void wait_describe_request(const comm_request_t *request, char *text, size_t capacity);

/* How often a small-message path may look at shared memory before it falls back on waiting properly. */
static inline unsigned wait_direct_looks(const comm_context_t *context)
{
    return context->oversubscribed || context->crowding || context->idle || !list_empty(&context->engine.tasks) ? 1
                                                                                                                : 128;
}

#endif
