/*
 * How a public call gets into the profile and the trace: it says OBSERVE once its context is known, without the lock,
 * and is recorded as that scope ends. The first try of a direct path says nothing, and fails while there is a record.
 */
#ifndef CORE_PROGRESS_OBSERVE_H
#define CORE_PROGRESS_OBSERVE_H

#include "core/progress/context.h"
#include "profile/record.h"

typedef struct {
    comm_context_t *context; /* NULL if the call is not recorded */
    size_t length;
    span_t span;
} observed_t;

static ALWAYS_INLINE record_t *observe_record(const comm_context_t *context)
{
    return atomic_load_explicit(&context->record, memory_order_relaxed);
}

static ALWAYS_INLINE bool observe_is_on(const comm_context_t *context)
{
    return context && observe_record(context);
}

/* Takes the lock without counting a call. NULL, and the lock is not held, if there is no record. */
static inline record_t *observe_lock(comm_context_t *context)
{
    if (UNLIKELY(!lock_acquire_biased(&context->lock))) {
        if (context->state != CONTEXT_OPEN)
            return NULL;
        lock_acquire(&context->lock);
    }
    record_t *record = observe_record(context);
    if (UNLIKELY(!record))
        context_leave(context);
    return record;
}

void observe_begin(observed_t *call, comm_context_t *context, const char *name, size_t bytes, bool polls);
void observe_end(observed_t *call);

/* Ends a call that starts a receive and returns `status`, without the lock. Returns that status. */
comm_status_t observe_end_posting(observed_t *call, comm_status_t status, comm_request_t *const *receive);

static ALWAYS_INLINE comm_status_t observe_posted(observed_t *call, comm_status_t status,
                                                  comm_request_t *const *receive)
{
    return UNLIKELY(call->context) ? observe_end_posting(call, status, receive) : status;
}

/* For a receive, which learns its length as it ends. */
static inline void observe_length(observed_t *call, size_t length)
{
    call->length = length;
}

/* With the lock held, before a collective of the group starts. */
static inline void observe_collective(const comm_context_t *context, const comm_group_t *group)
{
    if (UNLIKELY(observe_record(context)))
        record_collective(observe_record(context), group);
}

static ALWAYS_INLINE void observe_leave(observed_t *call)
{
    if (UNLIKELY(call->context))
        observe_end(call);
}

/* `CONTEXT` may be NULL. `NAME` is a lasting string. `POLLS`: the call only looks whether something has happened. */
#define OBSERVE_AS(CONTEXT, NAME, BYTES, POLLS)                                                                        \
    observed_t observed __attribute__((cleanup(observe_leave)));                                                       \
    observed.context = NULL;                                                                                           \
    if (UNLIKELY(observe_is_on(CONTEXT)))                                                                              \
    observe_begin(&observed, CONTEXT, NAME, BYTES, POLLS)

#define OBSERVE(CONTEXT, NAME, BYTES) OBSERVE_AS(CONTEXT, NAME, BYTES, false)

#endif
