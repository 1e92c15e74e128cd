/*
 * Each member makes its new group before the collective, so no frame can come before its group. One that cannot make
 * it still takes part and says so: the call then fails at every member, and the parent stays usable.
 */
#include "coll/derived/split.h"

#include <stdlib.h>

#include "coll/derived/compound.h"

/* What a member tells the others. */
typedef struct {
    uint64_t color;
    int32_t key;
    int32_t rank; /* in the parent; or, if it could not make its group, the status, which is negative */
} entry_t;

typedef struct {
    compound_t compound;
    comm_group_t **handle;
    comm_int32_loc_t worst; /* a status and the lowest rank that has it */
    entry_t entries[];      /* of a split: one a member */
} split_t;

static const request_class_t split_class = {.kind = REQUEST_COMPOUND, .name = "split", .describe = compound_describe};
static const request_class_t dup_class = {.kind = REQUEST_COMPOUND, .name = "dup", .describe = compound_describe};

static comm_status_t fail_member(split_t *split, int rank, comm_status_t status)
{
    split->compound.request->source = rank;
    if (status == COMM_ERR_LIMIT)
        return error_set(status, "that rank has %d groups already; free some", LIMIT_GROUPS);
    return error_set(COMM_ERR_NO_MEMORY, "that rank is out of memory for a group");
}

/* If this fails, the group is freed, and the others find it closed as soon as they need us. */
static comm_status_t finish_group(split_t *split, const proc_t *procs, int size)
{
    comm_status_t status = group_set_members(split->compound.new_group, procs, size);

    if (status == COMM_OK) {
        *split->handle = split->compound.new_group;
        split->compound.new_group = NULL;
    }
    return status;
}

static int compare_entries(const void *left, const void *right)
{
    const entry_t *a = left, *b = right;

    return a->key != b->key ? (a->key > b->key) - (a->key < b->key) : a->rank - b->rank;
}

static comm_status_t conclude_split(compound_t *compound)
{
    split_t *split = CONTAINER_OF(compound, split_t, compound);
    const comm_group_t *parent = compound->group;
    entry_t *entries = split->entries;
    uint64_t color = entries[parent->rank].color;
    size_t size = 0;

    for (int rank = 0; rank < parent->size; rank++) {
        if (entries[rank].rank != rank)
            return fail_member(split, rank, (comm_status_t)entries[rank].rank);
        if (entries[rank].color == color)
            entries[size++] = entries[rank];
    }
    if (color == SPLIT_NO_COLOR) {
        *split->handle = NULL;
        return COMM_OK;
    }
    qsort(entries, size, sizeof(*entries), compare_entries);
    /* Each member's process takes the place of its entry, so nothing here needs memory. */
    _Static_assert(sizeof(proc_t) == sizeof(entry_t), "they share an array");
    for (size_t i = 0; i < size; i++) {
        proc_t proc = group_proc(parent, entries[i].rank);

        memcpy(&entries[i], &proc, sizeof(proc));
    }
    return finish_group(split, (const void *)entries, (int)size);
}

static comm_status_t conclude_dup(compound_t *compound)
{
    split_t *split = CONTAINER_OF(compound, split_t, compound);

    if (split->worst.value != COMM_OK)
        return fail_member(split, split->worst.location, (comm_status_t)split->worst.value);
    return finish_group(split, compound->group->procs, compound->group->size);
}

/* NULL when out of memory. Otherwise `worst` says whether the group could be made. */
static split_t *prepare(comm_group_t *group, group_origin_t origin, uint64_t color, size_t entries,
                        comm_group_t **handle)
{
    uint64_t id = group_derive_id(group->id, origin, group->creations++, color);
    split_t *split = calloc(1, sizeof(*split) + entries * sizeof(entry_t));

    if (!split)
        return NULL;
    split->compound.group = group;
    split->compound.conclude = origin == GROUP_DUP ? conclude_dup : conclude_split;
    split->handle = handle;
    split->worst.location = group->rank;
    if (color != SPLIT_NO_COLOR)
        split->worst.value = group_create(&group->engine->groups, id, &split->compound.new_group);
    return split;
}

void split_start(comm_request_t *request, comm_group_t *group, uint64_t color, int key, comm_group_t **part)
{
    split_t *split = prepare(group, GROUP_SPLIT, color, (size_t)group->size, part);

    request_begin(request, &split_class, COMM_NO_RANK, 0);
    if (!split) {
        coll_refuse(request, group);
        return;
    }
    entry_t *own = &split->entries[group->rank];
    *own = (entry_t){color, key, split->worst.value == COMM_OK ? group->rank : split->worst.value};
    compound_start(&split->compound, request,
                   &(coll_call_t){.kind = COLL_ALLGATHER,
                                  .purpose = COLL_FOR_SPLIT,
                                  .in = own,
                                  .out = split->entries,
                                  .length = sizeof(*own)});
}

void split_start_copy(comm_request_t *request, comm_group_t *group, coll_purpose_t purpose, comm_group_t **copy)
{
    split_t *split = prepare(group, GROUP_DUP, 0, 0, copy);
    kernel_t kernel;

    request_begin(request, &dup_class, COMM_NO_RANK, 0);
    if (!split) {
        coll_refuse(request, group);
        return;
    }
    (void)kernel_select(COMM_INT32_LOC, COMM_MINLOC, &kernel);
    compound_start(&split->compound, request,
                   &(coll_call_t){.kind = COLL_ALLREDUCE,
                                  .purpose = purpose,
                                  .in = &split->worst,
                                  .out = &split->worst,
                                  .length = sizeof(split->worst),
                                  .kernel = &kernel});
}
