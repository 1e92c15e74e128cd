/* A datatype's signature: its basic elements in order, without their places. It describes the packed form, in which
 * element follows element with no gap. Like a nest, it is a small value that points into arenas. */
#ifndef MPI_DATATYPE_SIGNATURE_H
#define MPI_DATATYPE_SIGNATURE_H

#include "mpi/datatype/arena.h"

/* How the numbers of a basic element are converted for external32. */
typedef enum {
    FORMAT_UNSIGNED, /* IEEE numbers too, whose width never changes */
    FORMAT_SIGNED,
    FORMAT_LONG_DOUBLE,
} format_t;

typedef struct signature_unit signature_unit_t;

/* `count` times the unit. Zeroed, it is empty. */
typedef struct {
    const signature_unit_t *unit;
    size_t count;
} signature_t;

/* A basic element, or a sequence of unlike parts. */
struct signature_unit {
    size_t size, external_size;
    size_t elements;
    size_t part_count; /* 0 for a basic element */
    const signature_t *parts;
    format_t format;   /* of a basic element */
    unsigned numbers;  /* in a basic element: 2 if it is complex */
    const void *owner; /* for the maker of a unit; NULL in one that a join has made */
};

static inline size_t signature_size(signature_t signature)
{
    return signature.count ? signature.count * signature.unit->size : 0;
}

/* No element is wider there than here, so this cannot overflow. */
static inline size_t signature_external_size(signature_t signature)
{
    return signature.count ? signature.count * signature.unit->external_size : 0;
}

/* Joins signatures, one after another. It starts zeroed, and signature_join_end frees it. */
typedef struct {
    signature_t *parts;
    size_t count, room;
} signature_join_t;

void signature_join_add(arena_t *arena, signature_join_t *join, signature_t signature);
signature_t signature_join_end(arena_t *arena, signature_join_t *join);

/* The elements in the first `bytes` of a unit that is repeated without end. False if they end inside one. */
bool signature_count_elements(const signature_unit_t *unit, size_t bytes, size_t *elements);

/* Calls `visit` with each run of like basic elements, in order. */
typedef void signature_visitor_t(void *arg, const signature_unit_t *basic, size_t count);
void signature_visit(signature_t signature, signature_visitor_t *visit, void *arg);

#endif
