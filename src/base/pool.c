#include "base/pool.h"

#include <stdlib.h>
#include <string.h>

enum {
    BLOCK_OBJECTS = 32
};

void pool_init(pool_t *pool, size_t object_size, size_t limit)
{
    *pool = (pool_t){.object_size = round_up(object_size, CACHE_LINE), .limit = limit};
}

void pool_destroy(pool_t *pool)
{
    pool_destroy_into(pool, NULL);
}

void pool_destroy_into(pool_t *pool, remains_t *remains)
{
    while (pool->blocks) {
        pool_link_t *block = pool->blocks;
        pool->blocks = block->next;
        remains_add(pool->used ? remains : NULL, block);
    }
    pool->free = NULL;
    pool->capacity = pool->used = 0;
}

bool pool_grow(pool_t *pool)
{
    const size_t count = MIN((size_t)BLOCK_OBJECTS, pool->limit - pool->capacity);
    pool_link_t *block = count ? aligned_alloc(CACHE_LINE, CACHE_LINE + count * pool->object_size) : NULL;

    if (!block)
        return false;
    memset(block, 0, CACHE_LINE + count * pool->object_size);
    block->next = pool->blocks;
    pool->blocks = block;
    pool->capacity += count;
    pool->used += count; /* until they are put */
    for (size_t i = count; i-- > 0;)
        pool_put(pool, (char *)block + CACHE_LINE + i * pool->object_size);
    return true;
}

void pool_each(const pool_t *pool, void (*visit)(void *object, void *arg), void *arg)
{
    /* Only the newest block can be short. */
    size_t count = (pool->capacity + BLOCK_OBJECTS - 1) % BLOCK_OBJECTS + 1;

    for (pool_link_t *block = pool->blocks; block; block = block->next, count = BLOCK_OBJECTS)
        for (size_t i = 0; i < count; i++)
            visit((char *)block + CACHE_LINE + i * pool->object_size, arg);
}
