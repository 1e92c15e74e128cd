#include "coll/agree/ballot.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"
#include "proto/news.h"

static bool is_lost(const comm_group_t *group, int rank)
{
    const member_t *member = group_peek(group, rank);

    return member && member->status != COMM_OK;
}

/* It can run out of memory only for a member that has no record. */
static void say(const recovery_group_t *state, int rank, say_t kind, uint64_t number, const void *body, size_t length)
{
    const comm_group_t *group = state->group;
    peer_t *peer = is_lost(group, rank) ? NULL : peer_get(group->engine, group_proc(group, rank));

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

static void say_to_promisers(const recovery_group_t *state, say_t kind, const verdict_t *verdict)
{
    for (int rank = 0; rank < state->group->size; rank++)
        if (state->ballot->heard[rank] && rank != state->group->rank)
            say(state, rank, kind, state->number, verdict, verdict_length(verdict));
}

void ballot_answer(const recovery_group_t *state, int rank)
{
    say(state, rank, SAY_DECIDED, state->number - 1, &state->decided, verdict_length(&state->decided));
}

void ballot_bequeath(const recovery_group_t *state)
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

void ballot_open(recovery_group_t *state)
{
    ballot_t *ballot = state->ballot;

    ballot->own.accepted_from = ballot->leader = -1;
    ballot->all = (promise_t){.flags = UINT64_MAX, .accepted_from = -1};
    ballot->awaited = HEARD_PROMISE;
    ballot->missing = 0;
    memset(ballot->heard, HEARD_NOTHING, (size_t)state->group->size);
    task_start(state->group->engine, &state->task);
}

void ballot_end(recovery_group_t *state, comm_status_t status, const char *cause)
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

static void decide(recovery_group_t *state, const verdict_t *verdict)
{
    comm_group_t *group = state->group;
    ballot_t *ballot = state->ballot;
    const outcome_t outcome = verdict->outcome;

    say_to_promisers(state, SAY_DECIDED, verdict);
    memcpy(&state->decided, verdict, verdict_length(verdict));
    verdict = &state->decided;
    state->number++;
    if (outcome <= OUTCOME_MIXED)
        verdict_enforce(verdict, group);
    if (outcome == OUTCOME_NO_QUORUM) {
        ballot_end(state, COMM_ERR_PEER_FAILED,
                   "too few members can be reached; the silent ones may be going on without these");
    } else if (outcome == OUTCOME_TOO_SCATTERED) {
        ballot_end(state, COMM_ERR_LIMIT, "the lost members lie in more than 1000 separate runs of ranks");
    } else if (verdict_excludes(verdict, group->rank)) {
        ballot_end(state, COMM_ERR_PEER_FAILED, "the other members took this one for dead, and go on without it");
    } else if (outcome != ballot->own.wish && ballot->survivors) {
        ballot_open(state);
    } else if (outcome != ballot->own.wish) {
        ballot_end(state, COMM_ERR_REVOKED, "other members are in comm_group_shrink; call it too");
    } else if (ballot->survivors) {
        state->shrinks++;
        const comm_status_t status = verdict_apply(verdict, group, ballot->survivors);
        ballot_end(state, status, comm_last_error());
    } else {
        ballot_end(state, COMM_OK, NULL);
    }
}

static void count_promise(ballot_t *ballot, int rank, const promise_t *promise, const verdict_t *accepted)
{
    if (ballot->heard[rank])
        return;
    ballot->heard[rank] = HEARD_PROMISE;
    ballot->all.flags &= promise->flags;
    ballot->all.wish |= promise->wish;
    if (promise->accepted_from > ballot->all.accepted_from) {
        ballot->all.accepted_from = promise->accepted_from;
        memcpy(&ballot->latest, accepted, verdict_length(accepted));
    }
}

static bool contact_all(comm_group_t *group)
{
    for (int rank = group->rank + 1; rank < group->size; rank++)
        if (!group_contact(group, rank))
            return false;
    return true;
}

bool ballot_follow(recovery_group_t *state)
{
    comm_group_t *group = state->group;
    ballot_t *ballot = state->ballot;
    int leader = MAX(ballot->leader, 0);

    while (leader != group->rank && is_lost(group, leader))
        leader++;
    if (leader == ballot->leader)
        return true;
    if (leader == group->rank ? !contact_all(group) : !group_contact(group, leader))
        return false;
    ballot->leader = leader;
    if (leader == group->rank) {
        count_promise(ballot, leader, &ballot->own, &ballot->accepted);
        for (int rank = leader + 1; leader > 0 && rank < group->size; rank++)
            say(state, rank, SAY_POKE, state->number, NULL, 0);
        return true;
    }
    /* Two members that cannot reach each other must not both survive. Naming one a time bounds what a bad one costs. */
    if (ballot->survivors)
        news_accuse(group, group_peek(group, leader)->peer);
    const size_t length = ballot->own.accepted_from >= 0 ? verdict_length(&ballot->accepted) : 0;
    char body[sizeof(promise_t) + sizeof(verdict_t)];
    memcpy(body, &ballot->own, sizeof(promise_t));
    memcpy(body + sizeof(promise_t), &ballot->accepted, length);
    say(state, leader, SAY_PROMISE, state->number, body, sizeof(promise_t) + length);
    return true;
}

static bool all_answered(const comm_group_t *group, ballot_t *ballot)
{
    while (ballot->missing < group->size && (ballot->missing == group->rank || is_lost(group, ballot->missing) ||
                                             ballot->heard[ballot->missing] >= ballot->awaited))
        ballot->missing++;
    return ballot->missing == group->size;
}

void ballot_lead(recovery_group_t *state)
{
    const comm_group_t *group = state->group;
    ballot_t *ballot = state->ballot;

    while (all_answered(group, ballot)) {
        const bool quorum = verdict_quorum(group);
        if (!quorum)
            ballot->latest = (verdict_t){.outcome = OUTCOME_NO_QUORUM};
        if (!quorum || ballot->awaited == HEARD_ACCEPTED) {
            decide(state, &ballot->latest);
            return;
        }
        if (ballot->all.accepted_from < 0)
            verdict_compose(&ballot->latest, group, (outcome_t)ballot->all.wish, ballot->all.flags);
        ballot->awaited = HEARD_ACCEPTED;
        ballot->missing = 0;
        say_to_promisers(state, SAY_PROPOSE, &ballot->latest);
    }
}

bool ballot_read(recovery_group_t *state, const frame_t *frame, const char *body)
{
    ballot_t *ballot = state->ballot;
    const int size = state->group->size;
    verdict_t verdict;
    promise_t promise;

    switch ((say_t)frame->kind) {
    case SAY_PROMISE:
        if (frame->length < sizeof promise)
            return false;
        memcpy(&promise, body, sizeof promise);
        if ((promise.wish != OUTCOME_AGREED && promise.wish != OUTCOME_SHRUNK) ||
            (promise.accepted_from >= 0 &&
             !verdict_parse(body + sizeof promise, frame->length - sizeof promise, size, &verdict)))
            return false;
        if (ballot->awaited == HEARD_PROMISE)
            count_promise(ballot, frame->source, &promise, &verdict);
        return true;
    case SAY_POKE:
        return true;
    case SAY_PROPOSE:
        if (frame->source != ballot->leader)
            return true;
        if (!verdict_parse(body, frame->length, size, &verdict))
            return false;
        memcpy(&ballot->accepted, &verdict, verdict_length(&verdict));
        ballot->own.accepted_from = frame->source;
        say(state, frame->source, SAY_ACCEPTED, state->number, NULL, 0);
        return true;
    case SAY_ACCEPTED:
        if (ballot->awaited == HEARD_ACCEPTED)
            ballot->heard[frame->source] = HEARD_ACCEPTED;
        return true;
    case SAY_DECIDED:
        if (!verdict_parse(body, frame->length, size, &verdict))
            return false;
        /* Our promise rules out an earlier leader's word. */
        if (frame->source >= ballot->leader)
            decide(state, &verdict);
        return true;
    }
    return false;
}

void ballot_describe(const comm_request_t *request, char *text, size_t capacity)
{
    const comm_group_t *group = request->group;
    const ballot_t *ballot = group->recovery->ballot;
    unsigned named = 0;

    snprintf(text, capacity, "%s in %s, led by rank %d", request->type->name, group_name(group).text,
             MAX(ballot->leader, 0));
    for (int rank = ballot->missing; ballot->leader == group->rank && rank < group->size && named < 16; rank++)
        if (rank != group->rank && !is_lost(group, rank) && ballot->heard[rank] < ballot->awaited)
            text_append(text, capacity, "%s %d", named++ ? "," : "; missing:", rank);
}
