/* Notices peers that have died or fallen silent, in a periodic tick. */
#ifndef PROTO_LIVENESS_H
#define PROTO_LIVENESS_H

#include "proto/engine.h"

void liveness_start(engine_t *engine);
/* The time between ticks. Someone has to run the engine this often, or its peers hear nothing from it. */
nanos_t liveness_period(const engine_t *engine);
/* Whether the peer may have taken us for dead: we were stopped, or the way to it was silent, for long enough. */
bool liveness_out_of_touch(const peer_t *peer);

#endif
