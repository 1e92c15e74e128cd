/*
 * How the members of a group set up their tree, or agree to do without. Each team has one segment, which lasts until
 * the last member has detached; so a member may free the group while others still read its slots.
 */
#include <stdlib.h>

#include "coll/hier/tree.h"

#define NO_SEGMENT UINT64_MAX

typedef struct {
    uint64_t stamp; /* tells it from another segment of the same name */
    slots_ring_t rings[];
} shared_t;

static bool can_share(const provider_pool_t *pool, const engine_t *engine)
{
    return (engine->env.settings.lanes.automatic || engine->env.settings.lanes.shm) &&
           pool->quota_used + sizeof(slots_ring_t) <= engine->env.settings.coll_quota;
}

static void set_charge(tree_t *tree, bool charged)
{
    tree->pool->quota_used -= tree->charged ? sizeof(slots_ring_t) : 0;
    tree->pool->quota_used += charged ? sizeof(slots_ring_t) : 0;
    tree->charged = charged;
}

static uint64_t stamp_of(const tree_t *tree)
{
    return hash_mix(tree->executor->sequence->group->id, (uint64_t)tree->layout.members[0]);
}

static size_t segment_length(const tree_t *tree)
{
    return sizeof(shared_t) + (size_t)tree->layout.size * sizeof(slots_ring_t);
}

static bool exchange_hosts(provider_pool_t *pool, executor_t *executor, void **self)
{
    const comm_group_t *group = executor->sequence->group;
    tree_t *tree = calloc(1, sizeof *tree + (size_t)group->size * sizeof *tree->hosts);

    if (!tree)
        return false;
    *self = tree;
    tree->pool = pool;
    tree->executor = executor;
    tree->host = group->engine->env.host;
    set_charge(tree, can_share(pool, group->engine));
    uint64_t *own = &tree->hosts[group->rank];
    *own = tree->charged ? hash_mix(0, group->engine->env.host->id) : 0;
    tree->stage = TREE_LOCATING;
    executor_begin(executor,
                   &(coll_call_t){.kind = COLL_ALLGATHER, .in = own, .out = tree->hosts, .length = sizeof *own}, NULL);
    return true;
}

static void name_segment(tree_t *tree)
{
    const tree_layout_t *layout = &tree->layout;
    host_t *host = tree->host;

    tree->name = NO_SEGMENT;
    if (layout->size == 1) {
        set_charge(tree, false);
    } else if (layout->rank == 0 && host->ops->create(host, segment_length(tree), true, &tree->segment) == COMM_OK) {
        ((shared_t *)tree->segment.base)->stamp = stamp_of(tree);
        tree->name = tree->segment.name;
    }
    tree->stage = TREE_NAMING;
    executor_begin(
        tree->executor,
        &(coll_call_t){.kind = COLL_BCAST, .in = &tree->name, .out = &tree->name, .length = sizeof tree->name},
        &(team_t){layout->members, layout->rank, layout->size});
}

/* Maps the segment, and makes contact with the team, so as to wake its members and to hear if they go. */
static bool join_team(tree_t *tree)
{
    const tree_layout_t *layout = &tree->layout;
    comm_group_t *group = tree->executor->sequence->group;
    host_t *host = group->engine->env.host;

    if (tree->name == NO_SEGMENT ||
        (layout->rank != 0 && host->ops->attach(host, tree->name, &tree->segment) != COMM_OK))
        return false;
    shared_t *shared = tree->segment.base;
    if (tree->segment.length < segment_length(tree) || shared->stamp != stamp_of(tree))
        return false;
    slots_init(&tree->slots, shared->rings, layout->rank, layout->size);
    for (int i = 0; i < layout->size; i++) {
        if (i == layout->rank)
            continue;
        const member_t *member = group_contact(group, layout->members[i]);
        if (!member)
            return false;
        peer_connect(member->peer);
        if (!peer_may_be_local(member->peer))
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
        tree->executor,
        &(coll_call_t){
            .kind = COLL_ALLREDUCE, .in = &tree->vote, .out = &tree->vote, .length = 1, .kernel = &tree->voting},
        NULL);
}

advance_t tree_open(provider_pool_t *pool, executor_t *executor, void **self)
{
    const comm_group_t *group = executor->sequence->group;
    tree_t *tree = *self;

    if (!tree) {
        if (!exchange_hosts(pool, executor, self))
            sequence_fail_memory(executor->sequence);
        return ADVANCE_MOVED;
    }
    const advance_t result = executor_advance(executor);
    if (result != ADVANCE_DONE)
        return result;
    if (tree->stage == TREE_NAMING) {
        vote(tree);
    } else if (tree->stage == TREE_VOTING && tree->vote) {
        return ADVANCE_DONE;
    } else if (tree->stage == TREE_LOCATING &&
               !tree_layout_make(&tree->layout, tree->hosts, group->size, group->rank)) {
        sequence_fail_memory(executor->sequence);
    } else if (tree->stage == TREE_LOCATING && tree->layout.teams < group->size) {
        name_segment(tree);
    } else {
        tree_close(tree);
        *self = NULL;
        return ADVANCE_DONE;
    }
    return ADVANCE_MOVED;
}

bool tree_forecast(tree_layout_t *layout, const provider_pool_t *pool, const comm_group_t *group)
{
    const engine_t *engine = group->engine;
    uint64_t *hosts = calloc((size_t)group->size, sizeof *hosts);

    *layout = (tree_layout_t){0};
    if (!hosts)
        return false;
    for (int rank = 0; rank < group->size && can_share(pool, engine); rank++) {
        const proc_t proc = group_proc(group, rank);

        if (proc.job == engine->env.self.job)
            hosts[rank] = hash_mix(0, engine->env.bootstrap->ops->node_of(engine->env.bootstrap, proc.rank));
    }
    const bool made = tree_layout_make(layout, hosts, group->size, group->rank);
    free(hosts);
    return made;
}

void tree_close(void *self)
{
    tree_t *tree = self;

    if (tree->segment.base)
        tree->host->ops->detach(tree->host, &tree->segment);
    set_charge(tree, false);
    scratch_release(&tree->executor->pool->spares, &tree->scratch);
    tree_layout_destroy(&tree->layout);
    free(tree);
}
