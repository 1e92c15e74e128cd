#include "core/progress/lock.h"

#include <linux/membarrier.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/sanitizer.h"

enum {
    STREAK_FOR_BIAS = 32, /* this many biased acquisitions save about what one revocation costs */
    SPINS_BEFORE_YIELD = 64
};

bool lock_prepare(void)
{
    return syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0) == 0;
}

void lock_init(lock_t *lock)
{
    *lock =
        (lock_t){.bias = &lock->slots[0], .slot = &lock->slots[0], .mutex = PTHREAD_MUTEX_INITIALIZER, .last_cpu = -1};
    lock->biasable = lock_prepare();
#ifndef __SANITIZE_THREAD__
    /* A program's ThreadSanitizer sees the mutex, but not the bias. */
    lock->biasable &= !sanitizer_checks_threads();
#endif
}

void lock_acquire(lock_t *lock)
{
    if (pthread_mutex_trylock(&lock->mutex) != 0) {
        atomic_fetch_add_explicit(&lock->contenders, 1, memory_order_relaxed);
        pthread_mutex_lock(&lock->mutex);
        atomic_fetch_sub_explicit(&lock->contenders, 1, memory_order_relaxed);
    }
    if (atomic_load_explicit(&lock->bias, memory_order_acquire) != &lock->slots[0]) {
        lock_unbias(lock);
        /* After registration this fails only while the kernel is short of memory. */
        while (syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0) != 0)
            sched_yield();
    }
    for (unsigned spins = 0; atomic_load_explicit(&lock->slot->busy, memory_order_acquire); spins++) {
        if (spins < SPINS_BEFORE_YIELD)
            cpu_relax();
        else
            sched_yield();
    }
    lock->by_mutex = true;
}

bool lock_consider_bias(lock_t *lock)
{
    void *self = __builtin_thread_pointer();
    bool same_core = false;

    if (lock->last_thread != self) {
        /* Threads that share a core alternate only at context switches, so the bias pays at once. */
        const int cpu = sched_getcpu();
        same_core = cpu == lock->last_cpu;
        lock->streak = same_core ? STREAK_FOR_BIAS : 0;
        lock->last_thread = self;
        lock->last_cpu = cpu;
    }
    if (lock->streak < STREAK_FOR_BIAS) {
        lock->streak++;
        return false;
    }
    for (size_t i = 1; i < LOCK_SLOTS && lock->biasable; i++) {
        lock_slot_t *slot = &lock->slots[i];
        const void *thread = atomic_load_explicit(&slot->thread, memory_order_relaxed);
        if (thread && thread != self)
            continue;
        atomic_store_explicit(&slot->thread, self, memory_order_relaxed);
        lock->slot = slot;
        atomic_store_explicit(&lock->bias, slot, memory_order_release);
        break;
    }
    return same_core;
}
