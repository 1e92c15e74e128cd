#include "mpi/datatype/signature.h"

void signature_join_add(arena_t *arena, signature_join_t *join, signature_t signature)
{
    if (!signature.count)
        return;
    if (join->count && join->parts[join->count - 1].unit == signature.unit) {
        join->parts[join->count - 1].count += signature.count;
        return;
    }
    signature_t *parts = arena_grow(arena, join->parts, join->count, &join->room, sizeof *parts);
    if (parts) {
        join->parts = parts;
        parts[join->count++] = signature;
    }
}

static signature_t make_sequence(arena_t *arena, const signature_t *parts, size_t count)
{
    signature_unit_t *unit = arena_alloc(arena, 1, sizeof *unit);
    signature_t *copies = arena_alloc(arena, count, sizeof *copies);

    if (!unit || !copies)
        return (signature_t){0};
    *unit = (signature_unit_t){.part_count = count, .parts = memcpy(copies, parts, count * sizeof *parts)};
    for (size_t i = 0; i < count; i++) {
        unit->size += signature_size(parts[i]);
        unit->external_size += signature_external_size(parts[i]);
        unit->elements += parts[i].count * parts[i].unit->elements;
    }
    return (signature_t){unit, 1};
}

signature_t signature_join_end(arena_t *arena, signature_join_t *join)
{
    signature_t signature = {0};

    if (join->count)
        signature = join->count == 1 ? join->parts[0] : make_sequence(arena, join->parts, join->count);
    free(join->parts);
    return signature;
}

/* Whole units and parts are counted, and the part in which the bytes end is entered. */
bool signature_count_elements(const signature_unit_t *unit, size_t bytes, size_t *elements)
{
    *elements = bytes / unit->size * unit->elements;
    bytes %= unit->size;
    while (bytes && unit->part_count) {
        for (const signature_t *part = unit->parts;; part++) {
            unit = part->unit;
            const size_t whole = MIN(part->count, bytes / unit->size);
            bytes -= whole * unit->size;
            *elements += whole * unit->elements;
            if (whole < part->count)
                break;
        }
    }
    return !bytes;
}

void signature_visit(signature_t signature, signature_visitor_t *visit, void *arg)
{
    if (signature.count && !signature.unit->part_count) {
        visit(arg, signature.unit, signature.count);
        return;
    }
    for (size_t turn = 0; turn < signature.count; turn++) {
        for (size_t i = 0; i < signature.unit->part_count; i++)
            signature_visit(signature.unit->parts[i], visit, arg);
    }
}
