#include "proto/group.h"

#include <stdio.h>
#include <stdlib.h>

#include "proto/active.h"
#include "proto/guest.h"
#include "proto/message.h"
#include "proto/news.h"

static size_t page_count(const comm_group_t *group)
{
    return ((size_t)group->size + MEMBER_PAGE - 1) / MEMBER_PAGE;
}

comm_status_t group_create(engine_t *engine, uint64_t id, comm_group_t **group)
{
    if (map_count(&engine->groups) >= LIMIT_GROUPS)
        return error_set(COMM_ERR_LIMIT, "a context holds at most %d groups; free some", LIMIT_GROUPS);
    if (map_get(&engine->groups, id))
        return error_set(COMM_ERR_INVALID, "that group is being made already");
    comm_group_t *made = calloc(1, sizeof *made);
    if (!made || !map_put(&engine->groups, id, made)) {
        free(made);
        return error_set(COMM_ERR_NO_MEMORY, "out of memory for a group");
    }
    made->engine = engine;
    made->id = id;
    list_init(&made->joined);
    for (size_t space = 0; space < SPACES; space++)
        match_init(&made->matchers[space]);
    list_append(&engine->group_list, &made->sibling);
    *group = made;
    return COMM_OK;
}

comm_group_t *group_find(engine_t *engine, uint64_t id)
{
    comm_group_t *group = map_get(&engine->groups, id);

    if (group)
        engine->recent_group = group;
    return group;
}

int group_rank_of(const comm_group_t *group, proc_t proc)
{
    if (!group->procs)
        return proc.job == group->engine->self.job && proc.rank >= 0 && proc.rank < group->size ? proc.rank
                                                                                                : COMM_NO_RANK;
    for (int rank = 0; rank < group->size; rank++)
        if (proc_equal(group->procs[rank], proc))
            return rank;
    return COMM_NO_RANK;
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
        member->peer = peer_get(group->engine, group_proc(group, rank));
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
    if (peer->leave_stage)
        return COMM_ERR_PEER_CLOSED;
    return peer->state == PEER_FAILED ? peer->failure : COMM_OK;
}

static void announce_change(comm_group_t *group)
{
    messages_review(group, group->revoked ? COMM_ERR_REVOKED : COMM_OK);
    if (group->looking_out && group->matchers[SPACE_USER].posted)
        group_look_out(group);
    news_spread_revocation(group);
    LIST_EACH (node, &group->engine->observers) {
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

bool groups_lose_peer(engine_t *engine, peer_t *peer)
{
    list_t due;
    bool complete = true;

    /* An observer may free any group, so none is held across a call. */
    list_move(&due, &engine->group_list);
    while (!list_empty(&due)) {
        comm_group_t *group = CONTAINER_OF(due.next, comm_group_t, sibling);
        list_remove(&group->sibling);
        list_append(&engine->group_list, &group->sibling);
        const comm_status_t outcome = lose_peer(group, peer);
        if (outcome == COMM_PENDING)
            announce_change(group);
        complete &= outcome != COMM_ERR_NO_MEMORY;
    }
    return complete;
}

comm_status_t group_set_members(comm_group_t *group, const proc_t *procs, int size)
{
    engine_t *engine = group->engine;

    if (size > LIMIT_RANKS)
        return error_set(COMM_ERR_LIMIT, "a group of %d members is past the limit of %d", size, LIMIT_RANKS);
    group->size = size;
    group->pages = calloc(page_count(group), sizeof(member_t *));
    group->procs = procs ? malloc((size_t)size * sizeof *procs) : NULL;
    if (!group->pages || (procs && !group->procs)) {
        group->size = 0;
        return error_set(COMM_ERR_NO_MEMORY, "out of memory for a group of %d", size);
    }
    if (procs)
        memcpy(group->procs, procs, (size_t)size * sizeof *procs);
    group->rank = group_rank_of(group, engine->self);
    LIST_EACH (node, &engine->peer_list) {
        const peer_t *peer = CONTAINER_OF(node, peer_t, sibling);
        if (peer_status(peer) != COMM_OK && lose_peer(group, peer) == COMM_ERR_NO_MEMORY)
            return error_set(COMM_ERR_NO_MEMORY, "out of memory for a group of %d", size);
    }
    if (procs && guests_hold(engine, procs, size, &group->guests) != COMM_OK)
        return error_set(COMM_ERR_NO_MEMORY, "out of memory for a group of %d", size);
    if (group->guests)
        list_append(&engine->joined_groups, &group->joined);
    news_spread_revocation(group);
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

void group_look_out(comm_group_t *group)
{
    group->looking_out = true;
    /* Successors first, so that no one member is watched by all. */
    for (; group->lookout < group->size - 1; group->lookout++) {
        const member_t *member = group_contact(group, (group->rank + 1 + group->lookout) % group->size);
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
    for (space_t space = 0; space < SPACES; space++)
        messages_discard(group, space, COMM_ERR_REVOKED);
    announce_change(group);
}

static void say_closed(peer_t *peer, uint64_t id)
{
    peer_post(peer, &(frame_t){.type = FRAME_GROUP_CLOSED, .id = id}, NULL);
}

void group_free(comm_group_t *group)
{
    engine_t *engine = group->engine;

    list_remove(&group->sibling);
    list_remove(&group->joined);
    LIST_EACH (node, &engine->observers) {
        observer_t *observer = CONTAINER_OF(node, observer_t, link);
        if (observer->group_freed)
            observer->group_freed(observer, group);
    }
    messages_review(group, COMM_ERR_CANCELED);
    active_close(group);
    for (space_t space = 0; space < SPACES; space++) {
        messages_discard(group, space, COMM_ERR_PEER_CLOSED);
        match_destroy(&group->matchers[space]);
    }
    for (size_t i = 0; i < group->watcher_count; i++) {
        peer_t *peer = peer_find(engine, group->watchers[i]);
        /* Ahead of the news that is going round, so that its operations end as revoked. */
        if (peer && group->revoked)
            peer_post(peer, &(frame_t){.type = FRAME_REVOKE, .id = group->id}, NULL);
        if (peer)
            say_closed(peer, group->id);
    }
    if (group->guests)
        guests_release(engine, group->procs, group->size);
    map_remove(&engine->groups, group->id);
    engine->recent_group = NULL;
    for (size_t i = 0; i < page_count(group); i++)
        free(group->pages[i]);
    free(group->pages);
    free(group->procs);
    free(group->watchers);
    free(group);
}

comm_status_t group_on_watch(peer_t *peer, const frame_t *frame, const void *body)
{
    comm_group_t *group = group_find(peer->engine, frame->id);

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

comm_status_t group_on_closed(peer_t *peer, const frame_t *frame, const void *body)
{
    comm_group_t *group = group_find(peer->engine, frame->id);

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

    if (group == group->engine->world || group == group->engine->alone)
        snprintf(name.text, sizeof name.text, "the %s group", group == group->engine->world ? "world" : "self");
    else
        snprintf(name.text, sizeof name.text, "group %08x of %d", (unsigned)(group->id >> 32), group->size);
    return name;
}
