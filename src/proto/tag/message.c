/* How a send or a receive ends when it cannot succeed. */
#include <stdio.h>

#include "base/text.h"
#include "proto/group/words.h"
#include "proto/peer/liveness.h"
#include "proto/tag/envelope.h"
#include "proto/tag/unexpected.h"

void message_fail(comm_request_t *request, const peer_t *peer, comm_status_t status)
{
    const groups_t *groups = request->requests->groups;
    const char *noun = words_term(groups, "group");
    const phrase_t place = words_place(request->message.group);
    const uint64_t id = request->message.group ? request->message.group->id : COUNTED_UNKNOWN;

    if (status == COMM_ERR_TRUNCATED)
        request_fail_in(request, id, status, "the message with %s has %zu bytes, and the buffer only %zu%s",
                        words_tag(groups, request->tag).text, request->length, request->message.data.length,
                        place.text);
    else if (status == COMM_ERR_PEER_CLOSED && request->source < 0)
        request_fail_in(request, id, status, "no other member is left: all have freed the %s, finalized or failed%s",
                        noun, place.text);
    else if (status == COMM_ERR_PEER_CLOSED)
        request_fail_in(request, id, status, "%s has freed the %s or finalized%s",
                        words_rank(request->message.group, request->source).text, noun, place.text);
    else if (peer && peer->state >= PEER_FAILING && status == peer->failure)
        request_fail_in(request, id, status, "%s%s", peer_cause(peer), place.text);
    else if (status == COMM_ERR_REVOKED)
        request_fail_in(request, id, status, "the %s was revoked; %s makes a new one%s", noun,
                        words_term(groups, "comm_group_shrink"), place.text);
    else
        request_fail_in(request, id, status, "%s%s", comm_strerror(status), place.text);
}

member_t *message_find_member(comm_request_t *request, comm_group_t *group, int rank)
{
    member_t *member = group->revoked ? NULL : group_contact(group, rank);

    if (member && message_tolerates(request, (comm_status_t)member->status))
        return member;
    if (member)
        message_fail(request, member->peer, (comm_status_t)member->status);
    else
        message_fail(request, NULL, group->revoked ? COMM_ERR_REVOKED : COMM_ERR_NO_MEMORY);
    return NULL;
}

static void on_rndv_done(rndv_t *rndv, comm_status_t status)
{
    comm_request_t *request = CONTAINER_OF(rndv, comm_request_t, message.rndv);

    list_remove(&request->message.sibling);
    if (status == COMM_OK)
        message_finish(request);
    else
        message_fail(request, rndv->peer, status);
}

void message_prepare_rndv(comm_request_t *request)
{
    rndv_prepare(&request->message.rndv, &request->message.data, on_rndv_done);
}

/* Fails one that has no rendezvous. */
static void withdraw(comm_request_t *request, const peer_t *peer, comm_status_t status)
{
    if (request->message.stage == MESSAGE_POSTED) {
        match_unpost(&request->message.group->matchers[request->message.space], &request->message.post);
    } else if (request->message.stage == MESSAGE_CLAIMED) {
        list_remove(&request->message.sibling);
        unexpected_discard(request->message.group, &request->message.claimed,
                           status == COMM_ERR_CANCELED ? COMM_ERR_PEER_CLOSED : status);
    } else {
        list_remove(&request->message.outgoing.link);
        list_remove(&request->message.sibling);
        peer_resume(group_peek(request->message.group, request->source)->peer);
    }
    message_fail(request, peer, status);
}

void message_abort(comm_request_t *request, comm_status_t status)
{
    if (request->status != COMM_PENDING)
        return;
    if (request->message.stage != MESSAGE_OFFERED && request->message.stage != MESSAGE_MOVING) {
        withdraw(request, NULL, status);
        return;
    }
    if (request->message.stage == MESSAGE_OFFERED)
        message_recall(request);
    list_remove(&request->message.sibling);
    request->message.group = NULL;
    rndv_abort(&request->message.rndv, status);
}

static void collect_post(match_post_t *post, void *posts)
{
    list_append(posts, &CONTAINER_OF(post, comm_request_t, message.post)->message.sibling);
}

static void review_posts(comm_group_t *group, space_t space, comm_status_t status)
{
    list_t posts;
    int culprit;
    const comm_status_t wildcard = group_wildcard_status(group, &culprit);

    list_init(&posts);
    match_each_post(&group->matchers[space], collect_post, &posts);
    LIST_EACH (node, &posts) {
        comm_request_t *request = CONTAINER_OF(node, comm_request_t, message.sibling);
        if (status != COMM_OK) {
            withdraw(request, NULL, status);
        } else if (request->source != COMM_ANY_SOURCE) {
            const member_t *member = group_peek(group, request->source);
            if (!message_tolerates(request, (comm_status_t)member->status))
                withdraw(request, member->peer, (comm_status_t)member->status);
        } else if (!message_tolerates(request, wildcard)) {
            request->source = culprit;
            withdraw(request, culprit >= 0 ? group_peek(group, culprit)->peer : NULL, wildcard);
        }
    }
}

/* Ends our own operations with `ours`, and the sends of the unexpected messages with `theirs`. */
static void end_all(comm_group_t *group, comm_status_t ours, comm_status_t theirs)
{
    for (space_t space = 0; space < SPACES; space++) {
        review_posts(group, space, ours);
        for (match_message_t *message; (message = match_first(&group->matchers[space].unexpected));)
            unexpected_drop(group, space, message, theirs);
    }
    LIST_EACH (node, &group->tag.messages)
        message_abort(CONTAINER_OF(node, comm_request_t, message.sibling), ours);
}

void messages_review(comm_group_t *group)
{
    if (group->revoked) {
        end_all(group, COMM_ERR_REVOKED, COMM_ERR_REVOKED);
        return;
    }
    /* A lost member's sends and transfers end by themselves: it refuses them, or its peer drops them. */
    for (space_t space = 0; space < SPACES; space++)
        review_posts(group, space, COMM_OK);
    if (group->wildcard_used && group->matchers[SPACE_USER].posted)
        group_watch_for_senders(group);
}

bool message_is_orphan(const comm_request_t *request)
{
    const request_kind_t kind = request->type->kind;
    int culprit;

    if (request->status != COMM_PENDING || (kind != REQUEST_RECEIVE && kind != REQUEST_PROBE) ||
        request->message.stage != MESSAGE_POSTED)
        return false;
    const comm_group_t *group = request->message.group;
    if (request->source != COMM_ANY_SOURCE)
        return group_peek(group, request->source)->status == COMM_ERR_PEER_CLOSED;
    const member_t *self = group_peek(group, group->rank);
    return group_wildcard_status(group, &culprit) == COMM_ERR_PEER_CLOSED &&
           (!self || list_empty(&self->peer->queue.ordered));
}

void message_fail_orphan(comm_request_t *request)
{
    if (request->source == COMM_ANY_SOURCE)
        request->source = COMM_NO_RANK;
    withdraw(request, NULL, COMM_ERR_PEER_CLOSED);
}

void message_explain_interruption(const comm_request_t *request, comm_request_t *stand_in)
{
    comm_group_t *group = request->message.group;
    int culprit;
    const comm_status_t status = group_wildcard_status(group, &culprit);

    request_init(stand_in, request->requests);
    message_prepare_receive(stand_in, group, SPACE_USER, culprit, request->tag, request->message.data, 0);
    message_fail(stand_in, group_peek(group, culprit)->peer, status);
}

const comm_request_t *tags_first_released(const tags_t *tags)
{
    LIST_EACH (link, &tags->groups->all) {
        LIST_EACH (node, &CONTAINER_OF(link, comm_group_t, sibling)->tag.messages) {
            const comm_request_t *request = CONTAINER_OF(node, comm_request_t, message.sibling);
            if (request_is_released(request))
                return request;
        }
    }
    return NULL;
}

/* The messages stay where they are, for finalize to count. A second refusal does no harm. */
void tags_refuse_offers(tags_t *tags)
{
    LIST_EACH (link, &tags->groups->all) {
        comm_group_t *group = CONTAINER_OF(link, comm_group_t, sibling);
        group->tag.refusing = true;
        for (space_t space = 0; space < SPACES; space++) {
            const match_queue_t *queue = &group->matchers[space].unexpected;
            for (const match_message_t *message = match_first(queue); message; message = match_next(queue, message))
                unexpected_refuse(group, message, COMM_ERR_PEER_CLOSED);
        }
        LIST_EACH (node, &group->tag.messages) {
            comm_request_t *request = CONTAINER_OF(node, comm_request_t, message.sibling);
            if (request->message.stage == MESSAGE_CLAIMED)
                message_abort(request, COMM_ERR_CANCELED);
        }
    }
}

static void watch_source(match_post_t *post, void *group)
{
    const member_t *member = post->key.source < 0 ? NULL : group_peek(group, post->key.source);

    if (member)
        liveness_watch(member->peer);
}

void messages_watch_sources(comm_group_t *group)
{
    for (space_t space = 0; space < SPACES; space++)
        if (group->matchers[space].posted)
            match_each_post(&group->matchers[space], watch_source, group);
}

void messages_close(comm_group_t *group)
{
    end_all(group, COMM_ERR_CANCELED, COMM_ERR_PEER_CLOSED);
}

void message_describe(const comm_request_t *request, char *text, size_t capacity)
{
    const comm_group_t *group = request->message.group;
    const groups_t *groups = request->requests->groups;

    snprintf(text, capacity, "%s %s %s, %s", words_term(groups, request->type->name),
             request->type->kind == REQUEST_SEND ? "to" : "from", words_rank(group, request->source).text,
             words_tag(groups, request->tag).text);
    if (!group)
        return;
    text_append(text, capacity, ", in %s", group_name(group).text);
    if (message_is_orphan(request))
        text_append(text, capacity, ", which %s left", request->source < 0 ? "all others have" : "that rank has");
    unexpected_describe(group, request->message.space, request->source, text, capacity);
}
