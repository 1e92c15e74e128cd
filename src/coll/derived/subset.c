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
#include "coll/derived/compound.h"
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
    compound_t compound; /* its group is the parent, and its part a message */
    comm_group_t **handle;
    uint64_t wire_tag;
    int neighbours[NEIGHBOURS]; /* ranks of the parent, or COMM_NO_RANK */
    size_t step;
    bool started; /* the part is that step's */
    note_t note, heard;
    int size;
    proc_t procs[];
} subset_t;

static void note_failure(subset_t *subset, comm_status_t status, int culprit)
{
    if (subset->note.status == COMM_OK && status != COMM_OK)
        subset->note = (note_t){.status = status, .culprit = status == COMM_ERR_REVOKED ? COMM_NO_RANK : culprit};
}

static void end(compound_t *compound)
{
    const subset_t *subset = CONTAINER_OF(compound, subset_t, compound);
    comm_request_t *request = compound->request;
    const comm_group_t *parent = compound->group;
    const comm_status_t status = parent ? (comm_status_t)subset->note.status : COMM_ERR_CANCELED;
    const uint64_t id = parent ? parent->id : COUNTED_UNKNOWN;
    const phrase_t place = words_place(parent);

    if (status == COMM_OK) {
        *subset->handle = compound->new_group;
        compound->new_group = NULL;
    } else if (parent) {
        request->source = subset->note.culprit;
    }
    compound_free(compound);
    if (status == COMM_OK)
        request_succeed(request);
    else if (status == COMM_ERR_LIMIT)
        request_fail_in(request, id, status, "that rank has %d groups already; free some", LIMIT_GROUPS);
    else if (status == COMM_ERR_PEER_CLOSED)
        request_fail_in(request, id, status, "that rank freed the group or finalized without taking part%s",
                        place.text);
    else
        request_fail_in(request, id, status, "%s%s", comm_strerror(status), place.text);
}

/* The rank of the parent that the current step is with. */
static int partner_of(const subset_t *subset)
{
    return subset->neighbours[steps[subset->step].neighbour];
}

static void start_step(subset_t *subset)
{
    const tree_step_t *step = &steps[subset->step];
    const int rank = partner_of(subset);

    if (subset->step == STEP_WITH_ID && subset->note.status == COMM_OK)
        note_failure(subset, group_create(subset->compound.group->groups, subset->note.id, &subset->compound.new_group),
                     subset->compound.group->rank);
    subset->started = rank != COMM_NO_RANK;
    if (!subset->started)
        subset->step++;
    else if (step->send)
        message_send(&subset->compound.part, subset->compound.group, SPACE_COLL, rank, subset->wire_tag,
                     layout_of(&subset->note, sizeof subset->note));
    else
        message_receive(&subset->compound.part, subset->compound.group, SPACE_COLL, rank, subset->wire_tag, TAG_EXACT,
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
    const int rank = partner_of(subset);

    if (subset->compound.part.status != COMM_OK) {
        /* Once the outcome is known, a member that is lost is one that the new group has lost. */
        if (subset->step < STEP_WITH_OUTCOME)
            note_failure(subset, subset->compound.part.status, rank);
    } else if (!step->send) {
        if (subset->compound.part.length != sizeof subset->heard || !is_valid(&subset->heard, subset->compound.group))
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
    subset_t *subset = CONTAINER_OF(task, subset_t, compound.task);

    while (!subset->started || subset->compound.part.status != COMM_PENDING) {
        if (!subset->compound.group || subset->step == COUNT_OF(steps)) {
            /* If this fails, the group is freed, and the others find it closed as soon as they need us. */
            if (subset->compound.group && subset->note.status == COMM_OK)
                note_failure(subset, group_set_members(subset->compound.new_group, subset->procs, subset->size),
                             subset->compound.group->rank);
            end(&subset->compound);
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

void subset_name(const comm_request_t *request, char *text, size_t capacity)
{
    const subset_t *subset = request->operation.state;
    const groups_t *groups = request->requests->groups;

    snprintf(text, capacity, "%s of %d members, %s", words_term(groups, request->type->name), subset->size,
             words_tag(groups, request->tag).text);
    if (subset->compound.group)
        text_append(text, capacity, ", in %s", group_name(subset->compound.group).text);
}

static void describe(const comm_request_t *request, char *text, size_t capacity)
{
    subset_wait_t wait;

    subset_name(request, text, capacity);
    if (subset_get_wait(request, &wait))
        text_append(text, capacity, ", missing its %s", words_rank(wait.parent, wait.rank).text);
}

static const request_class_t subset_class = {.kind = REQUEST_COMPOUND, .name = "group creation", .describe = describe};

bool subset_get_wait(const comm_request_t *request, subset_wait_t *wait)
{
    const subset_t *subset =
        request->type == &subset_class && request->status == COMM_PENDING ? request->operation.state : NULL;

    if (!subset || !subset->compound.group || !subset->started)
        return false;
    *wait = (subset_wait_t){.id = subset->wire_tag, .parent = subset->compound.group, .rank = partner_of(subset)};
    return true;
}

void subset_start(comm_request_t *request, comm_group_t *parent, uint64_t tag, const int *ranks, int count,
                  comm_group_t **made)
{
    subset_t *subset = malloc(sizeof *subset + (size_t)count * sizeof(proc_t));
    int own = 0;

    request_begin(request, &subset_class, COMM_NO_RANK, tag);
    if (!subset) {
        request->source = parent->rank;
        request_fail(request, COMM_ERR_NO_MEMORY, "out of memory; the other members wait until this one calls again");
        return;
    }
    *subset = (subset_t){.compound.group = parent, .handle = made, .size = count};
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
    compound_attach(&subset->compound, request, run, end);
    run(&subset->compound.task);
}
