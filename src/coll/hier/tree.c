#include "coll/hier/tree.h"

/* Bounds a leader's scratch, and lets its team work on one segment while it takes the next across. */
#define SEGMENT MIB

static bool has_levels(const tree_layout_t *layout, const coll_call_t *call)
{
    if (call->kind == COLL_REDUCE || call->kind == COLL_ALLREDUCE)
        return layout->keeps_order || choice_any_order(call->kernel);
    return call->kind == COLL_BARRIER || call->kind == COLL_BCAST;
}

static const char *algorithm_for(const tree_layout_t *layout, int size, const coll_call_t *call)
{
    if (layout->teams == 1)
        return slots_algorithm(call, size);
    return layout->teams < size && has_levels(layout, call) ? tree_algorithms[TREE_LEADERS].name : NULL;
}

static const char *query(const provider_pool_t *pool, const void *self, comm_group_t *group, const coll_call_t *call)
{
    tree_layout_t layout;

    if (self)
        return algorithm_for(&((const tree_t *)self)->layout, group->size, call);
    const char *name = tree_forecast(&layout, pool, group) ? algorithm_for(&layout, group->size, call) : NULL;
    tree_layout_destroy(&layout);
    return name;
}

static const char *offset_by(const void *buffer, size_t offset)
{
    return buffer ? (const char *)buffer + offset : NULL;
}

/* Starts our part in the stage; false if we have none. */
static bool begin_stage(tree_t *tree)
{
    const tree_layout_t *layout = &tree->layout;
    const coll_call_t *whole = tree->call;
    const int team = layout->team_of[tree->executor->sequence->group->rank];
    char *result = tree->scratch ? tree->scratch->bytes : (char *)offset_by(whole->out, tree->offset);
    coll_call_t call = {.kind = whole->kind,
                        .root = tree->leader,
                        .in = offset_by(whole->in, tree->offset),
                        .out = result,
                        .length = tree->length,
                        .kernel = whole->kernel};

    tree->in_slots = tree->stage != TREE_ACROSS;
    if (tree->stage == TREE_ACROSS) {
        if (layout->rank != tree->leader)
            return false;
        call.root = tree->root_team;
        if (layout->size > 1)
            call.in = result;
        executor_begin(tree->executor, &call, &(team_t){layout->leaders, team, layout->teams});
        return true;
    }
    if (layout->size == 1 || whole->kind == (tree->stage == TREE_UP ? COLL_BCAST : COLL_REDUCE))
        return false;
    if (tree->stage == TREE_UP) {
        call.kind = whole->kernel ? COLL_REDUCE : COLL_GATHER;
    } else {
        call.kind = COLL_BCAST;
        call.in = result;
        call.kernel = NULL;
    }
    tree->in_team = call;
    return slots_begin(&tree->slots, &tree->in_team, tree->executor->sequence->hash);
}

static void begin_segment(tree_t *tree)
{
    const size_t unit = tree->call->kernel ? tree->call->kernel->size : 1;

    tree->length = MIN(tree->call->length - tree->offset, SEGMENT - SEGMENT % unit);
    tree->stage = TREE_UP;
}

/* Starts the next stage in which we have a part; false if the call is over. */
static bool next_stage(tree_t *tree)
{
    do {
        if (tree->stage != TREE_DOWN) {
            tree->stage++;
            continue;
        }
        tree->offset += tree->length;
        if (tree->offset == tree->call->length)
            return false;
        begin_segment(tree);
    } while (!begin_stage(tree));
    return true;
}

/* The root leads its team for the call, which saves a hop. */
static NOINLINE bool begin_levels(tree_t *tree, const coll_call_t *call)
{
    tree_layout_t *layout = &tree->layout;
    executor_t *executor = tree->executor;

    if (!has_levels(layout, call))
        return false;
    tree->call = call;
    tree->offset = 0;
    tree->root_team = layout->team_of[call->root];
    tree->displaced = layout->leaders[tree->root_team];
    layout->leaders[tree->root_team] = call->root;
    tree->leader = 0;
    for (int i = 0; i < layout->size; i++)
        if (layout->members[i] == call->root)
            tree->leader = i;
    begin_segment(tree);
    tree->in_slots = false;
    if (call->kind == COLL_REDUCE && executor->sequence->group->rank != call->root && layout->rank == tree->leader &&
        layout->size > 1 && !scratch_reserve(&executor->pool->spares, &tree->scratch, tree->length))
        sequence_fail_memory(executor->sequence);
    else if (!begin_stage(tree))
        next_stage(tree);
    return true;
}

static NOINLINE advance_t advance_levels(tree_t *tree, unsigned spins)
{
    executor_t *executor = tree->executor;

    for (advance_t moved = ADVANCE_BLOCKED;; moved = ADVANCE_MOVED) {
        const advance_t result = tree->in_slots ? slots_advance(&tree->slots, spins) : executor_advance(executor);

        if (result != ADVANCE_DONE)
            return MAX(result, moved);
        if (!next_stage(tree))
            break;
        if (tree->length > ADVANCE_BUDGET / 2)
            return ADVANCE_MOVED;
    }
    tree->layout.leaders[tree->root_team] = tree->displaced;
    scratch_release(&executor->pool->spares, &tree->scratch);
    return ADVANCE_DONE;
}

/* After a labelled round, the blocks that did not fit go by the call's own algorithm, which sends each one direct. */
static NOINLINE advance_t send_oversized(tree_t *tree)
{
    const slots_t *slots = &tree->slots;
    executor_t *executor = tree->executor;

    if (slots->mismatched != COMM_NO_RANK) {
        sequence_fail_length(executor->sequence, slots->mismatched, slots->theirs, slots->ours);
        return ADVANCE_MOVED;
    }
    if (!slots->unsent && !slots->unreceived)
        return ADVANCE_DONE;
    tree->in_slots = false;
    coll_call_t direct = *slots->call;
    direct.forced = (uint8_t)choice_named(direct.kind, direct.kind == COLL_ALLTOALLV ? "pairwise" : "linear");
    executor_begin(executor, &direct, NULL);
    executor->skip_sends = ~slots->unsent;
    executor->skip_receives = ~slots->unreceived;
    const advance_t result = executor_advance(executor);
    return MAX(result, ADVANCE_MOVED);
}

static bool begin(void *self, const coll_call_t *call)
{
    tree_t *tree = self;

    tree->in_slots = true;
    return LIKELY(tree->layout.teams == 1) ? slots_begin(&tree->slots, call, tree->executor->sequence->hash)
                                           : begin_levels(tree, call);
}

static advance_t advance(void *self, unsigned spins)
{
    tree_t *tree = self;

    if (UNLIKELY(tree->layout.teams > 1))
        return advance_levels(tree, spins);
    if (UNLIKELY(!tree->in_slots))
        return executor_advance(tree->executor);
    if (LIKELY(!tree->slots.labelled))
        return slots_advance(&tree->slots, spins);
    const advance_t result = slots_advance(&tree->slots, spins);
    return result == ADVANCE_DONE ? send_oversized(tree) : result;
}

static size_t awaited(const void *self, int ranks[AWAITED_MAX])
{
    const tree_t *tree = self;
    size_t count = 0;

    if (tree->in_slots)
        for (uint64_t members = slots_awaited(&tree->slots); members; members &= members - 1)
            ranks[count++] = tree->layout.members[__builtin_ctzll(members)];
    return count;
}

const provider_t tree_provider = {"tree", tree_open, query, begin, advance, awaited, tree_close};
