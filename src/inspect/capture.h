/* Fills in a snapshot from an engine. It only reads, and makes no contact with any peer. */
#ifndef INSPECT_CAPTURE_H
#define INSPECT_CAPTURE_H

#include "inspect/snapshot.h"
#include "proto/engine.h"

/* Starts the snapshot, as that of a rank that waits for nothing unless it is in finalize. */
void capture_engine(snapshot_t *snapshot, engine_t *engine);
/* Adds whom a pending request waits for, and any message that it only just misses. */
void capture_request(snapshot_t *snapshot, const comm_request_t *request);
/* Adds a wait for a region of that world rank, which is COMM_NO_RANK for another job's. */
void capture_owner(snapshot_t *snapshot, int owner);

#endif
