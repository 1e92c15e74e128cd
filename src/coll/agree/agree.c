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
} pending_t;

/* False to keep the frame for later. */
static bool handle_pending(agree_group_t *state, const pending_t *pending)
{
    comm_group_t *group = state->group;
    const frame_t *frame = &pending->frame;
    bool valid = frame->source < group->size && proc_equal(group_proc(group, frame->source), pending->from);

    if (valid && frame->value >= state->number && (frame->value > state->number || !state->ballot))
        return false;
    if (valid && !group_contact(group, frame->source))
        return false;
    if (valid && frame->value == state->number) {
        const ballot_read_t result = ballot_read(state, frame, pending->body);

        if (result == READ_LATER)
            return false;
        valid = result == READ_DONE;
    } else if (valid && frame->value + 1 == state->number && frame->kind <= BALLOT_QUERY) {
        ballot_answer(state, frame->source);
    }
    peer_t *peer = valid ? NULL : peer_find(&group->engine->peers, pending->from);
    if (peer)
        peer_fail(peer, COMM_ERR_PEER_FAILED, "sent a malformed ballot");
    return true;
}

static bool run(task_t *task)
{
    agree_group_t *state = CONTAINER_OF(task, agree_group_t, task);
    const uint64_t number = state->number;
    const int leader = state->ballot ? state->ballot->leader : 0;
    bool worked = false;

    /* Frames come first: a leader that decided and then freed the group is lost, but its decision still holds. */
    LIST_EACH (node, &state->pending) {
        pending_t *pending = CONTAINER_OF(node, pending_t, link);
        if (state->group->size && handle_pending(state, pending)) {
            list_remove(node);
            free(pending);
            worked = true;
        }
    }
    if (state->ballot && !ballot_advance(state))
        return worked || state->ballot->leader != leader;
    if (state->number == number && (!state->ballot || state->ballot->leader == leader))
        task_stop(task);
    return true;
}

static agree_group_t *state_of(comm_group_t *group)
{
    if (!group->recovery && (group->recovery = calloc(1, sizeof *group->recovery))) {
        group->recovery->group = group;
        task_init(&group->recovery->task, run);
        list_init(&group->recovery->pending);
    }
    return group->recovery;
}

static comm_status_t on_frame(void *groups, peer_t *peer, const frame_t *frame, const void *body)
{
    comm_group_t *group = group_find(groups, frame->id);

    if (frame->kind > BALLOT_DECIDED || frame->source < 0 || frame->length > sizeof(question_t) + sizeof(decision_t))
        return COMM_ERR_INVALID;
    if (!group)
        return COMM_OK;
    agree_group_t *state = state_of(group);
    pending_t *pending = state ? malloc(sizeof *pending + frame->length) : NULL;
    if (!pending)
        return COMM_ERR_NO_MEMORY;
    pending->from = peer->proc;
    pending->frame = *frame;
    copy_bytes(pending->body, body, frame->length);
    list_append(&state->pending, &pending->link);
    task_start(&group->engine->loop, &state->task);
    return COMM_OK;
}

static const request_class_t agree_class = {REQUEST_OPERATION, "comm_group_agree", NULL, ballot_describe};
static const request_class_t shrink_class = {REQUEST_OPERATION, "comm_group_shrink", NULL, ballot_describe};

static void start(comm_request_t *request, comm_group_t *group, outcome_t intent, uint64_t flags, void *output,
                  bool revoke)
{
    agree_group_t *state = state_of(group);

    request_begin(request, intent == OUTCOME_AGREED ? &agree_class : &shrink_class, COMM_NO_RANK, 0);
    request->operation.group = group;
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
    ballot->flags = flags;
    ballot->intent = intent;
    ballot->output = output;
    state->ballot = ballot;
    if (!wave_create(&ballot->wave, group)) {
        ballot_end(state, COMM_ERR_NO_MEMORY, "out of memory");
        return;
    }
    if (intent == OUTCOME_SHRUNK) {
        const comm_status_t status = group_create(
            &group->engine->groups, group_derive_id(group->id, GROUP_SHRINK, state->shrinks, 0), &ballot->survivors);
        if (status != COMM_OK) {
            ballot_end(state, status, comm_last_error());
            return;
        }
    }
    if (revoke)
        group_revoke(group);
    ballot_open(state);
}

void recovery_agree(comm_request_t *request, comm_group_t *group, uint64_t *flags)
{
    start(request, group, OUTCOME_AGREED, *flags, flags, false);
}

void recovery_shrink(comm_request_t *request, comm_group_t *group, comm_group_t **survivors)
{
    start(request, group, OUTCOME_SHRUNK, 0, survivors, true);
}

void recovery_gather_survivors(comm_request_t *request, comm_group_t *group, comm_group_t **survivors)
{
    start(request, group, OUTCOME_SHRUNK, 0, survivors, false);
}

static void group_changed(observer_t *observer, comm_group_t *group)
{
    (void)observer;
    if (group->recovery)
        task_start(&group->engine->loop, &group->recovery->task);
}

static bool uses_group(const observer_t *observer, const comm_group_t *group)
{
    (void)observer;
    return group->recovery && group->recovery->ballot;
}

static void group_freed(observer_t *observer, comm_group_t *group)
{
    agree_group_t *state = group->recovery;

    (void)observer;
    if (!state)
        return;
    ballot_tell_neighbours(state);
    if (state->ballot) {
        /* Finalize frees every group, in an order of its own. */
        state->ballot->survivors =
            group_find(&group->engine->groups, group_derive_id(group->id, GROUP_SHRINK, state->shrinks, 0));
        ballot_end(state, COMM_ERR_CANCELED, "the group was freed");
    }
    LIST_EACH (node, &state->pending)
        free(CONTAINER_OF(node, pending_t, link));
    task_stop(&state->task);
    free(state);
    group->recovery = NULL;
}

static void destroyed(observer_t *observer)
{
    free(observer);
}

comm_status_t recovery_init(engine_t *engine)
{
    observer_t *observer = malloc(sizeof *observer);

    if (!observer)
        return error_set(COMM_ERR_NO_MEMORY, "out of memory");
    *observer = (observer_t){
        .group_changed = group_changed, .uses_group = uses_group, .group_freed = group_freed, .destroyed = destroyed};
    groups_observe(&engine->groups, observer);
    peers_handle(&engine->peers, FRAME_RECOVERY, on_frame, &engine->groups);
    return COMM_OK;
}
