#include "proto/rma/update.h"

#include "base/error.h"

enum {
    STAGE = 4096,
    IN_PLACE_FROM = 256, /* shorter blocks are gathered, so that the kernel gets long arrays */
    PAIRS_AT_ONCE = 32
};

static size_t value_size_of(unsigned type)
{
    switch (type) {
    case COMM_INT16_INT:
        return sizeof(int16_t);
    case COMM_INT64_INT:
    case COMM_DOUBLE_INT:
        return sizeof(int64_t);
    case COMM_LONG_DOUBLE_INT:
        return sizeof(long double);
    default:
        return 0;
    }
}

comm_status_t update_select_anew(update_t *update, update_code_t code)
{
    update_t made = {.code = code, .size = kernel_type_size(code.type)};

    if (code.action > COMM_COMPARE_SWAP ||
        code.flags & ~(UPDATE_FETCHES | COMM_PAIRS_UNPADDED | COMM_AMONG_ACCUMULATES))
        return error_set(COMM_ERR_INVALID, "`action` or `flags` has a value that it cannot have");
    if (!made.size || (!update_is_atomic(code) && made.size != 1))
        return error_set(COMM_ERR_INVALID, "`type` is not a comm_type_t");
    if (code.action == COMM_COMPARE_SWAP && code.type > COMM_UINT64)
        return error_set(COMM_ERR_INVALID, "COMM_COMPARE_SWAP takes an integer, not %s", kernel_type_name(code.type));
    if (code.op > COMM_LXOR || code.op == COMM_AVG)
        return error_set(COMM_ERR_INVALID, "`op` must be a built-in operator, and not COMM_AVG");
    if (code.action == COMM_ACCUMULATE && kernel_select(code.type, code.op, &made.kernel) != COMM_OK)
        return COMM_ERR_INVALID;
    if (code.flags & COMM_PAIRS_UNPADDED && (made.value_size = value_size_of(code.type)))
        made.size = made.value_size + sizeof(int);
    if (update_is_atomic(code) && !(code.flags & COMM_AMONG_ACCUMULATES) && !made.value_size &&
        made.size <= sizeof(uint64_t))
        made.word_size = made.size;
    made.needs = update_needs(code);
    made.heeds = made.needs | (update_has_card_words(code) ? COMM_ACCESS_NIC_ATOMICS : 0);
    *update = made;
    return COMM_OK;
}

/* Copies pairs from one layout to the other. */
static void repad(const update_t *update, char *padded, char *unpadded, size_t count, bool unpadding)
{
    const size_t value = update->value_size;

    for (size_t i = 0; i < count; i++, padded += update->kernel.size, unpadded += update->size) {
        copy_block(padded, unpadded, value, unpadding);
        copy_block(padded + MAX(value, sizeof(int)), unpadded + value, sizeof(int), unpadding);
    }
}

static void combine_unpadded(const update_t *update, char *place, const char *operand, size_t length)
{
    char left[PAIRS_AT_ONCE * sizeof(comm_long_double_int_t)], right[sizeof left];

    for (size_t at = 0, count; at < length; at += count * update->size) {
        count = MIN((length - at) / update->size, (size_t)PAIRS_AT_ONCE);
        repad(update, left, (char *)operand + at, count, false);
        repad(update, right, place + at, count, false);
        kernel_apply(&update->kernel, left, right, count);
        repad(update, right, place + at, count, true);
    }
}

void update_combine_slowly(const update_t *update, void *place, const void *operand, size_t length)
{
    if (update->value_size)
        combine_unpadded(update, place, operand, length);
    else
        kernel_apply(&update->kernel, operand, place, length / update->size);
}

/* One aligned element, by the processor's atomics. The operand is read first, so the result may be in its place. */
#define UPDATE_WORD(T)                                                                                                 \
    static void update_##T(const update_t *update, void *place, const void *operand, void *result, uint64_t expected)  \
    {                                                                                                                  \
        const update_code_t code = update->code;                                                                       \
        _Atomic(T) *word = place;                                                                                      \
        T old = (T)expected, value = 0, changed;                                                                       \
                                                                                                                       \
        if (code.action != COMM_FETCH)                                                                                 \
            memcpy(&value, operand, sizeof value);                                                                     \
        if (code.action == COMM_FETCH) {                                                                               \
            old = atomic_load(word);                                                                                   \
        } else if (code.action == COMM_REPLACE) {                                                                      \
            old = atomic_exchange(word, value);                                                                        \
        } else if (code.action == COMM_COMPARE_SWAP) {                                                                 \
            atomic_compare_exchange_strong(word, &old, value);                                                         \
        } else if (code.op == COMM_SUM && code.type <= COMM_UINT64) {                                                  \
            old = atomic_fetch_add(word, value);                                                                       \
        } else {                                                                                                       \
            old = atomic_load_explicit(word, memory_order_relaxed);                                                    \
            do {                                                                                                       \
                changed = old;                                                                                         \
                update_combine(update, &changed, &value, sizeof value);                                                \
            } while (!atomic_compare_exchange_weak(word, &old, changed));                                              \
        }                                                                                                              \
        if (result)                                                                                                    \
            memcpy(result, &old, sizeof old);                                                                          \
    }

UPDATE_WORD(uint8_t)
UPDATE_WORD(uint16_t)
UPDATE_WORD(uint32_t)
UPDATE_WORD(uint64_t)

void update_word(const update_t *update, void *place, const void *operand, void *result, uint64_t expected)
{
    static __typeof__(&update_word) const words[] = {update_uint8_t, update_uint16_t, update_uint32_t, update_uint64_t};

    words[__builtin_ctzll(update->size)](update, place, operand, result, expected);
}

/* Where these bytes of the origin's data are, or are to be, in one piece. */
static char *piece_of(const layout_t *data, size_t offset, char *stage)
{
    return data->ops ? stage : data->length ? (char *)data->base + offset : NULL;
}

void update_blocks(const update_t *update, char *base, update_progress_t *progress, size_t length)
{
    _Alignas(CACHE_LINE) char stages[3][STAGE];
    const bool packed = progress->operand.ops || progress->result.ops;
    const size_t stage = update_whole(update, STAGE);

    for (size_t some; length; length -= some, progress->done += some) {
        const comm_blocks_t next = cursor_take(&(cursor_t[]){progress->cursor}[0], length);
        const bool in_place = next.length >= MIN(length, (size_t)IN_PLACE_FROM);
        char *operand = piece_of(&progress->operand, progress->done, stages[0]);
        char *result = piece_of(&progress->result, progress->done, stages[1]);

        some = in_place ? update_whole(update, next.length) : length;
        if (packed || !in_place)
            some = MIN(some, stage);
        if (progress->operand.ops)
            layout_read(&progress->operand, progress->done, operand, some);
        if (in_place) {
            cursor_take(&progress->cursor, some);
            update_plain(update, base + next.offset, operand, result, progress->expected, some);
        } else if (!update_is_atomic(update->code) || !operand) {
            cursor_copy(&progress->cursor, base, operand ? operand : result, some, !operand);
        } else {
            cursor_copy(&(cursor_t[]){progress->cursor}[0], base, stages[2], some, true);
            update_plain(update, stages[2], operand, result, progress->expected, some);
            cursor_copy(&progress->cursor, base, stages[2], some, false);
        }
        if (progress->result.ops)
            layout_write(&progress->result, progress->done, result, some);
    }
}
