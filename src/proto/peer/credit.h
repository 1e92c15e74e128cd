/*
 * Flow control. An eager message spends credit, which its receiver grants from one pool of COMM_UNEXPECTED_LIMIT
 * bytes and gets back once the message is received. A sender that runs short asks; only if the pool is dry do its
 * messages wait for their receives.
 */
#ifndef PROTO_PEER_CREDIT_H
#define PROTO_PEER_CREDIT_H

#include "proto/peer/peer.h"

/* Covers the record and the hash buckets of a message that is held. */
#define CREDIT_OVERHEAD ((size_t)320)

static inline size_t credit_cost(size_t length)
{
    return length + CREDIT_OVERHEAD;
}

/* Sets aside a first grant for every rank of the job, so that a first message needs no round trip. */
void credit_init(peers_t *peers);
/* For a new peer, and for one that has failed. */
void credit_open(peer_t *peer);
void credit_reclaim(peer_t *peer);
/* Grants more if the pool allows, and at least enough for `need`. */
void credit_top_up(peer_t *peer, size_t need);

/* A message has arrived within the peer's grant. Its cost returns to the pool now, or later if it is `held`. */
static ALWAYS_INLINE void credit_charge(peer_t *peer, size_t cost, bool held)
{
    peer->credit.granted -= cost;
    if (!held)
        peer->peers->credit.free += cost;
    if (UNLIKELY(peer->credit.granted < peer->credit.grant_below))
        credit_top_up(peer, 0);
}

/* Asks once, until there is an answer. */
void credit_ask(peer_t *peer, size_t need);

/* Takes the cost of holding `length` bytes straight from the pool, and returns it; 0 if the pool is dry. */
static inline size_t credit_borrow(peer_t *peer, size_t length)
{
    const size_t cost = credit_cost(length) <= peer->peers->credit.free ? credit_cost(length) : 0;

    peer->peers->credit.free -= cost;
    return cost;
}

/* A message that was held has been received. */
static inline void credit_release(peer_t *peer, size_t cost)
{
    peer->peers->credit.free += cost;
}

static ALWAYS_INLINE void credit_spend(peer_t *peer, size_t length)
{
    peer->credit.available -= credit_cost(length);
}

static inline void credit_receive(peer_t *peer, size_t grant)
{
    peer->credit.available += grant;
}

/* No send is queued any more. */
static inline void credit_on_drained(peer_t *peer)
{
    if (peer->credit.state == CREDIT_DRY)
        peer->credit.state = CREDIT_FLOWING;
}

#endif
