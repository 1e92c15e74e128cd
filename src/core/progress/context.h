/* A context: an engine, the lock that guards it, and the state of the threads that wait on it. */
#ifndef CORE_PROGRESS_CONTEXT_H
#define CORE_PROGRESS_CONTEXT_H

#include <comm/comm.h>

#include "core/progress/lock.h"
#include "core/progress/patience.h"
#include "core/progress/service.h"
#include "core/progress/watch.h"
#include "proto/engine.h"

/* The thread that sleeps on the context's descriptors; see sleep.h. */
typedef enum {
    LEADER_NONE,
    LEADER_ASLEEP,
    LEADER_WOKEN /* but not yet running */
} leader_state_t;

enum {
    ATTACHMENT_SIZE = 320,   /* room for a list of about 16 buffers */
    CALLS_PER_PROGRESS = 256 /* so that a program that only takes the direct paths still drives everything else */
};

/* In any state but the first the lock has no bias, so every call comes to context_enter_slowly, which refuses it. */
typedef enum {
    CONTEXT_OPEN,
    CONTEXT_INHERITED, /* a forked child's copy */
    CONTEXT_FINALIZED
} context_state_t;

struct comm_context {
    _Atomic uint32_t calls; /* counts public calls, so that a waiter can tell whether other threads make any */
    uint32_t direct_mask;   /* a first try fails if no such bit is set in that count; 0 while there is a record */
    struct record *_Atomic record; /* see observe.h; NULL unless calls are being recorded */
    patience_t patience;
    uint8_t yields_owed; /* by idle polls, to a thread of this context that they have displaced from its core */
    bool progressed;     /* since the last comm_progress or comm_context_arm */
    bool in_upcall;      /* some thread is running handlers and callbacks */
    unsigned accesses;   /* counts calls on remote memory */
    list_t waiters;      /* those that are past their first polls, for reports and for finalize */
    list_t followers;    /* waiters asleep on their own futex */
    lock_t lock;
    engine_t engine;

    /* What a request owns until it ends: a scatter description, a completion callback. They are not in the engine's
     * pool, because comm_context_dump reads every object of that as a request. */
    pool_t attachments;

    _Atomic leader_state_t leader;
    int watched[LIMIT_LANES + 2]; /* the descriptors that signal work: doorbell, devices and connection manager */
    size_t watched_count;
    int sleep_fd;       /* the leader's epoll set: `watched` and wake_fd */
    int wake_fd;        /* an eventfd that wakes the leader */
    nanos_t recheck_at; /* see sleep_arm */

    comm_progress_fn callback; /* from comm_set_progress_callback */
    void *callback_arg;

    int event_fd; /* the epoll set that comm_context_fd hands out: `watched`, notify_fd and timer_fd */
    int notify_fd, timer_fd;
    bool armed; /* the program's event loop is waiting on event_fd */
    uint64_t failures_seen;
    const void
        *progress_thread; /* whose comm_progress cleared `progressed` since the last arm; the context if several */

    service_thread_t service;
    watch_t watch;

    device_t *devices[LIMIT_LANES];
    size_t device_count;
    struct profiling *profiling; /* NULL unless there is a profile or a trace */
    bool (*is_dying)(void);      /* likewise; true once a fatal signal is held back until those are saved */
    struct joins *joins;         /* NULL until it listens or connects */
    context_state_t state;
    remains_t remains;
    list_t sibling;
};

static inline comm_context_t *context_of(const engine_t *engine)
{
    return CONTAINER_OF(engine, comm_context_t, engine);
}

static ALWAYS_INLINE uint32_t context_calls(const comm_context_t *context)
{
    return atomic_load_explicit(&context->calls, memory_order_relaxed);
}

/* Only the lock's holder writes the count, so no atomic increment is needed. */
static ALWAYS_INLINE void context_count_call(comm_context_t *context)
{
    atomic_store_explicit(&context->calls, context_calls(context) + 1, memory_order_relaxed);
}

/* The error for a call on a context that is not open. */
COLD comm_status_t context_refuse(const comm_context_t *context, const char *call);
NOINLINE comm_status_t context_enter_slowly(comm_context_t *context, const char *call);

/* Takes the lock for a public call. Fails, with the error line set, only if the context is not open. */
static ALWAYS_INLINE comm_status_t context_enter(comm_context_t *context, const char *call)
{
    if (UNLIKELY(!lock_acquire_biased(&context->lock)))
        return context_enter_slowly(context, call);
    context_count_call(context);
    return COMM_OK;
}

/* For a direct path: takes the lock only if it is biased to this thread. When progress is due it makes that, or else
 * fails, for a caller that must not call a function. */
static ALWAYS_INLINE bool context_enter_direct(comm_context_t *context, bool may_progress)
{
    const uint32_t calls = context_calls(context) + 1;
    const bool due = !(calls & (may_progress ? CALLS_PER_PROGRESS - 1 : context->direct_mask));

    if (UNLIKELY((due && !may_progress) || !lock_acquire_biased(&context->lock)))
        return false;
    atomic_store_explicit(&context->calls, calls, memory_order_relaxed);
    if (UNLIKELY(due)) {
        engine_progress(&context->engine);
        context->progressed = true;
    }
    return true;
}

static ALWAYS_INLINE void context_leave(comm_context_t *context)
{
    lock_release(&context->lock);
}

/* Adds a network device, under the lock. The context owns the device, even after a failure. */
comm_status_t context_add_device(comm_context_t *context, device_t *device);
/* Opens and adds the devices that suit a job of that size; see devices_open. */
comm_status_t context_open_devices(comm_context_t *context, int size, int local_size, const net_hosts_t *others);

#endif
