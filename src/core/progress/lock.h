/*
 * A context's lock: a mutex that can be biased to the thread that keeps taking it.
 *
 * An atomic read-modify-write waits for all earlier stores, so a mutex would stall each send until the previous message
 * had reached the peer's cache line. The thread that has the bias uses plain stores instead: it marks its slot busy,
 * then checks that it still has the bias. Any other thread takes the mutex, revokes the bias, calls membarrier to run a
 * memory barrier on every thread of the process, and waits until the slot is not busy. The barrier orders the biased
 * thread's store before its load, so at least one of the two threads sees the other.
 */
#ifndef CORE_PROGRESS_LOCK_H
#define CORE_PROGRESS_LOCK_H

#include <pthread.h>
#include <stdatomic.h>

#include "base/util.h"

enum {
    LOCK_SLOTS = 16
};

/* A slot never changes owner, because a thread that has just lost the bias may still write to it. */
typedef struct {
    _Atomic(void *) thread;
    _Atomic uint32_t busy;
} lock_slot_t;

typedef struct {
    _Atomic(lock_slot_t *) bias; /* &slots[0], which no thread owns, when there is no bias */
    lock_slot_t *slot;           /* the slot that last had the bias */
    bool by_mutex;               /* whether the holder took the mutex */
    _Atomic uint32_t contenders; /* threads waiting for the mutex */
    lock_slot_t slots[LOCK_SLOTS];
    pthread_mutex_t mutex;
    void *last_thread; /* the last to take the mutex, where it ran, and how many times in a row */
    int last_cpu;
    unsigned streak;
    bool biasable;
} lock_t;

/* Registers the process for membarrier; false if the kernel refuses. The first call takes about 10 ms if the process
 * already has a second thread, and microseconds otherwise. */
bool lock_prepare(void);
void lock_init(lock_t *lock);

/* Takes the lock if it is biased to this thread. */
static ALWAYS_INLINE bool lock_acquire_biased(lock_t *lock)
{
    lock_slot_t *slot = atomic_load_explicit(&lock->bias, memory_order_relaxed);

    if (UNLIKELY(atomic_load_explicit(&slot->thread, memory_order_relaxed) != __builtin_thread_pointer()))
        return false;
    atomic_store_explicit(&slot->busy, 1, memory_order_relaxed);
    atomic_signal_fence(memory_order_seq_cst);
    if (LIKELY(atomic_load_explicit(&lock->bias, memory_order_acquire) == slot))
        return true;
    atomic_store_explicit(&slot->busy, 0, memory_order_release);
    return false;
}

/* Takes the lock through the mutex, and revokes any bias. */
void lock_acquire(lock_t *lock);
/* After lock_acquire: biases the lock to this thread once it has taken the mutex many times in a row. True if the
 * last thread to take it was another one on this core. */
bool lock_consider_bias(lock_t *lock);

/* For the holder: revokes the bias without a barrier, so that the next thread goes through lock_acquire. */
static inline void lock_unbias(lock_t *lock)
{
    atomic_store_explicit(&lock->bias, &lock->slots[0], memory_order_release);
}

/* For a holder that is known to have come through lock_acquire_biased. */
static ALWAYS_INLINE void lock_release_biased(lock_t *lock)
{
    atomic_store_explicit(&lock->slot->busy, 0, memory_order_release);
}

static ALWAYS_INLINE void lock_release(lock_t *lock)
{
    if (LIKELY(!lock->by_mutex)) {
        lock_release_biased(lock);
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
