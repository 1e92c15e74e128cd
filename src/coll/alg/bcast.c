#include "coll/alg/builders.h"

/* Passes down the tree the whole buffer, or with `blocks` only each subtree's own. */
static void send_down(schedule_t *schedule, const coll_call_t *call, const blocks_t *blocks)
{
    binomial_t tree = binomial_of(schedule->rank, schedule->size, call->root);
    span_t whole = {0, call->length};

    if (tree.parent != COMM_NO_RANK) {
        span_t span = blocks ? blocks_range(blocks, tree.ranks.first, tree.ranks.end) : whole;

        schedule_receive(schedule, tree.parent, place_out(span.offset), span.length);
        schedule_wait(schedule);
    }
    for (int i = 0; i < tree.count; i++) {
        ranks_t child = tree.children[i];
        span_t span = blocks ? blocks_range(blocks, child.first, child.end) : whole;

        phase_send_down(schedule, child.first, place_out(span.offset), span.length, i == tree.count - 1);
    }
}

/* log P rounds; the root sends N log P. */
void bcast_binomial(schedule_t *schedule, const coll_call_t *call)
{
    send_down(schedule, call, NULL);
}

/* Scatter, then allgather: 2 log P rounds, and no member sends more than 2N. The root's buffer is only read. */
void bcast_scatter(schedule_t *schedule, const coll_call_t *call)
{
    blocks_t blocks = blocks_even(call->length, 1, schedule->size);

    send_down(schedule, call, &blocks);
    schedule_wait(schedule);
    phase_gather_bruck(schedule, &blocks, call->root);
}
