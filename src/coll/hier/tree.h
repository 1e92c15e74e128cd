/*
 * The aggregation tree, the first provider. The members of a group form teams that share memory (slots.h). A group
 * that is one team runs its calls there. Otherwise a call goes up to one leader in each team, across the leaders by
 * point-to-point messages, and down again.
 */
#ifndef COLL_HIER_TREE_H
#define COLL_HIER_TREE_H

#include "coll/exec/provider.h"
#include "coll/shm/slots.h"

/* Who is in which team. Teams are numbered in the order of their first members. */
typedef struct {
    int teams;
    bool keeps_order; /* reducing in teams and then across them is the order of algorithm.h */
    int *team_of;     /* for each member */
    int *leaders;     /* for each team */
    int size, rank;   /* of our own team, and in it */
    int members[SLOTS_MEMBERS];
} tree_layout_t;

typedef enum {
    TREE_LOCATING, /* while opening: who shares memory with whom */
    TREE_NAMING,   /* where the team's segment is */
    TREE_VOTING,   /* whether all have theirs */
    TREE_UP,
    TREE_ACROSS,
    TREE_DOWN
} tree_stage_t;

typedef struct {
    provider_pool_t *pool;
    executor_t *executor;
    host_t *host;
    tree_layout_t layout;
    slots_t slots;
    tree_stage_t stage;
    bool in_slots; /* the running call waits there */

    /* A call over several teams. */
    const coll_call_t *call;
    coll_call_t in_team;   /* the part of it that is in the slots */
    size_t offset, length; /* of the segment under way */
    int leader;            /* our team's, as a rank in it */
    int root_team, displaced;
    scratch_t *scratch;

    segment_t segment;
    bool charged; /* to the quota */
    uint64_t name;
    uint8_t vote;
    kernel_t voting;
    uint64_t hosts[]; /* one for each member */
} tree_t;

/* `hosts` has a value for each member: equal for those that can share memory, and 0 for one that shares none.
 * False when out of memory. Either way the layout is to be destroyed. */
bool tree_layout_make(tree_layout_t *layout, const uint64_t *hosts, int size, int rank);
void tree_layout_destroy(tree_layout_t *layout);

advance_t tree_open(provider_pool_t *pool, executor_t *executor, void **self);
/* The layout that opening would find if every member had the quota. As tree_layout_make. */
bool tree_forecast(tree_layout_t *layout, const provider_pool_t *pool, const comm_group_t *group);
void tree_close(void *self);

extern const provider_t tree_provider;

#endif
