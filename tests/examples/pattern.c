/* The benchmarks' data check must notice what a faulty library would deliver. */
#include "bench/pattern.h"

#include <criterion/criterion.h>

enum {
    SIZE = 64 << 10,
    SENDER = 3
};

static float words[2 * (size_t)SIZE / sizeof(float)];
static bench_t bench;

static void write_two_blocks(void)
{
    bench = (bench_t){.rank = SENDER, .size = SIZE, .in = (char *)words, .round = 7};
    pattern_write(&bench, 0, sizeof words);
}

static bool passes(size_t at, size_t as_offset, int source)
{
    bench.wrong = false;
    pattern_check(&bench, bench.in + at, as_offset, SIZE, source);
    return !bench.wrong;
}

TestSuite(pattern, .init = write_two_blocks);

Test(pattern, tells_blocks_senders_and_rounds_apart)
{
    cr_assert(passes(SIZE, SIZE, SENDER));
    cr_assert(!passes(SIZE, 0, SENDER));
    cr_assert(!passes(0, 0, SENDER + 1));
    bench.round++;
    cr_assert(!passes(0, 0, SENDER));
}

Test(pattern, reads_every_cache_line)
{
    for (size_t i = 0; i < SIZE / sizeof(float); i += PATTERN_LINE_WORDS) {
        words[i] += 1;
        cr_assert(!passes(0, 0, SENDER), "word %zu", i);
        words[i] -= 1;
    }
}

Test(pattern, reads_every_word_when_thorough)
{
    bench.thorough = true;
    pattern_write(&bench, 0, SIZE);
    cr_assert(passes(0, 0, SENDER));
    words[SIZE / sizeof(float) - 1] += 1;
    cr_assert(!passes(0, 0, SENDER));
}
