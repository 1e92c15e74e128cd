#include "coll/recovery.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"
#include "coll/verdict.h"

/* A frame's `value` is the number of the ballot. */
typedef enum {
    SAY_PROMISE, /* a promise_t, then the verdict that was accepted, if any */
    SAY_POKE,    /* from a leader that took over, for members who have decided and would not promise */
    SAY_PROPOSE, /* a verdict */
    SAY_ACCEPTED,
    SAY_DECIDED /* a verdict */
} say_t;

typedef struct {
    uint64_t flags;
    int32_t accepted_from; /* a leader, or -1 */
    uint32_t wish;         /* OUTCOME_AGREED or OUTCOME_SHRUNK */
} promise_t;

typedef enum {
    HEARD_NOTHING,
    HEARD_PROMISE,
    HEARD_ACCEPTED
} heard_t;

/* Frames wait here for the group's task, and for us to enter their ballot. */
typedef struct {
    list_t link;
    proc_t from;
    frame_t frame;
    char body[];
} letter_t;

typedef struct {
    comm_request_t *request;
    promise_t own;
    void *output;
    comm_group_t *survivors; /* of a shrink, still without members */
    int leader;              /* whom we have promised, or -1 */
    verdict_t accepted;

    /* The leader's. Promises may come before we know that we lead. */
    promise_t all;
    verdict_t latest; /* accepted from all.accepted_from */
    heard_t awaited;
    int missing; /* members before this one have answered, or are lost */
    uint8_t heard[];
} ballot_t;

struct recovery_group {
    comm_group_t *group;
    task_t task;
    list_t letters;
    uint64_t number, shrinks;
    ballot_t *ballot;  /* while we are in one */
    verdict_t decided; /* in ballot `number - 1`; nobody who counts can be further behind */
};

struct recovery {
    observer_t observer;
};

typedef struct recovery_group state_t;

static bool is_lost(const comm_group_t *group, int rank)
{
    const member_t *member = group_peek(group, rank);

    return member && member->status != COMM_OK;
}

/* It can run out of memory only for a member that has no record. */
static void say(const state_t *state, int rank, say_t kind, uint64_t number, const void *body, size_t length)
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

static void say_to_promisers(const state_t *state, say_t kind, const verdict_t *verdict)
{
    for (int rank = 0; rank < state->group->size; rank++)
        if (state->ballot->heard[rank] && rank != state->group->rank)
            say(state, rank, kind, state->number, verdict, verdict_length(verdict));
}

static void say_decided(const state_t *state, int rank)
{
    say(state, rank, SAY_DECIDED, state->number - 1, &state->decided, verdict_length(&state->decided));
}

/* Whoever frees the group can no longer be asked, and a member that missed the decision may be left with no quorum
 * to decide it again. So the nearest member on each side is told; it does the same in its turn. */
static void bequeath(const state_t *state)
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
            say_decided(state, rank);
    }
}

static void open_ballot(state_t *state)
{
    ballot_t *ballot = state->ballot;

    ballot->own.accepted_from = ballot->leader = -1;
    ballot->all = (promise_t){.flags = UINT64_MAX, .accepted_from = -1};
    ballot->awaited = HEARD_PROMISE;
    ballot->missing = 0;
    memset(ballot->heard, HEARD_NOTHING, (size_t)state->group->size);
    task_start(state->group->engine, &state->task);
}

static void end_call(state_t *state, comm_status_t status, const char *cause)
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

static void decide(state_t *state, const verdict_t *verdict)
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
        end_call(state, COMM_ERR_PEER_FAILED,
                 "too few members can be reached; the silent ones may be going on without these");
    } else if (outcome == OUTCOME_TOO_SCATTERED) {
        end_call(state, COMM_ERR_LIMIT, "the lost members lie in more than 1000 separate runs of ranks");
    } else if (verdict_excludes(verdict, group->rank)) {
        end_call(state, COMM_ERR_PEER_FAILED, "the other members took this one for dead, and go on without it");
    } else if (outcome != ballot->own.wish && ballot->survivors) {
        open_ballot(state);
    } else if (outcome != ballot->own.wish) {
        end_call(state, COMM_ERR_REVOKED, "other members are in comm_group_shrink; call it too");
    } else if (ballot->survivors) {
        state->shrinks++;
        const comm_status_t status = verdict_apply(verdict, group, ballot->survivors);
        end_call(state, status, comm_last_error());
    } else {
        end_call(state, COMM_OK, NULL);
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

/* Promises to the lowest member that is not lost, unless that is done. False when out of memory. */
static bool follow(state_t *state)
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

static void lead(state_t *state)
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

/* Of the current ballot. False if it is malformed. */
static bool read_letter(state_t *state, const frame_t *frame, const char *body)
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

/* False to keep the letter for later. */
static bool take_letter(state_t *state, const letter_t *letter)
{
    comm_group_t *group = state->group;
    const frame_t *frame = &letter->frame;
    bool sound = frame->source < group->size && proc_equal(group_proc(group, frame->source), letter->from);

    /* A poke waits for the decision, which may yet come from an earlier leader before we have promised to this one. */
    if (sound && frame->value >= state->number &&
        (frame->value > state->number || !state->ballot || frame->kind == SAY_POKE))
        return false;
    if (sound && !group_contact(group, frame->source))
        return false;
    if (sound && frame->value == state->number)
        sound = read_letter(state, frame, letter->body);
    else if (sound && frame->value + 1 == state->number && frame->kind <= SAY_POKE)
        say_decided(state, frame->source);
    peer_t *peer = sound ? NULL : peer_find(group->engine, letter->from);
    if (peer)
        peer_fail(peer, COMM_ERR_PEER_FAILED, "sent a malformed ballot");
    return true;
}

static bool run(task_t *task)
{
    state_t *state = CONTAINER_OF(task, state_t, task);
    const uint64_t number = state->number;
    bool worked = false;

    /* Letters come first: a leader that decided and then freed the group is lost, but its word still holds. */
    LIST_EACH (node, &state->letters) {
        letter_t *letter = CONTAINER_OF(node, letter_t, link);
        if (state->group->size && take_letter(state, letter)) {
            list_remove(node);
            free(letter);
            worked = true;
        }
    }
    if (state->ballot && !follow(state))
        return worked;
    if (state->ballot && state->ballot->leader == state->group->rank)
        lead(state);
    if (state->number == number)
        task_stop(task);
    return true;
}

static state_t *state_of(comm_group_t *group)
{
    state_t *state = group->recovery ? group->recovery : calloc(1, sizeof *state);

    if (state && !group->recovery) {
        state->group = group;
        task_init(&state->task, run);
        list_init(&state->letters);
        group->recovery = state;
    }
    return state;
}

static comm_status_t on_frame(peer_t *peer, const frame_t *frame, const void *body)
{
    comm_group_t *group = group_find(peer->engine, frame->id);

    if (frame->kind > SAY_DECIDED || frame->source < 0 || frame->length > sizeof(promise_t) + sizeof(verdict_t))
        return COMM_ERR_INVALID;
    if (!group)
        return COMM_OK;
    state_t *state = state_of(group);
    letter_t *letter = state ? malloc(sizeof *letter + frame->length) : NULL;
    if (!letter)
        return COMM_ERR_NO_MEMORY;
    letter->from = peer->proc;
    letter->frame = *frame;
    copy_bytes(letter->body, body, frame->length);
    list_append(&state->letters, &letter->link);
    task_start(peer->engine, &state->task);
    return COMM_OK;
}

static void describe(const comm_request_t *request, char *text, size_t capacity)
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

static const request_class_t agree_class = {"comm_group_agree", NULL, describe};
static const request_class_t shrink_class = {"comm_group_shrink", NULL, describe};

static void start(comm_request_t *request, comm_group_t *group, outcome_t wish, uint64_t flags, void *output)
{
    state_t *state = state_of(group);

    request_begin(request, wish == OUTCOME_AGREED ? &agree_class : &shrink_class, COMM_NO_RANK, 0);
    request->group = group;
    if (state && state->ballot) {
        request_fail(request, COMM_ERR_INVALID, "another thread is in an agree or a shrink of this group");
        return;
    }
    ballot_t *ballot = state ? calloc(1, sizeof *ballot + (size_t)group->size) : NULL;
    if (!ballot) {
        request_fail(request, COMM_ERR_NO_MEMORY, "out of memory");
        return;
    }
    ballot->request = request;
    ballot->own = (promise_t){.flags = flags, .wish = wish};
    ballot->output = output;
    state->ballot = ballot;
    if (wish == OUTCOME_SHRUNK) {
        const comm_status_t status = group_create(
            group->engine, group_derive_id(group->id, GROUP_SHRINK, state->shrinks, 0), &ballot->survivors);
        if (status != COMM_OK) {
            end_call(state, status, comm_last_error());
            return;
        }
        group_revoke(group);
    }
    open_ballot(state);
}

void recovery_agree(comm_request_t *request, comm_group_t *group, uint64_t *flags)
{
    start(request, group, OUTCOME_AGREED, *flags, flags);
}

void recovery_shrink(comm_request_t *request, comm_group_t *group, comm_group_t **survivors)
{
    start(request, group, OUTCOME_SHRUNK, 0, survivors);
}

static void group_changed(observer_t *observer, comm_group_t *group)
{
    (void)observer;
    if (group->recovery)
        task_start(group->engine, &group->recovery->task);
}

static void group_freed(observer_t *observer, comm_group_t *group)
{
    state_t *state = group->recovery;

    (void)observer;
    if (!state)
        return;
    bequeath(state);
    if (state->ballot) {
        /* Finalize frees every group, in an order of its own. */
        state->ballot->survivors =
            group_find(group->engine, group_derive_id(group->id, GROUP_SHRINK, state->shrinks, 0));
        end_call(state, COMM_ERR_CANCELED, "the group was freed");
    }
    LIST_EACH (node, &state->letters)
        free(CONTAINER_OF(node, letter_t, link));
    task_stop(&state->task);
    free(state);
    group->recovery = NULL;
}

static void destroyed(observer_t *observer)
{
    free(CONTAINER_OF(observer, struct recovery, observer));
}

comm_status_t recovery_init(engine_t *engine)
{
    engine->recovery = malloc(sizeof *engine->recovery);
    if (!engine->recovery)
        return error_set(COMM_ERR_NO_MEMORY, "out of memory");
    engine->recovery->observer =
        (observer_t){.group_changed = group_changed, .group_freed = group_freed, .destroyed = destroyed};
    engine_observe(engine, &engine->recovery->observer);
    engine->handlers[FRAME_RECOVERY] = on_frame;
    return COMM_OK;
}
