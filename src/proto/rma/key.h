/* What a comm_key_t holds. With it a peer can check an access, and find the region's owner and shared record. */
#ifndef PROTO_RMA_KEY_H
#define PROTO_RMA_KEY_H

#include <comm/remote.h>
#include <stdatomic.h>
#include <string.h>

#include "proto/memory/heap.h"

/* Region ids are random, never reused, and neither of these. */
enum {
    REGION_REVOKED,
    REGION_CLOSED /* by finalize */
};

enum {
    REGION_READERS = 14 /* so many share its lock without asking the owner */
};

/* Lies in the owner's heap, and stays a record for as long as that lasts, so a stale key may still read it. */
typedef struct {
    _Atomic uint64_t id;
    heap_place_t place; /* of the buffer */
    uint64_t before_latch[4];
    _Atomic uint64_t latch; /* see latch.h; apart from `id`, which every access reads */
    uint64_t after_latch[7];
    _Atomic uint64_t gate, writer, readers[REGION_READERS]; /* see lock.h */
} region_record_t;

typedef struct {
    uint64_t job;
    int32_t rank;
    uint16_t access; /* with COMM_ACCESS_NIC_ATOMICS only if a card does them */
    uint16_t skew;   /* the buffer's address modulo 8 */
    uint64_t id, length;
    heap_place_t record; /* its offset is 0 unless the buffer is in the heap */
    uint64_t check;
} region_key_t;

_Static_assert(sizeof(region_key_t) == sizeof(comm_key_t), "a key has no padding");

/* Each step is a bijection, so damage to any one word always shows. */
static inline uint64_t region_key_check(const region_key_t *key)
{
    uint64_t words[offsetof(region_key_t, check) / sizeof(uint64_t)];
    uint64_t check = 0;

    memcpy(words, key, sizeof words);
    for (size_t i = 0; i < COUNT_OF(words); i++)
        check = hash_mix(check, words[i]);
    return check;
}

static inline region_key_t region_key_read(const comm_key_t *bytes)
{
    region_key_t key;

    memcpy(&key, bytes, sizeof key);
    return key;
}

#endif
