/* Groups made from groups. `request` has been through request_init, and the handle is written when it succeeds. */
#ifndef COLL_DERIVED_SPLIT_H
#define COLL_DERIVED_SPLIT_H

#include "coll/sched/call.h"
#include "proto/engine.h"

/* The colour of a member that joins no group. */
#define SPLIT_NO_COLOR UINT64_MAX

void split_start(comm_request_t *request, comm_group_t *group, uint64_t color, int key, comm_group_t **part);
/* A dup, on its own or as the first step of another call. */
void split_start_copy(comm_request_t *request, comm_group_t *group, coll_purpose_t purpose, comm_group_t **copy);

/* Equal for the processes of one node, of whatever job, and unlike any colour that the program can give. */
static inline uint64_t split_node_color(const engine_t *engine)
{
    return hash_mix(0, engine->env.host->id) >> 2 | UINT64_C(1) << 63;
}

#endif
