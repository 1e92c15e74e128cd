/*
 * A region's latch makes its accumulates atomic with each other, and lets arrays be combined with vector instructions.
 * It is a spin lock in the region's record, held for one chunk of work and never across a wait. It holds its holder's
 * doorbell, so it can be taken from a process that has died. Nobody blocks on it: work that finds it taken is retried.
 */
#ifndef PROTO_RMA_LATCH_H
#define PROTO_RMA_LATCH_H

#include "proto/rma/state.h"

enum {
    LATCH_SPINS = 64
};

#define LATCH_CHUNK (64 * KIB)
#define LATCH_RETRY (100 * MICROSECOND)

/* Sequentially consistent, so it serves as a hazard pointer too: see route.h. */
static ALWAYS_INLINE bool latch_try(const rma_t *rma, region_record_t *record)
{
    uint64_t holder = 0;

    return atomic_compare_exchange_strong(&record->latch, &holder, rma->env->host->doorbell);
}

static ALWAYS_INLINE void latch_release(region_record_t *record)
{
    atomic_store_explicit(&record->latch, 0, memory_order_release);
}

static inline bool latch_is_held(const rma_t *rma, const region_record_t *record)
{
    const uint64_t holder = atomic_load(&record->latch);

    return holder && rma->env->host->ops->alive(rma->env->host, holder);
}

/* After false the caller's task has to try again. A release wakes nobody, so an alarm keeps any sleep short. */
static inline bool latch_take(rma_t *rma, region_record_t *record)
{
    host_t *host = rma->env->host;
    uint64_t holder = 0;

    for (unsigned i = 0; i < LATCH_SPINS; i++) {
        if (LIKELY(!holder && latch_try(rma, record)))
            return true;
        cpu_relax();
        holder = atomic_load_explicit(&record->latch, memory_order_relaxed);
    }
    if ((!holder || !host->ops->alive(host, holder)) &&
        atomic_compare_exchange_strong(&record->latch, &holder, host->doorbell))
        return true;
    alarm_set(rma->env->loop, &rma->latch_alarm, loop_now(rma->env->loop) + LATCH_RETRY);
    return false;
}

#endif
