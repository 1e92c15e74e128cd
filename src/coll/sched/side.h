/* A buffer of a collective in any layout: the caller's data, from some offset in its packed form on. */
#ifndef COLL_SCHED_SIDE_H
#define COLL_SCHED_SIDE_H

#include <comm/data.h>

#include "proto/memory/layout.h"

typedef struct {
    comm_data_t data;
    size_t start;
} side_t;

static inline side_t side_of(const void *bytes)
{
    return (side_t){.data.base = (void *)bytes};
}

static inline side_t side_after(side_t side, size_t offset)
{
    side.start += offset;
    return side;
}

/* Of a side that has no packer. An empty one may be NULL. */
static inline char *side_bytes(const side_t *side)
{
    return side->data.base ? (char *)side->data.base + side->start : NULL;
}

void side_read(const side_t *side, size_t offset, void *to, size_t length);
void side_write(const side_t *side, size_t offset, const void *from, size_t length);
/* Does nothing if the two are the same bytes; they do not overlap otherwise. */
void side_copy(side_t to, side_t from, size_t length);
/* For a message. It may point at `side`. */
layout_t side_layout(side_t *side, size_t length);

#endif
