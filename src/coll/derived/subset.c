/*
 * The members form a binary tree, over which a note travels three times. Down, it brings the id that the root chose,
 * and each member makes the group. Up, it tells the root that all have. Down again, it lets them use the group, so no
 * frame comes before it.
 *
 * A member takes every step whatever has gone wrong, and passes on the first failure that it knows of. So a wait ends
 * as long as the neighbour lives, and the neighbour's death ends it too.
 */
#include "coll/derived/subset.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"
#include "proto/group/words.h"

typedef struct {
    uint64_t id;
    int32_t status;
    int32_t culprit; /* a rank of the parent */
} note_t;

typedef enum {
    ABOVE,
    LEFT,
    RIGHT,
    NEIGHBOURS
} neighbour_t;

typedef struct {
    bool send;
    neighbour_t neighbour;
} tree_step_t;

static const tree_step_t steps[] = {
    {false, ABOVE}, {true, LEFT},   {true, RIGHT}, /* the id */
    {false, LEFT},  {false, RIGHT}, {true, ABOVE}, /* all have made the group */
    {false, ABOVE}, {true, LEFT},   {true, RIGHT}, /* the outcome */
};

enum {
    STEP_WITH_ID = 1,
    STEP_WITH_OUTCOME = 7
};

typedef struct {
    comm_request_t *request;
    comm_group_t *parent, *group; /* each NULL once it is freed */
    comm_group_t **handle;
    uint64_t tag, wire_tag;
    int neighbours[NEIGHBOURS]; /* ranks of the parent, or COMM_NO_RANK */
    size_t step;
    bool started; /* `message` is that step's */
    note_t note, heard;
    comm_request_t message;
    task_t task;
    observer_t observer;
    int size;
    proc_t procs[];
} subset_t;

static void note_failure(subset_t *subset, comm_status_t status, int culprit)
{
    if (subset->note.status == COMM_OK && status != COMM_OK)
        subset->note = (note_t){.status = status, .culprit = status == COMM_ERR_REVOKED ? COMM_NO_RANK : culprit};
}

static void end(subset_t *subset)
{
    comm_request_t *request = subset->request;
    const comm_status_t status = subset->parent ? (comm_status_t)subset->note.status : COMM_ERR_CANCELED;
    const int culprit = subset->parent ? subset->note.culprit : COMM_NO_RANK;
    const phrase_t place = words_place(subset->parent);
    const uint64_t id = subset->parent ? subset->parent->id : COUNTED_UNKNOWN;

    task_stop(&subset->task);
    list_remove(&subset->observer.link);
    if (status == COMM_OK)
        *subset->handle = subset->group;
    else if (subset->group)
        group_free(subset->group);
    free(subset);
    if (status == COMM_OK) {
        request_succeed(request);
        return;
    }
    request->source = culprit;
    if (status == COMM_ERR_LIMIT)
        request_fail_in(request, id, status, "rank %d has %d groups already; free some", culprit, LIMIT_GROUPS);
    else if (status == COMM_ERR_PEER_CLOSED)
        request_fail_in(request, id, status, "rank %d freed the group or finalized without taking part%s", culprit,
                        place.text);
    else
        request_fail_in(request, id, status, "%s%s", comm_strerror(status), place.text);
}

static void start_step(subset_t *subset)
{
    const tree_step_t *step = &steps[subset->step];
    const int rank = subset->neighbours[step->neighbour];

    if (subset->step == STEP_WITH_ID && subset->note.status == COMM_OK)
        note_failure(subset, group_create(subset->parent->groups, subset->note.id, &subset->group),
                     subset->parent->rank);
    subset->started = rank != COMM_NO_RANK;
    if (!subset->started)
        subset->step++;
    else if (step->send)
        message_send(&subset->message, subset->parent, SPACE_COLL, rank, subset->wire_tag,
                     layout_of(&subset->note, sizeof subset->note));
    else
        message_receive(&subset->message, subset->parent, SPACE_COLL, rank, subset->wire_tag, TAG_EXACT,
                        layout_of(&subset->heard, sizeof subset->heard));
}

static bool is_valid(const note_t *note, const comm_group_t *parent)
{
    return note->status <= COMM_OK && note->status >= COMM_ERR_IO && note->culprit >= COMM_NO_RANK &&
           note->culprit < parent->size;
}

static void finish_step(subset_t *subset)
{
    const tree_step_t *step = &steps[subset->step];
    const int rank = subset->neighbours[step->neighbour];

    if (subset->message.status != COMM_OK) {
        /* Once the outcome is known, a member that is lost is one that the new group has lost. */
        if (subset->step < STEP_WITH_OUTCOME)
            note_failure(subset, subset->message.status, rank);
    } else if (!step->send) {
        if (subset->message.length != sizeof subset->heard || !is_valid(&subset->heard, subset->parent))
            note_failure(subset, COMM_ERR_MISMATCH, rank);
        else if (subset->step < STEP_WITH_ID)
            subset->note = subset->heard;
        else
            note_failure(subset, (comm_status_t)subset->heard.status, subset->heard.culprit);
    }
    subset->started = false;
    subset->step++;
}

static bool run(task_t *task)
{
    subset_t *subset = CONTAINER_OF(task, subset_t, task);

    while (!subset->started || subset->message.status != COMM_PENDING) {
        if (!subset->parent || subset->step == COUNT_OF(steps)) {
            /* If this fails, the group is freed, and the others find it closed as soon as they need us. */
            if (subset->parent && subset->note.status == COMM_OK)
                note_failure(subset, group_set_members(subset->group, subset->procs, subset->size),
                             subset->parent->rank);
            end(subset);
            return true;
        }
        if (subset->started)
            finish_step(subset);
        else
            start_step(subset);
    }
    task_stop(task);
    return true;
}

/* A request's callback may not start another operation, so that is left to the task. */
static void on_message_end(comm_request_t *message)
{
    subset_t *subset = message->owner;

    task_start(&request_engine(message)->loop, &subset->task);
}

static bool uses_group(const observer_t *observer, const comm_group_t *group)
{
    return CONTAINER_OF(observer, const subset_t, observer)->parent == group;
}

static void on_group_freed(observer_t *observer, comm_group_t *group)
{
    subset_t *subset = CONTAINER_OF(observer, subset_t, observer);

    if (group == subset->parent)
        subset->parent = NULL;
    if (group == subset->group)
        subset->group = NULL;
}

static void on_destroyed(observer_t *observer)
{
    end(CONTAINER_OF(observer, subset_t, observer));
}

static void describe(const comm_request_t *request, char *text, size_t capacity)
{
    const subset_t *subset = request->operation.state;

    snprintf(text, capacity, "%s", words_term(&request_engine(request)->groups, request->type->name));
    if (subset->parent && subset->started)
        text_append(text, capacity, " of %d members with tag %llu, in %s, missing %s", subset->size,
                    (unsigned long long)subset->tag, group_name(subset->parent).text,
                    words_rank(subset->parent, subset->neighbours[steps[subset->step].neighbour]).text);
}

static const request_class_t subset_class = {.name = "group creation", .describe = describe};

void subset_start(comm_request_t *request, comm_group_t *parent, uint64_t tag, const int *ranks, int count,
                  comm_group_t **made)
{
    engine_t *engine = parent->engine;
    subset_t *subset = malloc(sizeof *subset + (size_t)count * sizeof(proc_t));
    int own = 0;

    request_begin(request, &subset_class, COMM_NO_RANK, tag);
    if (!subset) {
        request->source = parent->rank;
        request_fail(request, COMM_ERR_NO_MEMORY, "out of memory; the other members wait until this one calls again");
        return;
    }
    *subset = (subset_t){.request = request, .parent = parent, .handle = made, .tag = tag, .size = count};
    /* The parent's collectives have hashes for tags too, so the odds of meeting one are negligible. */
    subset->wire_tag = group_derive_id(parent->id, GROUP_SUBSET, tag, 0);
    for (int i = 0; i < count; i++) {
        subset->procs[i] = group_proc(parent, ranks[i]);
        subset->wire_tag = hash_mix(subset->wire_tag, (uint64_t)ranks[i]);
        if (ranks[i] == parent->rank)
            own = i;
    }
    subset->neighbours[ABOVE] = own ? ranks[(own - 1) / 2] : COMM_NO_RANK;
    subset->neighbours[LEFT] = 2 * own + 1 < count ? ranks[2 * own + 1] : COMM_NO_RANK;
    subset->neighbours[RIGHT] = 2 * own + 2 < count ? ranks[2 * own + 2] : COMM_NO_RANK;
    if (own == 0)
        subset->note.id = group_derive_id(parent->id, GROUP_SUBSET, parent->subsets++, (uint64_t)parent->rank + 1);
    subset->observer = (observer_t){.uses_group = uses_group, .group_freed = on_group_freed, .destroyed = on_destroyed};
    groups_observe(&engine->groups, &subset->observer);
    task_init(&subset->task, run);
    request_init(&subset->message, &engine->requests);
    subset->message.on_end = on_message_end;
    subset->message.owner = subset;
    request->operation.state = subset;
    run(&subset->task);
}
