/* Copies of short and of strided blocks. All is inline, so the MPI library shares it without linking to internals. */
#ifndef BASE_COPY_H
#define BASE_COPY_H

#include "base/util.h"

enum {
    FETCH_AHEAD = 16 /* blocks */
};

typedef uint64_t vector64_t __attribute__((vector_size(16)));
typedef uint32_t vector32_t __attribute__((vector_size(16)));

static inline uint64_t load64(const char *from)
{
    uint64_t value;

    memcpy(&value, from, sizeof value);
    return value;
}

static inline uint32_t load32(const char *from)
{
    uint32_t value;

    memcpy(&value, from, sizeof value);
    return value;
}

/* memcpy without the call for up to 32 bytes, and safe for NULL with no length. */
static ALWAYS_INLINE void copy_bytes(void *to, const void *from, size_t length)
{
    char *t = to;
    const char *f = from;

    if (length - 8 <= 8) {
        memcpy(t, f, 8);
        memcpy(t + length - 8, f + length - 8, 8);
    } else if (length > 32) {
        memcpy(t, f, length);
    } else if (length > 16) {
        memcpy(t, f, 16);
        memcpy(t + length - 16, f + length - 16, 16);
    } else if (length >= 4) {
        memcpy(t, f, 4);
        memcpy(t + length - 4, f + length - 4, 4);
    } else if (length) {
        t[0] = f[0];
        t[length / 2] = f[length / 2];
        t[length - 1] = f[length - 1];
    }
}

/* From `place` to `packed` when packing, and otherwise the other way. */
static ALWAYS_INLINE void copy_block(char *place, char *packed, size_t length, bool packing)
{
    char *to = packing ? packed : place;
    const char *from = packing ? place : packed;

    if (__builtin_constant_p(length))
        memcpy(to, from, length);
    else
        copy_bytes(to, from, length);
}

/* A block of `width` to twice `width` bytes, as one or two moves of that constant width. Width 0 takes any size. */
static ALWAYS_INLINE void copy_wide(char *to, const char *from, size_t size, size_t width)
{
    if (!width) {
        memcpy(to, from, size);
        return;
    }
    memcpy(to, from, width);
    if (size != width)
        memcpy(to + size - width, from + size - width, width);
}

/* A store that misses the cache holds up all later ones, so the blocks are fetched ahead of the stores. */
static ALWAYS_INLINE void unpack_blocks(char *place, ptrdiff_t stride, const char *packed, size_t size, size_t width,
                                        size_t count)
{
    const bool apart = (stride < 0 ? -(size_t)stride : (size_t)stride) >= CACHE_LINE;
    const size_t fetched = apart && count > FETCH_AHEAD ? count - FETCH_AHEAD : 0;
    size_t i = 0;

#pragma GCC unroll 4
    for (; i < fetched; i++) {
        __builtin_prefetch(place + (ptrdiff_t)(i + FETCH_AHEAD) * stride, 1);
        copy_wide(place + (ptrdiff_t)i * stride, packed + i * size, size, width);
    }
#pragma GCC unroll 4
    for (; i < count; i++)
        copy_wide(place + (ptrdiff_t)i * stride, packed + i * size, size, width);
}

/* Doubles and floats are gathered into vectors, so that fewer stores wait for the lines that a reader holds. */
static ALWAYS_INLINE void pack_blocks(const char *place, ptrdiff_t stride, char *packed, size_t size, size_t width,
                                      size_t count)
{
    const size_t doubles = size == sizeof(uint64_t) ? count - count % 2 : 0;
    const size_t floats = size == sizeof(uint32_t) ? count - count % 4 : 0;
    size_t i = 0;

#pragma GCC unroll 4
    for (; i < doubles; i += 2) {
        const char *from = place + (ptrdiff_t)i * stride;
        const vector64_t vector = {load64(from), load64(from + stride)};
        memcpy(packed + i * size, &vector, sizeof vector);
    }
    for (; i < floats; i += 4) {
        const char *from = place + (ptrdiff_t)i * stride;
        const vector32_t vector = {load32(from), load32(from + stride), load32(from + 2 * stride),
                                   load32(from + 3 * stride)};
        memcpy(packed + i * size, &vector, sizeof vector);
    }
#pragma GCC unroll 4
    for (; i < count; i++)
        copy_wide(packed + i * size, place + (ptrdiff_t)i * stride, size, width);
}

static ALWAYS_INLINE void copy_blocks(char *place, ptrdiff_t stride, char *packed, size_t size, size_t width,
                                      size_t count, bool packing)
{
    if (packing)
        pack_blocks(place, stride, packed, size, width, count);
    else
        unpack_blocks(place, stride, packed, size, width, count);
}

/* copy_block for `count` blocks of `size` bytes that lie `stride` apart. Each basic size, and each range of short ones
 * between, has a loop that never asks for the size. */
static ALWAYS_INLINE void copy_strided(char *place, ptrdiff_t stride, char *packed, size_t size, size_t count,
                                       bool packing)
{
    if (size == 8)
        copy_blocks(place, stride, packed, 8, 8, count, packing);
    else if (size == 4)
        copy_blocks(place, stride, packed, 4, 4, count, packing);
    else if (size == 16)
        copy_blocks(place, stride, packed, 16, 16, count, packing);
    else if (size > 64)
        copy_blocks(place, stride, packed, size, 0, count, packing);
    else if (size > 32)
        copy_blocks(place, stride, packed, size, 32, count, packing);
    else if (size > 16)
        copy_blocks(place, stride, packed, size, 16, count, packing);
    else if (size > 8)
        copy_blocks(place, stride, packed, size, 8, count, packing);
    else if (size > 4)
        copy_blocks(place, stride, packed, size, 4, count, packing);
    else if (size == 3)
        copy_blocks(place, stride, packed, 3, 2, count, packing);
    else if (size == 2)
        copy_blocks(place, stride, packed, 2, 2, count, packing);
    else if (size == 1)
        copy_blocks(place, stride, packed, 1, 1, count, packing);
}

#endif
