#include "coll/hier/tree.h"

#include <stdlib.h>

/* Bounds a leader's scratch, and lets its team work on one piece while it takes the next to the top. */
#define PIECE MIB
/* A longer reduction in a group that is also one team runs there, where all members share the arithmetic. */
#define LEVELS_REDUCE_MAX (32 * KIB)

typedef enum {
    TREE_FROM_ROOT, /* a root that cannot stand in at the top sends to the member above it there */
    TREE_UP,
    TREE_TOP,
    TREE_DOWN,
    TREE_TO_ROOT,
    TREE_END
} tree_stage_t;

typedef struct {
    team_t whole; /* if the layout is one team */
    bool flat;    /* the running call is there */
    executor_t *executor;
    location_t *locations; /* while opening */
    tree_layout_t layout;
    team_t *teams; /* ours at each level, then the top's */
    int all[SLOTS_MEMBERS];

    /* A call over the levels. */
    const coll_call_t *call;
    size_t offset, length; /* of the piece under way */
    tree_stage_t stage;
    int level;
    coll_call_t step;       /* our part in that stage */
    coll_options_t options; /* of the step, in a packed broadcast */
    team_t *running;        /* where it runs; NULL for the executor */
    bool combined;          /* our value is no longer the call's `in` */
    int leader;             /* of our teams, as a rank in them */
    int above_root;         /* the member at the top that is above the root, by the layout */
    int pair[2];
    scratch_t *scratch;
} tree_t;

static bool takes_levels(const tree_layout_t *layout, const coll_call_t *call)
{
    const bool reduces = coll_reduces(call->kind);

    if (!layout->levels || !(tree_algorithms[TREE_LEADERS].kinds >> call->kind & 1) ||
        (reduces && !layout->keeps_order && !choice_any_order(call->kernel)))
        return false;
    if (!layout->one_team || call->forced == FORCED_TREE + TREE_LEADERS)
        return true;
    return call->forced == FORCED_AUTO && (!reduces || call->length <= LEVELS_REDUCE_MAX);
}

/* ---- A call over the levels ---- */

/* With one level and messages at the top, the root leads its team for the call, which saves a hop. */
static bool root_stands_in(const tree_layout_t *layout)
{
    return layout->levels == 1 && !layout->top_is_team;
}

static bool begin_in_team(tree_t *tree, int level, coll_kind_t kind)
{
    tree->step.kind = kind;
    tree->step.kernel = coll_reduces(kind) ? tree->call->kernel : NULL;
    tree->running = &tree->teams[level];
    return tree->running->members.size > 1 && team_begin(tree->running, &tree->step);
}

/* Has the step use the piece of a packed broadcast's buffer. */
static void use_packed(tree_t *tree)
{
    const side_t piece = side_after(tree->call->options->out, tree->offset);

    tree->options = (coll_options_t){.in = piece, .out = piece, .in_place = true};
    tree->step.options = &tree->options;
    tree->step.packed = true;
}

/* A broadcast between the root and the member above it. */
static bool begin_hop(tree_t *tree, int rank, int from, int to)
{
    if (root_stands_in(&tree->layout) || from == to || (rank != from && rank != to))
        return false;
    tree->pair[0] = from;
    tree->pair[1] = to;
    const bool gives_own = rank == tree->call->root && rank == from;
    void *buffer = gives_own ? (void *)tree->step.in : tree->step.out;
    tree->step = coll_call_of(COLL_BCAST, buffer, buffer, tree->length, 0);
    if (tree->call->packed && (gives_own || !tree->scratch))
        use_packed(tree);
    executor_begin(tree->executor, &tree->step, &(subgroup_t){tree->pair, rank == to, 2});
    return true;
}

static const char *offset_by(const void *buffer, size_t offset)
{
    return buffer ? (const char *)buffer + offset : NULL;
}

/* Starts our part in the stage; false if we have none. */
static bool begin_stage(tree_t *tree)
{
    const tree_layout_t *layout = &tree->layout;
    const coll_call_t *call = tree->call;
    const int rank = tree->executor->sequence->group->rank, own = layout->top_of[rank];
    char *result = tree->scratch ? tree->scratch->bytes : (char *)offset_by(call->out, tree->offset);

    tree->running = NULL;
    tree->step = coll_call_of(call->kind, tree->combined ? result : offset_by(call->in, tree->offset), result,
                              tree->length, tree->leader);
    tree->step.kernel = call->kernel;
    if (call->packed && !tree->scratch)
        use_packed(tree);
    switch (tree->stage) {
    case TREE_FROM_ROOT:
        return call->kind == COLL_BCAST && begin_hop(tree, rank, call->root, tree->above_root);
    case TREE_UP:
        if (call->kind == COLL_BCAST || !begin_in_team(tree, tree->level, call->kernel ? COLL_REDUCE : COLL_GATHER))
            return false;
        tree->combined = true;
        return true;
    case TREE_TOP:
        if (layout->top[own] != rank)
            return false;
        tree->step.root = layout->top_of[call->root];
        if (layout->top_is_team)
            return begin_in_team(tree, layout->depth, call->kind);
        executor_begin(tree->executor, &tree->step, &(subgroup_t){layout->top, own, layout->top_size});
        return true;
    case TREE_DOWN:
        tree->step.in = result;
        return call->kind != COLL_REDUCE && begin_in_team(tree, tree->level, COLL_BCAST);
    case TREE_TO_ROOT:
        return call->kind == COLL_REDUCE && begin_hop(tree, rank, tree->above_root, call->root);
    case TREE_END:
        break;
    }
    return false;
}

static void begin_piece(tree_t *tree)
{
    const size_t unit = tree->call->kernel ? tree->call->kernel->size : 1;

    tree->length = MIN(tree->call->length - tree->offset, slice_limit(PIECE, unit));
    tree->stage = TREE_FROM_ROOT;
    tree->level = 0;
    tree->combined = false;
}

/* Starts the next stage in which we have a part; false if the call is over. */
static bool next_stage(tree_t *tree)
{
    do {
        if (tree->stage == TREE_UP && tree->level + 1 < tree->layout.depth) {
            tree->level++;
        } else if (tree->stage == TREE_DOWN && tree->level > 0) {
            tree->level--;
        } else if (++tree->stage == TREE_END) {
            tree->offset += tree->length;
            if (tree->offset == tree->call->length)
                return false;
            begin_piece(tree);
        }
    } while (!begin_stage(tree));
    return true;
}

/* A reduction's `out` exists only at the root, and a broadcast must not write the root's buffer. */
static bool needs_scratch(const tree_t *tree, int rank)
{
    const tree_layout_t *layout = &tree->layout;
    const coll_call_t *call = tree->call;

    if (call->kind == COLL_BCAST)
        return rank == call->root && rank != tree->above_root && !root_stands_in(layout);
    return call->kind == COLL_REDUCE && rank != call->root && layout->teams[0].rank == tree->leader;
}

static NOINLINE void begin_levels(tree_t *tree, const coll_call_t *call)
{
    tree_layout_t *layout = &tree->layout;
    executor_t *executor = tree->executor;

    tree->call = call;
    tree->offset = 0;
    tree->leader = 0;
    tree->running = NULL;
    tree->above_root = layout->top[layout->top_of[call->root]];
    if (root_stands_in(layout)) {
        layout->top[layout->top_of[call->root]] = call->root;
        for (int i = 0; i < layout->teams[0].size; i++)
            if (layout->teams[0].members[i] == call->root)
                tree->leader = i;
    }
    begin_piece(tree);
    if (needs_scratch(tree, executor->sequence->group->rank) &&
        !scratch_reserve(&executor->pool->spares, &tree->scratch, tree->length))
        sequence_fail_memory(executor->sequence);
    else if (!begin_stage(tree))
        next_stage(tree);
}

static NOINLINE advance_t advance_levels(tree_t *tree, unsigned spins)
{
    executor_t *executor = tree->executor;

    for (advance_t moved = ADVANCE_BLOCKED;; moved = ADVANCE_MOVED) {
        const advance_t result = tree->running ? team_advance(tree->running, spins) : executor_advance(executor);

        if (result != ADVANCE_DONE)
            return MAX(result, moved);
        if (!next_stage(tree))
            break;
        if (tree->length > ADVANCE_BUDGET / 2 || sequence_has_failed(executor->sequence))
            return ADVANCE_MOVED;
    }
    tree->layout.top[tree->layout.top_of[tree->call->root]] = tree->above_root;
    scratch_release(&executor->pool->spares, &tree->scratch);
    return ADVANCE_DONE;
}

/* ---- The provider ---- */

static bool begin(void *self, const coll_call_t *call)
{
    tree_t *tree = self;

    tree->flat = LIKELY(!tree->layout.levels) || !takes_levels(&tree->layout, call);
    if (LIKELY(tree->flat))
        return tree->layout.one_team && team_begin(&tree->whole, call);
    begin_levels(tree, call);
    return true;
}

static advance_t advance(void *self, unsigned spins)
{
    tree_t *tree = self;

    return LIKELY(tree->flat) ? team_advance(&tree->whole, spins) : advance_levels(tree, spins);
}

static size_t awaited(const void *self, int ranks[AWAITED_MAX])
{
    const tree_t *tree = self;
    const team_t *team = tree->flat ? &tree->whole : tree->running;

    return team ? team_awaited(team, ranks) : 0;
}

static void stop(void *self)
{
    tree_t *tree = self;
    team_t *team = tree->flat ? &tree->whole : tree->running;

    if (team)
        direct_end(&team->slots.direct);
}

static void close_tree(void *self)
{
    tree_t *tree = self;

    team_destroy(&tree->whole);
    for (int level = 0; tree->teams && level <= tree->layout.depth; level++)
        team_destroy(&tree->teams[level]);
    scratch_release(&tree->executor->pool->spares, &tree->scratch);
    tree_layout_destroy(&tree->layout);
    free(tree->teams);
    free(tree->locations);
    free(tree);
}

static bool can_share(const engine_t *engine)
{
    const settings_t *settings = &engine->env.settings;

    return (settings->lanes.automatic || settings->lanes.shm) && settings->coll_quota >= sizeof(slots_ring_t);
}

static bool exchange_locations(const provider_pool_t *pool, executor_t *executor, void **self)
{
    const comm_group_t *group = executor->sequence->group;
    tree_t *tree = *self = calloc(1, sizeof *tree);

    if (!tree)
        return false;
    tree->executor = executor;
    tree->locations = calloc((size_t)group->size, sizeof *tree->locations);
    if (!tree->locations)
        return false;
    location_t *own = &tree->locations[group->rank];
    own->host = can_share(group->engine) ? hash_mix(0, group->engine->env.host->id) : 0;
    memcpy(own->domains, pool->topology.domains, sizeof own->domains);
    executor_begin(executor,
                   &(coll_call_t){.kind = COLL_ALLGATHER, .in = own, .out = tree->locations, .length = sizeof *own},
                   NULL);
    return true;
}

/* A level's segment goes near its leader, which reads it on the way up and shares a domain with the other members.
 * One team over a whole host has no such place, and each member's ring goes where that member first writes it. */
static bool form_teams(tree_t *tree, provider_pool_t *pool)
{
    const comm_group_t *group = tree->executor->sequence->group;
    tree_layout_t *layout = &tree->layout;

    if (!tree_layout_make(layout, tree->locations, group->size, group->rank))
        return false;
    for (int rank = 0; layout->one_team && rank < group->size; rank++)
        tree->all[rank] = rank;
    if (layout->one_team)
        team_init(&tree->whole, pool, tree->executor, (subgroup_t){tree->all, group->rank, group->size}, false);
    if (!layout->levels)
        return true;
    tree->teams = calloc((size_t)layout->depth + 1, sizeof *tree->teams);
    for (int level = 0; tree->teams && level <= layout->depth; level++) {
        const layout_team_t *team = &layout->teams[MIN(level, layout->depth - 1)];
        const subgroup_t top = {layout->top, layout->top_of[group->rank], layout->top_size};

        team_init(&tree->teams[level], pool, tree->executor,
                  level < layout->depth ? (subgroup_t){team->members, team->rank, team->size} : top, true);
    }
    return tree->teams != NULL;
}

static advance_t open_tree(provider_pool_t *pool, executor_t *executor, void **self)
{
    tree_t *tree = *self;

    if (!tree) {
        if (!exchange_locations(pool, executor, self))
            sequence_fail_memory(executor->sequence);
        return ADVANCE_MOVED;
    }
    const advance_t result = executor_advance(executor);
    if (result != ADVANCE_DONE)
        return result;
    if (!form_teams(tree, pool)) {
        sequence_fail_memory(executor->sequence);
        return ADVANCE_MOVED;
    }
    free(tree->locations);
    tree->locations = NULL;
    if (!tree->layout.one_team && !tree->layout.levels) {
        close_tree(tree);
        *self = NULL;
    }
    return ADVANCE_DONE;
}

/* The layout by hosts alone, since only opening tells us where on them the other members run. */
static bool forecast(tree_layout_t *layout, const comm_group_t *group)
{
    const engine_t *engine = group->engine;
    location_t *locations = calloc((size_t)group->size, sizeof *locations);

    for (int rank = 0; locations && rank < group->size && can_share(engine); rank++) {
        const proc_t proc = group_proc(group, rank);

        if (proc.job == engine->env.self.job)
            locations[rank].host = hash_mix(0, engine->env.bootstrap->ops->node_of(engine->env.bootstrap, proc.rank));
    }
    const bool made = locations && tree_layout_make(layout, locations, group->size, group->rank);
    free(locations);
    return made;
}

static const char *query(const void *self, comm_group_t *group, const coll_call_t *call)
{
    const tree_t *tree = self;
    tree_layout_t expected = {0};
    const tree_layout_t *layout = tree ? &tree->layout : forecast(&expected, group) ? &expected : NULL;
    const char *name = NULL;

    if (layout && takes_levels(layout, call))
        name = tree_algorithms[TREE_LEADERS].name;
    else if (layout && layout->one_team && !(tree && tree->whole.refused))
        name = slots_algorithm(call, group->size);
    tree_layout_destroy(&expected);
    return name;
}

const provider_t tree_provider = {"tree", open_tree, query, begin, advance, awaited, stop, close_tree};
