#include "coll/agree/ballot.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"
#include "proto/ft/notice.h"

/* It can run out of memory only for a member that has no record. */
static void send_frame(const agree_group_t *state, int rank, ballot_frame_t kind, uint64_t number, const void *body,
                       size_t length)
{
    const comm_group_t *group = state->group;
    peer_t *peer = member_is_lost(group, rank) ? NULL : peer_get(&group->engine->peers, group_proc(group, rank));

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
        while (rank != group->rank && member_is_lost(group, rank));
        if (rank != group->rank)
            ballot_answer(state, rank);
    }
}

void ballot_open(agree_group_t *state)
{
    ballot_t *ballot = state->ballot;

    ballot->leader = 0;
    ballot->queried = ballot->accepted_from = ballot->asker = -1;
    ballot->doubts_leader = ballot->needs_leader = ballot->owes_answer = false;
    ballot->phase = PHASE_NONE;
    ballot->wave.count = 0;
    memset(ballot->asked, 0, (size_t)state->group->size);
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
    wave_destroy(&ballot->wave);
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

    memcpy(&state->decided, decision, decision_length(decision));
    decision = &state->decided;
    state->number++;
    for (int rank = 0; rank < group->size; rank++)
        if (ballot->asked[rank] || (rank == ballot->asker && ballot->owes_answer))
            ballot_answer(state, rank);
    if (outcome <= OUTCOME_MIXED)
        decision_enforce(decision, group);
    if (outcome == OUTCOME_NO_QUORUM) {
        ballot_end(state, COMM_ERR_PEER_FAILED,
                   "too few members can be reached; the silent ones may be going on without these");
    } else if (outcome == OUTCOME_TOO_SCATTERED) {
        ballot_end(state, COMM_ERR_LIMIT, "the lost members lie in more than 1000 separate runs of ranks");
    } else if (decision_excludes(decision, group->rank)) {
        ballot_end(state, COMM_ERR_PEER_FAILED, "the other members took this one for dead, and go on without it");
    } else if (outcome != ballot->intent && ballot->survivors) {
        ballot_open(state);
    } else if (outcome != ballot->intent) {
        ballot_end(state, COMM_ERR_REVOKED, "other members are in comm_group_shrink; call it too");
    } else if (ballot->survivors) {
        state->shrinks++;
        const comm_status_t status = decision_apply(decision, group, ballot->survivors);
        ballot_end(state, status, comm_last_error());
    } else {
        ballot_end(state, COMM_OK, NULL);
    }
}

/* Sends a head, followed by the decision that we have accepted if `with_decision`. */
static void send_headed(const agree_group_t *state, int rank, ballot_frame_t kind, const void *head, size_t length,
                        bool with_decision)
{
    const decision_t *decision = &state->ballot->accepted;
    const size_t rest = with_decision ? decision_length(decision) : 0;
    char body[sizeof(question_t) + sizeof(decision_t)];

    memcpy(body, head, length);
    memcpy(body + length, decision, rest);
    send_frame(state, rank, kind, state->number, body, length + rest);
}

static void ask(void *arg, int rank, question_t question)
{
    const agree_group_t *state = arg;

    state->ballot->asked[rank] = true;
    send_headed(state, rank, BALLOT_QUESTION, &question, sizeof question, question.phase == PHASE_ACCEPT);
}

static void send_answer(const agree_group_t *state, int rank, answer_t *answer)
{
    answer->flags &= state->ballot->flags;
    answer->intent |= state->ballot->intent;
    send_frame(state, rank, BALLOT_ANSWER, state->number, answer, answer_length(answer));
}

/* An answer that speaks for nobody in the range. */
static void decline(const agree_group_t *state, int rank, question_t question)
{
    send_answer(state, rank, &(answer_t){UINT64_MAX, 0, question, 1, {{state->group->rank, question.end}}});
}

static void abandon_wave(const agree_group_t *state)
{
    ballot_t *ballot = state->ballot;

    if (ballot->owes_answer)
        decline(state, ballot->asker, ballot->wave.answer.question);
    ballot->owes_answer = false;
    ballot->wave.count = 0;
}

/* Whether we have lost a member for a reason of our own, which the others do not hear of. */
static bool has_private_loss(const comm_group_t *group)
{
    for (int rank = 0; group->failed && (rank = group_next_known(group, rank)) < group->size; rank++)
        if (member_failed(group_peek(group, rank)) && group_peek(group, rank)->peer->fate == FATE_UNKNOWN)
            return true;
    return false;
}

static void finish_relaying(const agree_group_t *state)
{
    ballot_t *ballot = state->ballot;
    const comm_group_t *group = state->group;

    /* What an answer has no room for, the leader must hear from us directly. */
    if (ballot->wave.answer.question.phase == PHASE_PROMISE &&
        (ballot->accepted_from >= 0 || (ballot->survivors && has_private_loss(group))))
        wave_add_exception(&ballot->wave, (ranks_t){group->rank, group->rank + 1});
    send_answer(state, ballot->asker, &ballot->wave.answer);
    ballot->owes_answer = false;
}

/* All who are not lost have answered, or we have just become the leader. */
static void lead(agree_group_t *state)
{
    const comm_group_t *group = state->group;
    ballot_t *ballot = state->ballot;
    const answer_t *all = &ballot->wave.answer;

    if (ballot->phase != PHASE_NONE && !decision_has_quorum(group)) {
        decide(state, &(decision_t){.outcome = OUTCOME_NO_QUORUM});
    } else if (ballot->phase == PHASE_ACCEPT) {
        decide(state, &ballot->accepted);
    } else {
        if (ballot->phase == PHASE_PROMISE && ballot->accepted_from < 0)
            decision_compose(&ballot->accepted, group, (outcome_t)(all->intent | ballot->intent),
                             all->flags & ballot->flags);
        wave_begin(&ballot->wave, (question_t){group->rank, ++ballot->phase, group->size});
    }
}

/* True if we now believe in another leader. */
static bool update_leader(const agree_group_t *state)
{
    ballot_t *ballot = state->ballot;
    const int before = ballot->leader;

    while (ballot->leader != state->group->rank && member_is_lost(state->group, ballot->leader))
        ballot->leader++;
    if (ballot->leader == before)
        return false;
    abandon_wave(state);
    ballot->doubts_leader = false;
    return true;
}

static bool query(const agree_group_t *state)
{
    comm_group_t *group = state->group;
    ballot_t *ballot = state->ballot;
    const bool direct = ballot->doubts_leader || ballot->needs_leader || member_is_lost(group, group->rank - 1);
    const int rank = direct ? ballot->leader : group->rank - 1;

    if (rank == ballot->queried)
        return true;
    if (!group_contact(group, rank))
        return false;
    ballot->queried = rank;
    send_frame(state, rank, BALLOT_QUERY, state->number, NULL, 0);
    return true;
}

bool ballot_advance(agree_group_t *state)
{
    ballot_t *ballot = state->ballot;
    const uint64_t number = state->number;

    /* Questions that were held back for this leader are read again first. */
    if (update_leader(state) || !wave_advance(&ballot->wave, ask, state))
        return false;
    if (ballot->leader != state->group->rank) {
        if (ballot->owes_answer && !ballot->wave.count)
            finish_relaying(state);
        return query(state);
    }
    while (!ballot->wave.count) {
        lead(state);
        if (state->number != number)
            break;
        if (!wave_advance(&ballot->wave, ask, state))
            return false;
    }
    return true;
}

static void answer_directly(const agree_group_t *state, question_t question)
{
    const ballot_t *ballot = state->ballot;
    const int32_t prior = ballot->accepted_from;

    /* Two members that cannot reach each other must not both survive. Accusing one at a time limits the harm of a
     * faulty accuser. */
    if (question.phase == PHASE_PROMISE && ballot->survivors)
        notice_accuse(state->group, group_peek(state->group, question.leader)->peer);
    if (question.phase == PHASE_PROMISE && prior >= 0)
        send_headed(state, question.leader, BALLOT_PRIOR, &prior, sizeof prior, true);
    send_answer(state, question.leader, &(answer_t){.flags = UINT64_MAX, .question = question});
}

static ballot_read_t read_question(const agree_group_t *state, const frame_t *frame, const char *body)
{
    const comm_group_t *group = state->group;
    ballot_t *ballot = state->ballot;
    question_t question;
    decision_t decision;

    if (frame->length < sizeof question)
        return READ_MALFORMED;
    memcpy(&question, body, sizeof question);
    const bool in_range =
        question.end ? question.end > group->rank && question.end <= group->size : question.leader == frame->source;
    const bool proposes = question.phase == PHASE_ACCEPT;
    if (!in_range || question.leader < 0 || question.leader > frame->source || frame->source >= group->rank ||
        (proposes ? !decision_parse(body + sizeof question, frame->length - sizeof question, group->size, &decision)
                  : question.phase != PHASE_PROMISE))
        return READ_MALFORMED;
    if (question.leader > ballot->leader)
        update_leader(state);
    if (question.leader > ballot->leader) {
        ballot->doubts_leader = true;
        return READ_LATER;
    }
    if (question.leader < ballot->leader) {
        if (question.end)
            decline(state, frame->source, question);
        return READ_DONE;
    }
    if (proposes) {
        memcpy(&ballot->accepted, &decision, decision_length(&decision));
        ballot->accepted_from = question.leader;
    }
    if (!question.end) {
        answer_directly(state, question);
        return READ_DONE;
    }
    abandon_wave(state);
    ballot->asker = frame->source;
    ballot->owes_answer = true;
    wave_begin(&ballot->wave, question);
    return READ_DONE;
}

static void take_decision(agree_group_t *state, int source, const decision_t *decision)
{
    ballot_t *ballot = state->ballot;
    const bool from_leader = source == ballot->leader || ballot->leader == state->group->rank ||
                             (source == ballot->asker && ballot->wave.answer.question.leader == ballot->leader);

    /* Our promise rules out an earlier leader's decision. */
    if (source < ballot->leader)
        return;
    if (decision->outcome != OUTCOME_NO_QUORUM || from_leader) {
        decide(state, decision);
        return;
    }
    /* Another leader's lack of a quorum says nothing of ours, but that member has left the ballot. */
    ballot->needs_leader = true;
    wave_skip(&ballot->wave, source);
}

ballot_read_t ballot_read(agree_group_t *state, const frame_t *frame, const char *body)
{
    ballot_t *ballot = state->ballot;
    const comm_group_t *group = state->group;
    decision_t decision;
    answer_t answer;
    int32_t prior;

    switch ((ballot_frame_t)frame->kind) {
    case BALLOT_QUESTION:
        return read_question(state, frame, body);
    case BALLOT_QUERY:
        return READ_LATER;
    case BALLOT_ANSWER:
        if (!answer_parse(body, frame->length, group, frame->source, &answer) || answer.intent < OUTCOME_AGREED ||
            answer.intent > OUTCOME_MIXED)
            return READ_MALFORMED;
        wave_take_answer(&ballot->wave, frame->source, &answer);
        return READ_DONE;
    case BALLOT_PRIOR:
        if (frame->length < sizeof prior ||
            !decision_parse(body + sizeof prior, frame->length - sizeof prior, group->size, &decision))
            return READ_MALFORMED;
        memcpy(&prior, body, sizeof prior);
        if (ballot->phase == PHASE_PROMISE && prior > ballot->accepted_from) {
            memcpy(&ballot->accepted, &decision, decision_length(&decision));
            ballot->accepted_from = prior;
        }
        return READ_DONE;
    case BALLOT_DECIDED:
        if (!decision_parse(body, frame->length, group->size, &decision))
            return READ_MALFORMED;
        take_decision(state, frame->source, &decision);
        return READ_DONE;
    }
    return READ_MALFORMED;
}

void ballot_describe(const comm_request_t *request, char *text, size_t capacity)
{
    const ballot_t *ballot = request->operation.group->recovery->ballot;

    snprintf(text, capacity, "%s in %s, led by its rank %d", request->type->name,
             group_name(request->operation.group).text, ballot->leader);
    for (size_t i = 0; i < MIN(ballot->wave.count, WAVE_FANOUT); i++) {
        const awaited_t *awaited = &ballot->wave.awaited[i];

        text_append(text, capacity, "%s %d", i ? "," : "; missing of its ranks:", awaited->rank);
        if (awaited->end > awaited->rank + 1)
            text_append(text, capacity, " or one up to %d", awaited->end - 1);
    }
}
