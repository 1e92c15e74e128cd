/* A doorbell wakes a process on this node that sleeps while waiting for a store to shared memory. */
#ifndef PROTO_CHANNEL_DOORBELL_H
#define PROTO_CHANNEL_DOORBELL_H

#include <stdatomic.h>

#include "transport/host.h"

/* In the owner's shared memory. */
typedef struct {
    _Alignas(128) _Atomic uint32_t asleep;   /* whoever clears it rings the doorbell */
    _Alignas(128) _Atomic uint32_t watching; /* the owner waits for a word of a region to change */
} doorbell_flags_t;

typedef struct {
    doorbell_flags_t *flags;
    host_t *host;
    uint64_t id;
} doorbell_t;

void doorbell_ring(const doorbell_t *doorbell);

/* After publishing anything that the owner may wait for. There is no fence, which would stall each message until its
 * cache line arrived. So the owner may miss a store that was in flight as it set `asleep`, and has to keep its first
 * sleep short and look again. */
static ALWAYS_INLINE void doorbell_wake(const doorbell_t *doorbell)
{
    atomic_signal_fence(memory_order_seq_cst);
    if (UNLIKELY(atomic_load_explicit(&doorbell->flags->asleep, memory_order_relaxed)))
        doorbell_ring(doorbell);
}

#endif
