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

        phase_send_down(schedule, tree.children[i].first, place_after(all, span.offset - mine.offset), span.length,
                        i == tree.count - 1);
    }
    schedule_copy(schedule, place_out(0), place_after(all, blocks_start(&blocks, schedule->rank) - mine.offset),
                  call->length);
}

/* The first pass of the next function: each member learns the lengths in its subtree. */
static void scatter_lengths(schedule_t *schedule, const coll_call_t *call, const binomial_t *tree, place_t lengths)
{
    const int first = tree->ranks.first;

    for (int rank = 0; tree->parent == COMM_NO_RANK && rank < schedule->size; rank++)
        schedule_store(schedule, place_word(lengths, rank), call->in_lengths[rank]);
    if (tree->parent != COMM_NO_RANK)
        schedule_receive(schedule, tree->parent, lengths, (size_t)(tree->ranks.end - first) * sizeof(uint64_t));
    schedule_wait(schedule);
    for (const ranks_t *child = tree->children; child < tree->children + tree->count; child++)
        schedule_send(schedule, child->first, place_word(lengths, child->first - first),
                      (size_t)(child->end - child->first) * sizeof(uint64_t));
}

/* log P rounds for short blocks. Only the root knows all lengths, so they go down the tree just ahead of the blocks. */
void scatterv_binomial(schedule_t *schedule, const coll_call_t *call)
{
    const binomial_t tree = binomial_of(schedule->rank, schedule->size, call->root);
    const int first = tree.ranks.first, count = tree.ranks.end - first;
    const place_t table = schedule_scratch(schedule, (size_t)count * sizeof(uint64_t));
    const bool root = tree.parent == COMM_NO_RANK;

    schedule->passes = 2;
    if (schedule->pass == 0) {
        scatter_lengths(schedule, call, &tree, table);
        return;
    }
    const uint64_t *lengths = schedule_words(schedule, table);
    const size_t total = packed_length(lengths, count);
    const place_t packed = schedule_scratch(schedule, total);
    for (size_t rank = 0, at = 0; root && rank < (size_t)count; at += packed_length(&lengths[rank++], 1))
        schedule_copy(schedule, place_after(packed, at), place_in(call->in_offsets[rank]),
                      packed_length(&lengths[rank], 1));
    if (!root && !coll_accepts(call, lengths[0], call->length))
        schedule_mismatch(schedule, call->root, lengths[0], call->length);
    if (!root && total)
        schedule_receive(schedule, tree.parent, packed, total);
    schedule_wait(schedule);
    for (const ranks_t *child = tree.children; child < tree.children + tree.count; child++) {
        const size_t length = packed_length(lengths + (child->first - first), child->end - child->first);

        if (length)
            schedule_send(schedule, child->first, place_after(packed, packed_length(lengths, child->first - first)),
                          length);
    }
    for (int rank = 0; root && rank < count; rank++)
        if (rank != call->root && lengths[rank] > PHASE_PACKED_MAX)
            schedule_send(schedule, rank, place_in(call->in_offsets[rank]), lengths[rank]);
    if (root)
        schedule_copy(schedule, place_out(0), place_in(call->in_offsets[call->root]), lengths[call->root]);
    else if (lengths[0] > PHASE_PACKED_MAX)
        schedule_receive(schedule, call->root, place_out(0), lengths[0]);
    else
        schedule_copy(schedule, place_out(0), packed, lengths[0]);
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
    /* A long send needs this member to move it on, so the others would idle during the copy. */
    schedule_wait(schedule);
    const span_t own = blocks_at(&blocks, call->root);
    schedule_copy(schedule, place_out(0), place_in(own.offset), own.length);
}
