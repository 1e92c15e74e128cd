/*
 * Reduction kernels. A reduction widens each contribution, combines the wide values, and finishes the result once.
 * For most types and operators the first and last steps are plain copies, which a caller may skip.
 * Pointers need no alignment, and every instruction set gives the same bits, in any floating-point modes.
 */
#ifndef REDUCE_KERNEL_H
#define REDUCE_KERNEL_H

#include <comm/reduction.h>
#include <string.h>

#include "reduce/float_modes.h"

enum {
    KERNEL_ELEMENT_MAX = 4096, /* bytes, unless it is deferred; the built-in types have powers of two up to 32 */
    KERNEL_ALIGNMENT = 16,
    KERNEL_USER_OPS = 1024,
    KERNEL_NAME_MAX = 48
};

typedef struct kernel kernel_t;
typedef void (*kernel_combine_fn)(void *out, const void *a, const void *b, size_t count, const kernel_t *kernel);
typedef void (*kernel_widen_fn)(void *wide, const void *in, size_t count);
typedef void (*kernel_finish_fn)(void *out, const void *wide, size_t count, int divisor);

/* A plain value: it may be copied, and outlives comm_op_free. */
struct kernel {
    kernel_combine_fn combine;
    kernel_widen_fn widen;   /* NULL if it is a copy, and then the two sizes are equal */
    kernel_finish_fn finish; /* NULL if it is a copy, and then so is widen */
    size_t size;             /* of an element in the program's buffers */
    size_t wide_size;        /* of an element while it is being combined */
    uint32_t signature;      /* of the operator: equal on ranks that mean the same one, whatever their handles */
    uint8_t type;
    bool commutative; /* any order is allowed; the bits may still depend on it, so all ranks must use the same */
    bool averages;
    bool deferred;       /* it runs as a chore. Its operands must be aligned, and `out` must not be `a` */
    bool segmented;      /* it finishes or is deferred, so a reduction works on a copy */
    comm_op_fn function; /* of a user's operator */
    void *arg;
};

/* See COPY_FIELD. */
static ALWAYS_INLINE void kernel_copy(kernel_t *to, const kernel_t *from)
{
    COPY_FIELD(to, from, combine);
    COPY_FIELD(to, from, widen);
    COPY_FIELD(to, from, finish);
    COPY_FIELD(to, from, size);
    COPY_FIELD(to, from, wide_size);
    COPY_FIELD(to, from, signature);
    COPY_FIELD(to, from, type);
    COPY_FIELD(to, from, commutative);
    COPY_FIELD(to, from, averages);
    COPY_FIELD(to, from, deferred);
    COPY_FIELD(to, from, segmented);
    COPY_FIELD(to, from, function);
    COPY_FIELD(to, from, arg);
}

/* COMM_ERR_INVALID or COMM_ERR_LIMIT, with the thread's error line, if the two do not go together. Thread-safe. */
comm_status_t kernel_select(comm_type_t type, comm_op_t op, kernel_t *kernel);

/* out = a op b on wide elements, `a` being from the lower ranks. `out` may be `a` or `b`, but no other overlap. */
static inline void kernel_combine(const kernel_t *kernel, void *out, const void *a, const void *b, size_t count)
{
    const float_modes_t modes = float_modes_enter();

    kernel->combine(out, a, b, count, kernel);
    float_modes_leave(modes);
}

/* The two buffers may be the same if the sizes are equal; otherwise they do not overlap. */
static inline void kernel_widen(const kernel_t *kernel, void *wide, const void *in, size_t count)
{
    const float_modes_t modes = float_modes_enter();

    if (kernel->widen)
        kernel->widen(wide, in, count);
    else if (wide != in && count)
        memcpy(wide, in, count * kernel->size);
    float_modes_leave(modes);
}

/* `members` contributed to `wide`. `out` may be `wide`. */
static inline void kernel_finish(const kernel_t *kernel, void *out, const void *wide, size_t count, int members)
{
    const float_modes_t modes = float_modes_enter();

    if (kernel->finish)
        kernel->finish(out, wide, count, kernel->averages ? members : 1);
    else if (out != wide && count)
        memcpy(out, wide, count * kernel->size);
    float_modes_leave(modes);
}

/* All three steps, for right = left op right. */
void kernel_apply(const kernel_t *kernel, const void *left, void *right, size_t count);

/* The low bits that are clear in the address of an aligned element. */
static inline uintptr_t kernel_misalignment(const kernel_t *kernel)
{
    return MIN(kernel->size & -kernel->size, KERNEL_ALIGNMENT) - 1;
}

/* 0 if it is not a comm_type_t. */
size_t kernel_type_size(unsigned type);

/* For error lines; any value is safe. The second names an operator by its signature, and may return `text`. */
const char *kernel_type_name(unsigned type);
const char *kernel_op_name(uint32_t signature, char text[KERNEL_NAME_MAX]);

/* Behind comm_op_create and comm_op_free. The arguments are valid. Thread-safe. */
comm_status_t kernel_user_create(const char *name, comm_op_fn function, void *arg, size_t width, unsigned flags,
                                 comm_op_t *op);
comm_status_t kernel_user_free(comm_op_t op);

typedef enum {
    KERNEL_PORTABLE,
    KERNEL_AVX2,
    KERNEL_AVX512
} kernel_isa_t;

/* The widest that this processor has, which is what kernel_select uses. It has all before it too. */
kernel_isa_t kernel_best_isa(void);
comm_status_t kernel_select_isa(kernel_isa_t isa, comm_type_t type, comm_op_t op, kernel_t *kernel);

#endif
