/*
 * Send buffers that a sink on this node may copy from while their owner is away. The owner lists them in its arena.
 * Nothing ever writes into a peer's buffer, and the owner never waits for a reader: it takes an entry off the list,
 * and a reader that finds it gone after a copy knows that the copy is worthless.
 */
#ifndef PROTO_SHM_EXPORT_H
#define PROTO_SHM_EXPORT_H

#include "proto/channel/channel.h"
#include "proto/memory/heap.h"

enum {
    EXPORTS_MAX = 128 /* at one time. A transfer that finds its entry taken needs its source. */
};

typedef struct {
    _Alignas(CACHE_LINE) _Atomic uint64_t id; /* 0 while it is free; the rest is written only then */
    uint64_t address, length;
    heap_place_t place; /* `offset` is 0 unless the buffer is from comm_alloc */
} export_t;

typedef struct {
    process_t owner;
    _Alignas(CACHE_LINE) _Atomic uint64_t attended; /* the highest id that the owner has polled after; only a hint */
    export_t entries[EXPORTS_MAX];
} exports_t;

/* As the operations of these names in channel.h. */
void shm_export(channel_t *channel, uint64_t id, const void *buffer, size_t length);
void shm_unexport(iface_t *iface, uint64_t id);
export_state_t shm_export_state(channel_t *channel, uint64_t id, bool *mapped);
bool shm_pull(channel_t *channel, uint64_t id, size_t offset, void *to, size_t length);
const void *shm_map(channel_t *channel, uint64_t id, size_t length);

#endif
