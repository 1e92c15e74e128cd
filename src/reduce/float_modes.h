/*
 * The floating-point modes of a thread: rounding, flushing to zero and traps. Kernels run in the default ones, so that
 * a result depends neither on the rank nor on the thread that works it out. <fenv.h> has no call for flushing, and
 * saving its whole environment would take longer than a short reduction.
 */
#ifndef REDUCE_FLOAT_MODES_H
#define REDUCE_FLOAT_MODES_H

#include <fenv.h>

#include "base/util.h"

typedef uint64_t float_modes_t;

#if defined(__x86_64__)

/* The x87 control word, which a program's own operator may depend on, above MXCSR without its exception flags. */
#define FLOAT_MODES_DEFAULT ((float_modes_t)0x037f << 32 | 0x1f80)
#define MXCSR_FLAGS 0x3fU

static ALWAYS_INLINE float_modes_t float_modes_get(void)
{
    uint16_t x87;

    __asm__ volatile("fnstcw %0" : "=m"(x87));
    return (float_modes_t)x87 << 32 | (__builtin_ia32_stmxcsr() & ~MXCSR_FLAGS);
}

static inline void float_modes_set(float_modes_t modes)
{
    const uint16_t x87 = (uint16_t)(modes >> 32);

    /* An x87 exception that was raised while masked would trap as soon as it is unmasked. */
    if ((x87 & 0x3f) != 0x3f)
        __asm__ volatile("fnclex");
    __asm__ volatile("fldcw %0" : : "m"(x87));
    __builtin_ia32_ldmxcsr((uint32_t)modes | (__builtin_ia32_stmxcsr() & MXCSR_FLAGS));
}

#elif defined(__aarch64__)

#define FLOAT_MODES_DEFAULT ((float_modes_t)0)

static ALWAYS_INLINE float_modes_t float_modes_get(void)
{
    float_modes_t modes;

    __asm__ volatile("mrs %0, fpcr" : "=r"(modes));
    return modes;
}

static inline void float_modes_set(float_modes_t modes)
{
    __asm__ volatile("msr fpcr, %0" : : "r"(modes));
}

#else

#define FLOAT_MODES_DEFAULT ((float_modes_t)FE_TONEAREST)

static ALWAYS_INLINE float_modes_t float_modes_get(void)
{
    return (float_modes_t)fegetround();
}

static inline void float_modes_set(float_modes_t modes)
{
    fesetround((int)modes);
}

#endif

/* Returns the thread's own modes, for float_modes_leave. */
static ALWAYS_INLINE float_modes_t float_modes_enter(void)
{
    const float_modes_t own = float_modes_get();

    if (UNLIKELY(own != FLOAT_MODES_DEFAULT))
        float_modes_set(FLOAT_MODES_DEFAULT);
    return own;
}

static ALWAYS_INLINE void float_modes_leave(float_modes_t own)
{
    if (UNLIKELY(own != FLOAT_MODES_DEFAULT))
        float_modes_set(own);
}

#endif
