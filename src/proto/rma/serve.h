/* The owner's side of segments; see segment.h. */
#ifndef PROTO_RMA_SERVE_H
#define PROTO_RMA_SERVE_H

#include "proto/rma/state.h"

void serve_open(rma_peer_t *origin);
void serve_close(rma_peer_t *origin);
comm_status_t serve_segment(rma_t *rma, peer_t *peer, const frame_t *frame, const void *body);

#endif
