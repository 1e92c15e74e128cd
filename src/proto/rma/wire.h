/* An RMA request: an access to a region, as every path checks it, carries it and performs it: a copy, then perhaps one
 * atomic. */
#ifndef PROTO_RMA_WIRE_H
#define PROTO_RMA_WIRE_H

#include "proto/rma/key.h"

/* The values before these are those of comm_atomic_t. */
enum {
    RMA_COMPARE_SWAP = COMM_ATOMIC_SWAP + 1,
    RMA_NO_ATOMIC
};

typedef struct {
    uint64_t offset, length;          /* of the copy */
    uint64_t word, operand, expected; /* of the atomic; `word` is an offset */
    uint32_t atomic;
    uint32_t needs; /* COMM_ACCESS_READ alone for a get; with COMM_ACCESS_WRITE, it asks for the word's old value */
} rma_request_t;

/* The `kind` of a FRAME_RMA. Its `id` is the origin's slot, and a request's `value` is the region. Each request gets
 * one reply. */
typedef enum {
    RMA_REQUEST,     /* body: the request, and all the data of a put */
    RMA_REQUEST_RTS, /* body: the request of a long put, and an RTS */
    RMA_REQUEST_PUT, /* body: the offset and data of a put with no atomic, so that a short one is one cache line */
    RMA_REPLY,       /* `source` is the status and `value` the word's old value; body: all the data of a get */
    RMA_REPLY_RTS    /* body: an RTS, for a long get */
} rma_kind_t;

/* For a request that was just written. A load that spans two fields would wait for all stores before it, and so for the
 * cache lines of the last frame in a ring; `volatile` keeps the compiler from making one. */
static ALWAYS_INLINE void rma_request_copy(volatile rma_request_t *to, const volatile rma_request_t *from)
{
    to->offset = from->offset;
    to->length = from->length;
    to->word = from->word;
    to->operand = from->operand;
    to->expected = from->expected;
    to->atomic = from->atomic;
    to->needs = from->needs;
}

static inline bool rma_is_get(const rma_request_t *access)
{
    return access->needs == COMM_ACCESS_READ;
}

static inline bool rma_permitted(const rma_request_t *access, const region_key_t *key)
{
    return (access->needs & ~(uint32_t)key->access) == 0;
}

static inline bool rma_in_bounds(const rma_request_t *access, const region_key_t *key)
{
    return access->offset <= key->length && access->length <= key->length - access->offset &&
           (access->atomic == RMA_NO_ATOMIC || (access->word < key->length && key->length - access->word >= 8));
}

static inline bool rma_aligned(const rma_request_t *access, const region_key_t *key)
{
    return access->atomic == RMA_NO_ATOMIC || (access->word + key->skew) % 8 == 0;
}

static inline bool rma_allowed(const rma_request_t *access, const region_key_t *key)
{
    return rma_permitted(access, key) && rma_in_bounds(access, key) && rma_aligned(access, key);
}

/* Whether it has an atomic that the processor must leave to the owner's network card. */
static inline bool rma_needs_card(const rma_request_t *access, const region_key_t *key)
{
    return access->atomic != RMA_NO_ATOMIC && key->access & COMM_ACCESS_NIC_ATOMICS;
}

/* Returns the word's old value. Sequentially consistent, so whoever sees the change sees the copy before it. */
static ALWAYS_INLINE uint64_t rma_apply_atomic(const rma_request_t *access, char *base)
{
    if (access->atomic == RMA_NO_ATOMIC)
        return 0;
    _Atomic uint64_t *word = (_Atomic uint64_t *)(void *)(base + access->word);
    uint64_t old = access->expected;

    switch (access->atomic) {
    case COMM_ATOMIC_ADD:
        return atomic_fetch_add(word, access->operand);
    case COMM_ATOMIC_AND:
        return atomic_fetch_and(word, access->operand);
    case COMM_ATOMIC_OR:
        return atomic_fetch_or(word, access->operand);
    case COMM_ATOMIC_XOR:
        return atomic_fetch_xor(word, access->operand);
    case COMM_ATOMIC_SWAP:
        return atomic_exchange(word, access->operand);
    default:
        atomic_compare_exchange_strong(word, &old, access->operand);
        return old;
    }
}

#endif
