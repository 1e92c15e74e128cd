/*
 * The program behind bench/links: streams and ping-pongs between two ranks, by libcomm and MPI in the same processes.
 *
 *   links BYTES DEPTH FLAGS SECONDS LIBRARY...
 *
 * Each LIBRARY, "comm" or "mpi", takes a turn in which rank 0 keeps DEPTH messages under way. Flags: b for both
 * directions, p for an 8-byte ping-pong meanwhile, u for untouched buffers. Receivers print "bytes TURN RANK TIME
 * TOTAL" as they go, so a run that hangs still tells how far it came, and rank 0 prints "latency TURN SECONDS".
 */
#include <comm/comm.h>
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    DEPTH_MAX = 64,
    SLOTS = 2 * DEPTH_MAX + 1,
    PING_TAG = DEPTH_MAX,
    LINE_WORDS = 8,
    PINGS_MAX = 1 << 20
};

#define REPORT_PERIOD 0.005
#define LAST UINT64_MAX /* as a slot's message number */

static struct {
    int rank, depth;
    size_t words;
    bool both, pings, untouched, mpi;
    double seconds;
    comm_group_t *world;
} run;

/* Slot 0 is the ping; then come the receives, then the sends. */
static comm_request_t *comm_requests[SLOTS];
static MPI_Request mpi_requests[SLOTS];
static uint64_t *buffers[SLOTS], numbers[SLOTS];
static double trips[PINGS_MAX];

static void require(bool holds, const char *what)
{
    if (holds)
        return;
    fprintf(stderr, "links: %s\n", what);
    MPI_Abort(MPI_COMM_WORLD, 1);
}

static void try(comm_status_t status)
{
    if (status != COMM_OK)
        require(false, comm_last_error());
}

static double now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static void start_receive(int slot)
{
    const size_t bytes = slot ? run.words * 8 : 8;
    const int tag = slot ? slot - 1 : PING_TAG;

    if (run.mpi)
        MPI_Irecv(buffers[slot], (int)bytes, MPI_BYTE, !run.rank, tag, MPI_COMM_WORLD, &mpi_requests[slot]);
    else
        try(comm_irecv(run.world, !run.rank, (uint64_t)tag, buffers[slot], bytes, &comm_requests[slot]));
}

static void start_send(int slot, bool last)
{
    const int tag = slot - 1 - run.depth;
    uint64_t *buffer = buffers[slot];

    numbers[slot] = last ? LAST : numbers[slot] + 1;
    for (size_t i = 0; i < (run.untouched ? 1 : run.words); i += LINE_WORDS)
        buffer[i] = numbers[slot] + i;
    if (run.mpi)
        MPI_Isend(buffer, (int)run.words * 8, MPI_BYTE, !run.rank, tag, MPI_COMM_WORLD, &mpi_requests[slot]);
    else
        try(comm_isend(run.world, !run.rank, (uint64_t)tag, buffer, run.words * 8, &comm_requests[slot]));
}

static void check_received(int slot)
{
    uint64_t wrong = 0;

    numbers[slot] = buffers[slot][0] == LAST ? LAST : numbers[slot] + 1;
    for (size_t i = 0; i < (run.untouched ? 1 : run.words); i += LINE_WORDS)
        wrong |= buffers[slot][i] ^ (numbers[slot] + i);
    require(!wrong, "wrong data");
}

static void send_ping(uint64_t word)
{
    if (run.mpi)
        MPI_Send(&word, 8, MPI_BYTE, !run.rank, PING_TAG, MPI_COMM_WORLD);
    else
        try(comm_send(run.world, !run.rank, PING_TAG, &word, 8));
}

static int wait_any(void)
{
    size_t index;
    int slot;

    if (run.mpi) {
        MPI_Waitany(1 + 2 * run.depth, mpi_requests, &slot, MPI_STATUS_IGNORE);
        return slot;
    }
    try(comm_wait_any(1 + 2 * (size_t)run.depth, comm_requests, -1, &index, NULL));
    return (int)index;
}

static int start_all(void)
{
    int active = 0;

    memset(numbers, 0, sizeof numbers);
    for (int slot = 0; slot <= 2 * run.depth; slot++) {
        const bool sends = slot > run.depth;

        if (slot ? !run.both && sends != (run.rank == 0) : !run.pings)
            continue;
        if (sends)
            start_send(slot, false);
        else
            start_receive(slot);
        active++;
    }
    if (run.pings && run.rank == 0)
        send_ping(0);
    return active;
}

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void take_turn(int turn)
{
    const double end = now() + run.seconds;
    double pinged_at = now();
    double reported_at = 0;
    size_t trip_count = 0;
    size_t total = 0;

    for (int active = start_all(); active;) {
        const int slot = wait_any();
        const double time = now();

        if (slot == 0) {
            numbers[0] = buffers[0][0];
            if (run.rank == 1 || numbers[0] != LAST)
                send_ping(run.rank == 1 ? numbers[0] : time > end ? LAST : 0);
            trips[trip_count++ % PINGS_MAX] = time - pinged_at;
            pinged_at = time;
        } else if (slot <= run.depth) {
            check_received(slot);
            total += run.words * 8;
        }
        if (total && slot && slot <= run.depth && time - reported_at >= REPORT_PERIOD) {
            printf("bytes %d %d %.6f %zu\n", turn, run.rank, time, total);
            fflush(stdout);
            reported_at = time;
        }
        if (numbers[slot] == LAST)
            active--;
        else if (slot > run.depth)
            start_send(slot, time > end);
        else
            start_receive(slot);
    }
    trip_count = trip_count < PINGS_MAX ? trip_count : PINGS_MAX;
    qsort(trips, trip_count, sizeof *trips, compare);
    if (trip_count && run.rank == 0)
        printf("latency %d %.9f\n", turn, trips[trip_count / 2] / 2);
}

static int allgather(const void *mine, void *all, size_t length, void *arg)
{
    (void)arg;
    return MPI_Allgather(mine, (int)length, MPI_BYTE, all, (int)length, MPI_BYTE, MPI_COMM_WORLD);
}

int main(int argc, char **argv)
{
    comm_config_t *config;
    comm_context_t *context;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &run.rank);
    require(argc > 5, "usage: links BYTES DEPTH FLAGS SECONDS LIBRARY...");
    run.words = (strtoull(argv[1], NULL, 10) + 7) / 8;
    run.depth = (int)strtol(argv[2], NULL, 10);
    run.both = strchr(argv[3], 'b');
    run.pings = strchr(argv[3], 'p');
    run.untouched = strchr(argv[3], 'u');
    run.seconds = strtod(argv[4], NULL);
    require(run.words > 0 && run.depth >= 0 && run.depth <= DEPTH_MAX, "no such length or depth");
    for (int slot = 0; slot <= 2 * run.depth; slot++) {
        buffers[slot] = malloc(run.words * 8);
        require(buffers[slot], "no memory");
        memset(buffers[slot], 1, run.words * 8);
        mpi_requests[slot] = MPI_REQUEST_NULL;
    }
    try(comm_config_create(&config));
    try(comm_config_set_oob(config, run.rank, 2, allgather, NULL));
    try(comm_init(config, &context));
    comm_config_destroy(config);
    run.world = comm_world(context);

    for (int turn = 0; turn < argc - 5; turn++) {
        run.mpi = strcmp(argv[5 + turn], "mpi") == 0;
        MPI_Barrier(MPI_COMM_WORLD);
        take_turn(turn);
    }
    try(comm_finalize(context));
    MPI_Finalize();
    for (int slot = 0; slot <= 2 * run.depth; slot++)
        free(buffers[slot]);
    return 0;
}
