/*
 * How threads sleep on a context. One at most parks on its descriptors. While another thread is parked, or is busy in
 * the library and so makes progress for all, a thread naps on a futex of its own instead.
 */
#ifndef CORE_PROGRESS_SLEEP_H
#define CORE_PROGRESS_SLEEP_H

#include "core/progress/context.h"

typedef struct waiter {
    /* Both run under the lock, on any thread. */
    bool (*ready)(struct waiter *waiter);
    void (*describe)(const struct waiter *waiter, char *text, size_t capacity); /* for the stall report; may be NULL */
    /* Runs without the lock between looks, and keeps sleeps short. May be NULL. */
    void (*aside)(struct waiter *waiter);
    void *arg;

    list_t sibling, link;
    _Atomic uint32_t *futex;
    bool deep; /* it relies on the parked thread, and has to be woken when that one leaves */
} waiter_t;

comm_status_t sleep_open(comm_context_t *context);
void sleep_close(comm_context_t *context);
/* Makes a readable `fd` wake the parked thread, and the program's event loop. */
comm_status_t sleep_watch(comm_context_t *context, int fd);
comm_status_t sleep_add_fd(int epoll_fd, int fd);

/* These two start with the lock held, and return without it. */

/* Sleeps until there may be work, or `until`. Returns at once, with true, if it found some. */
bool sleep_park(comm_context_t *context, nanos_t until);
/* Sleeps until the waiter is ready, or `until`. The caller takes it off the list once it has the lock again. */
void sleep_nap(comm_context_t *context, waiter_t *waiter, nanos_t until, bool deep);

/* Sleeps until futex_wake or `until`, unless the word is not 0. Leaves it 0. */
void futex_sleep(_Atomic uint32_t *word, nanos_t until);
void futex_wake(_Atomic uint32_t *word);

/* Wakes the parked thread, if there is one. */
void sleep_kick(comm_context_t *context);
/* Wakes the nappers that are ready. */
void sleep_wake_ready(comm_context_t *context);
/* For a waiter that is done: wakes one that relied on it, to take over. */
void sleep_hand_over(comm_context_t *context);
/* Makes the program's descriptor readable, if it is waiting on it. */
void sleep_tell_program(comm_context_t *context);

/* One round of the engine, and its consequences for sleepers. True if anything happened. */
static inline bool context_progress(comm_context_t *context)
{
    const bool worked = engine_progress(&context->engine) != 0;

    context->news |= worked;
    if (UNLIKELY(!list_empty(&context->nappers)))
        sleep_wake_ready(context);
    return worked;
}

#endif
