#include "proto/shm/export.h"

#include "proto/memory/view.h"
#include "proto/shm/shm.h"

static export_t *entry_of(arena_header_t *header, uint64_t id)
{
    return &header->exports.entries[id % EXPORTS_MAX];
}

static bool holds(const export_t *entry, uint64_t id)
{
    return atomic_load_explicit(&entry->id, memory_order_acquire) == id;
}

void shm_export(channel_t *channel, uint64_t id, const void *buffer, size_t length)
{
    shm_iface_t *shm = shm_iface_of(channel->iface);
    export_t *entry = entry_of(shm->arena.header, id);

    if (!holds(entry, 0))
        return;
    shm->unattended = MAX(shm->unattended, id);
    entry->address = (uintptr_t)buffer;
    entry->length = length;
    if (!heap_locate(shm->heap, buffer, length, &entry->place))
        entry->place.offset = 0;
    atomic_store_explicit(&entry->id, id, memory_order_release);
}

void shm_unexport(iface_t *iface, uint64_t id)
{
    export_t *entry = entry_of(shm_iface_of(iface)->arena.header, id);

    if (!holds(entry, id))
        return;
    atomic_store_explicit(&entry->id, 0, memory_order_relaxed);
    /* No later store to the buffer or the entry may be seen before that one. */
    atomic_thread_fence(memory_order_seq_cst);
}

export_state_t shm_export_state(channel_t *channel, uint64_t id, bool *mapped)
{
    arena_header_t *header = channel->ring->view.header;
    const export_t *entry = entry_of(header, id);

    if (!holds(entry, id))
        return EXPORT_NONE;
    *mapped = entry->place.offset != 0;
    if (!*mapped && channel->ring->unreadable)
        return EXPORT_NONE;
    return atomic_load_explicit(&header->exports.attended, memory_order_relaxed) >= id ? EXPORT_ATTENDED : EXPORT_LEFT;
}

/* Whether what was read since `holds` was last true is sound. An id is never used twice. */
static bool still_holds(const export_t *entry, uint64_t id)
{
    atomic_thread_fence(memory_order_acquire);
    return holds(entry, id);
}

const void *shm_map(channel_t *channel, uint64_t id, size_t length)
{
    shm_channel_t *ring = channel->ring;
    const export_t *entry = entry_of(ring->view.header, id);

    if (!holds(entry, id))
        return NULL;
    const uint64_t whole = entry->length;
    const heap_place_t place = entry->place;
    if (!still_holds(entry, id) || !place.offset || length > whole)
        return NULL;
    const view_t *view = view_find(&ring->heap_views, channel->iface->env->host, &place, whole);
    return view ? (const char *)view->segment.base + place.offset : NULL;
}

bool shm_pull(channel_t *channel, uint64_t id, size_t offset, void *to, size_t length)
{
    shm_channel_t *ring = channel->ring;
    host_t *host = channel->iface->env->host;
    const export_t *entry = entry_of(ring->view.header, id);
    const char *mapped = shm_map(channel, id, offset + length);

    if (mapped) {
        memcpy(to, mapped + offset, length);
        return still_holds(entry, id);
    }
    if (!holds(entry, id) || offset + length > entry->length)
        return false;
    const comm_status_t status =
        host->ops->read(host, &ring->view.header->exports.owner, entry->address + offset, to, length);
    ring->unreadable |= status == COMM_ERR_ACCESS;
    return status == COMM_OK && still_holds(entry, id);
}
