/* What a comm_access_t does to a region's bytes, wherever they are mapped: at their owner, or at an origin on its node.
 */
#ifndef PROTO_RMA_UPDATE_H
#define PROTO_RMA_UPDATE_H

#include "coll/op/kernel.h"
#include "proto/memory/layout.h"
#include "proto/rma/blocks.h"
#include "proto/rma/key.h"

enum {
    UPDATE_FETCHES = 0x80 /* beside the flags of comm_access_t: it has a result */
};

/* As it travels. What the action has no use for is 0. */
typedef struct {
    uint8_t action, type, op, flags;
} update_code_t;

typedef struct {
    update_code_t code;
    size_t size;       /* of an element; 1 for a put or get, and 0 before the first update_select */
    size_t value_size; /* of the value in an unpadded pair; otherwise 0 */
    kernel_t kernel;   /* of COMM_ACCUMULATE */
} update_t;

/* Where an access has got to. */
typedef struct {
    cursor_t cursor;
    size_t done;
    layout_t operand, result;
    uint64_t expected;
} update_progress_t;

static inline bool update_is_atomic(update_code_t code)
{
    return code.action >= COMM_ACCUMULATE;
}

static inline bool update_writes(update_code_t code)
{
    return code.action != COMM_GET && code.action != COMM_FETCH;
}

static inline unsigned update_needs(update_code_t code)
{
    return (update_writes(code) ? COMM_ACCESS_WRITE : 0) | (code.flags & UPDATE_FETCHES ? COMM_ACCESS_READ : 0);
}

/* Whether it could meet a card's atomic on one word, with which it would not be atomic. */
static inline bool update_defies_card(update_code_t code, const region_key_t *key)
{
    return key->access & COMM_ACCESS_NIC_ATOMICS && (code.type == COMM_INT64 || code.type == COMM_UINT64);
}

/* The bytes of as many whole elements as `length` holds. */
static inline size_t update_whole(const update_t *update, size_t length)
{
    return LIKELY(!update->value_size) ? length & -update->size : length - length % update->size;
}

/* Whether it can have that many bytes. */
static inline bool update_takes(const update_t *update, size_t length)
{
    return update->code.action == COMM_COMPARE_SWAP ? length == update->size : update_whole(update, length) == length;
}

comm_status_t update_select_anew(update_t *update, update_code_t code);

/* Makes `update` that of the code. If the code makes no sense, sets the thread's error line. */
static inline comm_status_t update_select(update_t *update, update_code_t code)
{
    return LIKELY(update->size && memcmp(&update->code, &code, sizeof code) == 0) ? COMM_OK
                                                                                  : update_select_anew(update, code);
}

/* These two need the region's latch if the update is atomic. */

/* On `length` bytes in one piece, with operand and result in one piece too. */
void update_plain(const update_t *update, char *place, const void *operand, void *result, uint64_t expected,
                  size_t length);
/* On the next `length` bytes, which are whole elements. The runs' offsets count from `base`. */
void update_blocks(const update_t *update, char *base, update_progress_t *progress, size_t length);

#endif
