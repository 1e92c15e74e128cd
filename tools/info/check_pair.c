/* The test of one pair of ranks: latency, and then each direction's rate on every lane, with all data checked. */
#include <stdlib.h>
#include <string.h>

#include "check.h"

#define WARM_UP_SECONDS 0.2 /* for all lanes to open, and their weights to settle */
#define STREAM_SECONDS 0.3
#define PING_SECONDS 0.05

enum {
    MESSAGE_WORDS = (1 << 20) / sizeof(uint64_t),
    WINDOW = 4,
    TAG_DATA = CHECK_TAG_CONTROL + 1,
    TAG_STEP
};

typedef struct {
    comm_group_t *world;
    check_result_t result;
    bool broken; /* a call has failed, so the two ranks are no longer in step */
    uint64_t *words;
} pair_t;

static bool succeeds(pair_t *pair, comm_status_t status)
{
    if (status != COMM_OK && !pair->broken) {
        snprintf(pair->result.fault, sizeof pair->result.fault, "%s", comm_last_error());
        pair->broken = true;
    }
    return !pair->broken;
}

/* A round trip, in which the leader tells the other whether to go on. */
static bool agree(pair_t *pair, bool leads, bool more)
{
    const int peer = pair->result.peer;

    if (leads && succeeds(pair, comm_send(pair->world, peer, TAG_STEP, &more, sizeof more)))
        succeeds(pair, comm_recv(pair->world, peer, TAG_STEP, NULL, 0, NULL));
    if (!leads && succeeds(pair, comm_recv(pair->world, peer, TAG_STEP, &more, sizeof more, NULL)))
        succeeds(pair, comm_send(pair->world, peer, TAG_STEP, NULL, 0));
    return more && !pair->broken;
}

/* The best of many round trips, which leaves out those in which a rank was not running. */
static void measure_latency(pair_t *pair, bool leads)
{
    const double end = comm_time() + PING_SECONDS;

    for (bool more = true; more;) {
        const double start = comm_time();

        more = agree(pair, leads, start < end);

        const double latency = (comm_time() - start) / 2;
        if (leads && (pair->result.latency == 0 || latency < pair->result.latency))
            pair->result.latency = latency;
    }
}

static uint64_t pattern(size_t index, uint64_t salt)
{
    return (index + 1) * 0x9e3779b97f4a7c15U + salt;
}

static void move_window(pair_t *pair, bool sends)
{
    comm_request_t *requests[WINDOW] = {0};

    for (size_t i = 0; i < WINDOW && !pair->broken; i++) {
        uint64_t *words = pair->words + i * MESSAGE_WORDS;
        const size_t length = MESSAGE_WORDS * sizeof *words;

        succeeds(pair, sends ? comm_isend(pair->world, pair->result.peer, TAG_DATA, words, length, &requests[i])
                             : comm_irecv(pair->world, pair->result.peer, TAG_DATA, words, length, &requests[i]));
    }
    succeeds(pair, comm_wait_all(WINDOW, requests, NULL));
}

static size_t read_lanes(pair_t *pair, comm_lane_info_t lanes[CHECK_LANES_MAX])
{
    size_t count = 0;

    succeeds(pair, comm_lanes(pair->world, pair->result.peer, CHECK_LANES_MAX, lanes, &count));
    return count < CHECK_LANES_MAX ? count : CHECK_LANES_MAX;
}

/* Lanes may have opened in between, so they are matched by name, and those of one name in their order. */
static uint64_t take_bytes_sent(comm_lane_info_t *lanes, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++) {
        if (strcmp(lanes[i].name, name) == 0) {
            lanes[i].name[0] = '\0';
            return lanes[i].bytes_sent;
        }
    }
    return 0;
}

/* The data is written before the clock starts and checked after it stops, so that only the network is timed. */
static void stream(pair_t *pair, bool sends, double seconds, uint64_t salt)
{
    comm_lane_info_t before[CHECK_LANES_MAX], after[CHECK_LANES_MAX];
    const size_t words = (size_t)WINDOW * MESSAGE_WORDS;

    for (size_t i = 0; i < words; i++)
        pair->words[i] = sends ? pattern(i, salt) : 0;
    agree(pair, sends, true);

    const size_t before_count = read_lanes(pair, before);
    const double start = comm_time();
    do
        move_window(pair, sends);
    while (!pair->broken && agree(pair, sends, comm_time() < start + seconds));
    const double elapsed = comm_time() - start;

    for (size_t i = 0; !sends && !pair->result.fault[0] && i < words; i++)
        if (pair->words[i] != pattern(i, salt))
            snprintf(pair->result.fault, sizeof pair->result.fault, "wrong data arrived");
    if (!sends)
        return;
    pair->result.lane_count = read_lanes(pair, after);
    for (size_t i = 0; i < pair->result.lane_count; i++) {
        check_lane_t *lane = &pair->result.lanes[i];

        snprintf(lane->name, sizeof lane->name, "%.31s", after[i].name);
        lane->up = after[i].up;
        lane->rate = (double)(after[i].bytes_sent - take_bytes_sent(before, before_count, lane->name)) / elapsed;
    }
}

check_result_t check_pair(comm_group_t *world, int peer)
{
    pair_t pair = {.world = world,
                   .result = {.rank = comm_rank(world), .peer = peer},
                   .words = check_allocate(WINDOW, MESSAGE_WORDS * sizeof *pair.words)};

    for (uint64_t turn = 0; turn < 2; turn++) {
        const bool sends = (pair.result.rank < peer) == (turn == 0);

        if (!pair.broken)
            stream(&pair, sends, WARM_UP_SECONDS, 2 * turn);
        if (!pair.broken)
            stream(&pair, sends, STREAM_SECONDS, 2 * turn + 1);
        if (!pair.broken)
            measure_latency(&pair, sends);
    }
    free(pair.words);
    return pair.result;
}
