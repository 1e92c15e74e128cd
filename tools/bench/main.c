/* comm-bench: times each case at each size, and prints a table. */
#include "options.h"
#include "pattern.h"

#include <math.h>
#include <string.h>

enum {
    USUAL_LARGEST = 4 << 20,
    MAX_LANES = 8
};

typedef struct {
    comm_lane_info_t lane[MAX_LANES];
    size_t count;
} lanes_t;

/* Seconds per operation, over the ranks that took part. */
typedef struct {
    double mean, least, most;
    size_t steps;
} timing_t;

static options_t options;

static double combine(const bench_t *b, double mine, comm_op_t op)
{
    double all;

    bench_try(comm_allreduce(b->group, &mine, &all, 1, COMM_DOUBLE, op));
    return all;
}

static double whole_time(bench_t *b, size_t steps)
{
    const double timed = bench_run(b, steps);

    return combine(b, timed + b->untimed, COMM_MAX);
}

/* Also the warm-up. */
static size_t choose_steps(bench_t *b)
{
    if (options.iterations) {
        bench_run(b, options.iterations / 10);
        return options.iterations;
    }
    const double sample = options.seconds / 20;
    for (size_t steps = 1;; steps *= 2) {
        double seconds = whole_time(b, steps);
        if (seconds >= sample) /* perhaps only through an interruption */
            seconds = fmin(seconds, whole_time(b, steps));
        if (seconds >= sample)
            return (size_t)ceil((double)steps * options.seconds / seconds);
    }
}

static timing_t measure(bench_t *b, size_t steps)
{
    const bool pair = bench_is_for_two(b->what), idle = pair && b->partner == COMM_NO_RANK;

    bench_try(comm_barrier(b->group));
    const double mine = bench_run(b, steps) / (double)(steps * b->operations);
    timing_t timing = {.steps = steps};
    timing.mean = combine(b, mine, COMM_SUM) / (pair ? 2 : b->ranks);
    timing.least = combine(b, idle ? INFINITY : mine, COMM_MIN);
    timing.most = combine(b, mine, COMM_MAX);
    return timing;
}

static lanes_t read_lanes(const bench_t *b)
{
    lanes_t lanes = {0};

    if (b->rank == 0 && bench_is_for_two(b->what))
        bench_try(comm_lanes(b->group, b->partner, MAX_LANES, lanes.lane, &lanes.count));
    if (lanes.count > MAX_LANES)
        lanes.count = MAX_LANES;
    return lanes;
}

/* Each lane's weight now, and its share of what was sent since `before`. */
static void print_lanes(const lanes_t *before, const lanes_t *after)
{
    double carried[MAX_LANES], total = 0;

    for (size_t i = 0; i < after->count; i++) {
        carried[i] = (double)(after->lane[i].bytes_sent - before->lane[i].bytes_sent);
        total += carried[i];
    }
    for (size_t i = 0; i < after->count; i++)
        printf("%s%s=%.1f/%.1f", i ? " " : "", after->lane[i].name,
               100.0 * after->lane[i].weight / (1 << COMM_WEIGHT_SHIFT), total > 0 ? 100 * carried[i] / total : 0);
}

static void print_heading(const bench_t *b, const bench_case_t *what)
{
    printf("\n# %s: %s; %d ranks\n", what->name, what->summary, b->ranks);
    printf("# %-10s %12s %12s %12s %12s %12s%s\n", "bytes", "mean us", "min us", "max us", "MiB/s", "per second",
           bench_is_for_two(what) ? "  lane=weight/share %" : "");
}

static void print_row(const bench_t *b, const timing_t *timing)
{
    const size_t size = b->what->shape == BENCH_NO_DATA ? 0 : b->size;
    const double rate = 1 / timing->most, mib = rate * (double)size / (1 << 20);

    if (options.csv)
        printf("%s,%d,%zu,%zu,%.4f,%.4f,%.4f,%.2f,%.1f,", b->what->name, b->ranks, size, timing->steps,
               timing->mean * 1e6, timing->least * 1e6, timing->most * 1e6, mib, rate);
    else
        printf("%-12zu %12.3f %12.3f %12.3f %12.1f %12.0f%s", size, timing->mean * 1e6, timing->least * 1e6,
               timing->most * 1e6, mib, rate, bench_is_for_two(b->what) ? "  " : "");
}

static char *take_buffer(const bench_t *b)
{
    void *buffer;

    if (!options.comm_alloc)
        return bench_allocate(b->footprint);
    bench_try(comm_alloc(b->context, b->footprint, &buffer));
    return memset(buffer, 0, b->footprint);
}

static void release_buffer(const bench_t *b, char *buffer)
{
    if (options.comm_alloc)
        comm_free(b->context, buffer);
    else
        free(buffer);
}

static void run_size(bench_t *b, const bench_case_t *what, size_t size)
{
    bench_plan(b, what, size);
    b->in = take_buffer(b);
    b->out = take_buffer(b);
    bench_open(b);
    bench_verify(b);

    const size_t steps = choose_steps(b);
    const lanes_t before = read_lanes(b);
    const timing_t timing = measure(b, steps);
    const lanes_t after = read_lanes(b);
    if (b->rank == 0) {
        print_row(b, &timing);
        print_lanes(&before, &after);
        if (what->remark)
            what->remark(b);
        putchar('\n');
        if (fflush(stdout) != 0)
            bench_fail("cannot write the results");
    }

    bench_try(comm_barrier(b->group)); /* a partner that had left would have no lanes to show */
    bench_close(b);
    release_buffer(b, b->out);
    release_buffer(b, b->in);
}

static void run_case(bench_t *b, const bench_case_t *what)
{
    size_t largest = what->largest ? what->largest : USUAL_LARGEST;

    if (what->shape == BENCH_NO_DATA)
        largest = options.smallest;
    else if (options.largest)
        largest = options.largest;
    if (b->rank == 0 && !options.csv)
        print_heading(b, what);
    for (size_t size = options.smallest; size <= largest; size *= 2)
        run_size(b, what, size);
}

int main(int argc, char **argv)
{
    options_parse(argc, argv, &options);

    bench_t b = {.thorough = options.check};
    bench_try(comm_init(NULL, &b.context));
    b.group = comm_world(b.context);
    b.rank = comm_rank(b.group);
    b.ranks = comm_size(b.group);
    if (b.ranks > PATTERN_MAX_RANKS)
        bench_fail("sums can be checked on %d ranks at most", PATTERN_MAX_RANKS);
    for (size_t i = 0; i < options.case_count; i++)
        if (b.ranks == 1 && bench_is_for_two(options.cases[i]))
            bench_fail("%s needs two ranks: start it with commrun -n 2", options.cases[i]->name);

    if (b.rank == 0)
        puts(options.csv ? "case,ranks,bytes,steps,mean_us,min_us,max_us,mib_per_second,per_second,lanes"
                         : "# comm-bench " COMM_VERSION_STRING);
    for (size_t i = 0; i < options.case_count; i++)
        run_case(&b, options.cases[i]);
    bench_try(comm_finalize(b.context));
    return 0;
}
