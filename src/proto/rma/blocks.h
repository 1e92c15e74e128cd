/* The bytes of a region that an access reaches: a list of runs of strided blocks, and a cursor that walks it. */
#ifndef PROTO_RMA_BLOCKS_H
#define PROTO_RMA_BLOCKS_H

#include <comm/access.h>

#include "base/util.h"

typedef struct {
    const comm_blocks_t *run;
    size_t block, byte; /* of that run, and of that block */
} cursor_t;

/* Takes the next bytes, at least one and at most `limit`, as one run. Some must be left. */
static inline comm_blocks_t cursor_take(cursor_t *cursor, size_t limit)
{
    while (cursor->block == cursor->run->count || !cursor->run->length)
        *cursor = (cursor_t){.run = cursor->run + 1};
    const comm_blocks_t *run = cursor->run;
    comm_blocks_t piece = {.offset = run->offset + (ptrdiff_t)cursor->block * run->stride + (ptrdiff_t)cursor->byte,
                           .length = MIN(run->length - cursor->byte, limit),
                           .count = 1,
                           .stride = run->stride};

    if (piece.length == run->length && run->count > 1)
        piece.count = MIN(run->count - cursor->block, limit / run->length);
    cursor->byte += piece.length;
    if (cursor->byte == run->length) {
        cursor->byte = 0;
        cursor->block += piece.count;
    }
    return piece;
}

/* Copies the next `length` bytes to `packed`, or from there. */
void cursor_copy(cursor_t *cursor, char *base, char *packed, size_t length, bool gathering);

/* Whether the runs have `length` bytes in all. */
bool blocks_add_up(const comm_blocks_t *runs, size_t count, size_t length);
/* Whether they lie within a region of `size` bytes, when their offsets count from `offset`. */
bool blocks_fit(const comm_blocks_t *runs, size_t count, size_t offset, size_t size);

#endif
