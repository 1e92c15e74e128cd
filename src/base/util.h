/* Compiler hints and arithmetic that every layer uses. */
#ifndef BASE_UTIL_H
#define BASE_UTIL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define LIKELY(x) __builtin_expect(!!(x), 1)
#define UNLIKELY(x) __builtin_expect(!!(x), 0)
#define COLD __attribute__((cold, noinline))
#define NOINLINE __attribute__((noinline))
#define ALWAYS_INLINE inline __attribute__((always_inline))
#define PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))

#define CONTAINER_OF(pointer, type, field) ((type *)(void *)((char *)(pointer)-offsetof(type, field)))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

/* For copying, on a short call's path, a struct that has just been filled in. An assignment would use wide loads, and a
 * load that spans two recent stores waits until all earlier stores have reached the cache. One of those is often to a
 * line that a peer is polling, so it acts as a fence. `volatile` keeps the compiler from merging the loads. */
#define COPY_FIELD(to, from, field) ((to)->field = ((const volatile __typeof__(*(from)) *)(from))->field)

#define CACHE_LINE ((size_t)64)
#define KIB ((size_t)1024)
#define MIB (1024 * KIB)

/* Times and durations are in nanoseconds. */
typedef uint64_t nanos_t;
#define MICROSECOND ((nanos_t)1000)
#define MILLISECOND (1000 * MICROSECOND)
#define SECOND (1000 * MILLISECOND)
#define NEVER UINT64_MAX

/* `unit` is a power of two. */
static inline size_t round_up(size_t value, size_t unit)
{
    return (value + unit - 1) & ~(unit - 1);
}

/* Folds `value` into `seed`; every input bit reaches every output bit. Not cryptographic. */
static inline uint64_t hash_mix(uint64_t seed, uint64_t value)
{
    uint64_t x = (seed ^ (seed >> 29)) * 0x9e3779b97f4a7c15U + value + 1;

    x = (x ^ (x >> 32)) * 0xd6e8feb86659fd93U;
    x = (x ^ (x >> 32)) * 0xd6e8feb86659fd93U;
    return x ^ (x >> 32);
}

/* Folds in each byte in turn. */
static inline uint64_t hash_bytes(uint64_t seed, const void *bytes, size_t length)
{
    for (size_t i = 0; i < length; i++)
        seed = hash_mix(seed, ((const uint8_t *)bytes)[i]);
    return seed;
}

static inline uint64_t hash_text(uint64_t seed, const char *text)
{
    return hash_bytes(seed, text, strlen(text));
}

/* Prefetches these cache lines for writing. */
static ALWAYS_INLINE void claim_lines(const char *start, size_t length)
{
    for (size_t offset = 0; offset < length; offset += CACHE_LINE) {
#if defined(__x86_64__) /* without -march, the builtin prefetches for reading only */
        __asm__ volatile("prefetchw %0" : : "m"(start[offset]));
#else
        __builtin_prefetch(start + offset, 1);
#endif
    }
}

static inline void cpu_relax(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

#endif
