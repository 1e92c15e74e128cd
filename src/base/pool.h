/* Objects of one size, recycled without the allocator. A pool only grows; destroying it frees all its objects. */
#ifndef BASE_POOL_H
#define BASE_POOL_H

#include "base/remains.h"
#include "base/util.h"

typedef struct pool_link {
    struct pool_link *next;
} pool_link_t;

typedef struct {
    pool_link_t *free, *blocks;
    size_t object_size;
    size_t capacity, limit; /* objects made so far, and the most there may be */
    size_t used;
} pool_t;

void pool_init(pool_t *pool, size_t object_size, size_t limit);
void pool_destroy(pool_t *pool);
/* The same, but if any object is still in use, the memory goes to `remains`. */
void pool_destroy_into(pool_t *pool, remains_t *remains);
bool pool_grow(pool_t *pool);
/* Visits every object, in use or not. Apart from its first word, a free one keeps its last contents, or zeros. */
void pool_each(const pool_t *pool, void (*visit)(void *object, void *arg), void *arg);

/* pool_get, for a pool that is known to have a free object. */
static inline void *pool_take(pool_t *pool)
{
    pool_link_t *object = pool->free;

    pool->free = object->next;
    pool->used++;
    return object;
}

/* Aligned to a cache line, with undefined contents. NULL when out of memory or at the limit. */
static inline void *pool_get(pool_t *pool)
{
    return LIKELY(pool->free) || pool_grow(pool) ? pool_take(pool) : NULL;
}

static inline void pool_put(pool_t *pool, void *object)
{
    pool_link_t *link = object;

    link->next = pool->free;
    pool->free = link;
    pool->used--;
}

#endif
