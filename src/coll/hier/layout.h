/*
 * The shape of a group's tree. At each level the members that are left form teams, by shared cache, NUMA node, package
 * and host in turn, and only each team's first member goes on. Every member works this out from the same facts.
 */
#ifndef COLL_HIER_LAYOUT_H
#define COLL_HIER_LAYOUT_H

#include "coll/shm/slots.h"
#include "transport/os/topology.h"

enum {
    LAYOUT_LEVELS = 8,
    LAYOUT_UNSPLIT = 16 /* so many members of a host are quicker as one team than in two levels */
};

/* It crosses the wire as it is. */
typedef struct {
    uint64_t host; /* equal for members that can share memory, and 0 for one that shares none */
    uint32_t domains[TOPOLOGY_LEVELS], unused;
} location_t;

typedef struct {
    int size, rank;
    int members[SLOTS_MEMBERS]; /* ranks in the group, in order */
} layout_team_t;

typedef struct {
    bool one_team;    /* the whole group can also run as a single team */
    bool keeps_order; /* reducing level by level is the order of algorithm.h */
    int levels;       /* below the top */
    int depth;        /* how many of them we are in */
    layout_team_t teams[LAYOUT_LEVELS];

    /* The top: the members that are left after the last level. */
    bool top_is_team; /* else they use messages */
    int top_size;
    int *top;    /* ranks in the group */
    int *top_of; /* for each member: the index in `top` of the one above it */
} tree_layout_t;

/* False when out of memory. Either way the layout is to be destroyed. */
bool tree_layout_make(tree_layout_t *layout, const location_t *locations, int size, int rank);
void tree_layout_destroy(tree_layout_t *layout);

#endif
