/* Jumps, by which a ring's writer keeps to a window. */
#include "proto/shm/ring.h"

typedef struct {
    uint32_t stamp, mark;
    uint64_t distance;
} jump_t;

static uint64_t lap_start(const ring_writer_t *ring)
{
    return ring->tail & ~ring->mask;
}

static uint64_t free_end(const ring_writer_t *ring)
{
    const uint64_t free = atomic_load_explicit(&ring->control->head, memory_order_acquire) + ring->mask + 1;

    return MAX(free, ring->free_until);
}

/* Strictly before `end`, as in ring_reserve. */
static bool fits(const ring_writer_t *ring, uint64_t position, size_t length, uint64_t end)
{
    return ring_after(position, ring->mask, length) < end;
}

/* The line at `target` must be free. The lines that are passed over keep their old contents for any number of laps, so
 * for a whole lap each is cleared before the reader comes to it. */
static void jump(ring_writer_t *ring, uint64_t target)
{
    const uint64_t start = ring->tail;
    jump_t *record = ring_next(ring);

    record->mark = RING_JUMP;
    record->distance = target - start;
    ring->tail = target;
    ring->dirty = target + ring->mask + 1;
    atomic_store_explicit((_Atomic uint32_t *)ring_next(ring), 0, memory_order_relaxed);
    atomic_store_explicit((_Atomic uint32_t *)&record->stamp, ring_stamp(start), memory_order_release);
}

ring_writer_t ring_writer(char *data, size_t size, ring_control_t *control, size_t window)
{
    ring_writer_t ring = {.mask = size - 1, .control = control};

    ring.data = data;
    ring_set_window(&ring, window);
    return ring;
}

void ring_set_window(ring_writer_t *ring, size_t window)
{
    const size_t size = ring->mask + 1;

    ring->window = window > size / 2 ? size : window;
    ring->fence = ring->window == size ? UINT64_MAX : lap_start(ring) + window;
    ring->limit = MIN(ring->limit, ring->fence);
}

void *ring_reserve_within(ring_writer_t *ring, size_t length)
{
    const uint64_t free = free_end(ring);
    const uint64_t next_lap = lap_start(ring) + ring->mask + 1;

    if (!fits(ring, ring->tail, length, ring->fence) &&
        fits(ring, next_lap, length, MIN(free, next_lap + ring->window))) {
        ring->resume = ring->tail + CACHE_LINE + ring->mask + 1;
        ring->fence = next_lap + ring->window;
        jump(ring, next_lap);
    }
    ring->limit = MIN(free, ring->fence);
    return fits(ring, ring->tail, length, ring->limit) ? ring_next(ring) : NULL;
}

void *ring_reserve_beyond(ring_writer_t *ring, size_t length)
{
    if (!fits(ring, ring->tail, length, free_end(ring))) {
        /* If the reader has yet to follow the last jump, then all after that jump's line is free. */
        const uint64_t next_lap = lap_start(ring) + ring->mask + 1;
        if (ring->resume <= ring->tail || !fits(ring, ring->resume, length, next_lap))
            return NULL;
        ring->free_until = next_lap;
        jump(ring, ring->resume);
    }
    const size_t needed = ring_after(ring->tail, ring->mask, length) + CACHE_LINE - lap_start(ring);
    ring_set_window(ring, MAX(ring->window, round_up(needed, RING_PAGE)));
    return ring_next(ring);
}

bool ring_follow_jump(ring_reader_t *ring)
{
    const jump_t record = *(const jump_t *)(const void *)(ring->data + (ring->head & ring->mask));

    if (record.mark != RING_JUMP || record.distance % CACHE_LINE || record.distance - 1 > ring->mask)
        return false;
    ring->head += record.distance;
    atomic_store_explicit(&ring->control->head, ring->head, memory_order_release);
    return true;
}
