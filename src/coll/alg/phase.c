#include "coll/alg/phase.h"

span_t phase_slice(schedule_t *schedule, size_t length, size_t bytes, size_t unit)
{
    size_t limit = slice_limit(bytes, unit);

    schedule->passes = slice_count(length, limit);
    return slice_of((span_t){0, length}, schedule->pass, limit);
}

void phase_slice_blocks(schedule_t *schedule, blocks_t *blocks, size_t unit)
{
    size_t limit = slice_limit(PHASE_SLICE, unit);

    schedule->passes = slice_count(blocks_longest(blocks, schedule->size), limit);
    blocks->slice = schedule->pass;
    blocks->limit = limit;
}

place_t phase_fold(schedule_t *schedule, fold_t fold, place_t in, place_t work, size_t length)
{
    int rank = schedule->rank, pair = fold_pair(fold, rank);

    if (pair == COMM_NO_RANK)
        return in;
    if (fold_is_proxy(fold, rank))
        schedule_receive_reduce(schedule, pair, work, in, length, pair < rank);
    else
        schedule_send(schedule, pair, in, length);
    schedule_wait(schedule);
    return work;
}

void phase_unfold(schedule_t *schedule, fold_t fold, place_t result, size_t length)
{
    int pair = fold_pair(fold, schedule->rank);

    if (pair == COMM_NO_RANK)
        return;
    if (fold_is_proxy(fold, schedule->rank))
        schedule_send(schedule, pair, result, length);
    else
        schedule_receive(schedule, pair, result, length);
    schedule_wait(schedule);
}

span_t halving_cut(halving_t *halving, int vrank, int level, span_t span, size_t lower)
{
    span_t halves[] = {{span.offset, lower}, {span.offset + lower, span.length - lower}};
    int side = vrank >> level & 1;

    halving->keep[level] = halves[side];
    halving->give[level] = halves[!side];
    return halves[side];
}

void halving_even(halving_t *halving, fold_t fold, int rank, size_t length, size_t unit)
{
    span_t span = {0, length};

    for (int level = 0; level < fold.levels; level++)
        span = halving_cut(halving, fold_vrank(fold, rank), level, span, span.length / 2 / unit * unit);
}

void phase_halve(schedule_t *schedule, fold_t fold, const halving_t *halving, place_t own, place_t work)
{
    for (int level = 0; level < fold.levels; level++) {
        int peer = fold_partner(fold, schedule->rank, level);
        span_t keep = halving->keep[level], give = halving->give[level];

        schedule_receive_reduce(schedule, peer, place_after(work, keep.offset), place_after(own, keep.offset),
                                keep.length, peer < schedule->rank);
        schedule_send(schedule, peer, place_after(own, give.offset), give.length);
        schedule_wait(schedule);
        own = work;
    }
}

void phase_scatter_ring(schedule_t *schedule, const blocks_t *blocks, place_t result)
{
    int rank = schedule->rank, size = schedule->size, left = ring_shift(rank, -1, size);
    size_t longest = blocks_longest(blocks, size);
    place_t spare[] = {schedule_scratch(schedule, size > 2 ? longest : 0),
                       schedule_scratch(schedule, size > 3 ? longest : 0)};
    span_t held = blocks_at(blocks, left);
    place_t from = place_in(held.offset);

    for (int step = 0; step < size - 1; step++) {
        span_t next = blocks_at(blocks, ring_shift(left, -1 - step, size));
        place_t to = step == size - 2 ? result : spare[step % 2];

        schedule_receive_reduce(schedule, left, to, place_in(next.offset), next.length, true);
        schedule_send(schedule, ring_shift(rank, 1, size), from, held.length);
        schedule_wait(schedule);
        from = to;
        held = next;
    }
}

/* Nodes of the reduction tree that have their value and wait for their sibling's. The leaves that have arrived are one
 * range round the ring, which has two ends, so at most two wait on each level. A node's scratch is reused by later
 * ones. */
typedef struct {
    int nodes[2 * (PATTERN_LEVELS + 2)], spares; /* by partial_index */
    place_t places[2 * (PATTERN_LEVELS + 2)], spare[2 * (PATTERN_LEVELS + 2)];
} partials_t;

/* One left child and one right child for each level. */
static int partial_index(int node)
{
    return 2 * (31 - __builtin_clz((unsigned)node)) + node % 2;
}

static bool take_sibling(partials_t *partials, int node, place_t *place)
{
    if (node == 1 || partials->nodes[partial_index(node ^ 1)] != (node ^ 1))
        return false;
    *place = partials->places[partial_index(node ^ 1)];
    if (place->buffer == BUFFER_SCRATCH)
        partials->spare[partials->spares++] = *place;
    return true;
}

void phase_scatter_direct(schedule_t *schedule, const blocks_t *blocks, place_t result)
{
    int rank = schedule->rank, size = schedule->size;
    fold_t fold = fold_of(size, 0);
    span_t mine = blocks_at(blocks, rank);
    partials_t partials = {0};
    place_t value = place_in(mine.offset), sibling;

    for (int step = 1, node = fold_leaf(fold, rank); step < size; step++) {
        int source = ring_shift(rank, step, size), dest = ring_shift(rank, -step, size);
        int leaf = fold_leaf(fold, source);
        span_t theirs = blocks_at(blocks, dest);

        partials.nodes[partial_index(node)] = node;
        partials.places[partial_index(node)] = value;
        bool joins = take_sibling(&partials, leaf, &sibling);
        node = joins ? leaf / 2 : leaf;
        /* It may be the place of the sibling just taken, which kernels allow. */
        value = node == 1         ? result
                : partials.spares ? partials.spare[--partials.spares]
                                  : schedule_scratch(schedule, mine.length);
        if (joins)
            schedule_receive_reduce(schedule, source, value, sibling, mine.length, leaf % 2 == 0);
        else
            schedule_receive(schedule, source, value, mine.length);
        schedule_send(schedule, dest, place_in(theirs.offset), theirs.length);
        schedule_wait(schedule);
        for (; take_sibling(&partials, node, &sibling); node /= 2)
            schedule_reduce(schedule, node / 2 == 1 ? result : value, node % 2 ? sibling : value,
                            node % 2 ? value : sibling, mine.length);
    }
}

void phase_collect(schedule_t *schedule, const blocks_t *blocks)
{
    for (int step = 1; step < schedule->size; step++) {
        int peer = ring_shift(schedule->rank, step, schedule->size);
        span_t span = blocks_at(blocks, peer);

        schedule_receive(schedule, peer, place_out(span.offset), span.length);
    }
}

void phase_gather_ring(schedule_t *schedule, const blocks_t *blocks, place_t own)
{
    int rank = schedule->rank, size = schedule->size;
    span_t held = blocks_at(blocks, rank);

    for (int step = 1; step < size; step++) {
        span_t next = blocks_at(blocks, ring_shift(rank, -step, size));

        schedule_receive(schedule, ring_shift(rank, -1, size), place_out(next.offset), next.length);
        schedule_send(schedule, ring_shift(rank, 1, size), step == 1 ? own : place_out(held.offset), held.length);
        if (step == 1)
            schedule_copy(schedule, place_out(held.offset), own, held.length);
        schedule_wait(schedule);
        held = next;
    }
}

/* `count` blocks from `first` on, in two messages if they wrap round. That spares rotating the buffer. */
static void move_blocks(schedule_t *schedule, void (*move)(schedule_t *, int, place_t, size_t), int peer,
                        const blocks_t *blocks, int first, int count)
{
    span_t span = blocks_range(blocks, first, MIN(first + count, schedule->size));

    move(schedule, peer, place_out(span.offset), span.length);
    if (first + count > schedule->size)
        move(schedule, peer, place_out(0), blocks_start(blocks, first + count - schedule->size));
}

void phase_gather_bruck(schedule_t *schedule, const blocks_t *blocks, int full)
{
    int rank = schedule->rank, size = schedule->size;

    for (int held = 1; held < size; held *= 2) {
        int source = ring_shift(rank, held, size), dest = ring_shift(rank, -held, size), count = MIN(held, size - held);

        if (rank != full)
            move_blocks(schedule, schedule_receive, source, blocks, source, count);
        if (dest != full)
            move_blocks(schedule, schedule_send, dest, blocks, rank, count);
        schedule_wait(schedule);
    }
}
