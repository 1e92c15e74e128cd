/* Completion in bulk. Each peer has a list of our accesses to it that have not ended, oldest first. */
#ifndef PROTO_RMA_FLUSH_H
#define PROTO_RMA_FLUSH_H

#include "proto/rma/state.h"

typedef struct {
    list_t link;
    uint64_t serial; /* 0 for one that will be started again once the peer is resolved, which stays in front */
} unflushed_t;

static inline void flush_enlist(rma_t *rma, peer_t *peer, unflushed_t *access, bool provisional)
{
    access->serial = provisional ? 0 : ++rma->serial;
    list_append(provisional ? peer->flush.pending.next : &peer->flush.pending, &access->link);
}

/* Takes over a pending request of the pool, for an access to that key. Its error goes to the next flush. */
void flush_adopt(rma_t *rma, const comm_key_t *key, comm_request_t *request);

/* Whether the accesses have ended that were pending at the first call, for which `*mark` is 0. */
bool flush_is_over(rma_t *rma, const comm_key_t *key, uint64_t *mark);
/* Then, its outcome. Failure sets the thread's error line. */
comm_status_t flush_outcome(rma_t *rma, const comm_key_t *key);

#endif
