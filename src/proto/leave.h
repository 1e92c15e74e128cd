/*
 * Finalize: a barrier that survives failures. A rank at stage k + 1 knows that the 2^k ranks from itself on have
 * left or failed, and tells each peer it has, or gets later, of every stage it reaches. Where a rank has failed, the
 * others look past it to the ranks that it would have vouched for.
 */
#ifndef PROTO_LEAVE_H
#define PROTO_LEAVE_H

#include "proto/peer.h"

/* How long to stay for the last acknowledgements. Without them a peer finds us gone, which serves as well. */
#define LEAVE_LINGER (200 * MILLISECOND)

/* Frees every group and starts the barrier. */
void leave_begin(engine_t *engine);
/* Whether all ranks are known to have left or failed. */
bool leave_complete(const engine_t *engine);
/* Whether the engine may be destroyed without anyone missing it. */
bool leave_done(engine_t *engine);
/* Moves on as far as the news allows, if we are leaving. */
void leave_advance(engine_t *engine);
/* Tells a newly opened peer our stage, if we are leaving. */
void leave_greet(peer_t *peer);
comm_status_t leave_on_frame(peer_t *peer, const frame_t *frame, const void *body);

#endif
