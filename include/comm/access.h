/* More of remote memory: accesses in any layout, accumulates, completion in bulk, and locks.
 * What <comm/remote.h> says of buffers, keys and errors holds here too. */
#ifndef COMM_ACCESS_H
#define COMM_ACCESS_H

#include <comm/data.h>
#include <comm/reduction.h>
#include <comm/remote.h>

COMM_BEGIN_DECLS

/* What an access does to the region's bytes.
 *
 * All but the first two are accumulates. They work on elements, which need no alignment, and one context's take effect
 * in a region in the order started. On each element they are atomic with all that have the same element there.
 * One that has a single element of up to 8 bytes, aligned to its size, is also atomic with comm_atomic and with the
 * processor's own atomics. The processor does them all, so 64-bit integers give COMM_ERR_UNSUPPORTED in a region whose
 * atomics are a card's; use comm_atomic there. */
typedef enum {
    COMM_PUT,
    COMM_GET,
    COMM_ACCUMULATE,  /* element = operand op element */
    COMM_REPLACE,     /* element = operand */
    COMM_FETCH,       /* changes nothing */
    COMM_COMPARE_SWAP /* replaces one integer, if it equals `expected` */
} comm_action_t;

/* `count` blocks of `length` bytes: the first at `offset`, and each `stride` bytes after the one before. */
typedef struct {
    ptrdiff_t offset;
    size_t length, count;
    ptrdiff_t stride;
} comm_blocks_t;

enum {
    COMM_PAIRS_UNPADDED = 1,   /* a padded pair is its value and then its int, with nothing between or after */
    COMM_AMONG_ACCUMULATES = 2 /* even a single element is atomic only with other accumulates, which is quicker */
};

/* Zero it, and set what the action needs. Calls copy it, and its list of blocks. */
typedef struct {
    comm_action_t action;
    comm_type_t type; /* of an accumulate */
    comm_op_t op;     /* of COMM_ACCUMULATE: a built-in one, and not COMM_AVG */
    unsigned flags;

    /* The bytes in the region: one piece at `offset`, or else the listed blocks in order, whose offsets count from
     * there. An element may span blocks. Blocks that are written must not overlap. */
    size_t offset;
    const comm_blocks_t *blocks;
    size_t block_count;

    /* Each is as long as those bytes, or has no length if it is not used. */
    comm_data_t operand; /* not for COMM_GET and COMM_FETCH */
    comm_data_t result;  /* gets the bytes as they were; not for COMM_PUT, and optional where there is an operand */
    uint64_t expected;   /* only as many low bits count as the type has */
    uint64_t reserved[3];
} comm_access_t;

/* Complete when it has taken effect and `result` is written. One that fails may be partial, but no element is ever
 * changed twice. Changing the region needs COMM_ACCESS_WRITE, and a result COMM_ACCESS_READ. */
comm_status_t comm_access(comm_context_t *context, const comm_key_t *key, const comm_access_t *access);
/* `request` may be NULL. Then comm_flush completes the access, and gives any error that a request would have had. */
comm_status_t comm_iaccess(comm_context_t *context, const comm_key_t *key, const comm_access_t *access,
                           comm_request_t **request);

/* Waits until every put, get, atomic and access has ended that this context has started on any region of the key's
 * owner. Gives the first error, since the last flush, among those without a request. */
comm_status_t comm_flush(comm_context_t *context, const comm_key_t *key);

typedef enum {
    COMM_LOCK_SHARED,
    COMM_LOCK_EXCLUSIVE
} comm_lock_t;

/* Each region has one lock, which holds up only others who ask for it. Those who have to wait get it in the order in
 * which they asked. It belongs to the context, any thread of which may unlock it, and is not recursive.
 * Errors: COMM_ERR_PEER_FAILED or COMM_ERR_PEER_CLOSED also if a holder that is in the way has failed or finalized. */
comm_status_t comm_lock(comm_context_t *context, const comm_key_t *key, comm_lock_t mode);
/* Once for each comm_lock. It neither waits nor completes any access. */
comm_status_t comm_unlock(comm_context_t *context, const comm_key_t *key);

COMM_END_DECLS

#endif
