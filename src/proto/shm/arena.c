#include "proto/shm/arena.h"

#include <string.h>

#include "base/error.h"

/* The segment: the header, a claim for each ring, then a block of whole pages for each. */

enum {
    CLAIM_OPEN = 1,
    CLAIM_ACCEPTED = 2,
    CLAIM_RELEASED = 4,
    CLAIM_DISMISSED = 8
};

typedef struct {
    _Atomic uint64_t writer; /* its doorbell; 0 while the ring is free */
    _Atomic uint32_t flags;
} claim_t;

typedef struct {
    ring_control_t control;
    char note[ARENA_NOTE_SIZE];
    _Alignas(4096) char data[];
} block_t;

static size_t block_size(size_t ring_size)
{
    return round_up(sizeof(block_t) + ring_size + ring_record_max(ring_size), HOST_PAGE);
}

static size_t block_offset(size_t ring_size, size_t ring_count, size_t index)
{
    return round_up(sizeof(arena_header_t) + ring_count * sizeof(claim_t), HOST_PAGE) + index * block_size(ring_size);
}

static claim_t *claim_at(const arena_t *arena, size_t index)
{
    return (claim_t *)(void *)(arena->header + 1) + index;
}

static block_t *block_at(const arena_t *arena, size_t index)
{
    return (block_t *)(void *)((char *)arena->header + block_offset(arena->ring_size, arena->ring_count, index));
}

static claim_t *claim_of(const arena_t *arena, const ring_control_t *control)
{
    return claim_at(arena, (size_t)((const char *)control - (char *)block_at(arena, 0)) / block_size(arena->ring_size));
}

static void view(arena_t *arena, host_t *host, segment_t segment)
{
    arena_header_t *header = segment.base;

    *arena = (arena_t){.header = header,
                       .ring_size = header->ring_size,
                       .ring_count = header->ring_count,
                       .doorbell = {&header->flags, host, header->doorbell},
                       .segment = segment};
}

comm_status_t arena_create(arena_t *arena, host_t *host, size_t ring_size, size_t ring_count)
{
    segment_t segment;
    const comm_status_t status =
        host->ops->create(host, block_offset(ring_size, ring_count, ring_count), true, &segment);

    if (status != COMM_OK)
        return status;
    arena_header_t *header = segment.base;
    header->doorbell = host->doorbell;
    header->ring_size = (uint32_t)ring_size;
    header->ring_count = (uint32_t)ring_count;
    view(arena, host, segment);
    return COMM_OK;
}

void arena_accept(arena_t *arena, bool (*admit)(void *arg, const void *note, const ring_reader_t *ring), void *arg)
{
    const uint32_t opened = atomic_load(&arena->header->opened);
    bool all = true;

    for (size_t i = 0; i < arena->ring_count; i++) {
        claim_t *claim = claim_at(arena, i);
        if ((atomic_load(&claim->flags) & (CLAIM_OPEN | CLAIM_ACCEPTED)) != CLAIM_OPEN)
            continue;
        block_t *block = block_at(arena, i);
        const ring_reader_t ring = {.data = block->data, .mask = arena->ring_size - 1, .control = &block->control};
        if (admit(arg, block->note, &ring))
            atomic_fetch_or(&claim->flags, CLAIM_ACCEPTED);
        else
            all = false;
    }
    if (all)
        arena->opened_seen = opened;
}

void arena_dismiss(arena_t *arena, ring_reader_t *ring)
{
    atomic_fetch_or(&claim_of(arena, ring->control)->flags, CLAIM_DISMISSED);
    *ring = (ring_reader_t){0};
}

void arena_sweep(arena_t *arena)
{
    host_t *host = arena->doorbell.host;

    for (size_t i = 0; i < arena->ring_count; i++) {
        claim_t *claim = claim_at(arena, i);
        const uint64_t writer = atomic_load(&claim->writer);
        const uint32_t flags = atomic_load(&claim->flags);

        /* No flag at all is a writer in mid-claim, which may have died there. */
        if (!writer || (flags && !(flags & CLAIM_DISMISSED)))
            continue;
        if ((!(flags & CLAIM_RELEASED) && host->ops->alive(host, writer)) || atomic_load(&claim->flags) != flags)
            continue;
        host->ops->discard(host, block_at(arena, i), block_size(arena->ring_size));
        atomic_store(&claim->flags, 0);
        atomic_store(&claim->writer, 0);
    }
}

bool arena_hazardous(const arena_t *arena, uint64_t id)
{
    for (size_t i = 0; i < arena->ring_count; i++) {
        const uint64_t writer = atomic_load(&claim_at(arena, i)->writer);
        if (writer && atomic_load(&block_at(arena, i)->control.hazard) == id &&
            arena->doorbell.host->ops->alive(arena->doorbell.host, writer))
            return true;
    }
    return false;
}

static bool plausible(const segment_t *segment, uint64_t doorbell)
{
    const arena_header_t *header = segment->base;

    return segment->length >= sizeof *header && header->doorbell == doorbell && header->ring_size >= 4 * KIB &&
           header->ring_size <= 64 * MIB && (header->ring_size & (header->ring_size - 1)) == 0 &&
           block_offset(header->ring_size, header->ring_count, header->ring_count) <= segment->length;
}

comm_status_t arena_attach(arena_t *arena, host_t *host, uint64_t name, uint64_t doorbell)
{
    segment_t segment;
    const comm_status_t status = host->ops->attach(host, name, &segment);

    if (status != COMM_OK)
        return status;
    if (!plausible(&segment, doorbell)) {
        host->ops->detach(host, &segment);
        return error_set(COMM_ERR_UNREACHABLE, "the segment at its address is not its arena");
    }
    view(arena, host, segment);
    return COMM_OK;
}

void arena_borrow(arena_t *arena, const arena_t *own)
{
    *arena = *own;
    arena->segment.base = NULL;
}

comm_status_t arena_claim(arena_t *arena, const void *note, ring_writer_t *ring)
{
    for (size_t i = 0; i < arena->ring_count; i++) {
        claim_t *claim = claim_at(arena, i);
        uint64_t nobody = 0;
        if (atomic_load(&claim->writer) ||
            !atomic_compare_exchange_strong(&claim->writer, &nobody, arena->doorbell.host->doorbell))
            continue;
        block_t *block = block_at(arena, i);
        memcpy(block->note, note, ARENA_NOTE_SIZE);
        *ring = (ring_writer_t){.data = block->data, .mask = arena->ring_size - 1, .control = &block->control};
        atomic_store(&claim->flags, CLAIM_OPEN);
        atomic_fetch_add(&arena->header->opened, 1);
        doorbell_wake(&arena->doorbell);
        return COMM_OK;
    }
    return error_set(COMM_ERR_LIMIT, "all %u of its rings are taken", arena->ring_count);
}

void arena_release(arena_t *arena, ring_writer_t *ring)
{
    atomic_fetch_or(&claim_of(arena, ring->control)->flags, CLAIM_RELEASED);
    *ring = (ring_writer_t){0};
}

bool arena_dismissed(const arena_t *arena, const ring_writer_t *ring)
{
    return atomic_load(&claim_of(arena, ring->control)->flags) & CLAIM_DISMISSED;
}

void arena_close(arena_t *arena)
{
    if (arena->segment.base)
        arena->doorbell.host->ops->detach(arena->doorbell.host, &arena->segment);
    *arena = (arena_t){0};
}
