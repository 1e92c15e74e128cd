/* A type map: the places of a datatype's bytes, its signature and its bounds. Every constructor is made of the steps
 * here. Each checks its arithmetic, and gives an empty map once the arena has failed.
 *
 * Bounds are MPICH's, on which programs built for it rely: they are the least and greatest of the parts' own, whether
 * those were resized or not, and only a struct is padded. */
#ifndef MPI_DATATYPE_TYPEMAP_H
#define MPI_DATATYPE_TYPEMAP_H

#include "mpi/datatype/nest.h"
#include "mpi/datatype/signature.h"

/* Zeroed, it is empty. Both extents fit in ptrdiff_t. */
typedef struct {
    nest_t nest;
    signature_t signature;
    ptrdiff_t lb, ub;
    ptrdiff_t true_lb, true_ub; /* of the bytes; both 0 if there are none */
    size_t alignment;           /* the strictest of its elements' */
    bool bounded;               /* it has bytes or was resized, so its bounds count in a map that holds it */
    bool resized;               /* so was every part that has bounds */
} typemap_t;

static inline size_t typemap_size(const typemap_t *map)
{
    return nest_size(&map->nest);
}

static inline ptrdiff_t typemap_extent(const typemap_t *map)
{
    return map->ub - map->lb;
}

typemap_t typemap_basic(const signature_unit_t *basic, size_t alignment);

/* `count` copies, the first at `displacement` and the rest `stride` bytes apart. */
typemap_t typemap_repeat(arena_t *arena, const typemap_t *map, ptrdiff_t displacement, size_t count, ptrdiff_t stride);

typemap_t typemap_resize(arena_t *arena, const typemap_t *map, ptrdiff_t lb, ptrdiff_t extent);

/* Raises the extent to a multiple of the alignment, as C pads a struct, unless the map was resized. */
typemap_t typemap_pad(arena_t *arena, const typemap_t *map);

/* Joins maps, one after another. It starts zeroed, and typemap_join_end frees it. */
typedef struct {
    typemap_t map; /* so far only its bounds */
    ptrdiff_t size;
    nest_join_t nests;
    signature_join_t signatures;
} typemap_join_t;

/* Adds `count` copies, an extent apart. */
void typemap_join_add(arena_t *arena, typemap_join_t *join, const typemap_t *map, ptrdiff_t displacement, size_t count);
typemap_t typemap_join_end(arena_t *arena, typemap_join_t *join);

#endif
