#include "base/nt_copy.h"

#include <string.h>

#if defined(__x86_64__)
#include <emmintrin.h>

enum {
    TIME_EVERY = 32, /* one copy in this many is timed */
    TRY_EVERY = 128  /* and one in this many tries the other kind of store */
};

static void stream(char *to, const char *from, size_t length)
{
    const size_t head = -(uintptr_t)to % CACHE_LINE;
    const size_t end = length - (length - head) % CACHE_LINE;

    for (size_t line = head; line < end; line += CACHE_LINE) {
#pragma GCC unroll 4
        for (size_t at = 0; at < CACHE_LINE; at += sizeof(__m128i))
            _mm_stream_si128((void *)(to + line + at), _mm_loadu_si128((const void *)(from + line + at)));
    }
    memcpy(to + end, from + end, length - end);
    memcpy(to, from, head);
    _mm_sfence(); /* nothing else orders streaming stores */
}

static inline void copy(bool streams, void *to, const void *from, size_t length)
{
    if (streams)
        stream(to, from, length);
    else
        memcpy(to, from, length);
}

static uint64_t ticks(void)
{
    _mm_mfence();
    _mm_lfence();
    return __builtin_ia32_rdtsc();
}

static NOINLINE void copy_timed(nt_copier_t *copier, bool streams, void *to, const void *from, size_t length)
{
    const uint64_t start = ticks();

    copy(streams, to, from, length);
    const uint32_t sample = (uint32_t)MIN((ticks() - start) / (length / KIB), UINT16_MAX);
    uint32_t *cost = &copier->cost[streams];
    /* Interrupts and page faults only ever add time, so one sample raises the estimate by at most a quarter. */
    *cost = !*cost ? sample : (*cost + MIN(sample, *cost + *cost / 2) + 1) / 2;
    /* The reader gets streamed bytes from memory, which is slower than from a near cache; hence the margin. */
    copier->streams = copier->cost[1] && copier->cost[1] + copier->cost[1] / 4 < copier->cost[0];
}

void nt_copy(nt_copier_t *copier, void *to, const void *from, size_t length)
{
    if (++copier->copies % TIME_EVERY)
        copy(copier->streams, to, from, length);
    else
        copy_timed(copier, copier->streams != (copier->copies % TRY_EVERY == 0), to, from, length);
}

void nt_copy_streaming(void *to, const void *from, size_t length)
{
    stream(to, from, length);
}

/* Short stores fetch each line before they change it, which a long copy does not. That is cheap only if the reader is
 * near, and then ordinary copies cost about half as much as streaming ones. */
bool nt_copy_skip(nt_copier_t *copier)
{
    const bool near = !copier->cost[1] || copier->cost[0] < copier->cost[1] - copier->cost[1] / 4;
    const bool skip = near && (copier->copies + 1) % TIME_EVERY;

    copier->copies += skip;
    return skip;
}

#else

void nt_copy_streaming(void *to, const void *from, size_t length)
{
    memcpy(to, from, length);
}

bool nt_copy_skip(nt_copier_t *copier)
{
    (void)copier;
    return true;
}

void nt_copy(nt_copier_t *copier, void *to, const void *from, size_t length)
{
    (void)copier;
    memcpy(to, from, length);
}

#endif
