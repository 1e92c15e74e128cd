/* A hash map from 64-bit keys to pointers. A zeroed one is empty. */
#ifndef BASE_MAP_H
#define BASE_MAP_H

#include "base/util.h"

typedef struct {
    void *table;
} map_t;

void *map_get(const map_t *map, uint64_t key);
/* False when out of memory. Replaces an earlier value. */
bool map_put(map_t *map, uint64_t key, void *value);
void map_remove(map_t *map, uint64_t key);
size_t map_count(const map_t *map);
/* The next value, or NULL at the end. Start with *cursor = 0. Entries may be removed on the way, but not added. */
void *map_next(const map_t *map, size_t *cursor);
void map_destroy(map_t *map);

#endif
