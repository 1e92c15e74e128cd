/*
 * Flow control. An eager message spends credit, which its receiver grants from one pool of COMM_UNEXPECTED_LIMIT
 * bytes and gets back once the message is received. A sender that runs short asks; only if the pool is dry do its
 * messages wait for their receives.
 */
#ifndef PROTO_CREDIT_H
#define PROTO_CREDIT_H

#include "proto/peer.h"

/* Covers the record and the hash buckets of a message that is held. */
#define CREDIT_OVERHEAD ((size_t)320)

static inline size_t credit_cost(size_t length)
{
    return length + CREDIT_OVERHEAD;
}

/* Sets aside a first grant for every rank of the job, so that a first message needs no round trip. */
void credit_init(engine_t *engine, int ranks);
/* Grants more if the pool allows, and at least enough for `need`. */
void credit_top_up(peer_t *peer, size_t need);

/* A message has arrived within the peer's grant. Its cost returns to the pool now, or later if it is `held`. */
static ALWAYS_INLINE void credit_charge(peer_t *peer, size_t cost, bool held)
{
    peer->granted -= cost;
    if (!held)
        peer->engine->credit_free += cost;
    if (UNLIKELY(peer->granted < peer->grant_below))
        credit_top_up(peer, 0);
}

/* Asks once, until there is an answer. */
void credit_ask(peer_t *peer, size_t need);
comm_status_t credit_on_ask(peer_t *peer, const frame_t *frame, const void *body);
comm_status_t credit_on_grant(peer_t *peer, const frame_t *frame, const void *body);

#endif
