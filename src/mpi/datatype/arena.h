/* Memory that is freed all at once: that of one datatype. A failure is remembered, so a constructor can take all its
 * steps and check once at the end. */
#ifndef MPI_DATATYPE_ARENA_H
#define MPI_DATATYPE_ARENA_H

#include <stdlib.h>

#include "base/util.h"

typedef struct arena_block {
    struct arena_block *next;
    max_align_t bytes[];
} arena_block_t;

typedef struct {
    arena_block_t *blocks;
    bool no_memory;
    bool overflow; /* a size or a displacement did not fit in ptrdiff_t */
} arena_t;

static inline bool arena_failed(const arena_t *arena)
{
    return arena->no_memory || arena->overflow;
}

/* Room for `count` items of `size` bytes, not cleared, or NULL. */
static inline void *arena_alloc(arena_t *arena, size_t count, size_t size)
{
    arena_block_t *block = count < PTRDIFF_MAX / size ? malloc(sizeof *block + count * size) : NULL;

    if (!block) {
        arena->no_memory = true;
        return NULL;
    }
    block->next = arena->blocks;
    arena->blocks = block;
    return block->bytes;
}

static inline void arena_free(arena_t *arena)
{
    for (arena_block_t *block; (block = arena->blocks);) {
        arena->blocks = block->next;
        free(block);
    }
}

/* Makes room for one more item in a scratch array of `count`, which the caller frees. Returns where the array is now,
 * or NULL if it stays as it was. */
static inline void *arena_grow(arena_t *arena, void *items, size_t count, size_t *room, size_t size)
{
    if (count < *room)
        return items;
    if ((items = realloc(items, (2 * count + 8) * size)))
        *room = 2 * count + 8;
    else
        arena->no_memory = true;
    return items;
}

/* Arithmetic that notes an overflow in the arena. */

static inline ptrdiff_t arena_add(arena_t *arena, ptrdiff_t a, ptrdiff_t b)
{
    arena->overflow |= __builtin_add_overflow(a, b, &a);
    return a;
}

static inline ptrdiff_t arena_sub(arena_t *arena, ptrdiff_t a, ptrdiff_t b)
{
    arena->overflow |= __builtin_sub_overflow(a, b, &a);
    return a;
}

static inline ptrdiff_t arena_mul(arena_t *arena, ptrdiff_t a, ptrdiff_t b)
{
    arena->overflow |= __builtin_mul_overflow(a, b, &a);
    return a;
}

#endif
