/* How a send or a receive ends when it cannot succeed. */
#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"
#include "proto/arrival.h"
#include "proto/envelope.h"

void message_fail(comm_request_t *request, const peer_t *peer, comm_status_t status)
{
    if (status == COMM_ERR_TRUNCATED)
        request_fail(request, status, "the message with tag %" PRIu64 " has %zu bytes, and the buffer only %zu",
                     request->tag, request->length, request->data.length);
    else if (status == COMM_ERR_PEER_CLOSED && request->source < 0)
        request_fail(request, status, "no other member is left: all have freed the group, finalized or failed");
    else if (status == COMM_ERR_PEER_CLOSED)
        request_fail(request, status, "rank %d has freed the group or finalized", request->source);
    else if (peer && peer->state >= PEER_FAILING && status == peer->failure)
        request_fail(request, status, "%s", peer_cause(peer));
    else if (status == COMM_ERR_REVOKED)
        request_fail(request, status, "the group was revoked; comm_group_shrink makes a new one");
    else
        request_fail(request, status, "%s", comm_strerror(status));
}

member_t *message_find_member(comm_request_t *request, comm_group_t *group, int rank)
{
    member_t *member = group->revoked ? NULL : group_contact(group, rank);

    if (member && member->status == COMM_OK)
        return member;
    if (member)
        message_fail(request, member->peer, (comm_status_t)member->status);
    else
        message_fail(request, NULL, group->revoked ? COMM_ERR_REVOKED : COMM_ERR_NO_MEMORY);
    return NULL;
}

void message_moved(bulk_t *bulk, comm_status_t status)
{
    comm_request_t *request = CONTAINER_OF(bulk, comm_request_t, bulk);

    if (status == COMM_OK)
        message_finish(request);
    else
        message_fail(request, bulk->peer, status);
}

static void withdraw(comm_request_t *request, const peer_t *peer, comm_status_t status)
{
    if (request->stage == MESSAGE_POSTED) {
        match_unpost(&request->group->matchers[request->space], &request->post);
    } else {
        list_remove(&request->outgoing.link);
        peer_resume(request->state);
    }
    message_fail(request, peer, status);
}

void message_abort(comm_request_t *request, comm_status_t status)
{
    if (request->status != COMM_PENDING)
        return;
    if (request->stage == MESSAGE_QUEUED || request->stage == MESSAGE_POSTED) {
        withdraw(request, NULL, status);
        return;
    }
    if (request->stage == MESSAGE_OFFERED)
        message_recall(request);
    request->group = NULL;
    bulk_abort(&request->bulk, status);
}

static void chain_post(match_post_t *post, void *arg)
{
    comm_request_t *request = CONTAINER_OF(post, comm_request_t, post);
    comm_request_t **first = arg;

    request->state = *first;
    *first = request;
}

static void review_posts(comm_group_t *group, space_t space, comm_status_t status)
{
    comm_request_t *next = NULL;
    int culprit;
    const comm_status_t wildcard = group_wildcard_status(group, &culprit);

    match_each_post(&group->matchers[space], chain_post, &next);
    while (next) {
        comm_request_t *request = next;
        next = request->state;
        if (status != COMM_OK) {
            withdraw(request, NULL, status);
        } else if (request->source != COMM_ANY_SOURCE) {
            const member_t *member = group_peek(group, request->source);
            if (member->status != COMM_OK)
                withdraw(request, member->peer, (comm_status_t)member->status);
        } else if (wildcard != COMM_OK) {
            request->source = culprit;
            withdraw(request, culprit >= 0 ? group_peek(group, culprit)->peer : NULL, wildcard);
        }
    }
}

static void abort_traffic(const comm_group_t *group, peer_t *peer, comm_status_t status)
{
    LIST_EACH (node, &peer->ordered) {
        outgoing_t *outgoing = CONTAINER_OF(node, outgoing_t, link);
        if (outgoing->emit == message_emit && CONTAINER_OF(outgoing, comm_request_t, outgoing)->group == group)
            message_abort(CONTAINER_OF(outgoing, comm_request_t, outgoing), status);
    }
    LIST_EACH (node, &peer->bulks) {
        bulk_t *bulk = CONTAINER_OF(node, bulk_t, sibling);
        if (bulk->done == message_moved && CONTAINER_OF(bulk, comm_request_t, bulk)->group == group)
            message_abort(CONTAINER_OF(bulk, comm_request_t, bulk), status);
    }
}

void messages_review(comm_group_t *group, comm_status_t status)
{
    for (space_t space = 0; space < SPACES; space++)
        review_posts(group, space, status);
    /* A lost member's sends and transfers end by themselves: it refuses them, or its peer drops them. */
    if (status == COMM_OK)
        return;
    LIST_EACH (node, &group->engine->peer_list)
        abort_traffic(group, CONTAINER_OF(node, peer_t, sibling), status);
}

void messages_discard(comm_group_t *group, space_t space, comm_status_t status)
{
    matcher_t *matcher = &group->matchers[space];

    LIST_EACH (node, &matcher->arrivals)
        arrival_drop(matcher, CONTAINER_OF(node, arrival_t, match.all), status);
}

void message_describe(const comm_request_t *request, char *text, size_t capacity)
{
    const comm_group_t *group = request->group;

    snprintf(text, capacity, "%s %s ", request->type->name, request->type == &message_send_class ? "to" : "from");
    if (request->source < 0)
        text_append(text, capacity, "any rank");
    else
        text_append(text, capacity, "rank %d", request->source);
    if (request->tag == COMM_ANY_TAG)
        text_append(text, capacity, ", any tag");
    else
        text_append(text, capacity, ", tag %" PRIu64, request->tag);
    if (!group)
        return;
    text_append(text, capacity, ", in %s", group_name(group).text);
    arrivals_describe(&group->matchers[request->space], request->source, text, capacity);
}
