/* The UCP device against the contract in transport/device.h. */
#include <poll.h>
#include <sched.h>
#include <string.h>

#include "fixture.h"
#include "sim/sim.h"

static end_t a, b;
static const device_ops_t *ops;
static tracked_t sent[256];
static uint8_t remote[PATTERN_SIZE], local[PATTERN_SIZE];

static void set_up(void)
{
    end_open(&a);
    end_open(&b);
    ops = a.device->ops;
}

static void tear_down(void)
{
    end_close(&a);
    end_close(&b);
}

static void hang_up(endpoint_t *endpoint)
{
    ops->sever(endpoint);
    ops->close(endpoint);
}

TestSuite(device, .init = set_up, .fini = tear_down, .timeout = 60);

Test(device, packets_of_every_length_arrive_in_order)
{
    const size_t max = a.device->packet_max;
    endpoint_t *endpoint = end_connect(&a, &b);

    cr_assert(max == 256 * KIB);
    for (uint32_t i = 0; i < COUNT_OF(sent); i++)
        end_send(endpoint, i, i % 2 ? max : (max - 1) >> i / 2 % 20, &sent[i]);
    RUN_UNTIL(b.received == COUNT_OF(sent));
    for (size_t i = 0; i < COUNT_OF(sent); i++) {
        RUN_UNTIL(sent[i].status != COMM_PENDING);
        cr_assert(sent[i].status == COMM_OK);
    }
    ops->close(endpoint);
}

Test(device, closing_a_full_endpoint_ends_each_send_later_and_a_new_endpoint_works)
{
    endpoint_t *endpoint = end_connect(&a, &b);
    endpoint_t *back = end_connect(&b, &a);

    end_send(endpoint, 0, 8, &sent[0]);
    RUN_UNTIL(b.received == 1);
    for (uint32_t i = 1; i < COUNT_OF(sent); i++)
        end_send(endpoint, i, a.device->packet_max, &sent[i]);
    hang_up(endpoint);
    for (size_t i = 0; i < COUNT_OF(sent); i++)
        RUN_UNTIL(sent[i].status != COMM_PENDING);
    cr_assert(sent[COUNT_OF(sent) - 1].status == COMM_ERR_CANCELED && a.failures == 0);

    hang_up(back);
    back = end_connect(&b, &a);
    end_send(back, 0, 8, &sent[0]);
    RUN_UNTIL(a.received == 1 && sent[0].status == COMM_OK);
    ops->close(back);
}

Test(device, put_and_get_move_bytes_and_a_closed_put_does_not_succeed)
{
    endpoint_t *endpoint = end_connect(&a, &b);
    memory_handle_t *handle, *own;
    remote_key_t *key;
    char packed[DEVICE_KEY_MAX];
    size_t length;

    cr_assert(ops->register_memory(b.device, remote, sizeof remote, &handle, packed, &length) == COMM_OK);
    cr_assert(ops->register_memory(a.device, local, sizeof local, &own, NULL, NULL) == COMM_OK);
    cr_assert(ops->key_unpack(endpoint, packed, length - 1, &key) == COMM_ERR_INVALID);
    cr_assert(ops->key_unpack(endpoint, packed, 0, &key) == COMM_ERR_INVALID);
    cr_assert(ops->key_unpack(endpoint, packed, length, &key) == COMM_OK);
    for (size_t size = 1; size <= sizeof remote; size *= 4) {
        cr_assert(ops->put(endpoint, pattern, size, NULL, (uintptr_t)remote, key, track(sent)) == COMM_PENDING);
        RUN_UNTIL(sent->calls);
        cr_assert(sent->status == COMM_OK && memcmp(remote, pattern, size) == 0);
        cr_assert(ops->get(endpoint, local, size, own, (uintptr_t)remote, key, track(sent)) == COMM_PENDING);
        RUN_UNTIL(sent->calls);
        cr_assert(sent->status == COMM_OK && memcmp(local, pattern, size) == 0);
    }
    cr_assert(ops->put(endpoint, pattern, 8, NULL, (uintptr_t)remote, key, track(&sent[0])) == COMM_PENDING);
    cr_assert(ops->get(endpoint, local, 8, NULL, (uintptr_t)remote, key, track(&sent[1])) == COMM_PENDING);
    ops->close(endpoint);
    RUN_UNTIL(sent[0].calls && sent[1].calls);
    cr_assert(sent[0].status != COMM_OK && sent[1].status != COMM_OK);
    ops->deregister_memory(a.device, own);
    ops->deregister_memory(b.device, handle);
}

Test(device, destroy_ends_what_is_pending)
{
    endpoint_t *endpoint = end_connect(&a, &b);

    end_send(endpoint, 0, 8, sent);
    cr_assert(sent->status == COMM_PENDING);
    ops->close(endpoint);
    end_close(&a);
    cr_assert(sent->calls == 1 && sent->status == COMM_ERR_CANCELED);
}

/* UCX 1.13 aborts if an endpoint fails while its answer to a wireup request is queued. */
Test(device, a_peer_may_go_at_any_moment)
{
    SIM_EACH_SEED(seed, 100)
    {
        end_t *const ends[] = {&a, &b};
        endpoint_t *endpoints[] = {NULL, NULL};
        uint64_t state = seed;
        const uint32_t steps = (uint32_t)sim_draw(&state, 60);

        a.lossy = b.lossy = true;
        for (uint32_t step = 0; step < steps; step++) {
            const uint64_t side = sim_draw(&state, 2), action = sim_draw(&state, 8);

            if (action > 2) {
                end_progress(ends[side]);
                sched_yield(); /* connections are accepted on UCX's thread */
            } else if (!endpoints[side] || action > 0) {
                endpoints[side] = endpoints[side] ? endpoints[side] : end_connect(ends[side], ends[!side]);
                end_send(endpoints[side], step, a.device->packet_max >> sim_draw(&state, 20), &sent[step]);
            } else {
                hang_up(endpoints[side]);
                endpoints[side] = NULL;
            }
        }
        for (int side = 1; side >= 0; side--) {
            if (endpoints[side])
                hang_up(endpoints[side]);
            end_close(ends[side]);
            for (int round = 0; side && round < 20; round++)
                end_progress(&a);
        }
        for (uint32_t step = 0; step < steps; step++)
            cr_assert(sent[step].status != COMM_PENDING);
        set_up();
    }
}

/* UCX takes over a connection that the peer has made. If that was reset meanwhile it dials afresh, and aborts later. */
Test(device, connects_to_a_peer_that_has_dialled_and_hung_up)
{
    for (int steps = 0; steps < 6; steps++) {
        endpoint_t *endpoint = end_connect(&b, &a);

        while (end_progress(&b))
            continue;
        ops->close(endpoint);
        while (end_progress(&b))
            continue;
        for (int step = 0; step < steps; step++) {
            if (ops->arm(a.device))
                poll(&(struct pollfd){.fd = a.device->fd, .events = POLLIN}, 1, 20);
            end_progress(&a);
        }
        endpoint = end_connect(&a, &b);
        end_send(endpoint, 0, 8, sent);
        RUN_UNTIL(b.received || a.failures);
        ops->close(endpoint);
        end_close(&a);
        end_close(&b);
        cr_assert(sent->status != COMM_PENDING);
        set_up();
    }
}

/* Each end is closed with its socket full. Without the reset, UCX would go on to use an endpoint that it had freed. */
Test(device, a_severed_endpoint_brings_nothing_more)
{
    end_t *const ends[] = {&a, &b};
    endpoint_t *endpoints[2];

    for (int side = 0; side < 2; side++) {
        endpoints[side] = end_connect(ends[side], ends[!side]);
        end_send(endpoints[side], 0, 8, sent);
        RUN_UNTIL(ends[!side]->received && sent->status == COMM_OK);
    }
    for (int side = 0; side < 2; side++) {
        uint32_t number = 0;

        do
            end_send(endpoints[side], ++number, a.device->packet_max, &sent[side]);
        while (sent[side].status == COMM_OK);
    }
    for (int side = 0; side < 2; side++)
        hang_up(endpoints[side]);
    RUN_UNTIL(sent[0].status != COMM_PENDING && sent[1].status != COMM_PENDING);
    while (end_progress(&a) + end_progress(&b))
        continue;
    cr_assert(a.received == 1);
}

Test(device, a_damaged_address_is_refused)
{
    const size_t length = b.device->address_length;
    char address[DEVICE_ADDRESS_MAX];
    endpoint_t *endpoint;

    memcpy(address, b.device->address, length);
    cr_assert(ops->reach(a.device, address, length) == REACH_DIRECT);
    for (size_t i = 0; i < length; i++) {
        cr_assert(ops->reach(a.device, address, i) == REACH_NONE);
        address[i] ^= 4;
        cr_assert(ops->connect(a.device, address, length, &a, &endpoint) == COMM_ERR_INVALID);
        address[i] ^= 4;
    }
}

Test(devices, names_are_checked_and_one_node_takes_the_loopback)
{
    const log_t log = {LOG_WARN, 0};
    device_t *devices[LIMIT_LANES];
    settings_t settings;
    size_t count;

    settings_defaults(&settings);
    cr_assert(devices_open(&settings, &log, 4, 4, 0, NULL, devices, &count) == COMM_OK);
    cr_assert(count == 1 && strcmp(devices[0]->name, "lo") == 0);
    devices[0]->ops->destroy(devices[0]);

    settings.lanes = (lane_choices_t){.count = 2, .network = {{"lo", 3}, {"lo", 1}}};
    cr_assert(devices_open(&settings, &log, 4, 4, 0, NULL, devices, &count) == COMM_OK);
    cr_assert(count == 2 && devices[0]->pinned_weight == 3 && devices[1]->pinned_weight == 1);
    while (count--)
        devices[count]->ops->destroy(devices[count]);

    settings.lanes.network[1] = (lane_choice_t){"nowhere0", 1};
    cr_assert(devices_check(&settings) == COMM_ERR_CONFIG);
    cr_assert(devices_open(&settings, &log, 4, 4, 0, NULL, devices, &count) == COMM_ERR_CONFIG && count == 0);
    cr_assert(strstr(comm_last_error(), "nowhere0") && strstr(comm_last_error(), ", lo"));
}
