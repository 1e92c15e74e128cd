/* Builds nests, always in their shortest form. */
#include "mpi/datatype/nest.h"

enum {
    SPLICE_MAX = 4 /* a list so short is copied into the one that holds it, which saves a level */
};

/* One turn, of at least one part. */
static nest_t make_list(arena_t *arena, const nest_t *parts, size_t count)
{
    bool blocks = true;

    for (size_t i = 0; i < count; i++)
        blocks &= nest_is_block(&parts[i]);

    nest_list_t *list = arena_alloc(arena, 1, sizeof *list);
    nest_entry_t *entries = arena_alloc(arena, count + 1, sizeof *entries);
    nest_t *copies = blocks ? NULL : arena_alloc(arena, count, sizeof *copies);
    size_t size = 0;

    if (!list || !entries || !(blocks || copies))
        return nest_block(0, 0);
    for (size_t i = 0; i < count; i++) {
        entries[i] = (nest_entry_t){.offset = parts[i].offset - parts[0].offset, .start = size};
        size += nest_size(&parts[i]);
        if (copies) {
            copies[i] = parts[i];
            copies[i].offset = entries[i].offset;
        }
    }
    entries[count] = (nest_entry_t){.start = size};
    *list = (nest_list_t){.count = count, .entries = entries, .parts = copies};
    return (nest_t){.offset = parts[0].offset, .count = 1, .length = size, .body = list};
}

nest_t nest_repeat(arena_t *arena, nest_t nest, size_t count, ptrdiff_t stride)
{
    ptrdiff_t span;

    if (!count || !nest.count)
        return nest_block(0, 0);
    if (count == 1)
        return nest;
    if (nest_is_block(&nest) && stride == (ptrdiff_t)nest.length)
        return nest_block(nest.offset, nest.length * count);
    if (nest.count > 1 && !__builtin_mul_overflow(nest.count, nest.stride, &span) && span == stride) {
        nest.count *= count;
        return nest;
    }
    if (nest.count > 1)
        nest = make_list(arena, &nest, 1);
    nest.count *= count;
    nest.stride = stride;
    return nest;
}

nest_t nest_tile(arena_t *arena, nest_t nest, ptrdiff_t stride)
{
    return nest.count ? nest_repeat(arena, nest, PTRDIFF_MAX / nest_size(&nest), stride) : nest;
}

static void append(arena_t *arena, nest_join_t *join, nest_t part)
{
    nest_t *last = join->count ? &join->parts[join->count - 1] : NULL;

    if (last && nest_is_block(last) && nest_is_block(&part) && last->offset + (ptrdiff_t)last->length == part.offset) {
        last->length += part.length;
        return;
    }
    nest_t *parts = arena_grow(arena, join->parts, join->count, &join->room, sizeof *parts);
    if (parts) {
        join->parts = parts;
        parts[join->count++] = part;
    }
}

void nest_join_add(arena_t *arena, nest_join_t *join, nest_t nest)
{
    const nest_list_t *list = nest.body;

    if (nest.count == 1 && list && list->count <= SPLICE_MAX) {
        for (size_t i = 0; i < list->count; i++) {
            const nest_entry_t *entry = &list->entries[i];
            nest_t part = list->parts ? list->parts[i] : nest_block(entry->offset, entry[1].start - entry->start);
            part.offset += nest.offset;
            append(arena, join, part);
        }
    } else if (nest.count) {
        append(arena, join, nest);
    }
}

/* Whether there are only copies of the first part, `stride` apart. */
static bool is_regular(const nest_t *parts, size_t count, ptrdiff_t stride)
{
    for (size_t i = 1; i < count; i++) {
        if (parts[i].offset - parts[i - 1].offset != stride || parts[i].count != parts->count ||
            parts[i].stride != parts->stride || parts[i].length != parts->length || parts[i].body != parts->body)
            return false;
    }
    return true;
}

nest_t nest_join_end(arena_t *arena, nest_join_t *join)
{
    const nest_t *parts = join->parts;
    nest_t nest = nest_block(0, 0);

    if (join->count && !arena_failed(arena)) {
        const ptrdiff_t stride = join->count > 1 ? parts[1].offset - parts[0].offset : 0;
        nest = is_regular(parts, join->count, stride) ? nest_repeat(arena, parts[0], join->count, stride)
                                                      : make_list(arena, parts, join->count);
    }
    free(join->parts);
    return nest;
}
