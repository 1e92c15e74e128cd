/* The one detector of silence: a periodic tick that asks each channel whether its peer was heard. */
#ifndef PROTO_PEER_LIVENESS_H
#define PROTO_PEER_LIVENESS_H

#include "proto/peer/peer.h"

void liveness_start(peers_t *peers);
/* Someone has to run the engine this often, or its peers hear nothing from it. Ticks may come sooner. */
nanos_t liveness_period(const env_t *env);
/* Whether the peer may have taken us for dead: we were stopped, or the way to it was silent, for long enough. */
bool liveness_out_of_touch(const peer_t *peer);

static inline void liveness_on_connected(peer_t *peer)
{
    peer->liveness.connected = true;
}

#endif
