/* An access to a region, as every path checks it, carries it and performs it: a copy, then perhaps one atomic. */
#ifndef PROTO_RMA_ORDER_H
#define PROTO_RMA_ORDER_H

#include "proto/region_key.h"

/* The values before these are those of comm_atomic_t. */
enum {
    CHANGE_COMPARE_SWAP = COMM_ATOMIC_SWAP + 1,
    CHANGE_NONE
};

typedef struct {
    uint64_t offset, length;          /* of the copy */
    uint64_t word, operand, expected; /* of the atomic; `word` is an offset */
    uint32_t change;
    uint32_t needs; /* COMM_ACCESS_READ alone for a get; with COMM_ACCESS_WRITE, it asks for the word's old value */
} rma_order_t;

/* The `kind` of a FRAME_RMA. Its `id` is the origin's slot, and an order's `value` is the region. Each order gets
 * one answer. */
typedef enum {
    RMA_ORDER,       /* body: the order, and all the data of a put */
    RMA_ORDER_OFFER, /* body: the order of a long put, and a bulk offer */
    RMA_ANSWER,      /* `source` is the status and `value` the word's old value; body: all the data of a get */
    RMA_ANSWER_OFFER /* body: a bulk offer, for a long get */
} rma_kind_t;

/* For an order that was just written. A load that spans two fields would wait for all stores before it, and so for the
 * cache lines of the last frame in a ring; `volatile` keeps the compiler from making one. */
static ALWAYS_INLINE void order_copy(volatile rma_order_t *to, const volatile rma_order_t *from)
{
    to->offset = from->offset;
    to->length = from->length;
    to->word = from->word;
    to->operand = from->operand;
    to->expected = from->expected;
    to->change = from->change;
    to->needs = from->needs;
}

static inline bool order_is_get(const rma_order_t *order)
{
    return order->needs == COMM_ACCESS_READ;
}

static inline bool order_permitted(const rma_order_t *order, const region_key_t *key)
{
    return (order->needs & ~(uint32_t)key->access) == 0;
}

static inline bool order_in_bounds(const rma_order_t *order, const region_key_t *key)
{
    return order->offset <= key->length && order->length <= key->length - order->offset &&
           (order->change == CHANGE_NONE || (order->word < key->length && key->length - order->word >= 8));
}

static inline bool order_aligned(const rma_order_t *order, const region_key_t *key)
{
    return order->change == CHANGE_NONE || (order->word + key->skew) % 8 == 0;
}

static inline bool order_allowed(const rma_order_t *order, const region_key_t *key)
{
    return order_permitted(order, key) && order_in_bounds(order, key) && order_aligned(order, key);
}

/* Returns the word's old value. Sequentially consistent, so whoever sees the change sees the copy before it. */
static ALWAYS_INLINE uint64_t order_change(const rma_order_t *order, char *base)
{
    if (order->change == CHANGE_NONE)
        return 0;
    _Atomic uint64_t *word = (_Atomic uint64_t *)(void *)(base + order->word);
    uint64_t old = order->expected;

    switch (order->change) {
    case COMM_ATOMIC_ADD:
        return atomic_fetch_add(word, order->operand);
    case COMM_ATOMIC_AND:
        return atomic_fetch_and(word, order->operand);
    case COMM_ATOMIC_OR:
        return atomic_fetch_or(word, order->operand);
    case COMM_ATOMIC_XOR:
        return atomic_fetch_xor(word, order->operand);
    case COMM_ATOMIC_SWAP:
        return atomic_exchange(word, order->operand);
    default:
        atomic_compare_exchange_strong(word, &old, order->operand);
        return old;
    }
}

#endif
