/*
 * A context's lock: a mutex that can be biased to the thread that keeps taking it.
 *
 * A locked instruction would hold every message up until the cache line of the one before had arrived. So the
 * favoured thread takes the lock with plain stores: it marks its seat busy, then checks that the bias is still its
 * own. Any other thread takes the mutex, withdraws the bias, has the kernel put a barrier into every running thread
 * of the process (membarrier), and waits for the seat to be idle. That barrier orders the favoured thread's store
 * before its load, so at least one of the two sees the other.
 */
#ifndef CORE_PROGRESS_LOCK_H
#define CORE_PROGRESS_LOCK_H

#include <pthread.h>
#include <stdatomic.h>

#include "base/util.h"

enum {
    LOCK_SEATS = 16
};

/* A seat is its thread's for good, since a thread that has just lost the bias may still write to it. */
typedef struct {
    _Atomic(void *) thread;
    _Atomic uint32_t busy;
} lock_seat_t;

typedef struct {
    _Atomic(lock_seat_t *) bias; /* seats[0], which is nobody's, when there is none */
    lock_seat_t *seat;           /* the one favoured last */
    bool by_mutex;               /* how the holder came in */
    _Atomic uint32_t contenders; /* threads waiting for the mutex */
    lock_seat_t seats[LOCK_SEATS];
    pthread_mutex_t mutex;
    void *last_thread;
    int last_cpu;
    unsigned streak;
    bool biasable;
} lock_t;

/* Asks the kernel for the barrier; false if it is refused. The first call takes some 10 ms if the process has a second
 * thread by then, and no time otherwise. */
bool lock_prepare(void);
void lock_init(lock_t *lock);
void lock_destroy(lock_t *lock);

/* Takes the lock if it is biased to this thread. */
static ALWAYS_INLINE bool lock_acquire_favoured(lock_t *lock)
{
    lock_seat_t *seat = atomic_load_explicit(&lock->bias, memory_order_relaxed);

    if (UNLIKELY(atomic_load_explicit(&seat->thread, memory_order_relaxed) != __builtin_thread_pointer()))
        return false;
    atomic_store_explicit(&seat->busy, 1, memory_order_relaxed);
    atomic_signal_fence(memory_order_seq_cst);
    if (LIKELY(atomic_load_explicit(&lock->bias, memory_order_acquire) == seat))
        return true;
    atomic_store_explicit(&seat->busy, 0, memory_order_release);
    return false;
}

/* Takes the lock the slow way, and leaves it unbiased. */
void lock_acquire(lock_t *lock);
/* For the holder, after lock_acquire: earns the bias, by coming often with nobody in between. */
void lock_court(lock_t *lock);

/* For the holder: sends the next thread, whichever it is, through lock_acquire. */
static inline void lock_unbias(lock_t *lock)
{
    atomic_store_explicit(&lock->bias, &lock->seats[0], memory_order_release);
}

/* After lock_acquire_favoured, with no release in between. */
static ALWAYS_INLINE void lock_release_favoured(lock_t *lock)
{
    atomic_store_explicit(&lock->seat->busy, 0, memory_order_release);
}

static ALWAYS_INLINE void lock_release(lock_t *lock)
{
    if (LIKELY(!lock->by_mutex)) {
        lock_release_favoured(lock);
    } else {
        lock->by_mutex = false;
        pthread_mutex_unlock(&lock->mutex);
    }
}

static inline bool lock_contended(const lock_t *lock)
{
    return atomic_load_explicit(&lock->contenders, memory_order_relaxed) != 0;
}

#endif
