/* Where a datatype's bytes lie, as a nest of loops. It knows nothing of basic elements, so any blocks that touch are
 * one.
 *
 * A nest is a small value. What it points to never changes, and lives in its arena or in those of the nests that it was
 * made from. Its memory follows the constructors' arguments, never the number of blocks. The caller has checked that
 * sizes and displacements fit in ptrdiff_t. */
#ifndef MPI_DATATYPE_NEST_H
#define MPI_DATATYPE_NEST_H

#include "mpi/datatype/arena.h"

typedef struct nest_list nest_list_t;

/* A loop of `count` turns, each `length` bytes when packed. Zeroed, it is empty. */
typedef struct {
    ptrdiff_t offset; /* of the first byte to be packed */
    size_t count;
    ptrdiff_t stride;
    size_t length;
    const nest_list_t *body; /* what a turn holds; NULL for one block */
} nest_t;

typedef struct {
    ptrdiff_t offset; /* from the place of the turn */
    size_t start;     /* in the turn's packed form */
} nest_entry_t;

/* Parts in order, none of them empty. */
struct nest_list {
    size_t count;
    const nest_entry_t *entries; /* and one more, whose start is the end */
    const nest_t *parts;         /* NULL if each is one block, which its entry describes in full */
    size_t block;                /* the length of those, if all have the same; otherwise 0 */
};

static inline nest_t nest_block(ptrdiff_t offset, size_t length)
{
    return (nest_t){.offset = offset, .count = length > 0, .length = length};
}

static inline size_t nest_size(const nest_t *nest)
{
    return nest->count * nest->length;
}

/* Whether its bytes, if it has any, are one piece at `offset`. */
static inline bool nest_is_block(const nest_t *nest)
{
    return nest->count <= 1 && !nest->body;
}

nest_t nest_repeat(arena_t *arena, nest_t nest, size_t count, ptrdiff_t stride);

/* Repeats it as often as a size can say, so that one nest serves any count of a type. */
nest_t nest_tile(arena_t *arena, nest_t nest, ptrdiff_t stride);

/* Joins nests, one after another. It starts zeroed, and nest_join_end frees it. */
typedef struct {
    nest_t *parts;
    size_t count, room;
} nest_join_t;

void nest_join_add(arena_t *arena, nest_join_t *join, nest_t nest);
nest_t nest_join_end(arena_t *arena, nest_join_t *join);

/* These work on `length` bytes of the packed form, from `offset` on. They keep no state, and find the offset in a time
 * logarithmic in the lists' lengths. With absolute addresses as displacements, `base` is NULL. */
void nest_pack(const nest_t *nest, const void *base, size_t offset, void *to, size_t length);
void nest_unpack(const nest_t *nest, void *base, size_t offset, const void *from, size_t length);

/* Calls `visit` with each longest run of bytes, in packed order, until it returns false. Returns whether none did. */
typedef bool nest_visitor_t(void *arg, ptrdiff_t displacement, size_t length);
bool nest_visit(const nest_t *nest, size_t offset, size_t length, nest_visitor_t *visit, void *arg);

/* Unlike pointer arithmetic, this is defined for a base of NULL. */
static inline char *nest_address(const void *base, ptrdiff_t displacement)
{
    return (char *)((uintptr_t)base + (uintptr_t)displacement);
}

#endif
