#include "mpi/io/window.h"

#include "mpi/io/posix.h"

enum {
    WORD_BITS = 64,
    READ_GAP = 4 * KIB /* copying a longer hole costs more than another call */
};

static void copy_share(const comm_data_t *data, size_t offset, char *packed, size_t length, bool packing)
{
    const share_t *share = data->arg;
    const piece_t *piece = share->pieces;

    for (size_t left = share->count; left > 1; left -= left / 2)
        piece += piece[left / 2].start <= offset ? left / 2 : 0;
    for (size_t skip = offset - piece->start; length; piece++, skip = 0) {
        const nest_t nest = {piece->offset, piece->count, piece->stride, piece->length, NULL};
        const size_t part = MIN(length, nest_size(&nest) - skip);
        if (packing)
            nest_pack(&nest, data->base, skip, packed, part);
        else
            nest_unpack(&nest, data->base, skip, packed, part);
        packed += part;
        length -= part;
    }
}

static void pack_share(const comm_data_t *data, size_t offset, void *to, size_t length)
{
    copy_share(data, offset, to, length, true);
}

static void unpack_share(const comm_data_t *data, size_t offset, const void *from, size_t length)
{
    copy_share(data, offset, (char *)from, length, false);
}

const comm_packer_t share_packer = {pack_share, unpack_share};

bool window_allocate(window_buffer_t *window, size_t size)
{
    if (!window->bytes)
        window->bytes = aligned_alloc(CACHE_LINE, round_up(size, CACHE_LINE));
    if (!window->marks)
        window->marks = malloc((size / WORD_BITS + 1) * sizeof *window->marks);
    return window->bytes && window->marks;
}

void window_free(window_buffer_t *window)
{
    free(window->bytes);
    free(window->marks);
    *window = (window_buffer_t){0};
}

static size_t end_of(const piece_t *piece)
{
    return piece->offset + (size_t)(piece->count - 1) * piece->stride + piece->length;
}

static inline void mark(uint64_t *marks, size_t start, size_t end)
{
    const size_t first = start / WORD_BITS, last = (end - 1) / WORD_BITS;
    const uint64_t head = UINT64_MAX << start % WORD_BITS, tail = UINT64_MAX >> -end % WORD_BITS;

    if (first == last) {
        marks[first] |= head & tail;
        return;
    }
    marks[first] |= head;
    for (size_t word = first + 1; word < last; word++)
        marks[word] = UINT64_MAX;
    marks[last] |= tail;
}

/* Holes of up to `gap` bytes may be marked too. */
static void mark_piece(uint64_t *marks, piece_t piece, size_t gap)
{
    if (piece.count == 1 || piece.stride - piece.length <= gap) {
        mark(marks, piece.offset, end_of(&piece));
        return;
    }
    for (size_t start = piece.offset; piece.count--; start += piece.stride)
        mark(marks, start, start + piece.length);
}

/* The first byte from `at` on that is marked, or that is not; or `end`. */
static size_t find(const uint64_t *marks, size_t at, size_t end, bool marked)
{
    const uint64_t flip = marked ? 0 : UINT64_MAX;

    for (; at < end; at += WORD_BITS - at % WORD_BITS) {
        const uint64_t bits = (marks[at / WORD_BITS] ^ flip) >> at % WORD_BITS;
        if (bits)
            return MIN(at + (size_t)__builtin_ctzll(bits), end);
    }
    return end;
}

int window_move(const window_buffer_t *window, file_t *file, bool writing, MPI_Offset start, const piece_t *pieces,
                size_t count, MPI_Offset *limit)
{
    const size_t gap = writing ? 0 : READ_GAP;
    size_t low = pieces->offset, high = low;

    for (size_t i = 0; i < count; i++) {
        low = MIN(low, pieces[i].offset);
        high = MAX(high, end_of(&pieces[i]));
    }
    memset(&window->marks[low / WORD_BITS], 0, (high / WORD_BITS - low / WORD_BITS + 1) * sizeof *window->marks);
    for (size_t i = 0; i < count; i++)
        mark_piece(window->marks, pieces[i], gap);

    for (size_t next = low, end, moved; next < high;) {
        const size_t first = next;
        do {
            end = find(window->marks, next, high, false);
            next = find(window->marks, end, high, true);
        } while (next < high && next - end <= gap);
        const int code =
            posix_move(file, writing, start + (MPI_Offset)first, window->bytes + first, end - first, &moved);
        if (first + moved < end) {
            *limit = start + (MPI_Offset)(first + moved);
            if (!writing) /* the ranks still get their shares */
                memset(window->bytes + first + moved, 0, high - first - moved);
            return code;
        }
    }
    return MPI_SUCCESS;
}
