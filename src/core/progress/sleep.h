/*
 * How threads sleep on a context, as leader and followers. At most one thread, the leader, sleeps on the context's
 * descriptors. While there is a leader, or another thread is in the library and so makes progress for all, a thread
 * follows instead: it sleeps on a futex of its own, and whoever completes its wait wakes it.
 */
#ifndef CORE_PROGRESS_SLEEP_H
#define CORE_PROGRESS_SLEEP_H

#include <time.h>

#include "core/progress/context.h"

typedef struct waiter {
    /* These three run under the lock, on any thread. */
    bool (*ready)(struct waiter *waiter);
    void (*describe)(const struct waiter *waiter, char *text, size_t capacity); /* for the stall report; may be NULL */
    void (*capture)(const struct waiter *waiter, snapshot_t *snapshot); /* adds whom it waits for; may be NULL */
    /* Runs between polls, without the lock. A waiter that has one sleeps for at most 1 ms at a time. May be NULL. */
    void (*between_polls)(struct waiter *waiter);
    /* Under COMM_ORPHANS_FAIL_IN_WAIT: fails an orphan if only orphans could end the wait, and says so. May be NULL. */
    bool (*fail_orphan)(struct waiter *waiter);
    /* The request that it waits for, or one of them; for the profile. It may be NULL, and may give NULL. */
    const comm_request_t *(*subject)(const struct waiter *waiter);
    void *arg;

    /* Set as it joins the context's waiters. */
    nanos_t began;
    const char *call; /* a layer's name for it, once it has lasted a while; or NULL */
    stall_mark_t mark;

    list_t sibling, link; /* in the context's waiters, and in its followers */
    _Atomic uint32_t *futex;
    bool needs_leader; /* it has no short time-out, so it must be woken when the leader leaves */
} waiter_t;

comm_status_t sleep_open(comm_context_t *context);
/* Opens event_fd, unless it is open. */
comm_status_t sleep_open_event_fd(comm_context_t *context);
void sleep_close(comm_context_t *context);
/* Makes a readable `fd` wake the leader and the program's event loop. */
comm_status_t sleep_watch(comm_context_t *context, int fd);

/* Asks peers and devices to signal the watched descriptors. Returns when to poll again at the latest, or 0 if there is
 * work already. */
nanos_t sleep_arm(comm_context_t *context);

/* These two are called with the lock held, and return without it. */

/* Sleeps until there may be work, or `until`. */
void sleep_as_leader(comm_context_t *context, nanos_t until);
/* Sleeps until the waiter is ready, or `until`. The caller unlinks it once it has the lock again. */
void sleep_as_follower(comm_context_t *context, waiter_t *waiter, nanos_t until, bool needs_leader);

void sleep_wake_leader(comm_context_t *context);
/* Wakes the followers whose waits are over. */
void sleep_wake_ready(comm_context_t *context);
/* Wakes one follower that needs a leader, so that it can become the leader. */
void sleep_promote_follower(comm_context_t *context);
/* Makes event_fd readable, if it is armed. */
void sleep_wake_event_loop(comm_context_t *context);

static inline struct timespec timespec_of(nanos_t time)
{
    return (struct timespec){.tv_sec = (time_t)(time / SECOND), .tv_nsec = (long)(time % SECOND)};
}

/* Polls the engine once, and wakes the followers whose waits that has ended. True if anything happened. */
static inline bool context_progress(comm_context_t *context)
{
    const bool worked = engine_progress(&context->engine) != 0;

    context->progressed |= worked;
    if (UNLIKELY(!list_empty(&context->followers)))
        sleep_wake_ready(context);
    return worked;
}

NOINLINE void context_do_chores(comm_context_t *context);

/* The same on a thread of the program's, at a point where it may release the lock to do the loop's chores. */
static inline bool context_progress_in_call(comm_context_t *context)
{
    const bool worked = context_progress(context);

    if (LIKELY(list_empty(&context->engine.loop.chores)))
        return worked;
    context_do_chores(context);
    return true;
}

#endif
