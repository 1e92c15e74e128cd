#include "fixture.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define PATTERN_SHIFTS 4093
#define PATTERN_SIZE (8 * MIB + PATTERN_SHIFTS)

static const char *pattern(uint64_t number)
{
    static uint64_t words[PATTERN_SIZE / 8 + 1];

    for (size_t i = words[0] ? COUNT_OF(words) : 0; i < COUNT_OF(words); i++)
        words[i] = hash_mix(1, i);
    return (const char *)words + number * 61 % PATTERN_SHIFTS;
}

sim_config_t two_nodes(uint64_t seed, const unsigned *rates)
{
    sim_config_t config = sim_config(seed, 2, 1);

    for (config.rails = 0; rates[config.rails]; config.rails++)
        config.rail[config.rails] = (sim_rail_t){.rate = rates[config.rails] * SIM_MBIT,
                                                 .burst = 512 * KIB,
                                                 .delay = 10 * MICROSECOND,
                                                 .jitter = 4 * MICROSECOND,
                                                 .packet_max = 256 * KIB};
    return config;
}

void use_mode(sim_config_t *config, rndv_mode_t mode)
{
    config->settings.rndv_mode = mode;
    for (int rail = 0; rail < config->rails; rail++)
        config->rail[rail].rdma = mode == RNDV_GET || mode == RNDV_PUT;
}

bench_t bench_open(const sim_config_t *config)
{
    return (bench_t){.sim = sim_create(config)};
}

void bench_close(bench_t *bench)
{
    sim_destroy(bench->sim);
    for (size_t i = 0; i < bench->flow_count; i++) {
        for (int j = 0; j < bench->flows[i]->depth; j++) {
            free(bench->flows[i]->sends[j].buffer);
            free(bench->flows[i]->receives[j].buffer);
        }
        free(bench->flows[i]);
    }
}

flow_t *bench_flow(bench_t *bench, int from, int to, size_t length, int depth)
{
    flow_t *flow = calloc(1, sizeof *flow);

    cr_assert(flow && bench->flow_count < BENCH_FLOWS_MAX && depth <= FLOW_DEPTH_MAX);
    flow->from = from;
    flow->to = to;
    flow->length = length;
    flow->depth = depth;
    flow->received_at = sim_now(bench->sim);
    for (int i = 0; i < depth; i++) {
        flow->sends[i].buffer = malloc(length);
        flow->receives[i].buffer = malloc(length);
    }
    bench->flows[bench->flow_count++] = flow;
    return flow;
}

static size_t length_of(const flow_t *flow, uint64_t number)
{
    const uint64_t chance = hash_mix(flow->length, number);

    return flow->varied ? (chance >> 8) % (flow->length + 1) >> (chance % 4 * 3) : flow->length;
}

/* Criterion's assertions are too slow to pass at every step. */
static void require_success(const flow_t *flow, const slot_t *slot)
{
    if (slot->request.status != COMM_OK)
        cr_assert_fail("message %lu from %d to %d: %s", slot->number, flow->from, flow->to,
                       request_cause(&slot->request));
}

static void tend_sends(sim_t *sim, flow_t *flow, uint64_t tag)
{
    for (;;) {
        slot_t *slot = &flow->sends[flow->sent % flow->depth];
        const size_t length = length_of(flow, flow->sent);

        if (slot->busy && slot->request.status == COMM_PENDING)
            return;
        if (slot->busy) {
            require_success(flow, slot);
            flow->longest_send = MAX(flow->longest_send, sim_now(sim) - slot->began);
        }
        slot->busy = false;
        if ((flow->count && flow->sent >= flow->count) || flow->sent >= flow->received + flow->depth ||
            sim_now(sim) < flow->sent_at + flow->gap)
            return;
        slot->busy = true;
        slot->number = flow->sent++;
        slot->began = flow->sent_at = sim_now(sim);
        memcpy(slot->buffer, pattern(slot->number), length);
        request_init(&slot->request, &sim_engine(sim, flow->from)->requests);
        message_send(&slot->request, sim_world(sim, flow->from), SPACE_USER, flow->to, tag,
                     layout_of(slot->buffer, length));
    }
}

static void add_bytes(layout_t *layout, size_t offset, const void *from, size_t length)
{
    char *restrict to = (char *)layout->base + offset;

    for (size_t i = 0; i < length; i++)
        to[i] += ((const char *)from)[i];
}

static layout_t sink_of(const flow_t *flow, const slot_t *slot)
{
    static const layout_ops_t adding = {.write = add_bytes};

    if (flow->combined)
        memset(slot->buffer, 0, length_of(flow, slot->number));
    return (layout_t){.base = slot->buffer, .length = flow->length, .ops = flow->combined ? &adding : NULL};
}

static void tend_receives(sim_t *sim, flow_t *flow, uint64_t tag)
{
    for (;;) {
        slot_t *slot = &flow->receives[flow->posted % flow->depth];

        if (flow->posted < flow->received + flow->depth && (!flow->count || flow->posted < flow->count)) {
            slot->number = flow->posted++;
            request_init(&slot->request, &sim_engine(sim, flow->to)->requests);
            message_receive(&slot->request, sim_world(sim, flow->to), SPACE_USER, flow->from, tag, TAG_EXACT,
                            sink_of(flow, slot));
            continue;
        }
        slot = &flow->receives[flow->received % flow->depth];
        if (flow->received == flow->posted || slot->request.status == COMM_PENDING)
            return;

        const size_t length = length_of(flow, slot->number);
        require_success(flow, slot);
        if (slot->request.length != length || memcmp(slot->buffer, pattern(slot->number), length) != 0)
            cr_assert_fail("message %lu from %d to %d is wrong", slot->number, flow->from, flow->to);
        flow->total_latency += sim_now(sim) - flow->sends[flow->received % flow->depth].began;
        flow->longest_pause = MAX(flow->longest_pause, sim_now(sim) - flow->received_at);
        flow->received_at = sim_now(sim);
        flow->received++;
        flow->bytes += length;
    }
}

static bool flow_ended(const flow_t *flow)
{
    bool ended = flow->count && flow->received == flow->count;

    for (int i = 0; ended && i < flow->depth; i++) {
        ended = !flow->sends[i].busy || flow->sends[i].request.status != COMM_PENDING;
        if (ended && flow->sends[i].busy)
            require_success(flow, &flow->sends[i]);
    }
    return ended;
}

static bool tend(void *arg)
{
    bench_t *bench = arg;

    for (size_t i = 0; i < bench->flow_count; i++) {
        tend_receives(bench->sim, bench->flows[i], i + 1);
        tend_sends(bench->sim, bench->flows[i], i + 1);
    }
    return false;
}

static bool tend_to_end(void *arg)
{
    const bench_t *bench = arg;
    bool ended = !tend(arg);

    for (size_t i = 0; ended && i < bench->flow_count; i++)
        ended = flow_ended(bench->flows[i]);
    return ended;
}

void bench_run(bench_t *bench, nanos_t span)
{
    sim_run_until(bench->sim, tend, bench, span);
}

double bench_measure(bench_t *bench, const flow_t *flow, nanos_t span)
{
    const uint64_t bytes = flow->bytes;
    const nanos_t from = flow->received_at;

    bench_run(bench, span);
    return flow->bytes == bytes ? 0 : (double)(flow->bytes - bytes) * SECOND / SIM_MBIT / (flow->received_at - from);
}

void bench_drain(bench_t *bench, nanos_t limit)
{
    for (size_t i = 0; i < bench->flow_count; i++)
        if (!bench->flows[i]->count)
            bench->flows[i]->count = MAX(bench->flows[i]->posted, 1);
    cr_assert(sim_run_until(bench->sim, tend_to_end, bench, limit), "the messages did not all arrive");
}

comm_status_t bench_greet(bench_t *bench, int from, int to, nanos_t limit)
{
    /* They outlive a greeting that stays pending. */
    static comm_request_t requests[2];
    static uint64_t words[2];

    words[0] = sim_random(bench->sim);
    request_init(&requests[0], &sim_engine(bench->sim, from)->requests);
    request_init(&requests[1], &sim_engine(bench->sim, to)->requests);
    message_send(&requests[0], sim_world(bench->sim, from), SPACE_USER, to, 0, layout_of(&words[0], 8));
    message_receive(&requests[1], sim_world(bench->sim, to), SPACE_USER, from, 0, TAG_EXACT, layout_of(&words[1], 8));
    sim_wait_all(bench->sim, requests, 2, limit);
    cr_assert(requests[1].status != COMM_OK || words[0] == words[1]);
    return requests[1].status;
}

peer_t *bench_peer(const bench_t *bench, int rank, int other)
{
    const engine_t *engine = sim_peek(bench->sim, rank);

    return peer_find(&engine->peers, (proc_t){.job = engine->env.self.job, .rank = other});
}

size_t bench_lanes(const bench_t *bench, int rank, int other, comm_lane_info_t lanes[LIMIT_LANES])
{
    const peer_t *peer = bench_peer(bench, rank, other);

    cr_assert(peer && peer->state == PEER_OPEN, "%s", peer ? peer_cause(peer) : "no peer");
    return peer_lanes(peer, LIMIT_LANES, lanes);
}

size_t bench_lanes_up(const bench_t *bench, int rank, int other)
{
    comm_lane_info_t lanes[LIMIT_LANES];
    size_t up = 0;
    uint32_t weight = 0;

    for (size_t i = bench_lanes(bench, rank, other, lanes); i-- > 0;) {
        up += lanes[i].up;
        weight += lanes[i].weight;
    }
    cr_assert_eq(weight, up ? 1U << COMM_WEIGHT_SHIFT : 0);
    return up;
}

void log_capture(void)
{
    const int fd = memfd_create("log", 0);

    cr_assert(fd >= 0 && dup2(fd, STDERR_FILENO) >= 0);
    close(fd);
}

int log_count(const char *text)
{
    static char log[64 * KIB];
    const ssize_t length = pread(STDERR_FILENO, log, sizeof log - 1, 0);
    int count = 0;

    cr_assert(length >= 0);
    log[length] = '\0';
    for (const char *at = log; (at = strstr(at, text)); at++)
        count++;
    return count;
}
