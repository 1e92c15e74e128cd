/* What a comm_access_t does to a region's bytes, wherever they are mapped: at their owner, or at an origin on its node.
 */
#ifndef PROTO_RMA_UPDATE_H
#define PROTO_RMA_UPDATE_H

#include "proto/memory/layout.h"
#include "proto/rma/blocks.h"
#include "proto/rma/key.h"
#include "reduce/kernel.h"

enum {
    UPDATE_FETCHES = 0x80 /* beside the flags of comm_access_t: it has a result */
};

/* As it travels. What the action has no use for is 0. */
typedef struct {
    uint8_t action, type, op, flags;
} update_code_t;

typedef struct {
    update_code_t code;
    uint32_t source[4];    /* see access_repeats; zeros match no accumulate */
    unsigned heeds, needs; /* a key allows it if, of the former bits in its `access`, it has just the latter */
    size_t size;           /* of an element; 1 for a put or get, and 0 before the first update_select */
    size_t value_size;     /* of the value in an unpadded pair; otherwise 0 */
    size_t word_size;      /* the length at which it takes the processor's atomics; otherwise 0 */
    kernel_t kernel;       /* of COMM_ACCUMULATE */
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
static inline bool update_has_card_words(update_code_t code)
{
    return code.type == COMM_INT64 || code.type == COMM_UINT64;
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

/* The parts of update_plain that are out of line. */
void update_word(const update_t *update, void *place, const void *operand, void *result, uint64_t expected);
void update_combine_slowly(const update_t *update, void *place, const void *operand, size_t length);

static ALWAYS_INLINE void update_combine(const update_t *update, void *place, const void *operand, size_t length)
{
    const kernel_t *kernel = &update->kernel;
    const size_t count = length >> __builtin_ctzll(update->size);

    if (UNLIKELY(kernel->finish))
        update_combine_slowly(update, place, operand, length);
    else if (update->code.type <= COMM_UINT64) /* reading the floating-point modes takes longer than a short sum */
        kernel->combine(place, operand, place, count, kernel);
    else
        kernel_combine(kernel, place, operand, place, count);
}

static ALWAYS_INLINE bool update_finds(const char *place, uint64_t expected, size_t length)
{
    uint64_t found = expected;

    copy_bytes(&found, place, MIN(length, sizeof found));
    return found == expected;
}

/* These two need the region's latch if the update is atomic. */

/* On `length` bytes in one piece, with operand and result in one piece too. */
static ALWAYS_INLINE void update_plain(const update_t *update, char *place, const void *operand, void *result,
                                       uint64_t expected, size_t length)
{
    const comm_action_t action = update->code.action;
    uint64_t old = 0;

    if (length == update->word_size && !((uintptr_t)place & (length - 1))) {
        update_word(update, place, operand, result, expected);
        return;
    }
    /* A short result waits here, since programs do fetch into the word that they add. */
    if (result)
        copy_bytes(length <= sizeof old ? &old : result, place, length);
    if (action == COMM_ACCUMULATE)
        update_combine(update, place, operand, length);
    else if (action == COMM_COMPARE_SWAP ? update_finds(place, expected, length) : update_writes(update->code))
        copy_bytes(place, operand, length);
    if (result && length <= sizeof old)
        copy_bytes(result, &old, length);
}

/* On the next `length` bytes, which are whole elements. The runs' offsets count from `base`. */
void update_blocks(const update_t *update, char *base, update_progress_t *progress, size_t length);

#endif
