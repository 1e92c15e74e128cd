/*
 * Each context owns an arena: shared memory with a ring for every peer that writes to it. A peer claims its ring
 * without help from the owner, and maps only that ring and the arena's table. Rings are added a segment at a time, or
 * several where the system allows none that long.
 */
#ifndef PROTO_SHM_ARENA_H
#define PROTO_SHM_ARENA_H

#include "proto/channel/doorbell.h"
#include "proto/shm/export.h"
#include "proto/shm/ring.h"

/* What a writer leaves beside its ring, to say who it is. */
enum {
    ARENA_NOTE_SIZE = 96
};

/* Every writer has this mapped. */
typedef struct {
    uint64_t doorbell; /* also tells this arena from a later segment of the same name */
    uint32_t ring_count;
    _Atomic uint32_t ready; /* so many of the rings exist */
    doorbell_flags_t flags;
    _Alignas(128) _Atomic uint32_t heartbeat; /* the owner raises it at each tick */
    exports_t exports;
    /* A writer announces a ring that is new, or was parked, by setting its bit and then `announced`. */
    _Alignas(128) _Atomic uint32_t announced;
    _Atomic uint64_t announcements[];
} arena_header_t;

/* ---- The owner ---- */

typedef struct {
    arena_header_t *header;
    size_t ring_count, ready;
    size_t ring_size, full_count; /* the first so many rings have this size, and the others are small */
    size_t swept;                 /* the ring that the sweep comes to next */
    doorbell_t doorbell;
    segment_t *segments; /* the first starts with the header */
    size_t segment_count;
} arena_t;

/* With a place for a ring of `ring_size` for each of `ranks` and for the first few `guests`, and for a small one for
 * the other guests. The first `ready` rings are made now. */
comm_status_t arena_create(arena_t *arena, host_t *host, size_t ring_size, size_t ranks, size_t guests, size_t ready);
/* Makes the rest. Failure sets the thread's error line. */
comm_status_t arena_complete(arena_t *arena);
void arena_destroy(arena_t *arena);

static inline bool arena_has_announcements(const arena_t *arena)
{
    return atomic_load(&arena->header->announced);
}

/* Calls `visit` with the index of each announced ring. One for which it returns false stays announced. */
void arena_take_announcements(arena_t *arena, bool (*visit)(void *arg, size_t index), void *arg);
/* The note of a ring's writer, if it waits to be accepted or dismissed; otherwise NULL. */
const void *arena_applicant(const arena_t *arena, size_t index);
ring_reader_t arena_accept(arena_t *arena, size_t index);
size_t arena_index(const arena_t *arena, const ring_reader_t *ring);
/* Stops reading a ring. It is recycled once its writer has let go too, or has died. */
void arena_dismiss(arena_t *arena, size_t index);
/* Recycles the dismissed rings that can be: all, or the next few in turn. */
void arena_sweep(arena_t *arena);
void arena_sweep_some(arena_t *arena);
/* Whether the hazard pointer of a writer that is still alive holds `id`. */
bool arena_hazardous(const arena_t *arena, uint64_t id);

/* ---- A writer ---- */

/* A claim to one ring, and what is mapped for it. */
typedef struct {
    doorbell_t doorbell;
    arena_header_t *header;
    size_t index, ring_count, ring_size;
    char *data;
    segment_t table, ring; /* not set in a view of our own arena */
} arena_view_t;

/* Both claim a ring and announce it. Failure sets the thread's error line, and leaves nothing to close. */
comm_status_t arena_view_open(arena_view_t *view, host_t *host, uint64_t name, uint64_t doorbell, const void *note);
comm_status_t arena_view_own(arena_view_t *view, const arena_t *own, const void *note);
void arena_view_close(arena_view_t *view);
/* Once for each view. */
ring_writer_t arena_view_ring(const arena_view_t *view);
/* Has the owner poll the ring again. The caller then wakes it. */
void arena_view_announce(const arena_view_t *view);
/* Whether the owner has stopped reading the ring for good. */
bool arena_view_dismissed(const arena_view_t *view);

#endif
