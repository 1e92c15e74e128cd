/* Races libraries against each other in the same processes, in short alternating turns, so that all of them meet the
 * same placement of cores and the same noise. Built once for each MPI.
 *
 *     turns TURNS CASE:SIZE:SIDE,SIDE,... ...
 *
 * For each turn, rank 0 prints a line of: the argument, the nanoseconds that a cache line took from one rank to the
 * other before the turn and after it, and each side's nanoseconds per operation. */
#include "bare.h"
#include "bench.h"
#include "placement.h"

#include <dlfcn.h>
#include <limits.h>
#include <mpi.h>
#include <sched.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/shm.h>

enum {
    MAX_SIDES = 8,
    MAX_TURNS = 1001,
    MAX_RANKS = 64,
    MEETING_BYTES = 8192,
    LARGEST_CACHED = 4 << 20
};

static const double TURN_SECONDS = 300e-6;
static const double CROWDED_TURN_SECONDS = 10e-3; /* long enough to span the scheduler's slices */
static const double LONGEST_TURN = 8;             /* in turns: a far slower side makes fewer steps */

extern const bench_case_t mpi_messages[], mpi_collectives[], mpi_programs[], mpi_remote[], mpi_computing[],
    bare_messages[], bare_collectives[];

typedef struct {
    const char *name;
    const bench_case_t *tables[6];
    bool comm_alloc, joined;
    bare_way_t way;
    const char *instead; /* the case that it runs, whichever is asked for */
    const char *record;  /* the setting that has a context of its own write a file */
} side_t;

static const side_t sides[] = {
    {"mpi", .tables = {mpi_messages, mpi_collectives, mpi_programs, mpi_remote, mpi_computing}},
    {"comm", .tables = {bench_messages, bench_collectives, bench_programs, bench_remote, bench_computing}},
    {"alloc", {bench_messages, bench_collectives, bench_programs, bench_computing}, .comm_alloc = true},
    {"joined", {bench_messages, bench_collectives}, .joined = true},
    {"profiled", {bench_messages, bench_collectives}, .record = "COMM_PROFILE"},
    {"traced", {bench_messages, bench_collectives}, .record = "COMM_TRACE"},
    {"messages", {bench_messages}, .instead = "bandwidth"},
    {"bare", {bare_messages, bare_collectives}, .way = BARE_PIPELINE},
    {"bare-streaming", {bare_messages, bare_collectives}, .way = BARE_STREAMING},
    {"bare-kernel", {bare_messages}, .way = BARE_KERNEL_HALVES},
    {"bare-direct", {bare_messages}, .way = BARE_DIRECT},
    {"bare-halves", {bare_messages}, .way = BARE_DIRECT_HALVES},
};

typedef struct {
    const side_t *side;
    bench_t bench;
    size_t steps;
} runner_t;

/* Ranks meet between turns through memory of their own, so that no side is warmed up or kept spinning by it. */
static struct {
    atomic_uint arrivals;
    double values[2][MAX_RANKS]; /* by the meeting's parity: nobody is more than one meeting ahead */
    alignas(128) atomic_uint ball;
} * meeting;
static bench_t job;
static bool crowded;
static char record_file[PATH_MAX], trace_limit[32];

/* A library may return from a call with its last reply still queued. */
static void unblock_peers(void)
{
    int found;

    MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
    bench_try(comm_progress(job.context));
}

/* A barrier that returns the largest `value`. */
static double meet(double value)
{
    static unsigned held;
    double *values = meeting->values[held++ % 2];

    values[job.rank] = value;
    atomic_fetch_add(&meeting->arrivals, 1);
    for (unsigned spins = 1; atomic_load(&meeting->arrivals) < held * (unsigned)job.ranks; spins++) {
        if (crowded)
            sched_yield();
        if (spins % (crowded ? 1U << 10 : 1U << 24) == 0)
            unblock_peers();
    }
    for (int rank = 0; rank < job.ranks; rank++)
        value = values[rank] > value ? values[rank] : value;
    return value;
}

/* With more ranks than cores it means nothing, and is 0. */
static double probe_placement(void)
{
    return crowded ? 0 : placement_probe(&meeting->ball, job.rank);
}

/* Seconds per step at the slowest rank. */
static double take_turn(runner_t *runner, size_t steps)
{
    bare_choose(runner->side->way);
    /* Leaves the caches as this side would. After a kernel copy, for one, the buffers are in the reader's too. */
    bench_run(&runner->bench, steps / 8 + (runner->bench.size <= LARGEST_CACHED ? 2 : 0));
    meet(0);
    return meet(bench_run(&runner->bench, steps)) / (double)steps;
}

static double estimate(runner_t *runner, double turn)
{
    bare_choose(runner->side->way);
    bench_verify(&runner->bench);
    /* A case that computes takes its time from that. */
    if (meet(runner->bench.untimed) > 0)
        return 0;
    for (size_t steps = 1;; steps *= 4) {
        double step = take_turn(runner, steps);
        if (step * (double)steps < turn / 2)
            continue;
        /* Once more, lest one interruption pass for the cost of a step. */
        const double again = take_turn(runner, steps);
        step = again < step ? again : step;
        if (step * (double)steps >= turn / 2)
            return step;
    }
}

/* All sides make the same number of steps in a turn, unless that would take one of them far too long. */
static void choose_steps(runner_t *runners, size_t count)
{
    const double turn = crowded ? CROWDED_TURN_SECONDS : TURN_SECONDS;
    double step[MAX_SIDES], quickest = 1e9;

    for (size_t i = 0; i < count; i++) {
        step[i] = estimate(&runners[i], turn);
        quickest = step[i] < quickest ? step[i] : quickest;
    }
    for (size_t i = 0; i < count; i++)
        if (quickest > 0)
            runners[i].steps =
                1 + (size_t)(turn / (step[i] > quickest * LONGEST_TURN ? step[i] / LONGEST_TURN : quickest));
        else
            runners[i].steps = BENCH_PAUSES;
}

/* Every side uses the same pages, as their placement in the caches is worth tens of percent. */
static void use_common_buffers(bench_t *bench)
{
    static char *in, *out;
    static size_t capacity;

    if (capacity < bench->footprint) {
        free(in);
        free(out);
        capacity = bench->footprint;
        in = bench_allocate(capacity);
        out = bench_allocate(capacity);
    }
    bench->in = in;
    bench->out = out;
}

static int allgather(const void *mine, void *all, size_t length, void *arg)
{
    (void)arg;
    return MPI_Allgather(mine, (int)length, MPI_BYTE, all, (int)length, MPI_BYTE, MPI_COMM_WORLD);
}

static void start_libcomm(bench_t *bench, const char *record)
{
    comm_config_t *config;

    bench_try(comm_config_create(&config));
    bench_try(comm_config_set_oob(config, job.rank, job.ranks, allgather, NULL));
    if (record) {
        bench_try(comm_config_set(config, record, record_file));
        bench_try(comm_config_set(config, "COMM_TRACE_LIMIT", trace_limit));
    }
    bench_try(comm_init(config, &bench->context));
    comm_config_destroy(config);
    bench->group = comm_world(bench->context);
}

static void enter(runner_t *runner, const char *side_name, const char *case_name, size_t size)
{
    const bench_case_t *what = NULL;
    bench_t *bench = &runner->bench;

    for (size_t i = 0; i < sizeof sides / sizeof *sides; i++)
        if (strcmp(sides[i].name, side_name) == 0) {
            runner->side = &sides[i];
            what = bench_find(sides[i].tables, sides[i].instead ? sides[i].instead : case_name);
        }
    if (!what)
        bench_fail("side %s has no case %s", side_name, case_name);
    *bench = job;
    bench->round = (uint32_t)(runner->side - sides) << 10; /* so that one side's data cannot pass for another's */
    bench_plan(bench, what, size);
    if (runner->side->joined) {
        bench_apart_t apart = {0};

        bench_part(&job, &apart);
        bench->context = apart.context;
        bench->group = bench_rejoin(&job, &apart);
        comm_listener_close(apart.listener);
    }
    if (runner->side->record)
        start_libcomm(bench, runner->side->record);
    if (runner->side->comm_alloc) {
        bench_try(comm_alloc(job.context, bench->footprint, (void **)&bench->in));
        bench_try(comm_alloc(job.context, bench->footprint, (void **)&bench->out));
    } else if (runner->side->way >= BARE_DIRECT) {
        if (!bare_buffers(bench->footprint, &bench->in, &bench->out))
            bench_fail("side %s has no room for %zu bytes", side_name, bench->footprint);
    } else {
        use_common_buffers(bench);
    }
    bench_open(bench);
}

static void leave(runner_t *runner)
{
    bench_close(&runner->bench);
    if (runner->bench.context != job.context)
        bench_try(comm_finalize(runner->bench.context));
    if (runner->side->record && job.rank == 0)
        remove(record_file);
    if (runner->side->comm_alloc) {
        comm_free(job.context, runner->bench.in);
        comm_free(job.context, runner->bench.out);
    }
}

static void race(const char *heat, size_t turns)
{
    static runner_t runners[MAX_SIDES];
    char text[256], *rest = text;
    size_t count = 0;

    snprintf(text, sizeof text, "%s", heat);
    const char *name = strsep(&rest, ":"), *digits = strsep(&rest, ":");
    const size_t size = rest ? strtoull(digits, NULL, 10) : 0;
    if (size == 0 || size % sizeof(float) != 0)
        bench_fail("%s is not CASE:SIZE:SIDES, with a size that is a multiple of 4", heat);
    for (; rest && count < MAX_SIDES; count++)
        enter(&runners[count], strsep(&rest, ","), name, size);

    choose_steps(runners, count);
    for (size_t turn = 0; turn < turns; turn++) {
        const double before = probe_placement();
        double times[MAX_SIDES];

        for (size_t i = 0; i < count; i++) {
            /* The order is reversed every other turn, so that no side always follows the same one. */
            const size_t side = turn % 2 ? count - 1 - i : i;
            times[side] = take_turn(&runners[side], runners[side].steps);
        }
        const double after = probe_placement();
        if (job.rank != 0)
            continue;
        printf("turn %s %.1f %.1f", heat, before * 1e9, after * 1e9);
        for (size_t i = 0; i < count; i++)
            printf(" %.2f", times[i] * 1e9 / (double)runners[i].bench.operations);
        putchar('\n');
    }
    fflush(stdout);
    for (size_t i = 0; i < count; i++)
        leave(&runners[i]);
}

static void share_memory(void)
{
    int id = job.rank == 0 ? shmget(IPC_PRIVATE, MEETING_BYTES + bare_shared_size(), 0600) : -1;

    MPI_Bcast(&id, 1, MPI_INT, 0, MPI_COMM_WORLD);
    char *shared = shmat(id, NULL, 0);
    MPI_Barrier(MPI_COMM_WORLD);
    if (job.rank == 0)
        shmctl(id, IPC_RMID, NULL);
    if ((intptr_t)shared == -1)
        bench_fail("cannot share memory between the ranks");
    meeting = (void *)shared;
    if (job.ranks == 2)
        bare_attach(shared + MEETING_BYTES, job.rank);
}

/* An MPI that brings its own UCX brings it for libcomm too, so the report says which one was loaded. */
static void print_versions(void)
{
    char mpi[MPI_MAX_LIBRARY_VERSION_STRING];
    const char *(*ucx)(void);
    int length;

    MPI_Get_library_version(mpi, &length);
    *(void **)&ucx = dlsym(RTLD_DEFAULT, "ucp_get_version_string");
    printf("version %.*s%s%s\n", (int)strcspn(mpi, ",\n"), mpi, ucx ? ", UCX " : "", ucx ? ucx() : "");
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &job.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &job.ranks);
    const size_t turns = argc > 1 ? strtoul(argv[1], NULL, 10) : 0;
    if (turns < 1 || turns > MAX_TURNS || job.ranks < 2 || job.ranks > MAX_RANKS)
        bench_fail("needs 1 to %d turns, and 2 to %d ranks", MAX_TURNS, MAX_RANKS);
    crowded = job.ranks > 2; /* the race gives every job two cores */

    share_memory();
    snprintf(record_file, sizeof record_file, "%s.json", argv[0]);
    snprintf(trace_limit, sizeof trace_limit, "%zuM", 8 + 2 * turns); /* ample, since a full trace costs less */
    /* MPI has read its tuning by now. libcomm would pass it on to UCX, and is to run with its defaults. */
    unsetenv("UCX_TLS");
    unsetenv("UCX_MM_SEG_SIZE");
    start_libcomm(&job, NULL);
    if (job.rank == 0)
        print_versions();
    for (int i = 2; i < argc; i++)
        race(argv[i], turns);
    bench_try(comm_finalize(job.context));
    MPI_Finalize();
    return 0;
}
