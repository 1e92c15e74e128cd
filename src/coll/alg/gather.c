#include "coll/alg/builders.h"

/* log P rounds. A member collects its subtree's blocks, so this is for short ones. */
void gather_binomial(schedule_t *schedule, const coll_call_t *call)
{
    binomial_t tree = binomial_of(schedule->rank, schedule->size, call->root);
    blocks_t blocks = blocks_of(NULL, NULL, call->length);
    span_t mine = blocks_range(&blocks, tree.ranks.first, tree.ranks.end);

    if (tree.count == 0) {
        schedule_send(schedule, tree.parent, place_in(0), call->length);
        return;
    }
    place_t all = tree.parent == COMM_NO_RANK ? place_out(0) : schedule_scratch(schedule, mine.length);
    for (int i = tree.count - 1; i >= 0; i--) {
        span_t span = blocks_range(&blocks, tree.children[i].first, tree.children[i].end);

        schedule_receive(schedule, tree.children[i].first, place_after(all, span.offset - mine.offset), span.length);
    }
    schedule_copy(schedule, place_after(all, blocks_start(&blocks, schedule->rank) - mine.offset), place_in(0),
                  call->length);
    if (tree.parent != COMM_NO_RANK) {
        schedule_wait(schedule);
        schedule_send(schedule, tree.parent, all, mine.length);
    }
}

/* Each block moves once. Also for gatherv, where only the root knows the lengths. */
void gather_linear(schedule_t *schedule, const coll_call_t *call)
{
    blocks_t blocks = blocks_of(call->out_lengths, call->out_offsets, call->length);

    if (schedule->rank != call->root) {
        schedule_send(schedule, call->root, place_in(0), call->length);
        return;
    }
    phase_collect(schedule, &blocks);
    schedule_copy(schedule, place_out(blocks_at(&blocks, call->root).offset), place_in(0), call->length);
}
