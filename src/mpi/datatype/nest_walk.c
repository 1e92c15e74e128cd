/* Packs, unpacks and visits a range of a nest. The range is first cut into whole nests, a few for each level, so the
 * loops that do the work never look for its end. */
#include "base/copy.h"
#include "mpi/datatype/nest.h"

typedef struct walk walk_t;

/* Places are addresses, or displacements for a visit. Unsigned, they may wrap on the way to a valid one. */
struct walk {
    void (*take)(walk_t *walk, const nest_t *nest, uintptr_t origin); /* all of this nest */
    char *packed;
};

static inline uintptr_t turn_place(const nest_t *nest, uintptr_t origin, size_t turn)
{
    return origin + (uintptr_t)nest->offset + turn * (uintptr_t)nest->stride;
}

/* The part that holds this byte of a turn, or the count for the end. */
static size_t find_part(const nest_list_t *list, size_t offset)
{
    size_t first = 0;

    for (size_t left = list->count + 1; left > 1; left -= left / 2)
        first += list->entries[first + left / 2].start <= offset ? left / 2 : 0;
    return first;
}

static void cut(walk_t *walk, const nest_t *nest, uintptr_t origin, size_t offset, size_t length);

static void take_block(walk_t *walk, uintptr_t place, size_t length)
{
    const nest_t block = nest_block(0, length);

    walk->take(walk, &block, place);
}

static void cut_part(walk_t *walk, const nest_list_t *list, size_t index, uintptr_t place, size_t from, size_t to)
{
    const nest_entry_t *entry = &list->entries[index];

    if (list->parts)
        cut(walk, &list->parts[index], place, from - entry->start, to - from);
    else
        take_block(walk, place + (uintptr_t)entry->offset + (from - entry->start), to - from);
}

/* The bytes `from` up to `to` of the turn at `place`. */
static void cut_turn(walk_t *walk, const nest_list_t *list, uintptr_t place, size_t from, size_t to)
{
    if (!list) {
        take_block(walk, place + from, to - from);
        return;
    }
    const nest_entry_t *entries = list->entries;
    const size_t last = find_part(list, to);
    size_t first = find_part(list, from);

    if (first < last && from > entries[first].start) {
        cut_part(walk, list, first, place, from, entries[first + 1].start);
        from = entries[++first].start;
    }
    if (first < last) {
        const nest_list_t slice = {last - first, &entries[first], list->parts ? &list->parts[first] : NULL,
                                   list->block};
        const nest_t whole = {.count = 1, .length = entries[last].start - from, .body = &slice};
        walk->take(walk, &whole, place);
        from = entries[last].start;
    }
    if (from < to)
        cut_part(walk, list, last, place, from, to);
}

static void cut(walk_t *walk, const nest_t *nest, uintptr_t origin, size_t offset, size_t length)
{
    if (!length)
        return;
    size_t turn = offset ? offset / nest->length : 0;
    const size_t skip = offset - turn * nest->length;

    if (skip) {
        const size_t part = MIN(length, nest->length - skip);
        cut_turn(walk, nest->body, turn_place(nest, origin, turn++), skip, skip + part);
        length -= part;
    }
    if (length >= nest->length) {
        nest_t whole = *nest;
        whole.count = length / nest->length;
        walk->take(walk, &whole, origin + turn * (uintptr_t)nest->stride);
        turn += whole.count;
        length -= nest_size(&whole);
    }
    if (length)
        cut_turn(walk, nest->body, turn_place(nest, origin, turn), 0, length);
}

static void pack_whole(walk_t *walk, const nest_t *nest, uintptr_t origin);
static void unpack_whole(walk_t *walk, const nest_t *nest, uintptr_t origin);

/* For a list of blocks, each of `block` bytes unless that is 0. The loop is a copy, which the stores cannot alias. */
static ALWAYS_INLINE void copy_listed(nest_t loop, uintptr_t place, char *packed, size_t block, bool packing)
{
    const nest_entry_t *entries = loop.body->entries, *end = entries + loop.body->count;

    for (size_t turn = 0; turn < loop.count; turn++, place += (uintptr_t)loop.stride) {
#pragma GCC unroll 4
        for (const nest_entry_t *entry = entries; entry < end; entry++) {
            const size_t length = block ? block : entry[1].start - entry->start;
            copy_block((char *)(place + (uintptr_t)entry->offset), packed, length, packing);
            packed += length;
        }
    }
}

static ALWAYS_INLINE void copy_whole(walk_t *walk, const nest_t *nest, uintptr_t origin, bool packing)
{
    const nest_list_t *list = nest->body;
    const uintptr_t place = turn_place(nest, origin, 0);
    char *packed = walk->packed;

    if (list && list->parts) {
        for (size_t turn = 0; turn < nest->count; turn++) {
            for (size_t i = 0; i < list->count; i++)
                (packing ? pack_whole : unpack_whole)(walk, &list->parts[i], turn_place(nest, origin, turn));
        }
        return;
    }
    walk->packed += nest_size(nest);
    if (!list)
        copy_strided((char *)place, nest->stride, packed, nest->length, nest->count, packing);
    else if (list->block == 8)
        copy_listed(*nest, place, packed, 8, packing);
    else if (list->block == 4)
        copy_listed(*nest, place, packed, 4, packing);
    else if (list->block == 16)
        copy_listed(*nest, place, packed, 16, packing);
    else
        copy_listed(*nest, place, packed, 0, packing);
}

static void pack_whole(walk_t *walk, const nest_t *nest, uintptr_t origin)
{
    copy_whole(walk, nest, origin, true);
}

static void unpack_whole(walk_t *walk, const nest_t *nest, uintptr_t origin)
{
    copy_whole(walk, nest, origin, false);
}

void nest_pack(const nest_t *nest, const void *base, size_t offset, void *to, size_t length)
{
    cut(&(walk_t){pack_whole, to}, nest, (uintptr_t)base, offset, length);
}

void nest_unpack(const nest_t *nest, void *base, size_t offset, const void *from, size_t length)
{
    cut(&(walk_t){unpack_whole, (char *)from}, nest, (uintptr_t)base, offset, length);
}

/* A run is held back until a block comes that does not continue it. */
typedef struct {
    walk_t walk;
    nest_visitor_t *visit;
    void *arg;
    uintptr_t start;
    size_t length;
    bool stopped;
} runs_t;

static void flush_run(runs_t *runs)
{
    if (runs->length && !runs->stopped)
        runs->stopped = !runs->visit(runs->arg, (ptrdiff_t)runs->start, runs->length);
    runs->length = 0;
}

static void add_block(runs_t *runs, uintptr_t place, size_t length)
{
    if (place != runs->start + runs->length) {
        flush_run(runs);
        runs->start = place;
    }
    runs->length += length;
}

static void visit_whole(walk_t *walk, const nest_t *nest, uintptr_t origin)
{
    runs_t *runs = CONTAINER_OF(walk, runs_t, walk);
    const nest_list_t *list = nest->body;

    for (size_t turn = 0; turn < nest->count && !runs->stopped; turn++) {
        const uintptr_t place = turn_place(nest, origin, turn);
        if (!list)
            add_block(runs, place, nest->length);
        for (size_t i = 0; list && i < list->count && !runs->stopped; i++) {
            const nest_entry_t *entry = &list->entries[i];
            if (list->parts)
                visit_whole(walk, &list->parts[i], place);
            else
                add_block(runs, place + (uintptr_t)entry->offset, entry[1].start - entry->start);
        }
    }
}

bool nest_visit(const nest_t *nest, size_t offset, size_t length, nest_visitor_t *visit, void *arg)
{
    runs_t runs = {.walk.take = visit_whole, .visit = visit, .arg = arg};

    cut(&runs.walk, nest, 0, offset, length);
    flush_run(&runs);
    return !runs.stopped;
}
