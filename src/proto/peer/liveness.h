/*
 * The one detector of silence: a periodic tick that asks channels whether their peers were heard. A channel rests,
 * at no cost, unless it has work of its own or its peer is watched.
 */
#ifndef PROTO_PEER_LIVENESS_H
#define PROTO_PEER_LIVENESS_H

#include "proto/peer/peer.h"

void liveness_init(peers_t *peers);
void liveness_start(peers_t *peers);
/* Keeps up heartbeats with the peer for a little longer than until the next survey. */
void liveness_watch(peer_t *peer);
/* Gives its channel ticks: it has just been opened, or has work. */
void liveness_wake(peer_t *peer);
/* Its channel is about to be closed. */
void liveness_on_closed(peer_t *peer);
/* Someone has to run the engine this often, or its peers hear nothing from it. Ticks may come sooner. */
nanos_t liveness_period(const env_t *env);
/* Whether the peer may have taken us for dead: we were stopped, or the way to it was silent, for long enough. */
bool liveness_out_of_touch(const peer_t *peer);

static inline void liveness_on_connected(peer_t *peer)
{
    peer->liveness.connected = true;
}

#endif
