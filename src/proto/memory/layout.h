/* Where the bytes of a transfer lie: in one piece, or wherever a pair of functions finds them. */
#ifndef PROTO_MEMORY_LAYOUT_H
#define PROTO_MEMORY_LAYOUT_H

#include <string.h>

#include "base/copy.h"
#include "base/nt_copy.h"

/* Transfers are cut only at multiples of this, so no element of a reduction is ever split. */
#define LAYOUT_GRAIN ((size_t)64)

typedef struct layout layout_t;

/* Pieces come in any order and need not be aligned. Each byte is written once, but may be read again for a resend. */
typedef struct {
    void (*read)(layout_t *layout, size_t offset, void *to, size_t length);
    void (*write)(layout_t *layout, size_t offset, const void *from, size_t length);
} layout_ops_t;

struct layout {
    void *base; /* the bytes, or whatever `ops` needs */
    size_t length;
    const layout_ops_t *ops; /* NULL for one piece */
};

static inline layout_t layout_of(const void *buffer, size_t length)
{
    return (layout_t){.base = (void *)buffer, .length = length};
}

/* copy_bytes, into memory that another process reads next. */
static ALWAYS_INLINE void copy_across(nt_copier_t *copier, void *to, const void *from, size_t length)
{
    if (length >= NT_COPY_FROM)
        nt_copy(copier, to, from, length);
    else
        copy_bytes(to, from, length);
}

/* For a `write` that scatters. Its stores keep the processor from reading far ahead, and `from` is often in another
 * core's cache or in memory. */
static inline void layout_fetch(const char *from, size_t length)
{
    for (size_t at = 0; at < MIN(length, 32 * KIB); at += CACHE_LINE)
        __builtin_prefetch(from + at, 0, 2);
}

static inline void layout_read(layout_t *layout, size_t offset, void *to, size_t length)
{
    if (UNLIKELY(length == 0))
        return;
    if (LIKELY(!layout->ops))
        copy_bytes(to, (const char *)layout->base + offset, length);
    else
        layout->ops->read(layout, offset, to, length);
}

static inline void layout_write(layout_t *layout, size_t offset, const void *from, size_t length)
{
    if (UNLIKELY(length == 0))
        return;
    if (LIKELY(!layout->ops))
        copy_bytes((char *)layout->base + offset, from, length);
    else
        layout->ops->write(layout, offset, from, length);
}

#endif
