/* A context: an engine behind a lock, with what it takes to sleep on it. */
#ifndef CORE_PROGRESS_CONTEXT_H
#define CORE_PROGRESS_CONTEXT_H

#include <comm/comm.h>

#include "core/progress/lock.h"
#include "proto/request.h"

/* At most one thread sleeps on the descriptors. A call by another thread may change what it waits for, so that call
 * kicks it. */
typedef enum {
    PARK_NONE,
    PARK_ASLEEP,
    PARK_KICKED
} park_t;

enum {
    ATTACHMENT_SIZE = 320 /* room for a list of about 16 buffers */
};

struct comm_context {
    _Atomic uint32_t calls; /* counts entries; a thread that sees it stand still knows that the program is away */
    unsigned crowding;      /* high while yielding shows that other threads want this core */
    bool oversubscribed;    /* the node has more ranks than cores */
    bool taking_turns;      /* the last yield ran another thread of the program */
    bool news;              /* something has happened since the program last asked */
    bool in_upcall;         /* some thread is running handlers and callbacks */
    unsigned accesses;      /* counts calls on remote memory */
    nanos_t earned;         /* how much longer than usual waits may stay awake */
    list_t waiters;         /* those that have waited for more than a moment */
    list_t nappers;         /* waiters asleep on their own futex */
    lock_t lock;
    engine_t engine;

    /* What a request owns until it ends: a scatter description, a completion callback. They are not in the engine's
     * pool, because comm_context_dump reads every object of that as a request. */
    pool_t attachments;

    _Atomic park_t park;
    int sleep_fd; /* an epoll set: the doorbell, the devices and kick_fd */
    int kick_fd;

    void (*idle)(void *arg); /* the program's progress callback */
    void *idle_arg;

    int event_fd; /* the set that comm_context_fd hands out: the doorbell, the devices, news_fd and timer_fd */
    int news_fd, timer_fd;
    bool armed; /* the program is waiting on event_fd */
    uint64_t failures_seen;
    const void *news_taker; /* the thread whose comm_progress took news since the last arm; the context for several */

    pthread_t service;
    bool service_running;
    _Atomic bool stopping;
    _Atomic uint32_t service_futex;

    device_t *devices[LIMIT_LANES];
    size_t device_count;
    struct joins *joins; /* NULL until it listens or connects */
    bool forked;         /* this is the child's copy */
    list_t sibling;
};

static inline comm_context_t *context_of(const engine_t *engine)
{
    return CONTAINER_OF(engine, comm_context_t, engine);
}

static ALWAYS_INLINE uint32_t context_count_call(comm_context_t *context)
{
    const uint32_t calls = atomic_load_explicit(&context->calls, memory_order_relaxed) + 1;

    atomic_store_explicit(&context->calls, calls, memory_order_relaxed);
    return calls;
}

NOINLINE comm_status_t context_enter_slowly(comm_context_t *context, const char *call);

/* Takes the lock for a public call. Fails, with the error line set, only in a forked child. */
static ALWAYS_INLINE comm_status_t context_enter(comm_context_t *context, const char *call)
{
    if (UNLIKELY(!lock_acquire_biased(&context->lock)))
        return context_enter_slowly(context, call);
    context_count_call(context);
    return COMM_OK;
}

/* So that a program that only ever takes the direct paths still runs everything else. */
enum {
    CALLS_PER_PROGRESS = 256
};

/* For a direct path: takes the lock only if that costs nothing, and it is not time to make progress. */
static ALWAYS_INLINE bool context_enter_briefly(comm_context_t *context)
{
    const uint32_t calls = atomic_load_explicit(&context->calls, memory_order_relaxed) + 1;

    if (UNLIKELY(calls % CALLS_PER_PROGRESS == 0 || !lock_acquire_biased(&context->lock)))
        return false;
    atomic_store_explicit(&context->calls, calls, memory_order_relaxed);
    return true;
}

/* Likewise, but makes that progress. */
static ALWAYS_INLINE bool context_enter_quickly(comm_context_t *context)
{
    if (UNLIKELY(!lock_acquire_biased(&context->lock)))
        return false;
    if (LIKELY(context_count_call(context) % CALLS_PER_PROGRESS != 0))
        return true;
    engine_progress(&context->engine);
    context->news = true;
    return true;
}

static ALWAYS_INLINE void context_leave(comm_context_t *context)
{
    lock_release(&context->lock);
}

/* Adds a network device to a context whose lock is held. The device is the context's, even on failure. */
comm_status_t context_add_device(comm_context_t *context, device_t *device);
/* Likewise opens and adds those that suit a job of that shape; see devices_open. */
comm_status_t context_open_devices(comm_context_t *context, int size, int local_size);

#endif
