/* Builds nests, merging the blocks and loops that continue each other. */
#include "mpi/datatype/nest.h"

enum {
    SPLICE_MAX = 4 /* a list so short is copied into the one that holds it, which saves a level */
};

static size_t gcd(size_t a, size_t b)
{
    return b ? gcd(b, a % b) : a;
}

/* A list of blocks is quicker than one of loops, and one of equal blocks is quickest, since its copies never branch. So
 * short loops are unrolled and blocks are cut to one size, if that leaves only a few entries for each part. Sets the
 * list's count and block, and returns whether it holds blocks. */
static bool plan_list(nest_list_t *list, const nest_t *parts, size_t count)
{
    const size_t most = 3 * count + 5;
    size_t blocks = 0, size = 0, common = 0;

    *list = (nest_list_t){.count = count};
    for (size_t i = 0; i < count; i++) {
        if (parts[i].body)
            return false;
        blocks += parts[i].count;
        size += nest_size(&parts[i]);
        common = gcd(parts[i].length, common);
    }
    if (blocks > most)
        return false;
    list->block = common && size / common <= most ? common : 0;
    list->count = list->block ? size / common : blocks;
    return true;
}

static void fill_blocks(nest_entry_t *entry, size_t block, const nest_t *parts, size_t count)
{
    entry->start = 0;
    for (const nest_t *part = parts; part < parts + count; part++) {
        const size_t length = block ? block : part->length;
        for (size_t turn = 0; turn < part->count; turn++) {
            for (size_t at = 0; at < part->length; at += length, entry++) {
                entry->offset = part->offset - parts->offset + (ptrdiff_t)turn * part->stride + (ptrdiff_t)at;
                entry[1].start = entry->start + length;
            }
        }
    }
}

static void fill_parts(nest_entry_t *entries, nest_t *copies, const nest_t *parts, size_t count)
{
    entries->start = 0;
    for (size_t i = 0; i < count; i++) {
        copies[i] = parts[i];
        copies[i].offset = entries[i].offset = parts[i].offset - parts->offset;
        entries[i + 1].start = entries[i].start + nest_size(&parts[i]);
    }
}

/* One turn, of at least one part. */
static nest_t make_list(arena_t *arena, const nest_t *parts, size_t count)
{
    nest_list_t plan;
    const bool blocks = plan_list(&plan, parts, count);
    nest_list_t *list = arena_alloc(arena, 1, sizeof *list);
    nest_entry_t *entries = arena_alloc(arena, plan.count + 1, sizeof *entries);
    nest_t *copies = blocks ? NULL : arena_alloc(arena, count, sizeof *copies);

    if (!list || !entries || !(blocks || copies))
        return nest_block(0, 0);
    if (blocks)
        fill_blocks(entries, plan.block, parts, count);
    else
        fill_parts(entries, copies, parts, count);
    *list = (nest_list_t){plan.count, entries, copies, plan.block};
    return (nest_t){.offset = parts->offset, .count = 1, .length = entries[plan.count].start, .body = list};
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
