/* The kernels that gain little from vectors: pairs, long doubles, complex numbers, and last steps. */
#include <complex.h>
#include <float.h>
#include <math.h>

#include "reduce/kernel_table.h"

/* x87's 80 bits are padded to 16 bytes. Results have zeros there, so that they are the same bits everywhere. */
#define LONG_DOUBLE_USED (LDBL_MANT_DIG == 64 ? 10 : sizeof(long double))

static inline void clear_padding(char *bytes, size_t length, bool of_long_doubles)
{
    for (size_t at = 0; of_long_doubles && at < length; at += sizeof(long double))
        memset(bytes + at + LONG_DOUBLE_USED, 0, sizeof(long double) - LONG_DOUBLE_USED);
}

/* NOLINTBEGIN(bugprone-macro-parentheses): arguments are types and operators. */
#define EACH_PAIR(name, T, statements)                                                                                 \
    static void name(void *out, const void *left, const void *right, size_t count, const kernel_t *kernel)             \
    {                                                                                                                  \
        (void)kernel;                                                                                                  \
        for (size_t at = 0; at < count * sizeof(T); at += sizeof(T)) {                                                 \
            char *to = (char *)out + at;                                                                               \
            T a, b;                                                                                                    \
                                                                                                                       \
            memcpy(&a, (const char *)left + at, sizeof(T));                                                            \
            memcpy(&b, (const char *)right + at, sizeof(T));                                                           \
            statements                                                                                                 \
        }                                                                                                              \
    }

#define PAIR_LOOP(name, T, beats, is_nan)                                                                              \
    EACH_PAIR(name, T, {                                                                                               \
        const bool b_wins = b.value beats a.value || (is_nan(b.value) && !is_nan(a.value));                            \
        const bool a_wins = a.value beats b.value || (is_nan(a.value) && !is_nan(b.value));                            \
        const void *winner = b_wins || (!a_wins && b.location < a.location) ? right : left;                            \
                                                                                                                       \
        memmove(to, (const char *)winner + at, sizeof(T));                                                             \
    })

#define PAIR_LOOPS(name, is_nan)                                                                                       \
    PAIR_LOOP(minloc_##name, comm_##name##_t, <, is_nan)                                                               \
    PAIR_LOOP(maxloc_##name, comm_##name##_t, >, is_nan)

/* The padding of a pair is the program's, and may not even exist after the last. So only the fields are copied. */
#define PADDED_LOOPS(name, is_nan)                                                                                     \
    PAIR_LOOPS(name, is_nan)                                                                                           \
    static void store_##name(void *out, const void *wide, size_t count, int divisor)                                   \
    {                                                                                                                  \
        const size_t second = offsetof(comm_##name##_t, location);                                                     \
                                                                                                                       \
        (void)divisor;                                                                                                 \
        for (size_t at = 0; at < count * sizeof(comm_##name##_t); at += sizeof(comm_##name##_t)) {                     \
            memmove((char *)out + at, (const char *)wide + at, sizeof((comm_##name##_t *)NULL)->value);                \
            memmove((char *)out + at + second, (const char *)wide + at + second, sizeof(int));                         \
        }                                                                                                              \
    }                                                                                                                  \
    static void load_##name(void *wide, const void *in, size_t count)                                                  \
    {                                                                                                                  \
        if (wide != in)                                                                                                \
            store_##name(memset(wide, 0, count * sizeof(comm_##name##_t)), in, count, 1);                              \
    }

#define VALUE_LOOP(name, T, is_long, expression)                                                                       \
    EACH_PAIR(name, T, {                                                                                               \
        a = (expression);                                                                                              \
        memcpy(to, &a, sizeof(T));                                                                                     \
        clear_padding(to, sizeof(T), is_long);                                                                         \
    })

#define ARITHMETIC_LOOPS(name, T, is_long)                                                                             \
    VALUE_LOOP(sum_##name, T, is_long, (a + b))                                                                        \
    VALUE_LOOP(prod_##name, T, is_long, (a * b))

#define FINISH_LOOP(name, T, expression)                                                                               \
    static void name(void *out, const void *wide, size_t count, int divisor)                                           \
    {                                                                                                                  \
        (void)divisor;                                                                                                 \
        for (size_t at = 0; at < count * sizeof(T); at += sizeof(T)) {                                                 \
            T x;                                                                                                       \
                                                                                                                       \
            memcpy(&x, (const char *)wide + at, sizeof(T));                                                            \
            x = (T)(expression);                                                                                       \
            memcpy((char *)out + at, &x, sizeof(T));                                                                   \
            clear_padding((char *)out + at, sizeof(T), sizeof(T) > sizeof(double));                                    \
        }                                                                                                              \
    }

/* A logical operator needs a last step for when there was one contribution, and so nothing to combine. */
#define INTEGER_FINISH(bits)                                                                                           \
    FINISH_LOOP(mean_int##bits, int##bits##_t, x / divisor)                                                            \
    FINISH_LOOP(mean_uint##bits, uint##bits##_t, x / (unsigned)divisor)                                                \
    FINISH_LOOP(truth_##bits, uint##bits##_t, x != 0)
/* NOLINTEND(bugprone-macro-parentheses) */

#define NEVER_NAN(x) false

/* As for the other floats: NaN wins, and -0 is below +0. */
static bool is_below(long double a, long double b)
{
    return a < b || (a == b && signbit(a) && !signbit(b));
}

/* clang-format off */
PAIR_LOOPS(int32_loc, NEVER_NAN)
PAIR_LOOPS(int64_loc, NEVER_NAN)
PAIR_LOOPS(float_loc, isnan)
PAIR_LOOPS(double_loc, isnan)
PADDED_LOOPS(int16_int, NEVER_NAN)
PADDED_LOOPS(int64_int, NEVER_NAN)
PADDED_LOOPS(double_int, isnan)
PADDED_LOOPS(long_double_int, isnan)
ARITHMETIC_LOOPS(long_double, long double, true)
ARITHMETIC_LOOPS(float_complex, float complex, false)
ARITHMETIC_LOOPS(double_complex, double complex, false)
ARITHMETIC_LOOPS(long_double_complex, long double complex, true)
VALUE_LOOP(min_long_double, long double, true, !isnan(a) && (isnan(b) || is_below(b, a)) ? b : a)
VALUE_LOOP(max_long_double, long double, true, !isnan(a) && (isnan(b) || is_below(a, b)) ? b : a)
INTEGER_FINISH(8)
INTEGER_FINISH(16)
INTEGER_FINISH(32)
INTEGER_FINISH(64)
FINISH_LOOP(mean_float, float, x / (float)divisor)
FINISH_LOOP(mean_double, double, x / divisor)
FINISH_LOOP(mean_long_double, long double, x / divisor)

#define TYPE(type, bytes, ...) [type] = {.name = #type, .size = (bytes), __VA_ARGS__}
#define INTEGER(type, kind, bits) [type] = {#type, (bits) / 8, .mean = mean_##kind##bits, .truth = truth_##bits}
#define LOCATING(name) .combine = {[COMM_MINLOC] = minloc_##name, [COMM_MAXLOC] = maxloc_##name}
#define PAIR(type, name) [type] = {#type, sizeof(comm_##name##_t), LOCATING(name)}
#define PADDED(type, name) [type] = {#type, sizeof(comm_##name##_t), LOCATING(name), .load = load_##name, .store = store_##name}
#define COMPLEX(type, name, T) [type] = {#type, sizeof(T), .combine = {[COMM_SUM] = sum_##name, [COMM_PROD] = prod_##name}}

const kernel_type_t kernel_types[KERNEL_TYPES] = {
    INTEGER(COMM_INT8, int, 8),
    INTEGER(COMM_INT16, int, 16),
    INTEGER(COMM_INT32, int, 32),
    INTEGER(COMM_INT64, int, 64),
    INTEGER(COMM_UINT8, uint, 8),
    INTEGER(COMM_UINT16, uint, 16),
    INTEGER(COMM_UINT32, uint, 32),
    INTEGER(COMM_UINT64, uint, 64),
    TYPE(COMM_FLOAT16, 2, .mean = NULL), /* their means are taken as they are narrowed */
    TYPE(COMM_BFLOAT16, 2, .mean = NULL),
    TYPE(COMM_FLOAT, 4, .mean = mean_float),
    TYPE(COMM_DOUBLE, 8, .mean = mean_double),
    PAIR(COMM_INT32_LOC, int32_loc),
    PAIR(COMM_INT64_LOC, int64_loc),
    PAIR(COMM_FLOAT_LOC, float_loc),
    PAIR(COMM_DOUBLE_LOC, double_loc),
    TYPE(COMM_LONG_DOUBLE, sizeof(long double), .mean = mean_long_double,
         .combine = {[COMM_SUM] = sum_long_double, [COMM_PROD] = prod_long_double, [COMM_MIN] = min_long_double,
                     [COMM_MAX] = max_long_double, [COMM_AVG] = sum_long_double}),
    COMPLEX(COMM_FLOAT_COMPLEX, float_complex, float complex),
    COMPLEX(COMM_DOUBLE_COMPLEX, double_complex, double complex),
    COMPLEX(COMM_LONG_DOUBLE_COMPLEX, long_double_complex, long double complex),
    PADDED(COMM_INT16_INT, int16_int),
    PADDED(COMM_INT64_INT, int64_int),
    PADDED(COMM_DOUBLE_INT, double_int),
    PADDED(COMM_LONG_DOUBLE_INT, long_double_int),
};
/* clang-format on */
