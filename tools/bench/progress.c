/* Cases for overlap and for threads. */
#include "pattern.h"

#include <pthread.h>
#include <time.h>

/* ---- Overlap: start an operation, go away for longer than it takes, and count the time spent in the two calls. */

enum {
    TRIALS = 5
};

static const double LEAST_PAUSE = 6e-3; /* long beside what the service thread takes to wake */

typedef struct {
    double blocking, inside; /* seconds: for one with no pause, and in the calls of all steps */
    size_t steps;
} overlap_t;

/* Returns the seconds spent in the library. */
static double reduce_with_pause(bench_t *b, double pause)
{
    comm_request_t *request;

    pattern_write(b, 0, b->size);
    bench_try(comm_barrier(b->group));
    const double start = bench_now();
    bench_try(comm_iallreduce(b->group, b->in, b->out, b->size / sizeof(float), COMM_FLOAT, COMM_SUM, &request));
    const double left = bench_now();
    if (pause > 0)
        nanosleep(&(struct timespec){(time_t)pause, (long)((pause - (double)(time_t)pause) * 1e9)}, NULL);
    const double back = bench_now();
    bench_try(comm_wait(&request, NULL));
    const double inside = bench_now() - back + left - start;
    pattern_check_sum(b, b->out, 0, b->size, 0, b->ranks);
    return inside;
}

static void overlap_open(bench_t *b)
{
    overlap_t *overlap = b->state = bench_allocate(sizeof *overlap);
    double times[TRIALS];

    for (size_t i = 0; i < TRIALS; i++)
        times[i] = reduce_with_pause(b, 0);
    overlap->blocking = bench_median(times, TRIALS);
}

static void overlap_step(bench_t *b)
{
    overlap_t *overlap = b->state;

    overlap->inside += reduce_with_pause(b, LEAST_PAUSE + 3 * overlap->blocking);
    overlap->steps++;
}

static void overlap_remark(const bench_t *b)
{
    const overlap_t *overlap = b->state;
    const double left = overlap->inside / (double)overlap->steps / overlap->blocking;

    printf("  overlap=%.1f%%", left < 1 ? 100 * (1 - left) : 0);
}

/* ---- Threads: each runs the stream of "rate" in a group of its own. */

enum {
    MAX_THREADS = 4,
    STEP_BYTES = 8192 /* over the size, the windows in a step: enough to hide the start of its threads */
};

typedef struct {
    bench_t bench;
    size_t windows;
    pthread_t thread;
} strand_t;

typedef struct {
    size_t count;
    strand_t strands[MAX_THREADS];
} team_t;

static void team_open(bench_t *b, size_t count, bool own_contexts)
{
    team_t *team = bench_allocate(sizeof *team);
    const size_t windows = (STEP_BYTES / MAX_THREADS / b->size + 1) * MAX_THREADS;

    team->count = count;
    for (strand_t *strand = team->strands; strand < team->strands + count; strand++) {
        bench_t *own = &strand->bench;
        *strand = (strand_t){.bench = *b, .windows = windows / count};
        own->what = bench_find((const bench_case_t *[]){bench_messages, NULL}, "rate");
        own->in = bench_allocate(b->footprint);
        own->out = bench_allocate(b->footprint);
        if (own_contexts) {
            bench_try(comm_init(NULL, &own->context));
            own->group = comm_world(own->context);
        } else {
            bench_try(comm_group_dup(b->group, &own->group));
        }
    }
    b->state = team;
    b->operations *= windows;
}

static void open_one(bench_t *b)
{
    team_open(b, 1, false);
}

static void open_four(bench_t *b)
{
    team_open(b, MAX_THREADS, false);
}

static void open_contexts(bench_t *b)
{
    team_open(b, MAX_THREADS, true);
}

static void team_close(bench_t *b)
{
    team_t *team = b->state;

    for (strand_t *strand = team->strands; strand < team->strands + team->count; strand++) {
        const bench_t *own = &strand->bench;
        bench_try(own->context == b->context ? comm_group_free(own->group) : comm_finalize(own->context));
        free(own->in);
        free(own->out);
    }
}

static void *strand_run(void *arg)
{
    strand_t *strand = arg;

    bench_run(&strand->bench, strand->windows);
    return NULL;
}

static void team_step(bench_t *b)
{
    team_t *team = b->state;

    for (strand_t *strand = team->strands; strand < team->strands + team->count; strand++) {
        strand->bench.thorough = b->thorough;
        if (pthread_create(&strand->thread, NULL, strand_run, strand) != 0)
            bench_fail("cannot start a thread");
    }
    for (size_t i = 0; i < team->count; i++)
        pthread_join(team->strands[i].thread, NULL);
}

const bench_case_t bench_progress[] = {
    {"overlap", overlap_step, BENCH_ONE_BLOCK, overlap_open,
     .summary = "the share of an iallreduce done during a pause, which the times include", .largest = 16 << 20,
     .remark = overlap_remark},
    {"one_thread", team_step, BENCH_STREAM, open_one, team_close, .summary = "\"rate\" on one thread", .largest = 64},
    {"four_threads", team_step, BENCH_STREAM, open_four, team_close,
     .summary = "\"rate\", summed over four threads on one context", .largest = 64},
    {"four_contexts", team_step, BENCH_STREAM, open_contexts, team_close,
     .summary = "\"rate\", summed over four threads with a context each", .largest = 64},
    {0},
};
