/* Checked streams of messages between simulated ranks, and views of their lanes and logs. */
#ifndef MULTILANE_FIXTURE_H
#define MULTILANE_FIXTURE_H

#include <criterion/criterion.h>

#include "proto/tag/message.h"
#include "sim/sim.h"

enum {
    FLOW_DEPTH_MAX = 32,
    BENCH_FLOWS_MAX = 12
};

typedef struct {
    comm_request_t request;
    char *buffer;
    uint64_t number;
    nanos_t began;
    bool busy;
} slot_t;

/* Keeps `depth` messages under way, all with one tag, and checks each byte and their order. */
typedef struct {
    int from, to, depth;
    size_t length;
    bool varied;    /* lengths are anything up to `length` */
    bool combined;  /* it is received as a reduction is, where a byte that comes twice is wrong */
    uint64_t count; /* 0 for no end */
    nanos_t gap;    /* between sends */

    uint64_t sent, posted, received, bytes;
    nanos_t sent_at, received_at, longest_pause, longest_send, total_latency;
    slot_t sends[FLOW_DEPTH_MAX], receives[FLOW_DEPTH_MAX];
} flow_t;

typedef struct {
    sim_t *sim;
    flow_t *flows[BENCH_FLOWS_MAX];
    size_t flow_count;
} bench_t;

/* Two nodes of one rank, with a rail for each rate in Mbit/s, shaped like a token bucket. The list ends with 0. */
sim_config_t two_nodes(uint64_t seed, const unsigned *rates);
#define RATES(...) ((const unsigned[]){__VA_ARGS__, 0})

/* Reads and writes need RDMA, so for those modes every rail gets it. */
void use_mode(sim_config_t *config, rndv_mode_t mode);

bench_t bench_open(const sim_config_t *config);
void bench_close(bench_t *bench);
flow_t *bench_flow(bench_t *bench, int from, int to, size_t length, int depth);
void bench_run(bench_t *bench, nanos_t span);
/* Runs for `span`, and returns what the flow delivered in Mbit/s. */
double bench_measure(bench_t *bench, const flow_t *flow, nanos_t span);
/* Starts no more messages, and requires that all end within `limit`. */
void bench_drain(bench_t *bench, nanos_t limit);
/* The outcome of one short message, for its receiver or, if it fails there first, its sender. */
comm_status_t bench_greet(bench_t *bench, int from, int to, nanos_t limit);

peer_t *bench_peer(const bench_t *bench, int rank, int other);
/* Returns their number. */
size_t bench_lanes(const bench_t *bench, int rank, int other, comm_lane_info_t lanes[LIMIT_LANES]);
size_t bench_lanes_up(const bench_t *bench, int rank, int other);

/* Collects standard error from here on. */
void log_capture(void);
/* The number of lines so far that hold `text`. */
int log_count(const char *text);

#endif
