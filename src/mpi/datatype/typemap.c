#include "mpi/datatype/typemap.h"

static const typemap_t empty;

typemap_t typemap_basic(const signature_unit_t *basic, size_t alignment)
{
    return (typemap_t){.nest = nest_block(0, basic->size),
                       .signature = {basic, 1},
                       .ub = (ptrdiff_t)basic->size,
                       .true_ub = (ptrdiff_t)basic->size,
                       .alignment = alignment,
                       .bounded = true};
}

static bool extents_fit(arena_t *arena, const typemap_t *map)
{
    arena_sub(arena, map->ub, map->lb);
    arena_sub(arena, map->true_ub, map->true_lb);
    return !arena_failed(arena);
}

typemap_t typemap_repeat(arena_t *arena, const typemap_t *map, ptrdiff_t displacement, size_t count, ptrdiff_t stride)
{
    if (!count || !map->bounded)
        return empty;

    const ptrdiff_t last = arena_add(arena, displacement, arena_mul(arena, (ptrdiff_t)count - 1, stride));
    const ptrdiff_t low = MIN(displacement, last), high = MAX(displacement, last);
    const bool has_bytes = arena_mul(arena, (ptrdiff_t)count, (ptrdiff_t)typemap_size(map)) != 0;
    typemap_t copies = *map;

    copies.lb = arena_add(arena, map->lb, low);
    copies.ub = arena_add(arena, map->ub, high);
    if (has_bytes) {
        copies.true_lb = arena_add(arena, map->true_lb, low);
        copies.true_ub = arena_add(arena, map->true_ub, high);
    }
    if (!extents_fit(arena, &copies))
        return empty;
    copies.nest.offset += has_bytes ? displacement : 0;
    copies.nest = nest_repeat(arena, copies.nest, count, stride);
    copies.signature.count *= count;
    return arena_failed(arena) ? empty : copies;
}

typemap_t typemap_resize(arena_t *arena, const typemap_t *map, ptrdiff_t lb, ptrdiff_t extent)
{
    typemap_t resized = *map;

    resized.lb = lb;
    resized.ub = arena_add(arena, lb, extent);
    resized.bounded = resized.resized = true;
    return arena_failed(arena) ? empty : resized;
}

typemap_t typemap_pad(arena_t *arena, const typemap_t *map)
{
    const ptrdiff_t extent = typemap_extent(map), alignment = (ptrdiff_t)map->alignment;
    typemap_t padded = *map;

    if (!map->resized && extent > 0 && extent % alignment)
        padded.ub = arena_add(arena, map->ub, alignment - extent % alignment);
    return extents_fit(arena, &padded) ? padded : empty;
}

void typemap_join_add(arena_t *arena, typemap_join_t *join, const typemap_t *map, ptrdiff_t displacement, size_t count)
{
    const typemap_t part = typemap_repeat(arena, map, displacement, count, typemap_extent(map));
    typemap_t *all = &join->map;

    if (!part.bounded)
        return;
    all->lb = all->bounded ? MIN(all->lb, part.lb) : part.lb;
    all->ub = all->bounded ? MAX(all->ub, part.ub) : part.ub;
    all->resized = part.resized && (all->resized || !all->bounded);
    all->bounded = true;
    if (typemap_size(&part)) {
        all->true_lb = join->size ? MIN(all->true_lb, part.true_lb) : part.true_lb;
        all->true_ub = join->size ? MAX(all->true_ub, part.true_ub) : part.true_ub;
    }
    all->alignment = MAX(all->alignment, part.alignment);
    join->size = arena_add(arena, join->size, (ptrdiff_t)typemap_size(&part));
    if (extents_fit(arena, all)) {
        nest_join_add(arena, &join->nests, part.nest);
        signature_join_add(arena, &join->signatures, part.signature);
    }
}

typemap_t typemap_join_end(arena_t *arena, typemap_join_t *join)
{
    join->map.nest = nest_join_end(arena, &join->nests);
    join->map.signature = signature_join_end(arena, &join->signatures);
    return arena_failed(arena) ? empty : join->map;
}
