/* Segments of another process's heap, attached here. */
#ifndef PROTO_MEMORY_VIEW_H
#define PROTO_MEMORY_VIEW_H

#include "proto/memory/heap.h"

typedef struct view {
    list_t link;
    segment_t segment;
    uint64_t stamp;
    size_t references; /* one is its list's */
} view_t;

/* The view that holds `length` bytes at that place; a new one joins `views`. NULL if it cannot be attached, which
 * leaves the thread's error line alone. */
view_t *view_find(list_t *views, host_t *host, const heap_place_t *place, size_t length);
/* Takes NULL too. */
void view_release(host_t *host, view_t *view);
/* Empties the list. */
void views_release(list_t *views, host_t *host);

#endif
