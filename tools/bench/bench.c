#include "bench.h"

#include <errno.h>
#include <stdarg.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    PAGE = 4096,
    STREAM_BYTES = 8 << 20 /* a stream of large messages has a smaller window */
};

const bench_case_t *bench_find(const bench_case_t *const *tables, const char *name)
{
    for (; *tables; tables++)
        for (const bench_case_t *what = *tables; what->name; what++)
            if (strcmp(what->name, name) == 0)
                return what;
    return NULL;
}

void bench_plan(bench_t *bench, const bench_case_t *what, size_t size)
{
    const int last = bench->ranks - 1;
    const size_t fits = size > STREAM_BYTES / 2 ? 2 : STREAM_BYTES / size;

    bench->what = what;
    bench->size = size;
    bench->partner = bench->rank == 0 || bench->rank == last ? last - bench->rank : COMM_NO_RANK;
    bench->window = fits < BENCH_MAX_WINDOW ? fits : BENCH_MAX_WINDOW;
    bench->operations = 1;
    bench->footprint = size;
    if (what->shape == BENCH_ROUND_TRIP) {
        bench->operations = 2;
    } else if (what->shape == BENCH_STREAM) {
        bench->operations = bench->window;
        bench->footprint *= bench->window;
    } else if (what->shape == BENCH_RANK_BLOCKS) {
        bench->footprint *= (size_t)bench->ranks;
    }
}

void bench_open(bench_t *bench)
{
    if (bench->what->open)
        bench->what->open(bench);
}

void bench_close(bench_t *bench)
{
    if (bench->what->close)
        bench->what->close(bench);
    free(bench->state);
    bench->state = NULL;
}

double bench_run(bench_t *bench, size_t steps)
{
    const bench_case_t *what = bench->what;

    bench->untimed = 0;
    if (bench_is_for_two(what) && bench->partner == COMM_NO_RANK) {
        bench->round += (uint32_t)steps;
        return 0;
    }
    const double start = bench_now();
    for (size_t i = 0; i < steps; i++, bench->round++)
        what->step(bench);
    const double seconds = bench_now() - start - bench->untimed;
    if (bench->wrong)
        bench_fail("wrong data at rank %d in %s of %zu bytes", bench->rank, what->name, bench->size);
    return seconds;
}

void bench_verify(bench_t *bench)
{
    const bool before = bench->thorough;

    bench->thorough = true;
    bench_run(bench, 1);
    bench->thorough = before;
}

void *bench_allocate(size_t length)
{
    void *memory;

    if (posix_memalign(&memory, PAGE, length) != 0)
        bench_fail("no memory for %zu bytes", length);
    return memset(memory, 0, length);
}

double bench_now(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static int compare(const void *left, const void *right)
{
    const double a = *(const double *)left, b = *(const double *)right;

    return (a > b) - (a < b);
}

double bench_median(double *values, size_t count)
{
    qsort(values, count, sizeof *values, compare);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

void bench_fail(const char *format, ...)
{
    char line[512];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    fflush(stdout);
    fprintf(stderr, "%s: %s\n", program_invocation_short_name, line);
    _exit(1);
}
