#include "coll/hier/tree.h"

#include "coll/alg/choice.h"
#include "coll/exec/state.h"

/* Bounds a leader's scratch, and lets its team work on one segment while it takes the next across. */
#define SEGMENT MIB

static bool has_levels(const tree_layout_t *layout, const coll_call_t *call)
{
    if (call->kind == COLL_REDUCE || call->kind == COLL_ALLREDUCE)
        return layout->keeps_order || choice_any_order(call->kernel);
    return call->kind == COLL_BARRIER || call->kind == COLL_BCAST;
}

static const char *offer_for(const tree_layout_t *layout, int size, const coll_call_t *call)
{
    if (layout->teams == 1)
        return slots_offer(call, size);
    return layout->teams < size && has_levels(layout, call) ? "leaders" : NULL;
}

static const char *offer(const void *self, comm_group_t *group, const coll_call_t *call)
{
    tree_layout_t layout;

    if (self)
        return offer_for(&((const tree_t *)self)->layout, group->size, call);
    const char *name = tree_forecast(&layout, group) ? offer_for(&layout, group->size, call) : NULL;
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
    const int team = layout->team_of[tree->state->group->rank];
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
        executor_begin(tree->state, &call, (team_t){layout->leaders, team, layout->teams}, FORCED_P2P);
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
    return slots_begin(&tree->slots, &tree->in_team, tree->state->hash);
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
    coll_group_t *state = tree->state;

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
    if (call->kind == COLL_REDUCE && state->group->rank != call->root && layout->rank == tree->leader &&
        layout->size > 1 && !scratch_reserve(&state->coll->spares, &tree->scratch, tree->length))
        failure_no_memory(state);
    else if (!begin_stage(tree))
        next_stage(tree);
    return true;
}

static NOINLINE turn_t advance_levels(tree_t *tree, unsigned looks)
{
    coll_group_t *state = tree->state;

    for (turn_t moved = TURN_IDLE;; moved = TURN_MOVED) {
        const turn_t turn = tree->in_slots ? slots_advance(&tree->slots, looks) : executor_advance(state);

        if (turn != TURN_DONE)
            return MAX(turn, moved);
        if (!next_stage(tree))
            break;
        if (tree->length > TURN_BUDGET / 2)
            return TURN_MOVED;
    }
    tree->layout.leaders[tree->root_team] = tree->displaced;
    scratch_release(&state->coll->spares, &tree->scratch);
    return TURN_DONE;
}

/* After a labelled round, the blocks that did not fit go by the call's own algorithm, which sends each one direct. */
static NOINLINE turn_t move_the_rest(tree_t *tree)
{
    const slots_t *slots = &tree->slots;
    coll_group_t *state = tree->state;

    if (slots->at_odds != COMM_NO_RANK) {
        failure_of_length(state, slots->at_odds, slots->theirs, slots->ours);
        return TURN_MOVED;
    }
    if (!slots->unsent && !slots->unreceived)
        return TURN_DONE;
    tree->in_slots = false;
    executor_begin(state, slots->call, state_team(state), FORCED_P2P);
    state->executor.skip_sends = ~slots->unsent;
    state->executor.skip_receives = ~slots->unreceived;
    const turn_t turn = executor_advance(state);
    return MAX(turn, TURN_MOVED);
}

static bool begin(void *self, const coll_call_t *call)
{
    tree_t *tree = self;

    tree->in_slots = true;
    return LIKELY(tree->layout.teams == 1) ? slots_begin(&tree->slots, call, tree->state->hash)
                                           : begin_levels(tree, call);
}

static turn_t advance(void *self, unsigned looks)
{
    tree_t *tree = self;

    if (UNLIKELY(tree->layout.teams > 1))
        return advance_levels(tree, looks);
    if (UNLIKELY(!tree->in_slots))
        return executor_advance(tree->state);
    if (LIKELY(!tree->slots.labelled))
        return slots_advance(&tree->slots, looks);
    const turn_t turn = slots_advance(&tree->slots, looks);
    return turn == TURN_DONE ? move_the_rest(tree) : turn;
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

const provider_t tree_provider = {"tree", tree_open, offer, begin, advance, awaited, tree_close};
