/*
 * News that every member has to hear: a failure or a revocation. Whoever hears it first tells the members at each
 * power-of-two distance, which makes it quick. Each also watches its next live member and passes all its news on to
 * it, which makes it certain however many die on the way.
 */
#ifndef PROTO_NEWS_H
#define PROTO_NEWS_H

#include "proto/group.h"

/* Tells of a peer that has just failed, if its fate concerns others. */
void news_spread_failure(peer_t *peer);
/* Asks `judge` to give up the first member that we have lost for a reason of our own, which others do not hear of. */
void news_accuse(const comm_group_t *group, peer_t *judge);
/* Tells of the revocation of a group, if there is any, as far as that has not been done. */
void news_spread_revocation(comm_group_t *group);
/* Makes sure that the next live member is watched, in our job and in each group that spans jobs. */
void news_keep_watch(engine_t *engine);

comm_status_t news_on_failure(peer_t *peer, const frame_t *frame, const void *body);
comm_status_t news_on_revocation(peer_t *peer, const frame_t *frame, const void *body);

#endif
