/* The memory behind comm_alloc: blocks carved from shared segments, which peers on the node can attach. */
#ifndef PROTO_MEMORY_HEAP_H
#define PROTO_MEMORY_HEAP_H

#include "base/list.h"
#include "base/map.h"
#include "transport/host.h"

typedef struct {
    host_t *host;
    list_t areas;
    list_t free[64]; /* by the logarithm of the length */
    map_t used;
    size_t total;
} heap_t;

/* Where a buffer lies, in terms that another process understands. A segment starts with its 64-bit stamp, which
 * tells it from a later one of the same name. */
typedef struct {
    uint64_t segment, stamp, offset;
} heap_place_t;

void heap_init(heap_t *heap, host_t *host);
void heap_destroy(heap_t *heap);
/* Aligned to a cache line, with undefined contents. Failure sets the thread's error line. */
comm_status_t heap_alloc(heap_t *heap, size_t length, void **buffer);
/* False if `buffer` is not a block of this heap. */
bool heap_free(heap_t *heap, void *buffer);
/* False unless all the bytes lie in one segment of the heap. Segments last as long as the heap. */
bool heap_locate(const heap_t *heap, const void *buffer, size_t length, heap_place_t *place);

#endif
