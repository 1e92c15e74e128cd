/*
 * How the members of a group come by their tree, or agree to do without. Each team has one segment, which lasts until
 * the last member has let go of it; so a member may free the group while others still read its slots.
 */
#include <stdlib.h>

#include "coll/alg/choice.h"
#include "coll/exec/state.h"
#include "coll/hier/tree.h"

#define NO_SEGMENT UINT64_MAX

typedef struct {
    uint64_t stamp; /* tells it from another segment of the same name */
    slots_board_t boards[];
} shared_t;

static bool can_share(const engine_t *engine)
{
    const size_t used = engine->coll ? engine->coll->quota_used : 0;

    return (engine->settings.lanes.automatic || engine->settings.lanes.shm) &&
           used + sizeof(slots_board_t) <= engine->settings.coll_quota;
}

static void set_charge(tree_t *tree, bool charged)
{
    coll_t *coll = tree->state->coll;

    coll->quota_used -= tree->charged ? sizeof(slots_board_t) : 0;
    coll->quota_used += charged ? sizeof(slots_board_t) : 0;
    tree->charged = charged;
}

static uint64_t stamp_of(const tree_t *tree)
{
    return hash_mix(tree->state->group->id, (uint64_t)tree->layout.members[0]);
}

static size_t segment_length(const tree_t *tree)
{
    return sizeof(shared_t) + (size_t)tree->layout.size * sizeof(slots_board_t);
}

static bool ask(coll_group_t *state, void **self)
{
    const comm_group_t *group = state->group;
    tree_t *tree = calloc(1, sizeof *tree);

    if (!tree)
        return false;
    *self = tree;
    tree->state = state;
    tree->hosts = calloc((size_t)group->size, sizeof *tree->hosts);
    if (!tree->hosts)
        return false;
    set_charge(tree, can_share(group->engine));
    uint64_t *own = &tree->hosts[group->rank];
    *own = tree->charged ? hash_mix(0, group->engine->host->id) : 0;
    tree->stage = TREE_ASKING;
    executor_begin(state, &(coll_call_t){.kind = COLL_ALLGATHER, .in = own, .out = tree->hosts, .length = sizeof *own},
                   state_team(state), FORCED_P2P);
    return true;
}

static void name_segment(tree_t *tree)
{
    const tree_layout_t *layout = &tree->layout;
    host_t *host = tree->state->coll->engine->host;

    tree->name = NO_SEGMENT;
    if (layout->size == 1) {
        set_charge(tree, false);
    } else if (layout->rank == 0 && host->ops->create(host, segment_length(tree), true, &tree->segment) == COMM_OK) {
        ((shared_t *)tree->segment.base)->stamp = stamp_of(tree);
        tree->name = tree->segment.name;
    }
    tree->stage = TREE_NAMING;
    executor_begin(
        tree->state,
        &(coll_call_t){.kind = COLL_BCAST, .in = &tree->name, .out = &tree->name, .length = sizeof tree->name},
        (team_t){layout->members, layout->rank, layout->size}, FORCED_P2P);
}

/* Maps the segment, and makes contact with the team, so as to wake its members and to hear if they go. */
static bool join_team(tree_t *tree)
{
    const tree_layout_t *layout = &tree->layout;
    comm_group_t *group = tree->state->group;
    host_t *host = group->engine->host;

    if (tree->name == NO_SEGMENT ||
        (layout->rank != 0 && host->ops->attach(host, tree->name, &tree->segment) != COMM_OK))
        return false;
    shared_t *shared = tree->segment.base;
    if (tree->segment.length < segment_length(tree) || shared->stamp != stamp_of(tree))
        return false;
    slots_init(&tree->slots, shared->boards, layout->rank, layout->size);
    for (int i = 0; i < layout->size; i++) {
        if (i == layout->rank)
            continue;
        const member_t *member = group_contact(group, layout->members[i]);
        if (!member)
            return false;
        peer_connect(member->peer);
        if (!peer_is_local(member->peer))
            return false;
        tree->slots.peers[i] = member->peer;
    }
    return true;
}

static void vote(tree_t *tree)
{
    tree->vote = tree->layout.size == 1 || join_team(tree);
    tree->stage = TREE_VOTING;
    (void)kernel_select(COMM_UINT8, COMM_BAND, &tree->voting);
    executor_begin(
        tree->state,
        &(coll_call_t){
            .kind = COLL_ALLREDUCE, .in = &tree->vote, .out = &tree->vote, .length = 1, .kernel = &tree->voting},
        state_team(tree->state), FORCED_P2P);
}

static turn_t do_without(void **self)
{
    tree_close(*self);
    *self = NULL;
    return TURN_DONE;
}

turn_t tree_open(coll_group_t *state, void **self)
{
    const comm_group_t *group = state->group;
    tree_t *tree = *self;

    if (!tree) {
        if (!ask(state, self))
            failure_no_memory(state);
        return TURN_MOVED;
    }
    const turn_t turn = executor_advance(state);
    if (turn != TURN_DONE)
        return turn;
    if (tree->stage == TREE_VOTING)
        return tree->vote ? TURN_DONE : do_without(self);
    if (tree->stage == TREE_NAMING) {
        vote(tree);
        return TURN_MOVED;
    }
    const bool made = tree_layout_make(&tree->layout, tree->hosts, group->size, group->rank);
    free(tree->hosts);
    tree->hosts = NULL;
    if (!made)
        failure_no_memory(state);
    else if (tree->layout.teams == group->size)
        return do_without(self);
    else
        name_segment(tree);
    return TURN_MOVED;
}

bool tree_forecast(tree_layout_t *layout, const comm_group_t *group)
{
    const engine_t *engine = group->engine;
    uint64_t *hosts = calloc((size_t)group->size, sizeof *hosts);

    *layout = (tree_layout_t){0};
    if (!hosts)
        return false;
    for (int rank = 0; rank < group->size && can_share(engine); rank++) {
        const proc_t proc = group_proc(group, rank);

        if (proc.job == engine->self.job)
            hosts[rank] = hash_mix(0, engine->bootstrap->ops->node_of(engine->bootstrap, proc.rank));
    }
    const bool made = tree_layout_make(layout, hosts, group->size, group->rank);
    free(hosts);
    return made;
}

void tree_close(void *self)
{
    tree_t *tree = self;
    coll_t *coll = tree->state->coll;

    if (tree->segment.base)
        coll->engine->host->ops->detach(coll->engine->host, &tree->segment);
    set_charge(tree, false);
    scratch_release(&coll->spares, &tree->scratch);
    tree_layout_destroy(&tree->layout);
    free(tree->hosts);
    free(tree);
}
