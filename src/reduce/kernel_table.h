/* What the kernels' files share: the loops that each instruction set provides, and the conversions of one value. */
#ifndef REDUCE_KERNEL_TABLE_H
#define REDUCE_KERNEL_TABLE_H

#include "reduce/kernel.h"

enum {
    KERNEL_SCALAR_TYPES = COMM_DOUBLE + 1,
    KERNEL_TYPES = COMM_LONG_DOUBLE_INT + 1,
    KERNEL_OPS = COMM_LXOR + 1
};

typedef struct {
    kernel_combine_fn combine[KERNEL_SCALAR_TYPES][KERNEL_OPS]; /* NULL for a pair that makes no sense */
    /* To and from float, by type less COMM_FLOAT16. */
    kernel_widen_fn widen[2];
    kernel_finish_fn narrow[2];
} kernel_table_t;

extern const kernel_table_t kernel_portable, kernel_avx2, kernel_avx512;

/* What does not depend on the instruction set. */
typedef struct {
    const char *name;
    uint32_t size;
    kernel_finish_fn mean, truth;
    kernel_widen_fn load; /* these two, of a pair with padding */
    kernel_finish_fn store;
    kernel_combine_fn combine[KERNEL_OPS]; /* of a type that is not in the tables above */
} kernel_type_t;

extern const kernel_type_t kernel_types[KERNEL_TYPES];

/* Fills in what kernel_select does not know of a user's operator. `type` and `size` are set. */
comm_status_t kernel_user_select(comm_op_t op, kernel_t *kernel);
/* False if this process has no operator of that signature. */
bool kernel_user_name(uint32_t signature, char text[KERNEL_NAME_MAX]);

/* Set in the handles and signatures of users' operators. */
#define KERNEL_USER_BIT (UINT32_C(1) << 30)

static inline uint32_t kernel_bits_of(float value)
{
    uint32_t bits;

    memcpy(&bits, &value, sizeof(bits));
    return bits;
}

static inline float kernel_float_of(uint32_t bits)
{
    float value;

    memcpy(&value, &bits, sizeof(value));
    return value;
}

/* These two do what x86's conversions do: round to nearest even, quieten a NaN and keep what fits of its payload. */
static inline float kernel_half_to_float(uint16_t half)
{
    uint32_t sign = (uint32_t)(half & 0x8000) << 16, magnitude = half & 0x7fffU;

    if (magnitude >= 0x7c00)
        return kernel_float_of(sign | 0x7f800000 | magnitude << 13 | (magnitude > 0x7c00 ? 0x400000U : 0));
    if (magnitude < 0x400)
        return kernel_float_of(sign | kernel_bits_of((float)magnitude * 0x1p-24F));
    return kernel_float_of(sign | ((magnitude << 13) + ((127 - 15) << 23)));
}

static inline uint16_t kernel_float_to_half(float value)
{
    uint32_t bits = kernel_bits_of(value), sign = bits >> 16 & 0x8000, magnitude = bits & 0x7fffffff, shift = 13;

    if (magnitude > 0x7f800000)
        return (uint16_t)(sign | 0x7e00 | (magnitude >> 13 & 0x3ff));
    if (magnitude >= (127 + 16) << 23)
        return (uint16_t)(sign | 0x7c00);
    if (magnitude < (127 - 25) << 23)
        return (uint16_t)sign;
    if (magnitude < (127 - 14) << 23) {
        shift = 126 - (magnitude >> 23);
        magnitude = (magnitude & 0x7fffff) | 0x800000;
    } else {
        magnitude -= (127 - 15) << 23;
    }
    return (uint16_t)(sign | (magnitude + (1U << (shift - 1)) - 1 + (magnitude >> shift & 1)) >> shift);
}

#endif
