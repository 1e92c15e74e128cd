/*
 * The element-wise loops, written once on the compiler's vector types. A file includes this once, having defined
 *   KERNEL_TABLE   the name of the table to define
 *   KERNEL_VECTOR  the bytes of a vector
 *   KERNEL_TARGET  the attribute that allows its instructions
 *   KERNEL_F16C    if x86's half-precision conversions are among them
 */
#ifndef REDUCE_KERNEL_LOOPS_H
#define REDUCE_KERNEL_LOOPS_H

#include "reduce/kernel_table.h"

#ifdef KERNEL_F16C
#include <immintrin.h>
#endif

/* NOLINTBEGIN(bugprone-macro-parentheses, misc-redundant-expression): arguments are types; a != a finds NaN. */

/* The operators work on vectors `a` and `b` of type V. A comparison gives all ones or zero in each lane. */
#define PICK(mask, yes, no) ((V)(((mask) & (__typeof__(mask))(yes)) | (~(mask) & (__typeof__(mask))(no))))

#define OP_SUM (a + b)
#define OP_PROD (a * b)
#define OP_MIN PICK(b < a, b, a)
#define OP_MAX PICK(b > a, b, a)
#define OP_BAND (a & b)
#define OP_BOR (a | b)
#define OP_BXOR (a ^ b)
#define OP_LAND ((V)((a != 0) & (b != 0) & 1))
#define OP_LOR ((V)(((a | b) != 0) & 1))
#define OP_LXOR ((V)(((a != 0) ^ (b != 0)) & 1))

/* Of two NaNs the hardware keeps its first operand's payload, but the compiler may swap operands. So use `a` for both.
 */
#define OP_REAL_SUM (a + PICK(a != a, a, b))
#define OP_REAL_PROD (a * PICK(a != a, a, b))

/* Floats of any width are compared as signed integers: flipping a negative one's magnitude puts them in order. */
#define ORDER(x, magnitude) ((x) ^ (((x) < 0) & (magnitude)))
#define REAL_PICK(beats, magnitude, infinity)                                                                          \
    PICK(((a & (magnitude)) <= (infinity)) &                                                                           \
             (((b & (magnitude)) > (infinity)) | (ORDER(b, magnitude) beats ORDER(a, magnitude))),                     \
         b, a)

/* What is left over goes one element at a time through the first lane of the narrowest vector. */
#define LOOP(name, T, expression)                                                                                      \
    static KERNEL_TARGET void name(void *out, const void *left, const void *right, size_t count,                       \
                                   const kernel_t *kernel)                                                             \
    {                                                                                                                  \
        size_t at = 0, length = count * sizeof(T);                                                                     \
                                                                                                                       \
        (void)kernel;                                                                                                  \
        for (; at + KERNEL_VECTOR <= length; at += KERNEL_VECTOR) {                                                    \
            typedef T V __attribute__((vector_size(KERNEL_VECTOR)));                                                   \
            typedef T loose_t __attribute__((vector_size(KERNEL_VECTOR), aligned(1), may_alias));                      \
            V a = *(const loose_t *)((const char *)left + at), b = *(const loose_t *)((const char *)right + at);       \
                                                                                                                       \
            *(loose_t *)((char *)out + at) = expression;                                                               \
        }                                                                                                              \
        for (; at < length; at += sizeof(T)) {                                                                         \
            typedef T V __attribute__((vector_size(16)));                                                              \
            typedef T loose_t __attribute__((aligned(1), may_alias));                                                  \
            V a = {*(const loose_t *)((const char *)left + at)}, b = {*(const loose_t *)((const char *)right + at)};   \
                                                                                                                       \
            a = expression;                                                                                            \
            *(loose_t *)((char *)out + at) = a[0];                                                                     \
        }                                                                                                              \
    }

/* Unsigned arithmetic wraps, and gives the bits of signed. */
#define INTEGER_LOOPS(bits)                                                                                            \
    LOOP(sum_##bits, uint##bits##_t, OP_SUM)                                                                           \
    LOOP(prod_##bits, uint##bits##_t, OP_PROD)                                                                         \
    LOOP(min_int##bits, int##bits##_t, OP_MIN)                                                                         \
    LOOP(max_int##bits, int##bits##_t, OP_MAX)                                                                         \
    LOOP(min_uint##bits, uint##bits##_t, OP_MIN)                                                                       \
    LOOP(max_uint##bits, uint##bits##_t, OP_MAX)                                                                       \
    LOOP(band_##bits, uint##bits##_t, OP_BAND)                                                                         \
    LOOP(bor_##bits, uint##bits##_t, OP_BOR)                                                                           \
    LOOP(bxor_##bits, uint##bits##_t, OP_BXOR)                                                                         \
    LOOP(land_##bits, uint##bits##_t, OP_LAND)                                                                         \
    LOOP(lor_##bits, uint##bits##_t, OP_LOR)                                                                           \
    LOOP(lxor_##bits, uint##bits##_t, OP_LXOR)

#define INTEGER_ROW(kind, bits)                                                                                        \
    {                                                                                                                  \
        [COMM_SUM] = sum_##bits, [COMM_PROD] = prod_##bits, [COMM_MIN] = min_##kind##bits,                             \
        [COMM_MAX] = max_##kind##bits, [COMM_AVG] = sum_##bits, [COMM_BAND] = band_##bits, [COMM_BOR] = bor_##bits,    \
        [COMM_BXOR] = bxor_##bits, [COMM_LAND] = land_##bits, [COMM_LOR] = lor_##bits, [COMM_LXOR] = lxor_##bits       \
    }

#define ORDER_LOOPS(name, bits, infinity)                                                                              \
    LOOP(min_##name, int##bits##_t, REAL_PICK(<, INT##bits##_MAX, infinity))                                           \
    LOOP(max_##name, int##bits##_t, REAL_PICK(>, INT##bits##_MAX, infinity))

#define REAL_ROW(name, wide)                                                                                           \
    {                                                                                                                  \
        [COMM_SUM] = sum_##wide, [COMM_PROD] = prod_##wide, [COMM_MIN] = min_##name, [COMM_MAX] = max_##name,          \
        [COMM_AVG] = sum_##wide                                                                                        \
    }

/* clang-format off */
INTEGER_LOOPS(8)
INTEGER_LOOPS(16)
INTEGER_LOOPS(32)
INTEGER_LOOPS(64)
ORDER_LOOPS(half, 16, 0x7c00)
ORDER_LOOPS(bfloat, 16, 0x7f80)
ORDER_LOOPS(float, 32, 0x7f800000)
ORDER_LOOPS(double, 64, INT64_C(0x7ff0000000000000))
LOOP(sum_float, float, OP_REAL_SUM)
LOOP(prod_float, float, OP_REAL_PROD)
LOOP(sum_double, double, OP_REAL_SUM)
LOOP(prod_double, double, OP_REAL_PROD)
/* clang-format on */

/* NOLINTEND(bugprone-macro-parentheses, misc-redundant-expression) */

enum {
    LANES = KERNEL_VECTOR / sizeof(float)
};

typedef float floats_t __attribute__((vector_size(KERNEL_VECTOR)));
typedef uint32_t words_t __attribute__((vector_size(KERNEL_VECTOR)));
typedef uint16_t shorts_t __attribute__((vector_size(KERNEL_VECTOR / 2)));

static ALWAYS_INLINE KERNEL_TARGET floats_t floats_from(shorts_t in, comm_type_t type)
{
    if (type == COMM_BFLOAT16)
        return (floats_t)(__builtin_convertvector(in, words_t) << 16);
#if !defined(KERNEL_F16C)
    floats_t out = {0};

    for (int i = 0; i < LANES; i++)
        out[i] = kernel_half_to_float(in[i]);
    return out;
#elif KERNEL_VECTOR == 32
    return _mm256_cvtph_ps((__m128i)in);
#else
    return _mm512_cvtph_ps((__m256i)in);
#endif
}

static ALWAYS_INLINE KERNEL_TARGET shorts_t shorts_from(floats_t in, comm_type_t type)
{
    if (type == COMM_BFLOAT16) {
        words_t bits = (words_t)in, nan = (words_t)((bits & 0x7fffffff) > 0x7f800000);
        words_t rounded = bits + 0x7fff + (bits >> 16 & 1);

        return __builtin_convertvector(((nan & (bits | 0x400000)) | (~nan & rounded)) >> 16, shorts_t);
    }
#if !defined(KERNEL_F16C)
    shorts_t out = {0};

    for (int i = 0; i < LANES; i++)
        out[i] = kernel_float_to_half(in[i]);
    return out;
#elif KERNEL_VECTOR == 32
    return (shorts_t)_mm256_cvtps_ph(in, _MM_FROUND_TO_NEAREST_INT);
#else
    return (shorts_t)_mm512_maskz_cvtps_ph(UINT16_MAX, in, _MM_FROUND_TO_NEAREST_INT);
#endif
}

/* Up to a vector of elements. */
static ALWAYS_INLINE KERNEL_TARGET void widen_some(char *wide, const char *in, size_t count, comm_type_t type)
{
    shorts_t shorts = {0};
    floats_t floats;

    memcpy(&shorts, in, count * sizeof(uint16_t));
    floats = floats_from(shorts, type);
    memcpy(wide, &floats, count * sizeof(float));
}

static ALWAYS_INLINE KERNEL_TARGET void narrow_some(char *out, const char *wide, size_t count, int divisor,
                                                    comm_type_t type)
{
    floats_t floats = {0};
    shorts_t shorts;

    memcpy(&floats, wide, count * sizeof(float));
    shorts = shorts_from(divisor == 1 ? floats : floats / (float)divisor, type);
    memcpy(out, &shorts, count * sizeof(uint16_t));
}

#define CONVERSIONS(name, type)                                                                                        \
    static KERNEL_TARGET void widen_##name(void *wide, const void *in, size_t count)                                   \
    {                                                                                                                  \
        size_t i = 0;                                                                                                  \
                                                                                                                       \
        for (; i + LANES <= count; i += LANES)                                                                         \
            widen_some((char *)wide + 4 * i, (const char *)in + 2 * i, LANES, type);                                   \
        if (i < count)                                                                                                 \
            widen_some((char *)wide + 4 * i, (const char *)in + 2 * i, count % LANES, type);                           \
    }                                                                                                                  \
    static KERNEL_TARGET void narrow_##name(void *out, const void *wide, size_t count, int divisor)                    \
    {                                                                                                                  \
        size_t i = 0;                                                                                                  \
                                                                                                                       \
        for (; i + LANES <= count; i += LANES)                                                                         \
            narrow_some((char *)out + 2 * i, (const char *)wide + 4 * i, LANES, divisor, type);                        \
        if (i < count)                                                                                                 \
            narrow_some((char *)out + 2 * i, (const char *)wide + 4 * i, count % LANES, divisor, type);                \
    }

/* clang-format off */
CONVERSIONS(half, COMM_FLOAT16)
CONVERSIONS(bfloat, COMM_BFLOAT16)

const kernel_table_t KERNEL_TABLE = {
    .combine = {
        [COMM_INT8] = INTEGER_ROW(int, 8),
        [COMM_INT16] = INTEGER_ROW(int, 16),
        [COMM_INT32] = INTEGER_ROW(int, 32),
        [COMM_INT64] = INTEGER_ROW(int, 64),
        [COMM_UINT8] = INTEGER_ROW(uint, 8),
        [COMM_UINT16] = INTEGER_ROW(uint, 16),
        [COMM_UINT32] = INTEGER_ROW(uint, 32),
        [COMM_UINT64] = INTEGER_ROW(uint, 64),
        [COMM_FLOAT16] = REAL_ROW(half, float),
        [COMM_BFLOAT16] = REAL_ROW(bfloat, float),
        [COMM_FLOAT] = REAL_ROW(float, float),
        [COMM_DOUBLE] = REAL_ROW(double, double),
    },
    .widen = {widen_half, widen_bfloat},
    .narrow = {narrow_half, narrow_bfloat},
};
/* clang-format on */

#endif
