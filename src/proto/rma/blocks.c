#include "proto/rma/blocks.h"

#include "base/copy.h"

void cursor_copy(cursor_t *cursor, char *base, char *packed, size_t length, bool gathering)
{
    while (length) {
        const comm_blocks_t piece = cursor_take(cursor, length);

        if (gathering)
            copy_strided(base + piece.offset, piece.stride, packed, piece.length, piece.count, true);
        else
            copy_strided(base + piece.offset, piece.stride, packed, piece.length, piece.count, false);
        packed += piece.length * piece.count;
        length -= piece.length * piece.count;
    }
}

bool blocks_add_up(const comm_blocks_t *runs, size_t count, size_t length)
{
    for (size_t i = 0, bytes; i < count; i++)
        if (__builtin_mul_overflow(runs[i].length, runs[i].count, &bytes) ||
            __builtin_sub_overflow(length, bytes, &length))
            return false;
    return length == 0;
}

static bool run_fits(const comm_blocks_t *run, size_t offset, size_t size)
{
    size_t first, last;
    ptrdiff_t span;

    return !__builtin_add_overflow(offset, run->offset, &first) &&
           !__builtin_mul_overflow(run->count - 1, run->stride, &span) && !__builtin_add_overflow(first, span, &last) &&
           run->length <= size && MAX(first, last) <= size - run->length;
}

bool blocks_fit(const comm_blocks_t *runs, size_t count, size_t offset, size_t size)
{
    for (size_t i = 0; i < count; i++)
        if (runs[i].length && runs[i].count && !run_fits(&runs[i], offset, size))
            return false;
    return offset <= PTRDIFF_MAX;
}
