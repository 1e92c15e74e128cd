/* Who talks to whom, and about which bytes: the arithmetic of the point-to-point algorithms, as pure functions. */
#ifndef COLL_SCHED_PATTERN_H
#define COLL_SCHED_PATTERN_H

#include <comm/group.h>

#include "base/limits.h"
#include "base/util.h"

enum {
    PATTERN_LEVELS = 24
};

_Static_assert(LIMIT_RANKS <= 1 << PATTERN_LEVELS, "a tree over the largest group must fit");

/* `distance` is from -size to size. */
static inline int ring_shift(int rank, int distance, int size)
{
    return (rank + distance + size) % size;
}

/* ---- Bytes ---- */

typedef struct {
    size_t offset, length;
} span_t;

/* The most of `bytes` that is whole elements, but at least one. */
static inline size_t slice_limit(size_t bytes, size_t unit)
{
    return MAX(bytes - bytes % unit, unit);
}

/* At least 1. */
static inline size_t slice_count(size_t length, size_t limit)
{
    return length ? (length - 1) / limit + 1 : 1;
}

/* Empty past the end. */
static inline span_t slice_of(span_t whole, size_t index, size_t limit)
{
    size_t skip = MIN(index * limit, whole.length);

    return (span_t){whole.offset + skip, MIN(limit, whole.length - skip)};
}

/* A buffer with one block for each member: listed, or in order and as even as whole elements allow. */
typedef struct {
    const size_t *lengths, *offsets; /* NULL if even */
    size_t unit, share, longer;      /* each has `share` elements, and the first `longer` have one more */
    size_t slice, limit;             /* with a limit, only that slice of each block is meant */
} blocks_t;

static inline blocks_t blocks_even(size_t length, size_t unit, int size)
{
    return (blocks_t){.unit = unit, .share = length / unit / (size_t)size, .longer = length / unit % (size_t)size};
}

/* Without arrays, every block has `each` bytes; so one builder serves a collective and its uneven form. */
static inline blocks_t blocks_of(const size_t *lengths, const size_t *offsets, size_t each)
{
    return (blocks_t){.lengths = lengths, .offsets = offsets, .unit = 1, .share = each};
}

/* Where an even block starts; `rank` may be the number of members. */
static inline size_t blocks_start(const blocks_t *blocks, int rank)
{
    return ((size_t)rank * blocks->share + MIN((size_t)rank, blocks->longer)) * blocks->unit;
}

/* The even blocks from `first` to before `end`, whole. */
static inline span_t blocks_range(const blocks_t *blocks, int first, int end)
{
    return (span_t){blocks_start(blocks, first), blocks_start(blocks, end) - blocks_start(blocks, first)};
}

static inline span_t blocks_at(const blocks_t *blocks, int rank)
{
    span_t whole =
        blocks->lengths ? (span_t){blocks->offsets[rank], blocks->lengths[rank]} : blocks_range(blocks, rank, rank + 1);

    return blocks->limit ? slice_of(whole, blocks->slice, blocks->limit) : whole;
}

static inline size_t blocks_longest(const blocks_t *blocks, int size)
{
    size_t longest = blocks_at(blocks, 0).length;

    for (int rank = 1; blocks->lengths && rank < size; rank++)
        longest = MAX(longest, blocks_at(blocks, rank).length);
    return longest;
}

/* ---- A binomial tree in which every subtree is a range of ranks, so that its blocks lie together ---- */

typedef struct {
    int first, end;
} ranks_t;

typedef struct {
    int parent;    /* COMM_NO_RANK at the root */
    ranks_t ranks; /* of this member's subtree; except at the root, the member is its first */
    int count;
    ranks_t children[PATTERN_LEVELS]; /* largest first */
} binomial_t;

static inline binomial_t binomial_of(int rank, int size, int root)
{
    binomial_t tree = {.parent = COMM_NO_RANK, .ranks = {0, size}};

    for (ranks_t run = tree.ranks; run.end - run.first > 1;) {
        int middle = run.first + (run.end - run.first + 1) / 2;
        ranks_t lower = {run.first, middle}, upper = {middle, run.end}, other = root < middle ? upper : lower;

        if (rank == root) {
            tree.children[tree.count++] = other;
        } else if (rank == other.first) {
            tree.parent = root;
            tree.ranks = other;
        }
        if ((rank < middle) != (root < middle))
            root = other.first;
        run = rank < middle ? lower : upper;
    }
    return tree;
}

/* ---- The order of algorithm.h: the first members fold in pairs, which leaves a power of two of virtual ranks ---- */

typedef struct {
    int levels, vsize, pairs;
    int root; /* the proxy that acts for a pair is this member if it is one of the two, else the first */
} fold_t;

static inline fold_t fold_of(int size, int root)
{
    int levels = 31 - __builtin_clz((unsigned)size);

    return (fold_t){levels, 1 << levels, size - (1 << levels), root};
}

static inline int fold_vrank(fold_t fold, int rank)
{
    return rank < 2 * fold.pairs ? rank / 2 : rank - fold.pairs;
}

/* The one or two members of a virtual rank. */
static inline ranks_t fold_members(fold_t fold, int vrank)
{
    return (ranks_t){vrank + MIN(vrank, fold.pairs), vrank + 1 + MIN(vrank + 1, fold.pairs)};
}

static inline int fold_proxy(fold_t fold, int vrank)
{
    return vrank == fold_vrank(fold, fold.root) ? fold.root : fold_members(fold, vrank).first;
}

static inline bool fold_is_proxy(fold_t fold, int rank)
{
    return fold_proxy(fold, fold_vrank(fold, rank)) == rank;
}

/* The other member of its pair, or COMM_NO_RANK. */
static inline int fold_pair(fold_t fold, int rank)
{
    return rank < 2 * fold.pairs ? rank ^ 1 : COMM_NO_RANK;
}

/* Whom a proxy meets at that level. */
static inline int fold_partner(fold_t fold, int rank, int level)
{
    return fold_proxy(fold, fold_vrank(fold, rank) ^ (1 << level));
}

/* The member's leaf in the tree of that order. Node 1 is the result, and node n combines 2n with 2n + 1. */
static inline int fold_leaf(fold_t fold, int rank)
{
    return rank < 2 * fold.pairs ? 2 * fold.vsize + rank : fold.vsize + fold_vrank(fold, rank);
}

#endif
