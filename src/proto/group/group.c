#include "proto/group/group.h"

#include <stdio.h>
#include <stdlib.h>

#include "proto/group/words.h"
#include "proto/peer/foreign.h"

#define SWEEP_INTERVAL (20 * MILLISECOND)

static size_t page_count(const comm_group_t *group)
{
    return ((size_t)group->size + MEMBER_PAGE - 1) / MEMBER_PAGE;
}

comm_status_t group_create(groups_t *groups, uint64_t id, comm_group_t **group)
{
    if (map_count(&groups->by_id) >= LIMIT_GROUPS)
        return error_set(COMM_ERR_LIMIT, "a context holds at most %d groups; free some", LIMIT_GROUPS);
    if (map_get(&groups->by_id, id))
        return error_set(COMM_ERR_INVALID, "that group is being made already");
    comm_group_t *made = calloc(1, sizeof *made);
    if (!made || !map_put(&groups->by_id, id, made)) {
        free(made);
        return error_set(COMM_ERR_NO_MEMORY, "out of memory for a group");
    }
    made->engine = groups->engine;
    made->groups = groups;
    made->job = groups->peers->env->self.job;
    list_init(&made->tag.messages);
    made->id = id;
    list_init(&made->joined);
    list_init(&made->released);
    for (size_t space = 0; space < SPACES; space++)
        match_init(&made->matchers[space]);
    list_append(&groups->all, &made->sibling);
    *group = made;
    return COMM_OK;
}

comm_group_t *group_find(groups_t *groups, uint64_t id)
{
    comm_group_t *group = map_get(&groups->by_id, id);

    if (group)
        groups->recent = group;
    return group;
}

static size_t rank_slots(const comm_group_t *group)
{
    return 2 * (size_t)group->size;
}

/* The slot that holds the rank of `proc`, or the empty one that would. */
static int *rank_slot(const comm_group_t *group, proc_t proc)
{
    size_t at = hash_mix(proc.job, (uint64_t)proc.rank) % rank_slots(group);

    while (group->ranks[at] != COMM_NO_RANK && !proc_equal(group->procs[group->ranks[at]], proc))
        at = (at + 1) % rank_slots(group);
    return &group->ranks[at];
}

/* False when out of memory. */
static bool copy_members(comm_group_t *group, const proc_t *procs)
{
    group->procs = malloc((size_t)group->size * sizeof *procs);
    group->ranks = malloc(rank_slots(group) * sizeof *group->ranks);
    if (!group->procs || !group->ranks)
        return false;
    memcpy(group->procs, procs, (size_t)group->size * sizeof *procs);
    for (size_t at = 0; at < rank_slots(group); at++)
        group->ranks[at] = COMM_NO_RANK;
    for (int rank = group->size; rank-- > 0;)
        *rank_slot(group, procs[rank]) = rank;
    return true;
}

int group_rank_of(const comm_group_t *group, proc_t proc)
{
    if (group->procs && group->size)
        return *rank_slot(group, proc);
    return proc.job == group->job && proc.rank >= 0 && proc.rank < group->size ? proc.rank : COMM_NO_RANK;
}

int group_next_known(const comm_group_t *group, int rank)
{
    while (rank < group->size && !group_peek(group, rank))
        rank = group->pages[rank >> MEMBER_PAGE_SHIFT] ? rank + 1 : (rank | (MEMBER_PAGE - 1)) + 1;
    return MIN(rank, group->size);
}

static member_t *record(comm_group_t *group, int rank)
{
    member_t **page = &group->pages[rank >> MEMBER_PAGE_SHIFT];

    if (!*page)
        *page = calloc((size_t)MIN(group->size, MEMBER_PAGE), sizeof **page);
    if (!*page)
        return NULL;
    member_t *member = &(*page)[rank & (MEMBER_PAGE - 1)];
    if (!member->peer)
        member->peer = peer_get(group->groups->peers, group_proc(group, rank));
    return member->peer ? member : NULL;
}

/* The first cause stands. True if this was it. */
static bool mark(comm_group_t *group, member_t *member, comm_status_t status)
{
    if (member->status != COMM_OK)
        return false;
    member->status = (int8_t)status;
    member->ready = false;
    if (status == COMM_ERR_PEER_CLOSED) {
        group->closed++;
    } else {
        group->failed++;
        group->unacknowledged++;
    }
    return true;
}

static comm_status_t peer_status(const peer_t *peer)
{
    if (peer->leave.stage)
        return COMM_ERR_PEER_CLOSED;
    return peer->state == PEER_FAILED ? peer->failure : COMM_OK;
}

static void announce_change(comm_group_t *group)
{
    group->groups->events->changed(group);
    LIST_EACH (node, &group->groups->observers) {
        observer_t *observer = CONTAINER_OF(node, observer_t, link);
        if (observer->group_changed)
            observer->group_changed(observer, group);
    }
}

/* COMM_PENDING if the group has changed. */
static comm_status_t lose_peer(comm_group_t *group, const peer_t *peer)
{
    const int rank = group_rank_of(group, peer->proc);

    if (rank == COMM_NO_RANK)
        return COMM_OK;
    member_t *member = record(group, rank);
    if (!member)
        return COMM_ERR_NO_MEMORY;
    return mark(group, member, peer_status(peer)) ? COMM_PENDING : COMM_OK;
}

bool groups_lose_peer(groups_t *groups, peer_t *peer)
{
    list_t due;
    bool complete = true;

    /* An observer may free any group, so none is held across a call. */
    list_move(&due, &groups->all);
    while (!list_empty(&due)) {
        comm_group_t *group = CONTAINER_OF(due.next, comm_group_t, sibling);
        list_remove(&group->sibling);
        list_append(&groups->all, &group->sibling);
        const comm_status_t outcome = lose_peer(group, peer);
        if (outcome == COMM_PENDING)
            announce_change(group);
        complete &= outcome != COMM_ERR_NO_MEMORY;
    }
    return complete;
}

comm_status_t group_set_members(comm_group_t *group, const proc_t *procs, int size)
{
    groups_t *groups = group->groups;

    if (size > LIMIT_RANKS)
        return error_set(COMM_ERR_LIMIT, "a group of %d members is past the limit of %d", size, LIMIT_RANKS);
    group->size = size;
    group->pages = calloc(page_count(group), sizeof(member_t *));
    if (!group->pages || (procs && !copy_members(group, procs))) {
        group->size = 0;
        return error_set(COMM_ERR_NO_MEMORY, "out of memory for a group of %d", size);
    }
    group->rank = group_rank_of(group, groups->peers->env->self);
    LIST_EACH (node, &groups->peers->all) {
        const peer_t *peer = CONTAINER_OF(node, peer_t, sibling);
        if (peer_status(peer) != COMM_OK && lose_peer(group, peer) == COMM_ERR_NO_MEMORY)
            return error_set(COMM_ERR_NO_MEMORY, "out of memory for a group of %d", size);
    }
    if (procs && foreign_hold(groups->peers, procs, size, &group->foreign) != COMM_OK)
        return error_set(COMM_ERR_NO_MEMORY, "out of memory for a group of %d", size);
    if (group->foreign)
        list_append(&groups->joined, &group->joined);
    if (group->revoked)
        groups->events->changed(group);
    return COMM_OK;
}

member_t *group_contact(comm_group_t *group, int rank)
{
    member_t *member = record(group, rank);

    if (!member || member->watching)
        return member;
    member->watching = true;
    /* A loss that is not marked yet will be, by the peer's task. */
    member->ready = member->status == COMM_OK && !group->revoked;
    if (member->status == COMM_OK)
        peer_post(member->peer, &(frame_t){.type = FRAME_GROUP_WATCH, .source = group->rank, .id = group->id}, NULL);
    return member;
}

void group_watch_for_senders(comm_group_t *group)
{
    group->wildcard_used = true;
    /* Successors first, so that no one member is watched by all. */
    for (; group->gone_after < group->size - 1; group->gone_after++) {
        const member_t *member = group_contact(group, (group->rank + 1 + group->gone_after) % group->size);
        if (!member || member->status == COMM_OK)
            return;
    }
}

comm_status_t group_wildcard_status(const comm_group_t *group, int *culprit)
{
    for (int rank = 0; group->unacknowledged && (rank = group_next_known(group, rank)) < group->size; rank++) {
        const member_t *member = group_peek(group, rank);
        if (member_failed(member) && !member->acknowledged) {
            *culprit = rank;
            return (comm_status_t)member->status;
        }
    }
    *culprit = COMM_NO_RANK;
    return group->size > 1 && group->failed + group->closed >= group->size - 1 ? COMM_ERR_PEER_CLOSED : COMM_OK;
}

void group_acknowledge(comm_group_t *group, int rank)
{
    member_t *member = group_peek(group, rank);

    if (member_failed(member) && !member->acknowledged) {
        member->acknowledged = true;
        group->unacknowledged--;
    }
}

void group_revoke(comm_group_t *group)
{
    if (group->revoked)
        return;
    group->revoked = true;
    for (int rank = 0; (rank = group_next_known(group, rank)) < group->size; rank++)
        group_peek(group, rank)->ready = false;
    announce_change(group);
}

static void say_closed(peer_t *peer, uint64_t id)
{
    peer_post(peer, &(frame_t){.type = FRAME_GROUP_CLOSED, .id = id}, NULL);
}

void group_free(comm_group_t *group)
{
    groups_t *groups = group->groups; /* NOLINT(clang-analyzer-unix.Malloc): a freed one has left the list */

    list_remove(&group->sibling);
    list_remove(&group->joined);
    list_remove(&group->released);
    LIST_EACH (node, &groups->observers) {
        observer_t *observer = CONTAINER_OF(node, observer_t, link);
        if (observer->group_freed)
            observer->group_freed(observer, group);
    }
    groups->events->freed(group);
    for (space_t space = 0; space < SPACES; space++)
        match_destroy(&group->matchers[space]);
    for (size_t i = 0; i < group->watcher_count; i++) {
        peer_t *peer = peer_find(groups->peers, group->watchers[i]);
        /* Ahead of the notice that is going round, so that its operations end as revoked. */
        if (peer && group->revoked)
            peer_post(peer, &(frame_t){.type = FRAME_REVOKE, .id = group->id}, NULL);
        if (peer)
            say_closed(peer, group->id);
    }
    if (group->foreign)
        foreign_release(groups->peers, group->procs, group->size);
    map_remove(&groups->by_id, group->id);
    groups->recent = NULL;
    for (size_t i = 0; i < page_count(group); i++)
        free(group->pages[i]);
    free(group->pages);
    free(group->procs);
    free(group->ranks);
    free(group->watchers);
    remains_add(groups->peers->env->remains, group);
}

static bool is_in_use(const comm_group_t *group)
{
    for (space_t space = 0; space < SPACES; space++)
        if (group->matchers[space].posted)
            return true;
    LIST_EACH (node, &group->groups->observers) {
        const observer_t *observer = CONTAINER_OF(node, observer_t, link);
        if (observer->uses_group && observer->uses_group(observer, group))
            return true;
    }
    return !list_empty(&group->tag.messages);
}

/* Released groups are polled, so that the end of an operation does not have to look for one. */
void group_release(comm_group_t *group)
{
    groups_t *groups = group->groups;

    if (!is_in_use(group)) {
        group_free(group);
        return;
    }
    loop_t *loop = groups->peers->env->loop;
    if (list_empty(&groups->released))
        alarm_set(loop, &groups->sweep, loop_now(loop) + SWEEP_INTERVAL);
    list_append(&groups->released, &group->released);
}

static void sweep(alarm_t *alarm)
{
    list_t due;

    list_move(&due, &CONTAINER_OF(alarm, groups_t, sweep)->released);
    while (!list_empty(&due))
        group_release(CONTAINER_OF(list_take_last(&due), comm_group_t, released));
}

static comm_status_t on_watch(void *groups, peer_t *peer, const frame_t *frame, const void *body)
{
    comm_group_t *group = group_find(groups, frame->id);

    (void)body;
    if (!group) {
        say_closed(peer, frame->id);
        return COMM_OK;
    }
    const size_t count = group->watcher_count;
    if (count >= (size_t)(group->size ? group->size : LIMIT_RANKS))
        return COMM_ERR_INVALID;
    if ((count & (count - 1)) == 0) {
        proc_t *watchers = realloc(group->watchers, MAX(1, 2 * count) * sizeof *watchers);
        if (!watchers)
            return COMM_ERR_NO_MEMORY;
        group->watchers = watchers;
    }
    group->watchers[group->watcher_count++] = peer->proc;
    return COMM_OK;
}

static comm_status_t on_closed(void *groups, peer_t *peer, const frame_t *frame, const void *body)
{
    comm_group_t *group = group_find(groups, frame->id);

    (void)body;
    if (!group)
        return COMM_OK;
    const int rank = group_rank_of(group, peer->proc);
    member_t *member = rank == COMM_NO_RANK ? NULL : group_peek(group, rank);
    if (!member)
        return COMM_ERR_INVALID;
    if (mark(group, member, COMM_ERR_PEER_CLOSED))
        announce_change(group);
    return COMM_OK;
}

group_name_t group_name(const comm_group_t *group)
{
    group_name_t name;

    if (group->name[0])
        memcpy(name.text, group->name, sizeof name.text);
    else if (group == group->groups->world || group == group->groups->alone)
        snprintf(name.text, sizeof name.text, "the %s group", group == group->groups->world ? "world" : "self");
    else
        snprintf(name.text, sizeof name.text, "%s %08x of %d", words_term(group->groups, "group"),
                 (unsigned)(group->id >> 32), group->size);
    return name;
}

void groups_init(groups_t *groups, engine_t *engine, peers_t *peers, const group_events_t *events)
{
    *groups = (groups_t){.engine = engine, .peers = peers, .events = events};
    list_init(&groups->all);
    list_init(&groups->observers);
    list_init(&groups->joined);
    list_init(&groups->released);
    alarm_init(&groups->sweep, sweep);
    peers_handle(peers, FRAME_GROUP_WATCH, on_watch, groups);
    peers_handle(peers, FRAME_GROUP_CLOSED, on_closed, groups);
}

comm_status_t groups_start(groups_t *groups)
{
    const env_t *env = groups->peers->env;
    const proc_t self = env->self;
    comm_status_t status = group_create(groups, group_derive_id(self.job, GROUP_WORLD, 0, 0), &groups->world);

    if (status == COMM_OK)
        status = group_set_members(groups->world, NULL, env->bootstrap->size);
    if (status == COMM_OK)
        status = group_create(groups, group_derive_id(self.job, GROUP_SELF, 0, (uint64_t)self.rank), &groups->alone);
    return status == COMM_OK ? group_set_members(groups->alone, &self, 1) : status;
}

void groups_free_all(groups_t *groups)
{
    while (!list_empty(&groups->all))
        group_free(CONTAINER_OF(list_take_last(&groups->all), comm_group_t, sibling));
    alarm_clear(&groups->sweep);
    groups->world = groups->alone = NULL;
}

void groups_destroy(groups_t *groups)
{
    LIST_EACH (node, &groups->observers) {
        observer_t *observer = CONTAINER_OF(node, observer_t, link);
        list_remove(node);
        if (observer->destroyed)
            observer->destroyed(observer);
    }
    map_destroy(&groups->by_id);
}
