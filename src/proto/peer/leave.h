/*
 * Finalize: a barrier that survives failures. A rank at stage k + 1 knows that the 2^k ranks from itself on have
 * left or failed, and tells each peer it has, or gets later, of every stage it reaches. Where a rank has failed, the
 * others look past it to the ranks that it would have vouched for.
 */
#ifndef PROTO_PEER_LEAVE_H
#define PROTO_PEER_LEAVE_H

#include "proto/peer/peer.h"

/* How long to stay for the last acknowledgements. Without them a peer finds us gone, which serves as well. */
#define LEAVE_LINGER (200 * MILLISECOND)

void leave_init(peers_t *peers);
/* Starts the barrier. */
void leave_begin(peers_t *peers);
/* Whether all ranks are known to have left or failed. */
bool leave_complete(const peers_t *peers);
/* Whether the engine may be destroyed without anyone missing it. */
bool leave_done(peers_t *peers);
/* Moves on as far as what is known allows, if we are leaving. */
void leave_advance(peers_t *peers);
/* Tells a newly opened peer our stage, if we are leaving. */
void leave_greet(peer_t *peer);
/* Skips the rest of the barrier, so that losing the peers sets nothing off. */
void leave_abandon(peers_t *peers);
/* Treats the peer as one that has left, whether or not it has said so. */
void leave_assume(peer_t *peer);

#endif
