/* The calls, and the frames that wait for their ballot. */
#include "coll/agree/agree.h"

#include <stdlib.h>

#include "coll/agree/ballot.h"

/* Frames wait here for the group's task, and for us to enter their ballot. */
typedef struct {
    list_t link;
    proc_t from;
    frame_t frame;
    char body[];
} letter_t;

struct recovery {
    observer_t observer;
};

/* False to keep the letter for later. */
static bool take_letter(recovery_group_t *state, const letter_t *letter)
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
        sound = ballot_read(state, frame, letter->body);
    else if (sound && frame->value + 1 == state->number && frame->kind <= SAY_POKE)
        ballot_answer(state, frame->source);
    peer_t *peer = sound ? NULL : peer_find(group->engine, letter->from);
    if (peer)
        peer_fail(peer, COMM_ERR_PEER_FAILED, "sent a malformed ballot");
    return true;
}

static bool run(task_t *task)
{
    recovery_group_t *state = CONTAINER_OF(task, recovery_group_t, task);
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
    if (state->ballot && !ballot_follow(state))
        return worked;
    if (state->ballot && state->ballot->leader == state->group->rank)
        ballot_lead(state);
    if (state->number == number)
        task_stop(task);
    return true;
}

static recovery_group_t *state_of(comm_group_t *group)
{
    recovery_group_t *state = group->recovery ? group->recovery : calloc(1, sizeof *state);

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
    recovery_group_t *state = state_of(group);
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

static const request_class_t agree_class = {"comm_group_agree", NULL, ballot_describe};
static const request_class_t shrink_class = {"comm_group_shrink", NULL, ballot_describe};

static void start(comm_request_t *request, comm_group_t *group, outcome_t wish, uint64_t flags, void *output)
{
    recovery_group_t *state = state_of(group);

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
            ballot_end(state, status, comm_last_error());
            return;
        }
        group_revoke(group);
    }
    ballot_open(state);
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
    recovery_group_t *state = group->recovery;

    (void)observer;
    if (!state)
        return;
    ballot_bequeath(state);
    if (state->ballot) {
        /* Finalize frees every group, in an order of its own. */
        state->ballot->survivors =
            group_find(group->engine, group_derive_id(group->id, GROUP_SHRINK, state->shrinks, 0));
        ballot_end(state, COMM_ERR_CANCELED, "the group was freed");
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
