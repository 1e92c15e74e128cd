/* Sequences of steps that several algorithms share. Each ends with all its messages done. */
#ifndef COLL_ALG_PHASE_H
#define COLL_ALG_PHASE_H

#include "coll/sched/pattern.h"
#include "coll/sched/schedule.h"

/* What a pass takes of a block: enough to hide a rendezvous, and little enough to stay in the cache. */
#define PHASE_SLICE (256 * KIB)

/* In a gatherv or scatterv, blocks up to this long travel packed along a tree, and longer ones go direct. */
#define PHASE_PACKED_MAX KIB

static inline size_t packed_length(const uint64_t *lengths, int count)
{
    size_t total = 0;

    for (int i = 0; i < count; i++)
        total += lengths[i] <= PHASE_PACKED_MAX ? lengths[i] : 0;
    return total;
}

/* A send to one of several children, largest subtree first. A long one has the link to itself, so that its subtree can
 * start early. It does not wait after the `last`. */
static inline void phase_send_down(schedule_t *schedule, int child, place_t from, size_t length, bool last)
{
    schedule_send(schedule, child, from, length);
    if (length >= PHASE_SLICE / 2 && !last)
        schedule_wait(schedule);
}

/* Spreads `length` bytes over passes of up to `bytes`, and gives this pass's. */
span_t phase_slice(schedule_t *schedule, size_t length, size_t bytes, size_t unit);
/* The same for every block at once. */
void phase_slice_blocks(schedule_t *schedule, blocks_t *blocks, size_t unit);

/* Each pair combines at its proxy, into `work`. Gives where this member's value then is. */
place_t phase_fold(schedule_t *schedule, fold_t fold, place_t in, place_t work, size_t length);
/* The proxy of each pair hands the result on. */
void phase_unfold(schedule_t *schedule, fold_t fold, place_t result, size_t length);

/* What a proxy keeps and gives away at each level of recursive halving. */
typedef struct {
    span_t keep[PATTERN_LEVELS], give[PATTERN_LEVELS];
} halving_t;

/* Cuts the span that is left at `level` after `lower` bytes. Gives the part that the virtual rank keeps. */
span_t halving_cut(halving_t *halving, int vrank, int level, span_t span, size_t lower);
/* Cuts in the middle at every level. */
void halving_even(halving_t *halving, fold_t fold, int rank, size_t length, size_t unit);
/* For proxies. The result is the last span kept, in `work`, which may be `own`. */
void phase_halve(schedule_t *schedule, fold_t fold, const halving_t *halving, place_t own, place_t work);

/* Reduce-scatter: this member's block of every member's `in` is combined into `result`, which may be that block.
 * Each member sends the others' blocks once, which is the least possible. */
typedef void phase_scatter_fn(schedule_t *schedule, const blocks_t *blocks, place_t result);
/* Has two peers, but an order of its own. */
phase_scatter_fn phase_scatter_ring;
/* Keeps the order of algorithm.h, but has every member for a peer. */
phase_scatter_fn phase_scatter_direct;

/* Receives each other member's block of `out` from it. Alone of the phases, it does not wait. */
void phase_collect(schedule_t *schedule, const blocks_t *blocks);
/* Allgather into `out` round the ring, from this member's block at `own`. */
void phase_gather_ring(schedule_t *schedule, const blocks_t *blocks, place_t own);
/* Allgather within `out` in logarithmic rounds, of even blocks. Member `full`, if any, has them all already. */
void phase_gather_bruck(schedule_t *schedule, const blocks_t *blocks, int full);

#endif
