#include "coll/agree/ballot.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"
#include "proto/ft/notice.h"

static bool is_lost(const comm_group_t *group, int rank)
{
    const member_t *member = group_peek(group, rank);

    return member && member->status != COMM_OK;
}

/* It can run out of memory only for a member that has no record. */
static void send_frame(const agree_group_t *state, int rank, ballot_frame_t kind, uint64_t number, const void *body,
                       size_t length)
{
    const comm_group_t *group = state->group;
    peer_t *peer = is_lost(group, rank) ? NULL : peer_get(&group->engine->peers, group_proc(group, rank));

    if (peer)
        peer_post(peer,
                  &(frame_t){.type = FRAME_RECOVERY,
                             .kind = (uint8_t)kind,
                             .length = (uint32_t)length,
                             .source = group->rank,
                             .id = group->id,
                             .value = number},
                  body);
}

static void send_to_followers(const agree_group_t *state, ballot_frame_t kind, const decision_t *decision)
{
    for (int rank = 0; rank < state->group->size; rank++)
        if (state->ballot->replies[rank] && rank != state->group->rank)
            send_frame(state, rank, kind, state->number, decision, decision_length(decision));
}

void ballot_answer(const agree_group_t *state, int rank)
{
    send_frame(state, rank, BALLOT_DECIDED, state->number - 1, &state->decided, decision_length(&state->decided));
}

void ballot_tell_neighbours(const agree_group_t *state)
{
    const comm_group_t *group = state->group;

    if (state->number == 0 || state->decided.outcome == OUTCOME_NO_QUORUM)
        return;
    for (int step = -1; step <= 1; step += 2) {
        int rank = group->rank;
        do
            rank = (rank + group->size + step) % group->size;
        while (rank != group->rank && is_lost(group, rank));
        if (rank != group->rank)
            ballot_answer(state, rank);
    }
}

void ballot_open(agree_group_t *state)
{
    ballot_t *ballot = state->ballot;

    ballot->own.accepted_from = ballot->leader = -1;
    ballot->all = (promise_t){.flags = UINT64_MAX, .accepted_from = -1};
    ballot->awaited = REPLY_PROMISE;
    ballot->missing = 0;
    memset(ballot->replies, REPLY_NONE, (size_t)state->group->size);
    task_start(&state->group->engine->loop, &state->task);
}

void ballot_end(agree_group_t *state, comm_status_t status, const char *cause)
{
    ballot_t *ballot = state->ballot;
    comm_request_t *request = ballot->request;

    state->ballot = NULL;
    if (status == COMM_OK && ballot->survivors)
        *(comm_group_t **)ballot->output = ballot->survivors;
    else if (status == COMM_OK)
        *(uint64_t *)ballot->output = state->decided.flags;
    else if (ballot->survivors)
        group_free(ballot->survivors);
    free(ballot);
    if (status == COMM_OK)
        request_succeed(request);
    else
        request_fail(request, status, "%s", cause);
}

static void decide(agree_group_t *state, const decision_t *decision)
{
    comm_group_t *group = state->group;
    ballot_t *ballot = state->ballot;
    const outcome_t outcome = decision->outcome;

    send_to_followers(state, BALLOT_DECIDED, decision);
    memcpy(&state->decided, decision, decision_length(decision));
    decision = &state->decided;
    state->number++;
    if (outcome <= OUTCOME_MIXED)
        decision_enforce(decision, group);
    if (outcome == OUTCOME_NO_QUORUM) {
        ballot_end(state, COMM_ERR_PEER_FAILED,
                   "too few members can be reached; the silent ones may be going on without these");
    } else if (outcome == OUTCOME_TOO_SCATTERED) {
        ballot_end(state, COMM_ERR_LIMIT, "the lost members lie in more than 1000 separate runs of ranks");
    } else if (decision_excludes(decision, group->rank)) {
        ballot_end(state, COMM_ERR_PEER_FAILED, "the other members took this one for dead, and go on without it");
    } else if (outcome != ballot->own.intent && ballot->survivors) {
        ballot_open(state);
    } else if (outcome != ballot->own.intent) {
        ballot_end(state, COMM_ERR_REVOKED, "other members are in comm_group_shrink; call it too");
    } else if (ballot->survivors) {
        state->shrinks++;
        const comm_status_t status = decision_apply(decision, group, ballot->survivors);
        ballot_end(state, status, comm_last_error());
    } else {
        ballot_end(state, COMM_OK, NULL);
    }
}

static void count_promise(ballot_t *ballot, int rank, const promise_t *promise, const decision_t *accepted)
{
    if (ballot->replies[rank])
        return;
    ballot->replies[rank] = REPLY_PROMISE;
    ballot->all.flags &= promise->flags;
    ballot->all.intent |= promise->intent;
    if (promise->accepted_from > ballot->all.accepted_from) {
        ballot->all.accepted_from = promise->accepted_from;
        memcpy(&ballot->latest, accepted, decision_length(accepted));
    }
}

bool ballot_follow(agree_group_t *state)
{
    comm_group_t *group = state->group;
    ballot_t *ballot = state->ballot;
    int leader = MAX(ballot->leader, 0);

    while (leader != group->rank && is_lost(group, leader))
        leader++;
    if (leader == ballot->leader)
        return true;
    /* A leader watches all the members after it, and the others watch their leader. */
    for (int rank = leader; rank < (leader == group->rank ? group->size : leader + 1); rank++)
        if (rank != group->rank && !group_contact(group, rank))
            return false;
    ballot->leader = leader;
    if (leader == group->rank) {
        count_promise(ballot, leader, &ballot->own, &ballot->accepted);
        for (int rank = leader + 1; leader > 0 && rank < group->size; rank++)
            send_frame(state, rank, BALLOT_PREPARE, state->number, NULL, 0);
        return true;
    }
    /* Two members that cannot reach each other must not both survive. Accusing one at a time limits the harm of a
     * faulty accuser. */
    if (ballot->survivors)
        notice_accuse(group, group_peek(group, leader)->peer);
    const size_t length = ballot->own.accepted_from >= 0 ? decision_length(&ballot->accepted) : 0;
    char body[sizeof(promise_t) + sizeof(decision_t)];
    memcpy(body, &ballot->own, sizeof(promise_t));
    memcpy(body + sizeof(promise_t), &ballot->accepted, length);
    send_frame(state, leader, BALLOT_PROMISE, state->number, body, sizeof(promise_t) + length);
    return true;
}

static bool all_answered(const comm_group_t *group, ballot_t *ballot)
{
    while (ballot->missing < group->size && (ballot->missing == group->rank || is_lost(group, ballot->missing) ||
                                             ballot->replies[ballot->missing] >= ballot->awaited))
        ballot->missing++;
    return ballot->missing == group->size;
}

void ballot_lead(agree_group_t *state)
{
    const comm_group_t *group = state->group;
    ballot_t *ballot = state->ballot;

    while (all_answered(group, ballot)) {
        const bool quorum = decision_has_quorum(group);
        if (!quorum)
            ballot->latest = (decision_t){.outcome = OUTCOME_NO_QUORUM};
        if (!quorum || ballot->awaited == REPLY_ACCEPTED) {
            decide(state, &ballot->latest);
            return;
        }
        if (ballot->all.accepted_from < 0)
            decision_compose(&ballot->latest, group, (outcome_t)ballot->all.intent, ballot->all.flags);
        ballot->awaited = REPLY_ACCEPTED;
        ballot->missing = 0;
        send_to_followers(state, BALLOT_PROPOSE, &ballot->latest);
    }
}

bool ballot_read(agree_group_t *state, const frame_t *frame, const char *body)
{
    ballot_t *ballot = state->ballot;
    const int size = state->group->size;
    decision_t decision;
    promise_t promise;

    switch ((ballot_frame_t)frame->kind) {
    case BALLOT_PROMISE:
        if (frame->length < sizeof promise)
            return false;
        memcpy(&promise, body, sizeof promise);
        if ((promise.intent != OUTCOME_AGREED && promise.intent != OUTCOME_SHRUNK) ||
            (promise.accepted_from >= 0 &&
             !decision_parse(body + sizeof promise, frame->length - sizeof promise, size, &decision)))
            return false;
        if (ballot->awaited == REPLY_PROMISE)
            count_promise(ballot, frame->source, &promise, &decision);
        return true;
    case BALLOT_PREPARE:
        return true;
    case BALLOT_PROPOSE:
        if (frame->source != ballot->leader)
            return true;
        if (!decision_parse(body, frame->length, size, &decision))
            return false;
        memcpy(&ballot->accepted, &decision, decision_length(&decision));
        ballot->own.accepted_from = frame->source;
        send_frame(state, frame->source, BALLOT_ACCEPTED, state->number, NULL, 0);
        return true;
    case BALLOT_ACCEPTED:
        if (ballot->awaited == REPLY_ACCEPTED)
            ballot->replies[frame->source] = REPLY_ACCEPTED;
        return true;
    case BALLOT_DECIDED:
        if (!decision_parse(body, frame->length, size, &decision))
            return false;
        /* Our promise rules out an earlier leader's decision. */
        if (frame->source >= ballot->leader)
            decide(state, &decision);
        return true;
    }
    return false;
}

void ballot_describe(const comm_request_t *request, char *text, size_t capacity)
{
    const comm_group_t *group = request->operation.group;
    const ballot_t *ballot = group->recovery->ballot;
    unsigned named = 0;

    snprintf(text, capacity, "%s in %s, led by rank %d", request->type->name, group_name(group).text,
             MAX(ballot->leader, 0));
    for (int rank = ballot->missing; ballot->leader == group->rank && rank < group->size && named < 16; rank++)
        if (rank != group->rank && !is_lost(group, rank) && ballot->replies[rank] < ballot->awaited)
            text_append(text, capacity, "%s %d", named++ ? "," : "; missing:", rank);
}
