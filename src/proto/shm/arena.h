/*
 * Each context owns an arena: one segment with a ring for every peer that writes to it.
 * A peer claims its ring without help from the owner, and only rings in use cost memory or polling.
 */
#ifndef PROTO_SHM_ARENA_H
#define PROTO_SHM_ARENA_H

#include "proto/channel/doorbell.h"
#include "proto/shm/ring.h"

/* What a writer leaves beside its ring, to say who it is. */
enum {
    ARENA_NOTE_SIZE = 96
};

typedef struct {
    uint64_t doorbell; /* also tells this arena from a later segment of the same name */
    uint32_t ring_size, ring_count;
    doorbell_flags_t flags;
    _Alignas(128) _Atomic uint32_t opened;    /* counts the rings that writers have opened */
    _Alignas(128) _Atomic uint32_t heartbeat; /* the owner raises it at each tick */
} arena_header_t;

/* Our own arena, or a view of a peer's. */
typedef struct {
    arena_header_t *header;
    uint32_t opened_seen;
    uint32_t ring_size, ring_count;
    doorbell_t doorbell;
    segment_t segment;
} arena_t;

/* ---- The owner ---- */

comm_status_t arena_create(arena_t *arena, host_t *host, size_t ring_size, size_t ring_count);

static inline bool arena_has_requests(const arena_t *arena)
{
    return atomic_load_explicit(&arena->header->opened, memory_order_relaxed) != arena->opened_seen;
}

/* Offers each newly opened ring to `admit`. One that it declines is offered again at the next call. */
void arena_accept(arena_t *arena, bool (*admit)(void *arg, const void *note, const ring_reader_t *ring), void *arg);
/* Stops reading a ring. It is recycled once its writer has let go too, or has died. */
void arena_dismiss(arena_t *arena, ring_reader_t *ring);
/* Recycles the dismissed rings that can be. */
void arena_sweep(arena_t *arena);
/* Whether the hazard pointer of a writer that is still alive holds `id`. */
bool arena_hazardous(const arena_t *arena, uint64_t id);

/* ---- A writer ---- */

comm_status_t arena_attach(arena_t *arena, host_t *host, uint64_t name, uint64_t doorbell);
/* A view of our own arena, for writing to ourselves. */
void arena_borrow(arena_t *arena, const arena_t *own);
comm_status_t arena_claim(arena_t *arena, const void *note, ring_writer_t *ring);
void arena_release(arena_t *arena, ring_writer_t *ring);
/* Whether the owner has stopped reading this ring. */
bool arena_dismissed(const arena_t *arena, const ring_writer_t *ring);

/* ---- Both ---- */

void arena_close(arena_t *arena);

#endif
