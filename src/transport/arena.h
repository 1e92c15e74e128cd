/*
 * The shared-memory lane. Each context owns an arena: one segment with a ring for every peer that writes to it.
 * A peer claims its ring without help from the owner, and only rings in use cost memory or polling.
 */
#ifndef TRANSPORT_ARENA_H
#define TRANSPORT_ARENA_H

#include "transport/host.h"
#include "transport/ring.h"

typedef struct {
    uint64_t host, segment, doorbell;
} arena_address_t;

/* What a writer leaves beside its ring, to say who it is. */
enum {
    ARENA_NOTE_SIZE = 96
};

typedef struct {
    uint64_t doorbell; /* also tells this arena from a later segment of the same name */
    uint32_t ring_size, ring_count;
    _Alignas(128) _Atomic uint32_t asleep;   /* whoever clears it rings the doorbell */
    _Alignas(128) _Atomic uint32_t watching; /* the owner waits for a word of a region to change */
    _Alignas(128) _Atomic uint32_t knocks;   /* counts rings opened */
    _Alignas(128) _Atomic uint32_t pulse;    /* the owner's heartbeat */
} arena_header_t;

/* Our own arena, or a view of a peer's. */
typedef struct {
    arena_header_t *header;
    uint32_t knocks_seen;
    uint32_t ring_size, ring_count;
    uint64_t doorbell;
    host_t *host;
    segment_t segment;
} arena_t;

/* ---- The owner ---- */

comm_status_t arena_create(arena_t *arena, host_t *host, size_t ring_size, size_t ring_count);
arena_address_t arena_address(const arena_t *arena);

static inline bool arena_knocked(const arena_t *arena)
{
    return atomic_load_explicit(&arena->header->knocks, memory_order_relaxed) != arena->knocks_seen;
}

/* Offers each newly opened ring to `admit`. One that it declines is offered again at the next call. */
void arena_answer(arena_t *arena, bool (*admit)(void *arg, const void *note, const ring_reader_t *ring), void *arg);
/* Stops reading a ring. It is recycled once its writer has let go too, or has died. */
void arena_dismiss(arena_t *arena, ring_reader_t *ring);
/* Recycles the dismissed rings that can be. */
void arena_sweep(arena_t *arena);
/* Whether a writer that is still alive says that it is visiting `what`. */
bool arena_visited(const arena_t *arena, uint64_t what);

/* ---- A writer ---- */

comm_status_t arena_attach(arena_t *arena, host_t *host, const arena_address_t *address);
/* A view of our own arena, for writing to ourselves. */
void arena_borrow(arena_t *arena, const arena_t *own);
comm_status_t arena_claim(arena_t *arena, const void *note, ring_writer_t *ring);
void arena_release(arena_t *arena, ring_writer_t *ring);
/* Whether the owner has stopped reading this ring. */
bool arena_dismissed(const arena_t *arena, const ring_writer_t *ring);

void arena_ring_doorbell(const arena_t *arena);

/* After publishing anything that the owner may wait for. There is no fence, which would stall each message until its
 * cache line arrived; so the owner may miss a store that was in flight as it set `asleep`, and keeps its first sleep
 * short to look again. */
static ALWAYS_INLINE void arena_wake(const arena_t *arena)
{
    atomic_signal_fence(memory_order_seq_cst);
    if (UNLIKELY(atomic_load_explicit(&arena->header->asleep, memory_order_relaxed)))
        arena_ring_doorbell(arena);
}

/* ---- Both ---- */

void arena_close(arena_t *arena);

#endif
