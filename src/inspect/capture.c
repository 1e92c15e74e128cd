#include "inspect/capture.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"
#include "coll/agree/ballot.h"
#include "coll/derived/compound.h"
#include "coll/derived/subset.h"
#include "proto/group/words.h"
#include "proto/tag/unexpected.h"

_Static_assert((int)SNAPSHOT_CALLS < (int)RECENT_SLOTS, "a snapshot shows no draft");

enum {
    RECEIVES_SEARCHED = 64,  /* for a near miss, since the lock is held */
    MESSAGES_SEARCHED = 1024 /* for each of those, in each group */
};

static int world_rank_of(const comm_group_t *group, int rank)
{
    if (rank < 0)
        return group->foreign ? AWAITS_UNKNOWN : AWAITS_ANYONE;
    return group_world_rank(group, rank, AWAITS_UNKNOWN);
}

static void add_member(rank_set_t *set, const comm_group_t *group, int rank)
{
    rank_set_add(set, world_rank_of(group, rank));
}

/* The one thing in which a message differs from what a receive asks for, or NULL. */
static const char *sole_difference(const comm_request_t *receive, const comm_group_t *group,
                                   const match_message_t *message)
{
    const comm_group_t *wanted = receive->message.group;
    const bool tag = ((receive->tag ^ message->tag) & receive->message.post.key.mask) != 0;
    const bool source =
        receive->source >= 0 && !proc_equal(group_proc(wanted, receive->source), group_proc(group, message->source));

    if (tag + source + (group != wanted) != 1)
        return NULL;
    return tag ? "tag" : source ? "source" : words_term(group->groups, "group");
}

/* A message from the right process is the likelier mistake, so it wins over one from another. */
static void find_near_miss(snapshot_t *snapshot, const comm_request_t *receive)
{
    const groups_t *groups = receive->requests->groups;
    const comm_group_t *wanted = receive->message.group;

    if (words_tag_is_internal(groups, receive->tag))
        return;
    LIST_EACH (node, &groups->all) {
        const comm_group_t *group = CONTAINER_OF(node, comm_group_t, sibling);
        const match_queue_t *queue = &group->matchers[SPACE_USER].unexpected;
        const match_message_t *message = match_first(queue);

        for (int i = 0; message && i < MESSAGES_SEARCHED; i++, message = match_next(queue, message)) {
            const char *difference = message->source < group->size ? sole_difference(receive, group, message) : NULL;
            if (!difference || words_tag_is_internal(groups, message->tag))
                continue;
            snapshot->near_miss[0] = '\0';
            text_append(snapshot->near_miss, sizeof snapshot->near_miss,
                        "wants %s from %s, and has %s from %s: only the %s differs",
                        words_tag(groups, receive->tag).text, words_member(wanted, receive->source).text,
                        words_tag(groups, message->tag).text, words_member(group, message->source).text, difference);
            if (strcmp(difference, "source") != 0)
                return;
        }
    }
}

/* Wildcards in different groups count as open to the whole job. */
static void limit_wildcard(snapshot_t *snapshot, const comm_group_t *group)
{
    const bool only = !rank_set_has(&snapshot->awaited, AWAITS_ANYONE) || snapshot->anyone_in == group->id;

    snapshot->anyone_in = only ? group->id : 0;
}

static void capture_message(snapshot_t *snapshot, const comm_request_t *request)
{
    if (!request->message.group || !message_is_unmatched(request)) {
        snapshot->flags |= SNAPSHOT_MOVING;
    } else if (request->message.stage == MESSAGE_CLAIMED) {
        rank_set_add(&snapshot->awaited, AWAITS_UNKNOWN);
    } else {
        if (request->type->kind != REQUEST_SEND && !snapshot->near_miss[0] && snapshot->receives++ < RECEIVES_SEARCHED)
            find_near_miss(snapshot, request);
        if (world_rank_of(request->message.group, request->source) == AWAITS_ANYONE)
            limit_wildcard(snapshot, request->message.group);
        add_member(&snapshot->awaited, request->message.group, request->source);
    }
}

static bool capture_collective(snapshot_t *snapshot, const comm_request_t *request)
{
    coll_wait_t wait;

    if (!coll_get_wait(request, &wait))
        return false;
    if (snapshot->collective.number)
        return snapshot->collective.group == wait.group->id;
    snapshot->collective.group = wait.group->id;
    snapshot->collective.number = wait.number;
    text_append(snapshot->collective.text, sizeof snapshot->collective.text, "%s, collective number %" PRIu64 " on %s",
                coll_call_text(wait.group, wait.number - 1).text, wait.number, group_name(wait.group).text);
    for (size_t i = 0; i < wait.count; i++)
        add_member(&snapshot->missing, wait.group, wait.ranks[i]);
    return true;
}

/* A member that has no answers to collect waits for the leader. */
static void capture_ballot(snapshot_t *snapshot, const comm_group_t *group)
{
    const ballot_t *ballot = group->recovery->ballot;

    for (size_t i = 0; i < MIN(ballot->wave.count, WAVE_FANOUT); i++)
        add_member(&snapshot->awaited, group, ballot->wave.awaited[i].rank);
    if (!ballot->wave.count && ballot->leader != group->rank)
        add_member(&snapshot->awaited, group, ballot->leader);
}

/* Its members meet as in a collective. */
static bool capture_creation(snapshot_t *snapshot, const comm_request_t *request, const subset_wait_t *wait)
{
    if (snapshot->collective.number)
        return snapshot->collective.group == wait->id;
    snapshot->collective.group = wait->id;
    snapshot->collective.number = 1;
    subset_name(request, snapshot->collective.text, sizeof snapshot->collective.text);
    add_member(&snapshot->missing, wait->parent, wait->rank);
    return true;
}

void capture_owner(snapshot_t *snapshot, int owner)
{
    if (owner >= 0)
        snapshot->owner = owner;
    rank_set_add(&snapshot->awaited, owner >= 0 ? AWAITS_REGION : AWAITS_UNKNOWN);
}

/* False if it cannot tell whom the request waits for. */
static bool capture_known(snapshot_t *snapshot, const comm_request_t *request)
{
    subset_wait_t creation;

    if (subset_get_wait(request, &creation))
        return capture_creation(snapshot, request, &creation);
    request = request_current(request);
    const request_kind_t kind = request->type->kind;
    if (kind == REQUEST_SEND || kind == REQUEST_RECEIVE || kind == REQUEST_PROBE)
        capture_message(snapshot, request);
    else if (kind == REQUEST_ACCESS || kind == REQUEST_REMOTE)
        capture_owner(snapshot, request->source);
    else if (request->type->describe == ballot_describe)
        capture_ballot(snapshot, request->operation.group);
    else
        return request->status == COMM_PENDING && capture_collective(snapshot, request);
    return true;
}

void capture_request(snapshot_t *snapshot, const comm_request_t *request)
{
    if (!capture_known(snapshot, request))
        rank_set_add(&snapshot->awaited, AWAITS_UNKNOWN);
}

static void add_group(snapshot_t *snapshot, uint64_t id, uint64_t collectives, int needs)
{
    snapshot->groups[snapshot->group_count].id = id;
    snapshot->groups[snapshot->group_count].needs = needs;
    snapshot->groups[snapshot->group_count++].collectives = collectives;
}

static void capture_group(snapshot_t *snapshot, const comm_group_t *group)
{
    add_group(snapshot, group->id, coll_count(group), AWAITS_UNKNOWN);
}

/* A rank that has started one and gone on is not absent from it, and may be the only one that knows who is. */
static void capture_creations(snapshot_t *snapshot, const groups_t *groups)
{
    subset_wait_t wait;

    LIST_EACH (node, &groups->observers) {
        const comm_request_t *request = compound_request_of(CONTAINER_OF(node, observer_t, link));
        if (request && snapshot->group_count < SNAPSHOT_GROUPS && subset_get_wait(request, &wait))
            add_group(snapshot, wait.id, 1, world_rank_of(wait.parent, wait.rank));
    }
}

static void capture_groups(snapshot_t *snapshot, const groups_t *groups)
{
    capture_group(snapshot, groups->world);
    capture_creations(snapshot, groups);
    for (const list_t *node = groups->all.prev; node != &groups->all && snapshot->group_count < SNAPSHOT_GROUPS;
         node = node->prev) {
        const comm_group_t *group = CONTAINER_OF(node, comm_group_t, sibling);
        if (group != groups->world && group->size != 1)
            capture_group(snapshot, group);
    }
}

static void capture_lanes(snapshot_t *snapshot, const peer_t *peer)
{
    comm_lane_info_t lanes[LIMIT_LANES];
    const size_t count = peer_lanes(peer, COUNT_OF(lanes), lanes);

    for (size_t i = 0; i < MIN(count, COUNT_OF(lanes)); i++) {
        uint32_t at = 0;

        while (at < snapshot->lane_count && strcmp(snapshot->lanes[at].name, lanes[i].name) != 0)
            at++;
        if (at == SNAPSHOT_LANES)
            continue;
        snapshot->lane_count = MAX(snapshot->lane_count, at + 1);
        memcpy(snapshot->lanes[at].name, lanes[i].name, sizeof lanes[i].name);
        snapshot->lanes[at].bytes_sent += lanes[i].bytes_sent;
    }
}

static void describe_call(groups_t *groups, const recent_call_t *call, char *text, size_t capacity)
{
    const comm_group_t *group = group_find(groups, call->group);

    if (!group)
        text_append(text, capacity, "%s in a %s that has been freed",
                    call->kind == RECENT_COLLECTIVE ? "a collective"
                    : call->kind == RECENT_SEND     ? "send"
                                                    : "receive",
                    words_term(groups, "group"));
    else if (call->kind == RECENT_COLLECTIVE)
        text_append(text, capacity, "%s on %s", coll_call_text(group, call->tag).text, group_name(group).text);
    else
        text_append(text, capacity, "%s %s, %s", call->kind == RECENT_SEND ? "send to" : "receive from",
                    words_member(group, call->rank).text, words_tag(groups, call->tag).text);
}

void capture_engine(snapshot_t *snapshot, engine_t *engine)
{
    const recent_t *recent = &engine->requests.recent;

    snapshot_init(snapshot, engine->env.self.rank, RANK_RUNNING);
    snapshot->taken_at = loop_now(&engine->loop);
    snapshot->started = recent_count(recent);
    for (uint64_t i = snapshot->started - MIN(snapshot->started, SNAPSHOT_CALLS); i < snapshot->started; i++)
        describe_call(&engine->groups, &recent->calls[i % RECENT_SLOTS], snapshot->calls[snapshot->call_count++],
                      sizeof snapshot->calls[0]);
    LIST_EACH (node, &engine->peers.all)
        capture_lanes(snapshot, CONTAINER_OF(node, peer_t, sibling));
    snapshot->lock_count = (uint32_t)locks_list_waits(&engine->rma, SNAPSHOT_LOCKS, snapshot->locks);
    if (!engine->peers.leave.stage) {
        capture_groups(snapshot, &engine->groups);
        return;
    }
    snapshot->flags |= SNAPSHOT_FINALIZING;
    snapshot->collective.group = SNAPSHOT_FINALIZE;
    snapshot->collective.number = 1;
    snprintf(snapshot->collective.text, sizeof snapshot->collective.text, "%s",
             words_term(&engine->groups, "comm_finalize"));
}
