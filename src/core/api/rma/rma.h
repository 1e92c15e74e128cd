/* What the public calls of remote memory share. Both need the lock. */
#ifndef CORE_API_RMA_RMA_H
#define CORE_API_RMA_RMA_H

#include "core/progress/entry.h"

enum {
    ACCESSES_PER_PROGRESS = 64
};

/* A program that spins on a word must still answer the peer that will write it, and notice the owner's death. */
static ALWAYS_INLINE void rma_count_access(comm_context_t *context)
{
    if (UNLIKELY(++context->accesses % ACCESSES_PER_PROGRESS == 0))
        context_progress(context);
}

/* For the profile's matrix. */
static inline void rma_observe(comm_context_t *context, const comm_key_t *key, size_t written, size_t read)
{
    if (UNLIKELY(observe_record(context))) {
        const region_key_t target = region_key_read(key);
        record_access(observe_record(context), (proc_t){.job = target.job, .rank = target.rank}, written, read);
    }
}

/* Waits until it is known whether the key's region can be mapped. */
void rma_await_route(comm_context_t *context, const comm_key_t *key);

#endif
