/*
 * The aggregation tree, the provider on shared memory. A group that is one team (team.h) runs its calls there. In a
 * layout of several levels (layout.h), a call goes up to each team's leader, runs among the members at the top, and
 * comes down again.
 */
#ifndef COLL_HIER_TREE_H
#define COLL_HIER_TREE_H

#include "coll/hier/layout.h"
#include "coll/hier/team.h"

extern const provider_t tree_provider;

#endif
