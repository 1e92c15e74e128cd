/* The data that cases send: whole numbers held in floats, so that moves and sums alike can be checked exactly.
 *
 * A word depends on the round, its place in the sender's buffer and the sender's rank. From 4 KiB up a word in every
 * cache line is written and read, because buffers that nobody touches flatter some protocols several times over.
 * Below that only the first word is, unless the step is thorough. */
#ifndef BENCH_PATTERN_H
#define BENCH_PATTERN_H

#include "bench.h"

enum {
    PATTERN_EVERY_LINE = 4096,
    PATTERN_LINE_WORDS = 64 / sizeof(float),
    PATTERN_BITS = 12, /* with the ranks' part, sums stay exact in a float up to PATTERN_MAX_RANKS */
    PATTERN_MAX_RANKS = 3072
};

static inline int pattern_word(const bench_t *bench, size_t index)
{
    return (int)((bench->round + index + (index >> PATTERN_BITS)) & ((1U << PATTERN_BITS) - 1));
}

static inline size_t pattern_stride(const bench_t *bench)
{
    if (bench->thorough)
        return 1;
    return bench->size >= PATTERN_EVERY_LINE ? PATTERN_LINE_WORDS : PATTERN_EVERY_LINE;
}

/* Fills `length` bytes of `bench->in`, from `offset` on. */
static inline void pattern_write(const bench_t *bench, size_t offset, size_t length)
{
    float *words = (float *)bench->in;
    const size_t end = (offset + length) / sizeof(float), stride = pattern_stride(bench);

    for (size_t i = offset / sizeof(float); i < end; i += stride)
        words[i] = (float)(pattern_word(bench, i) + bench->rank);
}

/* Checks that `data` is the sum of what `count` ranks, from `first` on, wrote at `offset`. */
static inline void pattern_check_sum(bench_t *bench, const char *data, size_t offset, size_t length, int first,
                                     int count)
{
    const float *words = (const float *)data;
    const size_t start = offset / sizeof(float), stride = pattern_stride(bench);
    const int ranks = first * count + count * (count - 1) / 2;
    bool wrong = false;

    for (size_t i = 0; i < length / sizeof(float); i += stride)
        wrong |= words[i] != (float)(pattern_word(bench, start + i) * count + ranks);
    bench->wrong |= wrong;
}

static inline void pattern_check(bench_t *bench, const char *data, size_t offset, size_t length, int source)
{
    pattern_check_sum(bench, data, offset, length, source, 1);
}

#endif
