/* Lanes with RDMA: what a transfer asks of the devices, and when a buffer is safe from a lane that was lost. */
#include <stdlib.h>

#include "proto/multilane/state.h"

#include "fixture.h"

static device_ops_t plain, counting;
static struct {
    size_t polls, packets, reads, keys, registrations, registered;
} counts;

static unsigned count_poll(device_t *device)
{
    counts.polls++;
    return plain.progress(device);
}

static comm_status_t count_send(endpoint_t *endpoint, const void *header, size_t header_length, const void *data,
                                size_t length, device_op_t *op)
{
    counts.packets++;
    return plain.send(endpoint, header, header_length, data, length, op);
}

static comm_status_t count_get(endpoint_t *endpoint, void *to, size_t length, memory_handle_t *local, uint64_t from,
                               remote_key_t *remote, device_op_t *op)
{
    cr_assert_not_null(local);
    counts.reads++;
    return plain.get(endpoint, to, length, local, from, remote, op);
}

static comm_status_t count_key(endpoint_t *endpoint, const void *key, size_t length, remote_key_t **remote)
{
    counts.keys++;
    return plain.key_unpack(endpoint, key, length, remote);
}

static bool refusing;

static comm_status_t count_registration(device_t *device, void *buffer, size_t length, memory_handle_t **handle,
                                        void *key, size_t *key_length)
{
    if (refusing && !key && counts.reads)
        return COMM_ERR_LIMIT;
    counts.registrations++;
    counts.registered += length;
    return plain.register_memory(device, buffer, length, handle, key, key_length);
}

static sim_config_t rdma_config(uint64_t seed, rndv_mode_t mode)
{
    sim_config_t config = two_nodes(seed, RATES(10000, 10000));

    config.settings.rndv_mode = mode;
    for (int rail = 0; rail < config.rails; rail++) {
        config.rail[rail].rdma = true;
        config.rail[rail].packet_max = 8 * KIB;
    }
    return config;
}

static void pass(bench_t *bench, size_t length, uint64_t count, bool combined)
{
    flow_t *flow = bench_flow(bench, 0, 1, length, 1);

    flow->count = count;
    flow->combined = combined;
    bench_drain(bench, SECOND);
}

/* With both lanes up and guarded, and all that the devices are asked from here on counted. */
static bench_t open_counted(const sim_config_t *config)
{
    bench_t bench = bench_open(config);

    pass(&bench, MIB, 1, false);
    bench_run(&bench, 5 * CONN_TICK);
    cr_assert_eq(bench_lanes_up(&bench, 0, 1), 2);
    for (int rank = 0; rank < 2; rank++) {
        multilane_t *net = multilane_of(sim_engine(bench.sim, rank)->network);

        for (port_t *port = net->ports; port < net->ports + net->count; port++) {
            plain = *port->device->ops;
            port->device->ops = &counting;
        }
    }
    counting = plain;
    counting.progress = count_poll;
    counting.send = count_send;
    counting.get = count_get;
    counting.key_unpack = count_key;
    counting.register_memory = count_registration;
    memset(&counts, 0, sizeof counts);
    return bench;
}

Test(rdma, an_idle_device_is_polled_in_every_round)
{
    const sim_config_t config = rdma_config(1, RNDV_AUTO);
    bench_t bench = open_counted(&config);
    iface_t *iface = sim_engine(bench.sim, 0)->network;

    for (int round = 0; round < 2000; round++)
        iface->ops->poll(iface);
    cr_assert_eq(counts.polls, 2 * 2000);
    bench_close(&bench);
}

Test(rdma, a_transfer_registers_its_buffers_whole_and_unpacks_a_key_for_each_lane)
{
    const sim_config_t config = rdma_config(1, RNDV_AUTO);
    bench_t bench = open_counted(&config);

    pass(&bench, 4 * MIB, 1, false);
    cr_assert(counts.reads > 2 && counts.reads <= 20, "%zu reads", counts.reads);
    cr_assert_eq(counts.keys, 2);
    cr_assert_eq(counts.registrations, 4);
    cr_assert_eq(counts.registered, 4 * (4 * MIB));
    bench_close(&bench);
}

Test(rdma, a_middling_message_is_one_read_between_two_packets_or_three_without_a_guard)
{
    for (size_t length = 8 * KIB + 1; length <= 64 * KIB; length = 2 * (length & ~(size_t)1)) {
        for (int unguarded = 0; unguarded < 2; unguarded++) {
            sim_config_t config = rdma_config(length, RNDV_AUTO);

            config.rail[0].unguarded = config.rail[1].unguarded = unguarded;
            bench_t bench = open_counted(&config);
            pass(&bench, length, 20, false);
            cr_assert_eq(counts.reads, 20);
            cr_assert_eq(counts.packets / 20, 2U + unguarded, "%zu packets", counts.packets);
            bench_close(&bench);
        }
    }
}

Test(rdma, a_reduction_reads_into_stages_that_stay_registered)
{
    const sim_config_t config = rdma_config(1, RNDV_AUTO);
    bench_t bench = open_counted(&config);

    pass(&bench, 4 * MIB, 8, true);
    cr_assert_leq(counts.packets, 8 * (2 + 5)); /* RTS and FIN, and the tallies of what was read */
    cr_assert_leq(counts.registered, 8 * (2 * (4 * MIB)) + 2 * (4 * MIB));
    bench_close(&bench);
}

Test(rdma, a_read_that_cannot_register_goes_on_as_frames_and_adds_no_byte_twice)
{
    SIM_EACH_SEED(seed, 6)
    {
        sim_config_t config = rdma_config(seed, RNDV_AUTO);

        config.rail[1].rate /= seed % 3 + 1;
        bench_t bench = open_counted(&config);
        refusing = true;
        pass(&bench, 2 * MIB, 2, seed % 2);
        refusing = false;
        cr_assert(counts.reads && counts.packets > 2 * MIB / (8 * KIB));
        bench_close(&bench);
    }
}

Test(rdma, a_read_that_loses_rdma_midway_adds_no_byte_twice)
{
    SIM_EACH_SEED(seed, 6)
    {
        const sim_config_t config = rdma_config(seed, RNDV_AUTO);
        bench_t bench = open_counted(&config);
        flow_t *flow = bench_flow(&bench, 0, 1, 4 * MIB, 1);

        flow->count = 1;
        flow->combined = true;
        bench_run(&bench, MILLISECOND);

        conn_t *conn = conn_of(bench_peer(&bench, 1, 0)->channel);
        transfer_t *transfer = CONTAINER_OF(conn->transfers.next, transfer_t, sibling);
        cr_assert(!list_empty(&conn->transfers) && transfer->landed > 0);
        sim_engine(bench.sim, 1);
        transfer_end(transfer, COMM_ERR_UNSUPPORTED);
        bench_drain(&bench, SECOND);
        bench_close(&bench);
    }
}

/* The lane is given up and its fragments go by the other, while the first attempts are still on their way. */
Test(rdma, a_write_that_is_seconds_late_never_reaches_a_buffer_that_was_given_back)
{
    SIM_EACH_SEED(seed, 24)
    {
        sim_config_t config = rdma_config(seed, RNDV_PUT);

        config.rail[1].unguarded = seed % 2;
        config.rail[1].closing = seed % 3 * 2 * SECOND;
        bench_t bench = open_counted(&config);
        flow_t *flow = bench_flow(&bench, 0, 1, MIB, 2);

        flow->count = 8;
        if (seed % 5 == 0)
            bench_run(&bench, sim_below(bench.sim, MILLISECOND));
        sim_set_delay(bench.sim, 1, 3 * SECOND);
        bench_drain(&bench, 10 * SECOND);
        bench_run(&bench, 10 * SECOND);
        cr_assert_eq(sim_stray_writes(bench.sim), 0);
        cr_assert(config.rail[1].closing || flow->longest_pause < 2 * SECOND);
        bench_close(&bench);
    }
}

/* The sink is stopped with a read on its way, and the source gives it up for dead. */
Test(rdma, a_read_that_is_seconds_late_is_not_believed_once_the_source_has_its_buffer_back)
{
    static char from[64 * KIB], to[sizeof from];

    SIM_EACH_SEED(seed, 24)
    {
        sim_config_t config = rdma_config(seed, RNDV_AUTO);
        comm_request_t send, receive;

        config.settings.peer_timeout = SECOND;
        config.rail[0].unguarded = config.rail[1].unguarded = seed % 4 == 0;
        config.rail[0].closing = config.rail[1].closing = seed % 3 * 2 * SECOND;
        bench_t bench = open_counted(&config);
        sim_t *sim = bench.sim;

        memset(from, 1, sizeof from);
        request_init(&send, &sim_engine(sim, 0)->requests);
        message_send(&send, sim_world(sim, 0), SPACE_USER, 1, 0, layout_of(from, sizeof from));
        sim_run_for(sim, MILLISECOND);
        sim_set_delay(sim, 0, 2 * SECOND);
        sim_set_delay(sim, 1, 2 * SECOND);
        request_init(&receive, &sim_engine(sim, 1)->requests);
        message_receive(&receive, sim_world(sim, 1), SPACE_USER, 0, 0, TAG_EXACT, layout_of(to, sizeof to));
        cr_assert_eq(counts.reads, 1);
        sim_pause(sim, 1);
        cr_assert(sim_wait_all(sim, &send, 1, 10 * SECOND) && send.status == COMM_ERR_PEER_FAILED);
        memset(from, 2, sizeof from);
        sim_run_for(sim, 5 * SECOND);
        sim_resume(sim, 1);
        cr_assert(sim_wait_all(sim, &receive, 1, 10 * SECOND));
        cr_assert(receive.status != COMM_OK || (to[0] == 1 && to[sizeof to - 1] == 1));
        bench_close(&bench);
    }
}

/* After a gap of 2^31, which is hours of RDMA, the receiver would take new DATA for duplicates. */
Test(rdma, reads_and_writes_leave_no_gap_in_the_numbers_of_data_frames)
{
    const rndv_mode_t modes[] = {RNDV_AM, RNDV_PUT, RNDV_GET};

    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        const sim_config_t config = rdma_config(1, modes[i]);
        bench_t bench = open_counted(&config);
        conn_t *ends[] = {conn_of(bench_peer(&bench, 0, 1)->channel), conn_of(bench_peer(&bench, 1, 0)->channel)};

        for (int k = 0; k < 2; k++)
            ends[k]->next_fragment = ends[k]->fragments_end = UINT32_MAX - 10;
        pass(&bench, 4 * MIB, 4, false);
        for (int k = 0; k < 2; k++)
            cr_assert_eq(ends[k]->next_fragment, ends[!k]->fragments_end, "mode %d, rank %d", modes[i], k);
        bench_close(&bench);
    }
}
