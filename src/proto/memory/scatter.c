#include "proto/memory/scatter.h"

#include "base/error.h"

/* Pieces come nearly in order, so a search from the last one is short. */
static ALWAYS_INLINE void walk_list(scatter_list_t *list, size_t offset, char *packed, size_t length, bool packing)
{
    const comm_buffer_t *buffer = &list->buffers[list->index];
    size_t start = list->start;

    while (offset < start)
        start -= (--buffer)->length;
    while (length) {
        while (offset - start >= buffer->length)
            start += (buffer++)->length;
        const size_t part = MIN(length, buffer->length - (offset - start));
        copy_block((char *)buffer->base + (offset - start), packed, part, packing);
        packed += part;
        offset += part;
        length -= part;
    }
    list->index = (size_t)(buffer - list->buffers);
    list->start = start;
}

static void read_list(layout_t *layout, size_t offset, void *to, size_t length)
{
    walk_list(layout->base, offset, to, length, true);
}

static void write_list(layout_t *layout, size_t offset, const void *from, size_t length)
{
    layout_fetch(from, length);
    walk_list(layout->base, offset, (char *)from, length, false);
}

/* Each turn moves part of one block, or whole blocks of one innermost row. Unused levels have a count of 1. */
static ALWAYS_INLINE void walk_strided(const comm_strided_t *blocks, size_t offset, char *packed, size_t length,
                                       bool packing)
{
    const size_t size = blocks->length;

    while (length) {
        const size_t skip = offset % size;
        const size_t i = offset / size % blocks->counts[0];
        const size_t row = offset / size / blocks->counts[0];
        char *place = (char *)blocks->base + (ptrdiff_t)i * blocks->strides[0] +
                      (ptrdiff_t)(row % blocks->counts[1]) * blocks->strides[1] +
                      (ptrdiff_t)(row / blocks->counts[1]) * blocks->strides[2];
        const size_t count = skip ? 0 : MIN(length / size, blocks->counts[0] - i);
        const size_t part = count ? count * size : MIN(length, size - skip);

        if (!count)
            copy_block(place + skip, packed, part, packing);
        else
            copy_strided(place, blocks->strides[0], packed, size, count, packing);
        packed += part;
        offset += part;
        length -= part;
    }
}

static void read_strided(layout_t *layout, size_t offset, void *to, size_t length)
{
    walk_strided(layout->base, offset, to, length, true);
}

static void write_strided(layout_t *layout, size_t offset, const void *from, size_t length)
{
    layout_fetch(from, length);
    walk_strided(layout->base, offset, (char *)from, length, false);
}

static const layout_ops_t list_ops = {read_list, write_list};
static const layout_ops_t strided_ops = {read_strided, write_strided};

static comm_status_t too_large(void)
{
    return error_set(COMM_ERR_INVALID, "no memory is that large; was a length or a count negative?");
}

comm_status_t scatter_list(scatter_t *scatter, const comm_buffer_t *buffers, size_t count, layout_t *data)
{
    size_t total = 0;

    if (!buffers && count)
        return error_set(COMM_ERR_INVALID, "`list` is NULL");
    if (count > PTRDIFF_MAX / sizeof *buffers)
        return too_large();
    for (size_t i = 0; i < count; i++) {
        if (!buffers[i].base && buffers[i].length)
            return error_set(COMM_ERR_INVALID, "buffer %zu, of %zu bytes, is NULL", i, buffers[i].length);
        if (buffers[i].length > PTRDIFF_MAX - total)
            return too_large();
        total += buffers[i].length;
    }
    scatter->list = (scatter_list_t){.buffers = buffers, .count = count};
    if (total == 0 || total == buffers[0].length)
        *data = layout_of(total ? buffers[0].base : NULL, total);
    else
        *data = (layout_t){.base = scatter, .length = total, .ops = &list_ops};
    return COMM_OK;
}

/* Whether all the blocks, of which there are some, and the span that they lie in have a size that memory can have. */
static bool measure(const comm_strided_t *blocks, size_t *total)
{
    size_t span = *total = blocks->length;

    for (size_t level = 0; level < blocks->levels; level++) {
        const ptrdiff_t stride = blocks->strides[level];
        size_t reach;
        if (__builtin_mul_overflow(*total, blocks->counts[level], total) ||
            __builtin_mul_overflow(stride < 0 ? -(size_t)stride : (size_t)stride, blocks->counts[level] - 1, &reach) ||
            __builtin_add_overflow(span, reach, &span))
            return false;
    }
    return *total <= PTRDIFF_MAX && span <= PTRDIFF_MAX;
}

comm_status_t scatter_strided(scatter_t *scatter, const comm_strided_t *blocks, layout_t *data)
{
    comm_strided_t *merged = &scatter->strided;
    size_t total;

    if (!blocks)
        return error_set(COMM_ERR_INVALID, "`blocks` is NULL");
    if (blocks->levels > COMM_STRIDED_LEVELS)
        return error_set(COMM_ERR_INVALID, "`levels` is %zu, and at most %d", blocks->levels, COMM_STRIDED_LEVELS);
    bool empty = blocks->length == 0;
    for (size_t level = 0; level < blocks->levels; level++)
        empty |= blocks->counts[level] == 0;
    *data = layout_of(NULL, 0);
    if (empty)
        return COMM_OK;
    if (!measure(blocks, &total))
        return too_large();
    if (!blocks->base)
        return error_set(COMM_ERR_INVALID, "the base of %zu bytes is NULL", total);

    /* Blocks that touch become one, and levels that do not repeat go. */
    *merged = (comm_strided_t){.base = blocks->base, .length = blocks->length, .counts = {1, 1, 1}};
    for (size_t level = 0; level < blocks->levels; level++) {
        if (!merged->levels && blocks->strides[level] == (ptrdiff_t)merged->length) {
            merged->length *= blocks->counts[level];
        } else if (blocks->counts[level] > 1) {
            merged->counts[merged->levels] = blocks->counts[level];
            merged->strides[merged->levels++] = blocks->strides[level];
        }
    }
    *data = merged->levels ? (layout_t){.base = scatter, .length = total, .ops = &strided_ops}
                           : layout_of(blocks->base, total);
    return COMM_OK;
}

size_t scatter_size(const layout_t *data)
{
    const scatter_t *scatter = data->base;

    return sizeof *scatter + (data->ops == &list_ops ? scatter->list.count * sizeof(comm_buffer_t) : 0);
}

layout_t scatter_copy(const layout_t *data, void *room)
{
    scatter_t *copy = memcpy(room, data->base, sizeof *copy);

    if (data->ops == &list_ops)
        copy->list.buffers = memcpy(copy + 1, copy->list.buffers, copy->list.count * sizeof(comm_buffer_t));
    return (layout_t){.base = copy, .length = data->length, .ops = data->ops};
}
