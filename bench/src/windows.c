/*
 * One-sided communication between two ranks, as a plain MPI program. It prints "name nanoseconds" for each case: the
 * median of several timings of one operation. Rank 0 is the origin, and rank 1 waits in a barrier unless the case needs
 * it. An argument keeps only the cases whose names contain it.
 */
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    LONGEST = 4 << 20,
    STREAM = 64,
    STRIDED_BLOCKS = 1024,
    TIMINGS = 7,
    ACTIVE_ROUNDS = 1000
};

#define TIMING_SECONDS 0.003

static MPI_Win win;
static MPI_Group other;
static MPI_Datatype every_other;
static double *buffer;
static int rank;

static void put(int bytes, int at)
{
    MPI_Put(buffer, bytes, MPI_BYTE, 1, at, bytes, MPI_BYTE, win);
}

static void get(int bytes, int at)
{
    MPI_Get((char *)buffer + at, bytes, MPI_BYTE, 1, at, bytes, MPI_BYTE, win);
}

static void accumulate(int bytes, int at)
{
    MPI_Accumulate(buffer, bytes / 8, MPI_DOUBLE, 1, at, bytes / 8, MPI_DOUBLE, MPI_SUM, win);
}

static void fetch_and_op(int bytes, int at)
{
    MPI_Fetch_and_op(buffer, buffer + bytes, MPI_INT64_T, 1, at, MPI_SUM, win);
}

static void compare_and_swap(int bytes, int at)
{
    MPI_Compare_and_swap(buffer, buffer + 1, buffer + bytes, MPI_INT64_T, 1, at, win);
}

static void put_strided(int bytes, int at)
{
    MPI_Put(buffer, bytes / 8, MPI_DOUBLE, 1, at, 1, every_other, win);
}

static void accumulate_strided(int bytes, int at)
{
    MPI_Accumulate(buffer, bytes / 8, MPI_DOUBLE, 1, at, 1, every_other, MPI_SUM, win);
}

typedef enum {
    FLUSH,
    FLUSH_STREAM, /* one flush for many */
    LOCK,
    FENCE,
    POST_START
} sync_t;

typedef struct {
    const char *name;
    void (*operation)(int bytes, int at);
    sync_t sync;
    int shortest, longest;
} case_t;

static const case_t cases[] = {
    {"put", put, FLUSH, 8, LONGEST},
    {"get", get, FLUSH, 8, LONGEST},
    {"accumulate", accumulate, FLUSH, 8, LONGEST},
    {"put_stream", put, FLUSH_STREAM, 8, 8},
    {"get_stream", get, FLUSH_STREAM, 8, 8},
    {"accumulate_stream", accumulate, FLUSH_STREAM, 8, 8},
    {"fetch_and_op", fetch_and_op, FLUSH, 8, 8},
    {"put_strided", put_strided, FLUSH, 8 * STRIDED_BLOCKS, 8 * STRIDED_BLOCKS},
    {"accumulate_strided", accumulate_strided, FLUSH, 8 * STRIDED_BLOCKS, 8 * STRIDED_BLOCKS},
    {"put_lock", put, LOCK, 8, 8},
    {"put_fence", put, FENCE, 8, 8},
    {"put_post_start", put, POST_START, 8, 8},
    {"compare_and_swap", compare_and_swap, FLUSH, 8, 8},
};

static void run_round(const case_t *test, int bytes)
{
    if (test->sync == LOCK)
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, win);
    else if (test->sync == POST_START)
        (rank ? MPI_Win_post : MPI_Win_start)(other, 0, win);
    for (int i = 0; rank == 0 && i < (test->sync == FLUSH_STREAM ? STREAM : 1); i++)
        test->operation(bytes, i * bytes);
    if (test->sync == LOCK)
        MPI_Win_unlock(1, win);
    else if (test->sync == POST_START)
        (rank ? MPI_Win_wait : MPI_Win_complete)(win);
    else if (test->sync == FENCE)
        MPI_Win_fence(0, win);
    else
        MPI_Win_flush(1, win);
}

static double time_rounds(const case_t *test, int bytes, long rounds)
{
    const double start = MPI_Wtime();

    for (long i = 0; i < rounds; i++)
        run_round(test, bytes);
    return MPI_Wtime() - start;
}

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double measure(const case_t *test, int bytes)
{
    const bool active = test->sync >= FENCE;
    long rounds = active ? ACTIVE_ROUNDS : 4;
    double times[TIMINGS];

    if (test->sync == FENCE)
        MPI_Win_fence(MPI_MODE_NOPRECEDE, win);
    else if (test->sync < LOCK)
        MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, win);
    time_rounds(test, bytes, rounds);
    while (!active && time_rounds(test, bytes, rounds) < TIMING_SECONDS)
        rounds *= 2;
    for (int i = 0; i < TIMINGS; i++)
        times[i] = time_rounds(test, bytes, rounds);
    if (test->sync == FENCE)
        MPI_Win_fence(MPI_MODE_NOPRECEDE | MPI_MODE_NOSUCCEED, win);
    else if (test->sync < LOCK)
        MPI_Win_unlock(1, win);
    qsort(times, TIMINGS, sizeof *times, compare);
    return 1e9 * times[TIMINGS / 2] / (double)rounds / (test->sync == FLUSH_STREAM ? STREAM : 1);
}

static void run_cases(const char *kind, void *base, const char *wanted)
{
    static const int sizes[] = {8, 512, 8 << 10, 64 << 10, 512 << 10, LONGEST};
    char name[64];

    memset(base, 0, LONGEST);
    MPI_Barrier(MPI_COMM_WORLD);
    for (const case_t *test = cases; test < cases + sizeof cases / sizeof *cases; test++) {
        for (const int *bytes = sizes; bytes < sizes + sizeof sizes / sizeof *sizes; bytes++) {
            snprintf(name, sizeof name, "%s.%s.%d", kind, test->name, *bytes);
            if (*bytes < test->shortest || *bytes > test->longest || !strstr(name, wanted))
                continue;
            const double time = rank == 0 || test->sync >= FENCE ? measure(test, *bytes) : 0;
            if (rank == 0)
                printf("%s %.1f\n", name, time);
            MPI_Barrier(MPI_COMM_WORLD);
        }
    }
    MPI_Win_free(&win);
}

int main(int argc, char **argv)
{
    MPI_Group world;
    void *base;
    int size;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    buffer = aligned_alloc(4096, (size_t)2 * LONGEST);
    if (size != 2 || !buffer) {
        fprintf(stderr, "windows: it needs two ranks, and 8 MiB\n");
        return MPI_Abort(MPI_COMM_WORLD, 1);
    }
    memset(buffer, 0, LONGEST);
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_excl(world, 1, &rank, &other);
    MPI_Type_vector(STRIDED_BLOCKS, 1, 2, MPI_DOUBLE, &every_other);
    MPI_Type_commit(&every_other);

    MPI_Win_allocate(LONGEST, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &win);
    run_cases("allocated", base, argc > 1 ? argv[1] : "");
    base = (char *)buffer + LONGEST;
    MPI_Win_create(base, LONGEST, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    run_cases("created", base, argc > 1 ? argv[1] : "");

    MPI_Type_free(&every_other);
    MPI_Group_free(&other);
    MPI_Group_free(&world);
    free(buffer);
    return MPI_Finalize();
}
