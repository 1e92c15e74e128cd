/*
 * A ring of records in shared memory, with one writer and one reader.
 *
 * A record starts on a cache line with a 32-bit stamp, written last with release order, so a short record and its
 * stamp travel in one line. A writer that dies in mid-record leaves nothing visible. Records never wrap: the
 * last of a lap runs on into spare room past the end.
 *
 * Only pages that were touched cost memory, so a writer may keep to a window at the front of the ring. At the window's
 * end it jumps to the next lap. If the reader then falls behind, it can still use the rest of the ring, by jumping over
 * what is unread.
 */
#ifndef PROTO_SHM_RING_H
#define PROTO_SHM_RING_H

#include <stdatomic.h>

#include "base/util.h"

typedef struct {
    _Alignas(128) _Atomic uint64_t head;  /* the reader is done with all before this position */
    _Alignas(128) _Atomic uint32_t stuck; /* the writer waits for room, and wants its doorbell rung */
    _Atomic uint32_t parked;              /* the reader stops polling, and wants to be told of the next record */
    _Atomic uint64_t hazard;              /* the reader's region that the writer is accessing; 0 for none */
} ring_control_t;

/* Positions count bytes from the ring's creation. */
typedef struct {
    char *data;
    uint64_t mask;
    uint64_t tail;
    uint64_t limit; /* the end of the room known to be free */
    uint64_t dirty; /* before this position, a line may start with old payload that could pass for a stamp */
    ring_control_t *control;
    uint64_t fence; /* where the window ends in this lap; UINT64_MAX if it is the whole ring */
    size_t window;
    uint64_t resume;     /* in this lap, the place after the jump that ended the last one */
    uint64_t free_until; /* after a jump to `resume`, the room that is free wherever the reader is */
} ring_writer_t;

typedef struct {
    const char *data;
    uint64_t mask;
    uint64_t head;
    ring_control_t *control;
} ring_reader_t;

/* The second word of a record that is a jump. No other may have it. */
#define RING_JUMP UINT32_MAX
/* The step by which a window widens. */
#define RING_PAGE (4 * KIB)

/* `data` and `control` are zeroed, and `size` is a power of two. */
ring_writer_t ring_writer(char *data, size_t size, ring_control_t *control, size_t window);
/* A window of over half the ring becomes all of it. */
void ring_set_window(ring_writer_t *ring, size_t window);
/* As ring_reserve, but these may write a jump. The first keeps to the window, where an empty ring always has room for a
 * record of under half of it. The second follows a failure of the first, and widens the window as far as it must. */
void *ring_reserve_within(ring_writer_t *ring, size_t length);
void *ring_reserve_beyond(ring_writer_t *ring, size_t length);
/* Consumes the next record if it is a valid jump. */
bool ring_follow_jump(ring_reader_t *ring);

/* The longest record. The extra line lets a power of two fit behind a header. */
static inline size_t ring_record_max(size_t ring_size)
{
    return ring_size / 4 + CACHE_LINE;
}

/* The memory behind a ring: a record may start in its last line. */
static inline size_t ring_extent(size_t ring_size)
{
    return ring_size - CACHE_LINE + ring_record_max(ring_size);
}

/* Odd, so never the zero of a fresh or cleared line, and different from one lap to the next. */
static inline uint32_t ring_stamp(uint64_t position)
{
    return (uint32_t)position | 1;
}

static inline uint64_t ring_after(uint64_t position, uint64_t mask, size_t length)
{
    if (length <= CACHE_LINE)
        return position + CACHE_LINE;
    return MIN(position + round_up(length, CACHE_LINE), (position | mask) + 1);
}

/* Where the next record goes. */
static inline void *ring_next(const ring_writer_t *ring)
{
    return ring->data + (ring->tail & ring->mask);
}

/* Room for a record of `length` bytes, stamp included, or NULL. */
static ALWAYS_INLINE void *ring_reserve(ring_writer_t *ring, size_t length)
{
    /* Strictly less: the line after the record must be ours too, to clear it. */
    const uint64_t end = ring_after(ring->tail, ring->mask, length);

    if (UNLIKELY(end >= ring->limit)) {
        const uint64_t free = atomic_load_explicit(&ring->control->head, memory_order_acquire) + ring->mask + 1;
        ring->limit = MIN(free, ring->fence);
        if (end >= ring->limit)
            return NULL;
    }
    return ring_next(ring);
}

static ALWAYS_INLINE void ring_commit(ring_writer_t *ring, size_t length)
{
    const uint64_t start = ring->tail;
    const uint64_t end = ring_after(start, ring->mask, length);
    char *const data = ring->data;
    const uint64_t mask = ring->mask;

    if (end < ring->dirty)
        atomic_store_explicit((_Atomic uint32_t *)(void *)(data + (end & mask)), 0, memory_order_relaxed);
    if (length > CACHE_LINE)
        ring->dirty = end + mask + 1;
    ring->tail = end;
    atomic_store_explicit((_Atomic uint32_t *)(void *)(data + (start & mask)), ring_stamp(start), memory_order_release);
}

/* Takes the cache lines of the next `length` bytes, from `from` on, away from the reader, if that room is known to be
 * free. It stores into them, since on Zen 4 a prefetch for writing gains nothing here. Stores that follow each other
 * closely fetch their lines together. No stamp is touched. */
static ALWAYS_INLINE void ring_claim(const ring_writer_t *ring, size_t from, size_t length)
{
    volatile char *next = ring_next(ring);

    if (ring->tail + length >= ring->limit)
        return;
#pragma GCC unroll 8
    for (size_t at = from; at < length; at += CACHE_LINE)
        next[at + CACHE_LINE / 2] = 0;
}

/* Whether the reader is done with all that was written. */
static inline bool ring_drained(const ring_writer_t *ring)
{
    return atomic_load_explicit(&ring->control->head, memory_order_acquire) == ring->tail;
}

/* The next record, or NULL. */
static ALWAYS_INLINE const void *ring_peek(const ring_reader_t *ring)
{
    const void *record = ring->data + (ring->head & ring->mask);
    const uint32_t stamp = atomic_load_explicit((const _Atomic uint32_t *)record, memory_order_acquire);

    return stamp == ring_stamp(ring->head) ? record : NULL;
}

static ALWAYS_INLINE void ring_consume(ring_reader_t *ring, size_t length)
{
    ring->head = ring_after(ring->head, ring->mask, length);
    atomic_store_explicit(&ring->control->head, ring->head, memory_order_release);
}

#endif
