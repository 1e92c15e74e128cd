#include "coll/exec/failure.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "coll/exec/state.h"

#define PATIENCE_MAX SECOND

enum {
    NEIGHBOURS = 16, /* a notice goes to this many next ranks, and on from there at doubling distances */
    FAREWELLS_MAX = 64
};

typedef struct {
    list_t link;
    int rank;
    history_t history;
} farewell_t;

static frame_t frame_for(const comm_group_t *group, coll_frame_t kind, uint64_t value, size_t length)
{
    return (frame_t){.type = FRAME_COLL,
                     .kind = (uint8_t)kind,
                     .length = (uint32_t)length,
                     .source = group->rank,
                     .id = group->id,
                     .value = value};
}

static frame_t notice_frame(const comm_group_t *group, uint64_t from, const notice_t *notice)
{
    return frame_for(group, COLL_FRAME_FAILED, from, offsetof(notice_t, text) + strlen(notice->text));
}

static void tell_known(const comm_group_t *group, const frame_t *frame, const void *body)
{
    for (int rank = group_next_known(group, 0); rank < group->size; rank = group_next_known(group, rank + 1)) {
        const member_t *member = group_peek(group, rank);

        if (rank != group->rank && member->status == COMM_OK)
            peer_post(member->peer, frame, body);
    }
}

/* Whoever this misses, for want of memory, is told when it stalls and asks. */
static void flood(comm_group_t *group, uint64_t from, const notice_t *notice)
{
    const frame_t frame = notice_frame(group, from, notice);

    for (int distance = 1; distance < group->size; distance += distance < NEIGHBOURS ? 1 : distance)
        group_contact(group, (group->rank + distance) % group->size);
    tell_known(group, &frame, notice);
}

void failure_declare(coll_group_t *state, uint64_t from, comm_status_t status, int culprit, const char *format, ...)
{
    notice_t *notice = &state->failure.notice;
    va_list arguments;

    if (from >= state->failed_from)
        return;
    state->failed_from = from;
    notice->status = status;
    notice->culprit = culprit;
    va_start(arguments, format);
    (void)vsnprintf(notice->text, sizeof notice->text, format, arguments);
    va_end(arguments);
    /* A revocation, and the freeing of a group, spread by themselves. */
    if (state->group && !state->group->revoked)
        flood(state->group, from, notice);
}

static notice_t no_memory_notice(const comm_group_t *group)
{
    notice_t notice = {.status = COMM_ERR_NO_MEMORY, .culprit = group->rank};

    (void)snprintf(notice.text, sizeof notice.text, "rank %d ran out of memory in a collective", group->rank);
    return notice;
}

void failure_no_memory(coll_group_t *state)
{
    failure_declare(state, state_sequence(state), COMM_ERR_NO_MEMORY, state->group->rank, "%s",
                    no_memory_notice(state->group).text);
}

void failure_lose_group(comm_group_t *group)
{
    const notice_t notice = no_memory_notice(group);

    flood(group, 0, &notice);
}

static void compare(coll_group_t *state, int rank, const history_t *theirs)
{
    char our_text[SIGNATURE_TEXT_MAX];
    char their_text[SIGNATURE_TEXT_MAX];
    uint64_t at;

    if (!history_diverges(&state->history, theirs, &at))
        return;
    const signature_t *our_call = &state->history.calls[at % HISTORY_CALLS].signature;
    const signature_t *their_call = &theirs->calls[at % HISTORY_CALLS].signature;
    const char *difference = signature_difference(our_call, their_call);
    if (difference)
        failure_declare(state, at, COMM_ERR_MISMATCH, rank,
                        "members disagree on %s in the group's collective number %zu: rank %d called %s, rank %d "
                        "called %s",
                        difference, (size_t)at + 1, state->group->rank, signature_text(our_call, our_text), rank,
                        signature_text(their_call, their_text));
    else
        failure_declare(state, at, COMM_ERR_MISMATCH, rank,
                        "ranks %d and %d disagreed on one of the group's first %zu collectives", state->group->rank,
                        rank, (size_t)at);
}

/* For a member that has gone on further than its history goes back, or whose uneven lengths did not fit ours. */
static void declare_passed(coll_group_t *state, int rank, const signature_t *latest)
{
    char our_text[SIGNATURE_TEXT_MAX];
    char their_text[SIGNATURE_TEXT_MAX];
    const uint64_t at = state_sequence(state);

    failure_declare(state, at, COMM_ERR_MISMATCH, rank,
                    "members disagree on the group's collective number %zu: rank %d waits in %s for rank %d, which "
                    "has finished it and last called %s",
                    (size_t)at + 1, state->group->rank,
                    signature_text(&state->history.calls[at % HISTORY_CALLS].signature, our_text), rank,
                    signature_text(latest, their_text));
}

static const signature_t *latest_call(const history_t *history)
{
    return &history->calls[(history->started - 1) % HISTORY_CALLS].signature;
}

void failure_of_member(coll_group_t *state, comm_status_t status, int rank, const char *cause)
{
    /* It may have left because its own, different, call was over. */
    LIST_EACH (node, &state->failure.farewells) {
        const farewell_t *farewell = CONTAINER_OF(node, farewell_t, link);

        compare(state, farewell->rank, &farewell->history);
        if (farewell->rank == rank && status == COMM_ERR_PEER_CLOSED &&
            farewell->history.started > state->history.started)
            declare_passed(state, rank, latest_call(&farewell->history));
    }
    if (status == COMM_ERR_NO_MEMORY)
        failure_no_memory(state);
    else
        failure_declare(state, state_sequence(state), status, status == COMM_ERR_REVOKED ? COMM_NO_RANK : rank, "%s",
                        cause);
}

void failure_of_length(coll_group_t *state, int rank, size_t sent, size_t expected)
{
    failure_declare(state, state_sequence(state), COMM_ERR_MISMATCH, rank,
                    "members disagree on the length in %s: rank %d sends %zu bytes where rank %d expects %zu",
                    coll_kind_name(state->call.kind), rank, sent, state->group->rank, expected);
}

static void check_member(coll_group_t *state, int rank)
{
    const member_t *member = group_peek(state->group, rank);
    char cause[FAILURE_TEXT_MAX];

    if (!member || member->status == COMM_OK)
        return;
    if (member->status == COMM_ERR_PEER_CLOSED)
        (void)snprintf(cause, sizeof cause, "rank %d freed the group or finalized without taking part", rank);
    else
        (void)snprintf(cause, sizeof cause, "member %d is lost: %s", rank, peer_cause(member->peer));
    failure_of_member(state, (comm_status_t)member->status, rank, cause);
}

void failure_check_group(coll_group_t *state)
{
    const comm_group_t *group = state->group;

    if (group->revoked) {
        state->failed_from = UINT64_MAX; /* it takes the place of any other failure */
        failure_declare(state, 0, COMM_ERR_REVOKED, COMM_NO_RANK, "the group has been revoked");
    }
    for (int rank = group_next_known(group, 0); rank < group->size && group->failed && !state_is_ending(state);
         rank = group_next_known(group, rank + 1))
        if (group_peek(group, rank)->status != COMM_ERR_PEER_CLOSED)
            check_member(state, rank);
}

void failure_review(coll_group_t *state)
{
    failure_t *failure = &state->failure;
    int ranks[AWAITED_MAX];
    const size_t count = state_awaited(state, ranks);

    for (size_t i = 0; i < count; i++) {
        check_member(state, ranks[i]);
        /* All that it did for this call had reached us before its word that it had finished. */
        if (ranks[i] == failure->passer && failure->passed == state->history.started)
            declare_passed(state, ranks[i], &failure->passer_call);
    }
    failure->passed = 0;
}

static void on_alarm(alarm_t *alarm)
{
    coll_group_t *state = CONTAINER_OF(alarm, coll_group_t, failure.alarm);
    failure_t *failure = &state->failure;
    int ranks[AWAITED_MAX];

    if (!state->request || state_is_ending(state))
        return;
    if (failure->watched != state->history.started) {
        failure_watch(state, FAILURE_PATIENCE);
        return;
    }
    /* A call that began before a member died has had this long to finish without it. */
    failure_check_group(state);
    const frame_t frame = frame_for(state->group, COLL_FRAME_STALLED, 0, sizeof state->history);
    const size_t count = state_awaited(state, ranks);
    for (size_t i = 0; i < count; i++) {
        const member_t *member = group_peek(state->group, ranks[i]);

        /* Asking again must not pile frames up for a member that reads none. */
        if (member && list_empty(&member->peer->urgent))
            peer_post(member->peer, &frame, &state->history);
    }
    failure_watch(state, MIN(2 * failure->patience, PATIENCE_MAX));
}

void failure_watch(coll_group_t *state, nanos_t patience)
{
    engine_t *engine = state->coll->engine;

    state->failure.patience = patience;
    state->failure.watched = state->history.started;
    alarm_set(engine, &state->failure.alarm, engine_now(engine) + patience);
}

void failure_say_farewell(coll_group_t *state)
{
    const comm_group_t *group = state->group;

    if (group->revoked || state->history.started == 0)
        return;
    if (state->failed_from != UINT64_MAX) {
        const frame_t frame = notice_frame(group, state->failed_from, &state->failure.notice);

        tell_known(group, &frame, &state->failure.notice);
    } else if (!state->request) {
        const frame_t frame = frame_for(group, COLL_FRAME_FAREWELL, 0, sizeof state->history);

        tell_known(group, &frame, &state->history);
    }
}

static void on_stalled(coll_group_t *state, peer_t *peer, const history_t *theirs)
{
    const uint64_t finished = state->history.started - (state->request != NULL);

    if (state->failed_from < theirs->started) {
        const frame_t frame = notice_frame(state->group, state->failed_from, &state->failure.notice);

        if (!state->group->revoked)
            peer_post(peer, &frame, &state->failure.notice);
    } else if (finished >= theirs->started) {
        const frame_t frame = frame_for(state->group, COLL_FRAME_FINISHED, theirs->started - 1, sizeof *theirs);

        peer_post(peer, &frame, &state->history);
    }
}

/* Without it a mismatch is reported as the member's leaving, so a lack of memory is no error. */
static void keep_farewell(failure_t *failure, int rank, const history_t *theirs)
{
    farewell_t *farewell = failure->farewell_count < FAREWELLS_MAX ? malloc(sizeof *farewell) : NULL;

    if (!farewell)
        return;
    farewell->rank = rank;
    farewell->history = *theirs;
    list_append(&failure->farewells, &farewell->link);
    failure->farewell_count++;
}

static comm_status_t on_history(coll_group_t *state, peer_t *peer, const frame_t *frame, const void *body)
{
    history_t theirs;

    if (frame->length != sizeof theirs)
        return COMM_ERR_INVALID;
    memcpy(&theirs, body, sizeof theirs);
    if (theirs.started == 0)
        return COMM_ERR_INVALID;
    compare(state, frame->source, &theirs);
    if (frame->kind == COLL_FRAME_STALLED) {
        on_stalled(state, peer, &theirs);
    } else if (frame->kind == COLL_FRAME_FINISHED) {
        state->failure.passer = frame->source;
        state->failure.passed = frame->value + 1;
        state->failure.passer_call = *latest_call(&theirs);
    } else if (theirs.started > state->history.started) {
        keep_farewell(&state->failure, frame->source, &theirs);
    }
    return COMM_OK;
}

static comm_status_t on_notice(coll_group_t *state, const frame_t *frame, const void *body)
{
    notice_t notice = {0};

    if (frame->length < offsetof(notice_t, text) || frame->length >= sizeof notice)
        return COMM_ERR_INVALID;
    memcpy(&notice, body, frame->length);
    if (notice.status >= COMM_OK || notice.status < COMM_ERR_IO || notice.culprit < COMM_NO_RANK ||
        notice.culprit >= LIMIT_RANKS)
        return COMM_ERR_INVALID;
    if (notice.status == COMM_ERR_MISMATCH && notice.culprit == state->group->rank)
        notice.culprit = frame->source;
    failure_declare(state, frame->value, (comm_status_t)notice.status, notice.culprit, "%s", notice.text);
    return COMM_OK;
}

comm_status_t failure_on_frame(peer_t *peer, const frame_t *frame, const void *body)
{
    comm_group_t *group = group_find(peer->engine, frame->id);

    if (frame->kind > COLL_FRAME_FAILED)
        return COMM_ERR_INVALID;
    /* Before we know the members we are in no call; whoever needs us asks again, and so do we. */
    if (!group || group->size == 0)
        return COMM_OK;
    if (frame->source < 0 || frame->source >= group->size || !proc_equal(group_proc(group, frame->source), peer->proc))
        return COMM_ERR_INVALID;
    if (state_is_lost(group)) {
        const notice_t notice = no_memory_notice(group);
        const frame_t answer = notice_frame(group, 0, &notice);

        if (frame->kind == COLL_FRAME_STALLED)
            peer_post(peer, &answer, &notice);
        return COMM_OK;
    }
    coll_group_t *state = state_of(group);
    if (!state)
        return COMM_ERR_NO_MEMORY;
    return frame->kind == COLL_FRAME_FAILED ? on_notice(state, frame, body) : on_history(state, peer, frame, body);
}

void failure_init(coll_group_t *state)
{
    state->failed_from = UINT64_MAX;
    alarm_init(&state->failure.alarm, on_alarm);
    list_init(&state->failure.farewells);
}

void failure_destroy(coll_group_t *state)
{
    alarm_clear(&state->failure.alarm);
    LIST_EACH (node, &state->failure.farewells)
        free(CONTAINER_OF(node, farewell_t, link));
}
