/*
 * Notices that every member has to hear: a failure or a revocation. Whoever hears one first tells the members at
 * doubling distances, which makes it quick. Each also watches its next live member, its successor, and passes all its
 * notices on to it, which makes it certain however many die on the way.
 */
#ifndef PROTO_FT_NOTICE_H
#define PROTO_FT_NOTICE_H

#include "proto/group/group.h"

typedef struct {
    groups_t *groups;
    int successor; /* how many ranks after us in our job it is */
} notices_t;

void notices_init(notices_t *notices, groups_t *groups);

/* Passes on a notice that has no successor to fall back on, such as a collective's, and so goes to more neighbours. */
void notice_spread(comm_group_t *group, const frame_t *frame, const void *body);
/* Tells of a peer that has just failed, if its fate concerns others. */
void notice_spread_failure(notices_t *notices, peer_t *peer);
/* Tells of the revocation of a group, if there is any, as far as that has not been done. */
void notice_spread_revocation(comm_group_t *group);
/* Asks `leader` to give up the first member that we have lost for a reason of our own, which others do not hear of. */
void notice_accuse(const comm_group_t *group, peer_t *leader);
/* Makes sure that the successor is watched, in our job and in each group that spans jobs. */
void notice_watch_successors(notices_t *notices);

#endif
