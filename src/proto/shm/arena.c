/* The layout: a table (the header, a claim for each ring, then a slot for each), and whole pages for each ring. */
#include "proto/shm/arena.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"

#define SMALL_RING (64 * KIB)
#define LARGEST_RING (64 * MIB)
#define LONGEST_SEGMENT (1024 * MIB)

enum {
    GUESTS_AT_FULL_SIZE = 16,
    SWEPT_AT_ONCE = 8
};

enum {
    CLAIM_OPEN = 1,
    CLAIM_ACCEPTED = 2,
    CLAIM_RELEASED = 4,
    CLAIM_DISMISSED = 8
};

typedef struct {
    _Atomic uint64_t writer; /* its doorbell; 0 while the ring is free */
    _Atomic uint32_t flags;
    /* Where the ring lies. These never change. */
    uint32_t ring_size, offset, segment_index;
    uint64_t segment_name;
} claim_t;

/* Apart from the claims, so that searching those touches few pages. */
typedef struct {
    ring_control_t control;
    char note[ARENA_NOTE_SIZE];
} slot_t;

static size_t word_count(size_t ring_count)
{
    return (ring_count + 63) / 64;
}

static size_t claims_offset(size_t ring_count)
{
    return round_up(offsetof(arena_header_t, announcements) + word_count(ring_count) * sizeof(uint64_t), 128);
}

static size_t slots_offset(size_t ring_count)
{
    return round_up(claims_offset(ring_count) + ring_count * sizeof(claim_t), 128);
}

static size_t table_size(size_t ring_count)
{
    return round_up(slots_offset(ring_count) + ring_count * sizeof(slot_t), HOST_PAGE);
}

static size_t block_size(size_t ring_size)
{
    return round_up(ring_extent(ring_size), HOST_PAGE);
}

static claim_t *claim_at(arena_header_t *header, size_t ring_count, size_t index)
{
    return (claim_t *)(void *)((char *)header + claims_offset(ring_count)) + index;
}

static slot_t *slot_at(arena_header_t *header, size_t ring_count, size_t index)
{
    return (slot_t *)(void *)((char *)header + slots_offset(ring_count)) + index;
}

static void announce(arena_header_t *header, size_t index)
{
    atomic_fetch_or(&header->announcements[index / 64], (uint64_t)1 << index % 64);
    atomic_store(&header->announced, 1);
}

/* ---- The owner ---- */

static claim_t *own_claim(const arena_t *arena, size_t index)
{
    return claim_at(arena->header, arena->ring_count, index);
}

static slot_t *own_slot(const arena_t *arena, size_t index)
{
    return slot_at(arena->header, arena->ring_count, index);
}

static char *own_ring(const arena_t *arena, const claim_t *claim)
{
    return (char *)arena->segments[claim->segment_index].base + claim->offset;
}

static size_t size_at(const arena_t *arena, size_t index)
{
    return index < arena->full_count ? arena->ring_size : MIN(arena->ring_size, SMALL_RING);
}

/* Makes one more segment, with as many of the rings before `wanted` as fit. */
static comm_status_t add_segment(arena_t *arena, size_t wanted)
{
    host_t *host = arena->doorbell.host;
    const size_t table = table_size(arena->ring_count);
    /* Where not even this fits, nothing can be shared, and one segment serves as well as many. */
    const bool shareable = host->segment_max >= MAX(table, block_size(arena->ring_size));
    const size_t longest = MIN(shareable ? host->segment_max : SIZE_MAX, LONGEST_SEGMENT);
    size_t offset = arena->segment_count ? 0 : table;
    size_t length = offset;
    size_t end = arena->ready;

    while (end < wanted && length + block_size(size_at(arena, end)) <= longest)
        length += block_size(size_at(arena, end++));
    segment_t *segments = realloc(arena->segments, (arena->segment_count + 1) * sizeof *segments);
    if (!segments)
        return error_set(COMM_ERR_NO_MEMORY, "out of memory");
    arena->segments = segments;
    const comm_status_t status = host->ops->create(host, length, true, &segments[arena->segment_count]);
    if (status != COMM_OK)
        return status;
    arena->header = segments[0].base;
    for (; arena->ready < end; arena->ready++) {
        claim_t *claim = own_claim(arena, arena->ready);
        claim->ring_size = (uint32_t)size_at(arena, arena->ready);
        claim->offset = (uint32_t)offset;
        claim->segment_index = (uint32_t)arena->segment_count;
        claim->segment_name = segments[arena->segment_count].name;
        offset += block_size(claim->ring_size);
    }
    arena->segment_count++;
    atomic_store(&arena->header->ready, (uint32_t)arena->ready);
    return COMM_OK;
}

static comm_status_t add_rings(arena_t *arena, size_t wanted)
{
    comm_status_t status = COMM_OK;

    while (status == COMM_OK && arena->ready < wanted)
        status = add_segment(arena, wanted);
    return status;
}

comm_status_t arena_complete(arena_t *arena)
{
    return add_rings(arena, arena->ring_count);
}

comm_status_t arena_create(arena_t *arena, host_t *host, size_t ring_size, size_t ranks, size_t guests, size_t ready)
{
    *arena = (arena_t){.ring_count = ranks + guests,
                       .ring_size = ring_size,
                       .full_count = ranks + GUESTS_AT_FULL_SIZE,
                       .doorbell = {NULL, host, host->doorbell}};
    const comm_status_t status = add_rings(arena, MAX(1, MIN(ready, arena->ring_count)));

    if (status != COMM_OK) {
        arena_destroy(arena);
        return status;
    }
    arena->header->doorbell = host->doorbell;
    arena->header->exports.owner = host->process;
    arena->header->ring_count = (uint32_t)arena->ring_count;
    arena->doorbell.flags = &arena->header->flags;
    return COMM_OK;
}

void arena_destroy(arena_t *arena)
{
    for (size_t i = 0; i < arena->segment_count; i++)
        arena->doorbell.host->ops->detach(arena->doorbell.host, &arena->segments[i]);
    free(arena->segments);
    *arena = (arena_t){0};
}

void arena_take_announcements(arena_t *arena, bool (*visit)(void *arg, size_t index), void *arg)
{
    arena_header_t *header = arena->header;

    atomic_store(&header->announced, 0);
    for (size_t word = 0; word < word_count(arena->ring_count); word++) {
        uint64_t bits =
            atomic_load(&header->announcements[word]) ? atomic_exchange(&header->announcements[word], 0) : 0;

        for (; bits; bits &= bits - 1) {
            const size_t index = word * 64 + (size_t)__builtin_ctzll(bits);
            if (index < arena->ready && !visit(arg, index))
                announce(header, index);
        }
    }
}

const void *arena_applicant(const arena_t *arena, size_t index)
{
    const uint32_t flags = atomic_load(&own_claim(arena, index)->flags);

    return (flags & ~(uint32_t)CLAIM_RELEASED) == CLAIM_OPEN ? own_slot(arena, index)->note : NULL;
}

ring_reader_t arena_accept(arena_t *arena, size_t index)
{
    claim_t *claim = own_claim(arena, index);

    atomic_fetch_or(&claim->flags, CLAIM_ACCEPTED);
    return (ring_reader_t){
        .data = own_ring(arena, claim), .mask = claim->ring_size - 1, .control = &own_slot(arena, index)->control};
}

size_t arena_index(const arena_t *arena, const ring_reader_t *ring)
{
    return (size_t)(CONTAINER_OF(ring->control, slot_t, control) - own_slot(arena, 0));
}

static void sweep_ring(arena_t *arena, size_t index)
{
    host_t *host = arena->doorbell.host;
    claim_t *claim = own_claim(arena, index);
    const uint64_t writer = atomic_load(&claim->writer);
    const uint32_t flags = atomic_load(&claim->flags);

    /* Its writer may have died before announcing it. */
    if (arena_applicant(arena, index))
        announce(arena->header, index);
    /* No flag at all is a writer in mid-claim, which may have died there. */
    if (!writer || (flags && !(flags & CLAIM_DISMISSED)))
        return;
    if ((!(flags & CLAIM_RELEASED) && host->ops->alive(host, writer)) || atomic_load(&claim->flags) != flags ||
        atomic_load(&claim->writer) != writer)
        return;
    host->ops->discard(host, own_ring(arena, claim), block_size(claim->ring_size));
    ring_control_t *control = &own_slot(arena, index)->control;
    atomic_store(&control->head, 0);
    atomic_store(&control->stuck, 0);
    atomic_store(&control->parked, 0);
    atomic_store(&control->hazard, 0);
    atomic_store(&claim->flags, 0);
    atomic_store(&claim->writer, 0);
}

void arena_dismiss(arena_t *arena, size_t index)
{
    atomic_fetch_or(&own_claim(arena, index)->flags, CLAIM_DISMISSED);
    sweep_ring(arena, index);
}

void arena_sweep(arena_t *arena)
{
    for (size_t i = 0; i < arena->ready; i++)
        sweep_ring(arena, i);
}

void arena_sweep_some(arena_t *arena)
{
    for (size_t i = 0; i < SWEPT_AT_ONCE; i++) {
        sweep_ring(arena, arena->swept);
        arena->swept = (arena->swept + 1) % arena->ready;
    }
}

bool arena_hazardous(const arena_t *arena, uint64_t id)
{
    for (size_t i = 0; i < arena->ready; i++) {
        const uint64_t writer = atomic_load(&own_claim(arena, i)->writer);
        if (writer && atomic_load(&own_slot(arena, i)->control.hazard) == id &&
            arena->doorbell.host->ops->alive(arena->doorbell.host, writer))
            return true;
    }
    return false;
}

/* ---- A writer ---- */

static claim_t *view_claim(const arena_view_t *view)
{
    return claim_at(view->header, view->ring_count, view->index);
}

static comm_status_t not_an_arena(void)
{
    return error_set(COMM_ERR_UNREACHABLE, "the segment at its address is not its arena");
}

static comm_status_t claim_ring(arena_view_t *view)
{
    const size_t ready = atomic_load(&view->header->ready);

    for (view->index = 0; view->index < MIN(ready, view->ring_count); view->index++) {
        claim_t *claim = view_claim(view);
        uint64_t nobody = 0;
        if (!atomic_load(&claim->writer) &&
            atomic_compare_exchange_strong(&claim->writer, &nobody, view->doorbell.host->doorbell)) {
            view->ring_size = claim->ring_size;
            return COMM_OK;
        }
    }
    return error_set(COMM_ERR_LIMIT, "all %zu of its rings are taken", ready);
}

static void open_ring(const arena_view_t *view, const void *note)
{
    memcpy(slot_at(view->header, view->ring_count, view->index)->note, note, ARENA_NOTE_SIZE);
    atomic_store(&view_claim(view)->flags, CLAIM_OPEN);
    arena_view_announce(view);
    doorbell_wake(&view->doorbell);
}

static comm_status_t map_table(arena_view_t *view, host_t *host, uint64_t name, uint64_t doorbell)
{
    const comm_status_t status = host->ops->attach(host, name, &view->table);

    if (status != COMM_OK)
        return status;
    const arena_header_t *found = view->table.base;
    view->ring_count = view->table.length >= sizeof *found && found->doorbell == doorbell ? found->ring_count : 0;
    if (!view->ring_count || table_size(view->ring_count) > view->table.length) {
        host->ops->detach(host, &view->table);
        return not_an_arena();
    }
    host->ops->narrow(host, &view->table, 0, table_size(view->ring_count));
    view->header = view->table.base;
    view->doorbell = (doorbell_t){&view->header->flags, host, doorbell};
    return COMM_OK;
}

static comm_status_t map_ring(arena_view_t *view)
{
    host_t *host = view->doorbell.host;
    const uint64_t name = view_claim(view)->segment_name;
    const size_t offset = view_claim(view)->offset;
    const size_t size = view->ring_size;
    const comm_status_t status = host->ops->attach(host, name, &view->ring);

    if (status != COMM_OK)
        return status;
    /* Our hold on the table keeps that segment's name from being reused. Only a live owner keeps the others'. */
    if (size < 2 * RING_PAGE || size > LARGEST_RING || (size & (size - 1)) || offset % HOST_PAGE ||
        offset + block_size(size) > view->ring.length ||
        (name != view->table.name && !host->ops->alive(host, view->doorbell.id))) {
        host->ops->detach(host, &view->ring);
        return not_an_arena();
    }
    host->ops->narrow(host, &view->ring, offset, block_size(size));
    view->data = view->ring.base;
    return COMM_OK;
}

comm_status_t arena_view_open(arena_view_t *view, host_t *host, uint64_t name, uint64_t doorbell, const void *note)
{
    comm_status_t status = map_table(view, host, name, doorbell);

    if (status != COMM_OK)
        goto clear;
    status = claim_ring(view);
    if (status != COMM_OK)
        goto detach;
    status = map_ring(view);
    if (status != COMM_OK)
        goto unclaim;
    open_ring(view, note);
    return COMM_OK;

unclaim:
    atomic_store(&view_claim(view)->writer, 0);
detach:
    host->ops->detach(host, &view->table);
clear:
    *view = (arena_view_t){0};
    return status;
}

comm_status_t arena_view_own(arena_view_t *view, const arena_t *own, const void *note)
{
    *view = (arena_view_t){.doorbell = own->doorbell, .header = own->header, .ring_count = own->ring_count};
    const comm_status_t status = claim_ring(view);

    if (status != COMM_OK)
        return status;
    view->data = own_ring(own, view_claim(view));
    open_ring(view, note);
    return COMM_OK;
}

void arena_view_close(arena_view_t *view)
{
    host_t *host = view->doorbell.host;

    atomic_fetch_or(&view_claim(view)->flags, CLAIM_RELEASED);
    if (view->table.base) {
        host->ops->detach(host, &view->ring);
        host->ops->detach(host, &view->table);
    }
    *view = (arena_view_t){0};
}

ring_writer_t arena_view_ring(const arena_view_t *view)
{
    ring_control_t *control = &slot_at(view->header, view->ring_count, view->index)->control;

    return ring_writer(view->data, view->ring_size, control, view->ring_size);
}

void arena_view_announce(const arena_view_t *view)
{
    announce(view->header, view->index);
}

bool arena_view_dismissed(const arena_view_t *view)
{
    return atomic_load(&view_claim(view)->flags) & CLAIM_DISMISSED;
}
