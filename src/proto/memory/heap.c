#include "proto/memory/heap.h"

#include <stdlib.h>

#include "base/error.h"

#define SMALLEST_AREA (4 * MIB)
#define DISCARD_FROM (32 * MIB) /* smaller blocks keep their pages, so that reuse costs no faults */

/* Records lie outside the segments, where neither peers nor overruns reach them. */
typedef struct {
    list_t link;
    segment_t segment;
    uint64_t stamp;
    list_t blocks; /* by address */
} area_t;

typedef struct {
    list_t neighbours;
    list_t vacant; /* on no list while in use */
    area_t *area;
    char *start;
    size_t length;
} block_t;

static size_t class_of(size_t length)
{
    return (size_t)(63 - __builtin_clzll(length));
}

static void vacate(heap_t *heap, block_t *block)
{
    list_append(heap->free[class_of(block->length)].next, &block->vacant);
}

void heap_init(heap_t *heap, host_t *host)
{
    *heap = (heap_t){.host = host};
    list_init(&heap->areas);
    for (size_t i = 0; i < COUNT_OF(heap->free); i++)
        list_init(&heap->free[i]);
}

void heap_destroy(heap_t *heap)
{
    LIST_EACH (node, &heap->areas) {
        area_t *area = CONTAINER_OF(node, area_t, link);
        LIST_EACH (block, &area->blocks)
            free(CONTAINER_OF(block, block_t, neighbours));
        heap->host->ops->detach(heap->host, &area->segment);
        free(area);
    }
    map_destroy(&heap->used);
}

/* Areas double, because a node has only a few thousand segments for all its processes. */
static block_t *grow(heap_t *heap, size_t length)
{
    host_t *host = heap->host;
    const size_t least = round_up(length + 4 * KIB, HOST_PAGE);
    const size_t doubled = MIN(MAX(heap->total, SMALLEST_AREA), host->segment_max & ~(HOST_PAGE - 1));
    area_t *area = malloc(sizeof *area);
    block_t *block = malloc(sizeof *block);

    if (!area || !block ||
        (host->ops->create(host, MAX(least, doubled), false, &area->segment) != COMM_OK &&
         host->ops->create(host, least, false, &area->segment) != COMM_OK)) {
        free(area);
        free(block);
        return NULL;
    }
    area->stamp = hash_mix(host->doorbell, heap->total);
    *(uint64_t *)area->segment.base = area->stamp;
    heap->total += area->segment.length;
    list_init(&area->blocks);
    list_append(&heap->areas, &area->link);
    *block = (block_t){
        .area = area, .start = (char *)area->segment.base + 4 * KIB, .length = area->segment.length - 4 * KIB};
    list_append(&area->blocks, &block->neighbours);
    vacate(heap, block);
    return block;
}

static block_t *find_vacant(heap_t *heap, size_t length)
{
    for (size_t i = class_of(length); i < COUNT_OF(heap->free); i++) {
        unsigned tries = 0;
        LIST_EACH (node, &heap->free[i]) {
            block_t *block = CONTAINER_OF(node, block_t, vacant);
            if (block->length >= length)
                return block;
            if (++tries == 16)
                break;
        }
    }
    return grow(heap, length);
}

comm_status_t heap_alloc(heap_t *heap, size_t length, void **buffer)
{
    const size_t rounded = round_up(MAX(length, 1), CACHE_LINE);
    block_t *block = length < SIZE_MAX / 4 ? find_vacant(heap, rounded) : NULL;
    block_t *rest = block && block->length > rounded ? malloc(sizeof *rest) : NULL;

    if (!block || (block->length > rounded && !rest) || !map_put(&heap->used, (uintptr_t)block->start, block)) {
        free(rest);
        return error_set(COMM_ERR_NO_MEMORY, "out of memory for %zu bytes", length);
    }
    list_remove(&block->vacant);
    if (rest) {
        *rest = (block_t){.area = block->area, .start = block->start + rounded, .length = block->length - rounded};
        block->length = rounded;
        list_append(block->neighbours.next, &rest->neighbours);
        vacate(heap, rest);
    }
    *buffer = block->start;
    return COMM_OK;
}

static void absorb(block_t *block, list_t *node)
{
    if (node == &block->area->blocks)
        return;
    block_t *other = CONTAINER_OF(node, block_t, neighbours);
    if (list_empty(&other->vacant))
        return;
    block->start = MIN(block->start, other->start);
    block->length += other->length;
    list_remove(&other->vacant);
    list_remove(&other->neighbours);
    free(other);
}

bool heap_free(heap_t *heap, void *buffer)
{
    block_t *block = map_get(&heap->used, (uintptr_t)buffer);

    if (!block)
        return false;
    map_remove(&heap->used, (uintptr_t)buffer);
    if (block->length >= DISCARD_FROM) {
        const size_t skip = round_up((uintptr_t)buffer, HOST_PAGE) - (uintptr_t)buffer;
        heap->host->ops->discard(heap->host, block->start + skip, (block->length - skip) & ~(HOST_PAGE - 1));
    }
    list_t *before = block->neighbours.prev;
    absorb(block, block->neighbours.next);
    absorb(block, before);
    vacate(heap, block);
    return true;
}

bool heap_locate(const heap_t *heap, const void *buffer, size_t length, heap_place_t *place)
{
    LIST_EACH (node, &heap->areas) {
        const area_t *area = CONTAINER_OF(node, area_t, link);
        const size_t offset = (uintptr_t)buffer - (uintptr_t)area->segment.base;
        if (offset < area->segment.length && length <= area->segment.length - offset) {
            *place = (heap_place_t){.segment = area->segment.name, .stamp = area->stamp, .offset = offset};
            return true;
        }
    }
    return false;
}
