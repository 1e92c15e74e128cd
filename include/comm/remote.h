/* Remote memory: expose a region, send its key in any message, let peers pull or push.
 * A key works in any context that shares a group with its owner, the owner's included.
 *
 * Buffers stay the caller's. The library uses one, `previous` too, until the blocking call returns or the request has
 * ended. Keys are copied. Accesses that are outstanding together take effect in any order.
 * Errors of every call that takes a key: COMM_ERR_PEER_FAILED, COMM_ERR_PEER_CLOSED (the owner is in finalize),
 * COMM_ERR_UNREACHABLE, COMM_ERR_LIMIT, and COMM_ERR_ACCESS for an access out of bounds, without permission, or with a
 * stale or corrupted key, which changes nothing. */
#ifndef COMM_REMOTE_H
#define COMM_REMOTE_H

#include <comm/request.h>

COMM_BEGIN_DECLS

enum {
    COMM_ACCESS_READ = 1,
    COMM_ACCESS_WRITE = 2,
    COMM_ACCESS_NIC_ATOMICS = 4, /* for comm_region_register */
    COMM_ACCESS_ANY_LANE = 8     /* for comm_region_map */
};

/* Plain bytes, free to copy. */
typedef struct {
    uint64_t opaque[8];
} comm_key_t;

typedef enum {
    COMM_ATOMIC_ADD,
    COMM_ATOMIC_AND,
    COMM_ATOMIC_OR,
    COMM_ATOMIC_XOR,
    COMM_ATOMIC_SWAP
} comm_atomic_t;

/* How a signal word compares, as unsigned, with the value awaited. */
typedef enum {
    COMM_UNTIL_EQUAL,
    COMM_UNTIL_NOT_EQUAL,
    COMM_UNTIL_AT_LEAST
} comm_until_t;

/* ---- The owner ---- */

/* `access` is what keys permit: reading, writing or both. The buffer must last until comm_region_deregister or
 * comm_finalize. If it is from comm_alloc, peers on this node reach it with no help from this process.
 * Adding COMM_ACCESS_NIC_ATOMICS lets an RDMA card do the region's atomics, the owner's too. They are then atomic among
 * themselves but not with the processor's own, and one whose lane fails under it is COMM_ERR_IO: applied once or not at
 * all. */
comm_status_t comm_region_register(comm_context_t *context, void *buffer, size_t length, unsigned access,
                                   comm_region_t **region);

/* For NULL, a key that gives COMM_ERR_ACCESS. */
comm_key_t comm_region_key(const comm_region_t *region);

/* Frees `region`. Once it returns no peer touches the buffer, and the key gives COMM_ERR_ACCESS; so do transfers that
 * were under way, which may be partial. It waits for a peer that is in the middle of a copy. */
comm_status_t comm_region_deregister(comm_region_t *region);

/* Waits until `word`, aligned and in one of this context's regions, compares with `value` as asked. `seen`, which may
 * be NULL, gets what it held then. The wait depends on no peer, so none's failure ends it. The request can be
 * canceled. Errors: COMM_ERR_CANCELED, COMM_ERR_LIMIT. */
comm_status_t comm_signal_wait(comm_context_t *context, const uint64_t *word, comm_until_t until, uint64_t value,
                               int timeout_ms, uint64_t *seen);
comm_status_t comm_isignal_wait(comm_context_t *context, const uint64_t *word, comm_until_t until, uint64_t value,
                                uint64_t *seen, comm_request_t **request);

/* ---- Holders of a key ---- */

/* Complete when the data is in place; a failed one may be partial. `buffer` must not overlap the bytes accessed. */
comm_status_t comm_put(comm_context_t *context, const comm_key_t *key, size_t offset, const void *buffer,
                       size_t length);
comm_status_t comm_iput(comm_context_t *context, const comm_key_t *key, size_t offset, const void *buffer,
                        size_t length, comm_request_t **request);
comm_status_t comm_get(comm_context_t *context, const comm_key_t *key, size_t offset, void *buffer, size_t length);
comm_status_t comm_iget(comm_context_t *context, const comm_key_t *key, size_t offset, void *buffer, size_t length,
                        comm_request_t **request);

/* Atomic among themselves and with the processor's own atomics. The word's address at its owner must be a multiple of
 * 8, or the call is COMM_ERR_INVALID. They need COMM_ACCESS_WRITE and, unless `previous` is NULL, COMM_ACCESS_READ. */
comm_status_t comm_atomic(comm_context_t *context, const comm_key_t *key, size_t offset, comm_atomic_t op,
                          uint64_t operand, uint64_t *previous);
comm_status_t comm_iatomic(comm_context_t *context, const comm_key_t *key, size_t offset, comm_atomic_t op,
                           uint64_t operand, uint64_t *previous, comm_request_t **request);
comm_status_t comm_compare_swap(comm_context_t *context, const comm_key_t *key, size_t offset, uint64_t expected,
                                uint64_t desired, uint64_t *previous);
comm_status_t comm_icompare_swap(comm_context_t *context, const comm_key_t *key, size_t offset, uint64_t expected,
                                 uint64_t desired, uint64_t *previous, comm_request_t **request);

/* A put, and then an atomic on the word at `signal_offset` of the same region. Whoever sees the signal sees all of
 * the data. */
comm_status_t comm_put_signal(comm_context_t *context, const comm_key_t *key, size_t offset, const void *buffer,
                              size_t length, size_t signal_offset, comm_atomic_t op, uint64_t operand);
comm_status_t comm_iput_signal(comm_context_t *context, const comm_key_t *key, size_t offset, const void *buffer,
                               size_t length, size_t signal_offset, comm_atomic_t op, uint64_t operand,
                               comm_request_t **request);

/* The address of a region in this process, for the loads and stores that `access` names. `length` may be NULL.
 * The memory stays mapped until comm_region_unmap or comm_finalize, even if its owner dies. But deregistration does
 * not know of the pointer: the program must stop using it before then. Stores through it wake no comm_signal_wait.
 * Regions in one comm_alloc buffer lie as far apart here as at their owner.
 * Errors: COMM_ERR_UNSUPPORTED unless the region is this context's, or is comm_alloc memory of a peer that it reaches
 * through shared memory; or, if `access` adds COMM_ACCESS_ANY_LANE, of any peer that could share memory with it. */
comm_status_t comm_region_map(comm_context_t *context, const comm_key_t *key, unsigned access, void **pointer,
                              size_t *length);
/* Once for each comm_region_map. */
comm_status_t comm_region_unmap(comm_context_t *context, void *pointer);

COMM_END_DECLS

#endif
