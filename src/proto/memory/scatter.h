/* Layouts for bytes that lie in a list of buffers or in strided blocks. */
#ifndef PROTO_MEMORY_SCATTER_H
#define PROTO_MEMORY_SCATTER_H

#include <comm/scattered.h>

#include "proto/memory/layout.h"

typedef struct {
    const comm_buffer_t *buffers;
    size_t count;
    size_t index, start; /* the buffer touched last, and its offset in the message */
} scatter_list_t;

/* What such a layout points to, and must outlive it. */
typedef union {
    scatter_list_t list;
    comm_strided_t strided;
} scatter_t;

/* Both check the description, and set the thread's error line if it is bad. Bytes in one piece get a plain layout. */
comm_status_t scatter_list(scatter_t *scatter, const comm_buffer_t *buffers, size_t count, layout_t *data);
comm_status_t scatter_strided(scatter_t *scatter, const comm_strided_t *blocks, layout_t *data);

/* For a layout from those two that is not plain: the room that a copy of its description takes, and that layout on
 * such a copy. */
size_t scatter_size(const layout_t *data);
layout_t scatter_copy(const layout_t *data, void *room);

#endif
