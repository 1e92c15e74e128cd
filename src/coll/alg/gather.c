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

/* The first pass of the next function: each member learns the lengths in its subtree. */
static void gather_lengths(schedule_t *schedule, const binomial_t *tree, place_t lengths, size_t own)
{
    const int first = tree->ranks.first;

    schedule_store(schedule, place_word(lengths, schedule->rank - first), own);
    for (const ranks_t *child = tree->children; child < tree->children + tree->count; child++)
        schedule_receive(schedule, child->first, place_word(lengths, child->first - first),
                         (size_t)(child->end - child->first) * sizeof(uint64_t));
    schedule_wait(schedule);
    if (tree->parent != COMM_NO_RANK)
        schedule_send(schedule, tree->parent, lengths, (size_t)(tree->ranks.end - first) * sizeof(uint64_t));
}

/* The root's part once the short blocks are in `packed`. */
static void unpack(schedule_t *schedule, const coll_call_t *call, const uint64_t *lengths, place_t packed)
{
    for (int rank = 0; rank < schedule->size; rank++) {
        const place_t to = place_out(call->out_offsets[rank]);

        if (rank == call->root)
            schedule_copy(schedule, to, place_in(0), call->length);
        else if (lengths[rank] > PHASE_PACKED_MAX)
            schedule_receive(schedule, rank, to, lengths[rank]);
        else
            schedule_copy(schedule, to, packed, lengths[rank]);
        packed = place_after(packed, packed_length(&lengths[rank], 1));
    }
}

/* log P rounds for short blocks. Only the root knows all lengths, so they go up the tree just ahead of the blocks. */
void gatherv_binomial(schedule_t *schedule, const coll_call_t *call)
{
    const binomial_t tree = binomial_of(schedule->rank, schedule->size, call->root);
    const int first = tree.ranks.first, count = tree.ranks.end - first;
    const place_t table = schedule_scratch(schedule, (size_t)count * sizeof(uint64_t));

    schedule->passes = 2;
    if (schedule->pass == 0) {
        gather_lengths(schedule, &tree, table, call->length);
        return;
    }
    const uint64_t *lengths = schedule_words(schedule, table);
    const size_t total = packed_length(lengths, count);
    const place_t packed = schedule_scratch(schedule, total);
    for (int rank = 0; tree.parent == COMM_NO_RANK && rank < count; rank++)
        if (!coll_accepts(call, lengths[rank], call->out_lengths[rank]))
            schedule_mismatch(schedule, rank, lengths[rank], call->out_lengths[rank]);
    for (const ranks_t *child = tree.children; child < tree.children + tree.count; child++) {
        const size_t length = packed_length(lengths + (child->first - first), child->end - child->first);

        if (length)
            schedule_receive(schedule, child->first, place_after(packed, packed_length(lengths, child->first - first)),
                             length);
    }
    schedule_wait(schedule);
    if (tree.parent == COMM_NO_RANK) {
        unpack(schedule, call, lengths, packed);
        return;
    }
    schedule_copy(schedule, packed, place_in(0), packed_length(lengths, 1));
    if (total)
        schedule_send(schedule, tree.parent, packed, total);
    if (call->length > PHASE_PACKED_MAX)
        schedule_send(schedule, call->root, place_in(0), call->length);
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
