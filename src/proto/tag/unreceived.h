/* Finalize's count of the program's messages that no receive took: those that were waiting, and those that come while
 * it lasts. Groups that were freed, revoked or struck by a failure are left out, since leftovers are expected there. */
#ifndef PROTO_TAG_UNRECEIVED_H
#define PROTO_TAG_UNRECEIVED_H

#include "proto/group/group.h"

/* Idle when zeroed. */
typedef struct {
    const groups_t *groups;
    map_t names; /* by id: the group_name_t of each group that counts */
    size_t count;
    char first[256];
} unreceived_t;

/* Before finalize frees the groups. */
void unreceived_begin(unreceived_t *unreceived, const groups_t *groups);
/* The frame of a message that is being dropped. */
COLD void unreceived_note(unreceived_t *unreceived, const frame_t *frame);
/* Warns if there were any. */
void unreceived_end(unreceived_t *unreceived, const log_t *log);

#endif
