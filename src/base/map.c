#include "base/map.h"

#include <stdlib.h>

/* UCS's copy of khash is used as a header alone, with the C library's allocator. */
#define kcalloc calloc
#define kmalloc malloc
#define krealloc realloc
#define kfree free
#include <ucs/datastruct/khash.h>

#define KEY_HASH(key) ((khint32_t)(((key)*0x9e3779b97f4a7c15U) >> 32))
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wconversion"
KHASH_INIT(map, uint64_t, void *, 1, KEY_HASH, kh_int64_hash_equal) /* NOLINT: not our code */
#pragma GCC diagnostic pop

typedef khash_t(map) table_t;

void *map_get(const map_t *map, uint64_t key)
{
    const table_t *table = map->table;

    if (!table)
        return NULL;
    const khiter_t at = kh_get(map, table, key);
    return at == kh_end(table) ? NULL : kh_value(table, at);
}

bool map_put(map_t *map, uint64_t key, void *value)
{
    int outcome;

    if (!map->table)
        map->table = kh_init(map);
    table_t *table = map->table;
    if (!table)
        return false;
    const khiter_t at = kh_put(map, table, key, &outcome);
    if (outcome < 0)
        return false;
    kh_value(table, at) = value;
    return true;
}

void map_remove(map_t *map, uint64_t key)
{
    table_t *table = map->table;

    if (table)
        kh_del(map, table, kh_get(map, table, key));
}

size_t map_count(const map_t *map)
{
    const table_t *table = map->table;

    return table ? kh_size(table) : 0;
}

void *map_next(const map_t *map, size_t *cursor)
{
    const table_t *table = map->table;

    while (table && *cursor < kh_end(table)) {
        const khiter_t at = (khiter_t)(*cursor)++;
        if (kh_exist(table, at))
            return kh_value(table, at);
    }
    return NULL;
}

void map_destroy(map_t *map)
{
    kh_destroy(map, map->table);
    map->table = NULL;
}
