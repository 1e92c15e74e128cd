#include "coll/alg/builders.h"

/* log P rounds. A member holds its subtree's blocks, so this is for short ones. */
void scatter_binomial(schedule_t *schedule, const coll_call_t *call)
{
    binomial_t tree = binomial_of(schedule->rank, schedule->size, call->root);
    blocks_t blocks = blocks_of(NULL, NULL, call->length);
    span_t mine = blocks_range(&blocks, tree.ranks.first, tree.ranks.end);
    place_t all = place_in(0);

    if (tree.parent != COMM_NO_RANK) {
        all = tree.count ? schedule_scratch(schedule, mine.length) : place_out(0);
        schedule_receive(schedule, tree.parent, all, mine.length);
        schedule_wait(schedule);
    }
    for (int i = 0; i < tree.count; i++) {
        span_t span = blocks_range(&blocks, tree.children[i].first, tree.children[i].end);

        schedule_send(schedule, tree.children[i].first, place_after(all, span.offset - mine.offset), span.length);
    }
    schedule_copy(schedule, place_out(0), place_after(all, blocks_start(&blocks, schedule->rank) - mine.offset),
                  call->length);
}

/* Each block moves once. Also for scatterv, where only the root knows the lengths. */
void scatter_linear(schedule_t *schedule, const coll_call_t *call)
{
    blocks_t blocks = blocks_of(call->in_lengths, call->in_offsets, call->length);

    if (schedule->rank != call->root) {
        schedule_receive(schedule, call->root, place_out(0), call->length);
        return;
    }
    for (int step = 1; step < schedule->size; step++) {
        int peer = ring_shift(call->root, step, schedule->size);
        span_t span = blocks_at(&blocks, peer);

        schedule_send(schedule, peer, place_in(span.offset), span.length);
    }
    schedule_copy(schedule, place_out(0), place_in(blocks_at(&blocks, call->root).offset), call->length);
}
