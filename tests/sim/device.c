/* The simulated device, which also holds its user to the contract in transport/device.h. */
#include <stdio.h>
#include <stdlib.h>

#include "sim/network.h"

static sim_device_t *device_of(device_t *device)
{
    return CONTAINER_OF(device, sim_device_t, base);
}

static sim_lane_t *lane_of(endpoint_t *base)
{
    sim_lane_t *lane = CONTAINER_OF(base, sim_lane_t, base);

    SIM_REQUIRE(!lane->closed, "a lane was used after its close");
    return lane;
}

static void deliver(sim_device_t *device, const parcel_t *parcel)
{
    const sim_t *sim = device->rank->sim;
    const sim_packet_t packet = {.from = parcel->lane ? parcel->lane->from->address.rank : -1,
                                 .to = device->address.rank,
                                 .rail = device->rail,
                                 .header = parcel->copy + 1 + parcel->length,
                                 .data = parcel->copy + 1,
                                 .header_length = parcel->header_length,
                                 .length = parcel->length};

    if (!sim->tap || sim->tap(sim->tap_arg, &packet))
        device->base.events->receive(device->base.arg, &device->base, packet.header, packet.header_length, packet.data,
                                     packet.length);
}

static void take_parcel(sim_device_t *device)
{
    parcel_t *parcel = CONTAINER_OF(device->inbox.next, parcel_t, link);

    switch (parcel->kind) {
    case PARCEL_PACKET:
        device->arrived_by = parcel->lane;
        deliver(device, parcel);
        break;
    default:
        if (parcel->operation && parcel->status == COMM_OK)
            copy_bytes(parcel->to, parcel->copy + 1, parcel->length);
        parcel_finish(parcel, parcel->status);
        if (parcel->status != COMM_OK)
            lane_fail(parcel->lane, false);
        break;
    }
    parcel_free(parcel);
}

static void take_operation(sim_device_t *device)
{
    operation_t *operation = CONTAINER_OF(device->finished.next, operation_t, link);

    device->finished.next = operation->link.next; /* spelt out for the analyzer */
    list_remove(&operation->link);
    operation->op->done(operation->op, operation->status);
    free(operation);
}

static void take_failure(sim_device_t *device)
{
    sim_lane_t *lane = CONTAINER_OF(device->failures.next, sim_lane_t, failure);

    list_remove(&lane->failure);
    device->base.events->failed(device->base.arg, &lane->base, lane->refused);
}

static bool arm(device_t *base)
{
    const sim_device_t *device = device_of(base);

    return list_empty(&device->inbox) && list_empty(&device->finished) && list_empty(&device->failures);
}

/* Handles a few events, with the three kinds in any order. */
static unsigned progress(device_t *base)
{
    sim_device_t *device = device_of(base);
    sim_t *sim = device->rank->sim;
    unsigned handled = 0;

    SIM_REQUIRE(!device->in_event, "progress was called inside an event");
    device->in_event = true;
    while (!arm(base) && (!handled || sim_below(sim, 8))) {
        const uint64_t kind = sim_below(sim, 3);

        if (kind == 0 && !list_empty(&device->inbox))
            take_parcel(device);
        else if (kind == 1 && !list_empty(&device->finished))
            take_operation(device);
        else if (kind == 2 && !list_empty(&device->failures))
            take_failure(device);
        else
            continue;
        handled++;
    }
    device->in_event = false;
    return handled;
}

static sim_device_t *resolve(const sim_t *sim, const void *bytes, size_t length)
{
    sim_address_t address;

    if (length != sizeof address)
        return NULL;
    memcpy(&address, bytes, length);

    const rank_t *rank = rank_find(sim, address.rank);
    sim_device_t *device = rank && (uint32_t)address.rail < LIMIT_LANES ? rank->devices[address.rail] : NULL;
    return device && device->address.check == address.check ? device : NULL;
}

static reach_t reach(device_t *base, const void *address, size_t length)
{
    const sim_device_t *device = device_of(base);
    const sim_config_t *config = &device->rank->sim->config;
    const sim_device_t *target = resolve(device->rank->sim, address, length);

    if (!target)
        return REACH_NONE;
    if (target->rail != device->rail)
        return config->cross_routed ? REACH_ROUTED : REACH_NONE;
    return config->rail[device->rail].unroutable ? REACH_ROUTED : REACH_DIRECT;
}

static comm_status_t connect_lane(device_t *base, const void *address, size_t length, void *owner, endpoint_t **result)
{
    sim_device_t *device = device_of(base);
    sim_device_t *target = resolve(device->rank->sim, address, length);

    SIM_REQUIRE(!device->in_event, "connect was called inside an event");
    if (!target)
        return error_set(COMM_ERR_INVALID, "the address is malformed");

    sim_lane_t *lane = sim_alloc(sizeof *lane);
    *lane = (sim_lane_t){.base = {base, owner}, .from = device, .to = target};
    lane_start(lane);
    device->open_lanes++;
    *result = &lane->base;
    return COMM_OK;
}

static bool stalled(endpoint_t *lane)
{
    return lane_stalled(lane_of(lane));
}

static bool guard(endpoint_t *base, device_op_t *op)
{
    sim_lane_t *lane = lane_of(base);
    const sim_device_t *device = lane->from;

    SIM_REQUIRE(device->in_event && !lane->guarded, "guard was called outside an event, or after it had succeeded");
    if (lane_sim(lane)->config.rail[device->rail].unguarded || !device->arrived_by ||
        device->arrived_by->from != lane->to)
        return false;
    lane->guarded = device->arrived_by;
    lane->guard = op;
    return true;
}

/* From here on, the puts and gets of the peer's lane find no queue pair. */
static void end_guard(sim_t *sim, void *arg)
{
    sim_lane_t *lane = arg;

    (void)sim;
    if (!lane->guard)
        return;
    operation_t *operation = sim_alloc(sizeof *operation);
    *operation = (operation_t){.op = lane->guard};
    list_append(&lane->from->finished, &operation->link);
    lane->guard = NULL;
    lane->guarded->shut_out = true;
    rank_wake(lane->from->rank);
}

static void close_lane(endpoint_t *base)
{
    sim_lane_t *lane = lane_of(base);

    SIM_REQUIRE(!lane->from->in_event, "close was called inside an event");
    lane_break(lane, COMM_ERR_CANCELED);
    list_remove(&lane->failure);
    LIST_EACH (node, &lane->keys)
        free(CONTAINER_OF(node, remote_key_t, link));
    lane->base.owner = NULL;
    lane->closed = true;
    lane->from->open_lanes--;
    if (lane->guard)
        sim_schedule(lane_sim(lane), lane_sim(lane)->now + lane_sim(lane)->config.rail[lane->from->rail].closing,
                     end_guard, lane);
}

static comm_status_t post(endpoint_t *base, parcel_t model, device_op_t *op)
{
    sim_lane_t *lane = lane_of(base);

    if (lane->broken)
        return error_set(COMM_ERR_UNREACHABLE, "the lane is broken");

    parcel_t *parcel = sim_alloc(sizeof *parcel);
    *parcel = model;
    parcel->lane = lane;
    pipe_push(&lane->out, parcel);
    if (parcel->kind == PARCEL_PACKET && lane->established && sim_below(lane_sim(lane), 2)) {
        parcel_read(parcel);
        return COMM_OK;
    }
    SIM_REQUIRE(op, "an operation had no device_op_t");
    parcel->operation = sim_alloc(sizeof *parcel->operation);
    *parcel->operation = (operation_t){.op = op, .parcel = parcel};
    list_append(&lane->operations, &parcel->operation->link);
    return COMM_PENDING;
}

static comm_status_t send_packet(endpoint_t *lane, const void *header, size_t header_length, const void *data,
                                 size_t length, device_op_t *op)
{
    SIM_REQUIRE(header_length <= DEVICE_HEADER_MAX && length <= lane->device->packet_max, "a packet is too long");
    return post(lane, (parcel_t){.header = header, .header_length = header_length, .from = data, .length = length}, op);
}

static uint64_t check_of(const memory_handle_t *region)
{
    return hash_mix(hash_mix(region->id, (uintptr_t)region->buffer), region->length);
}

static comm_status_t register_memory(device_t *base, void *buffer, size_t length, memory_handle_t **result, void *key,
                                     size_t *key_length)
{
    SIM_REQUIRE(base->rdma, "memory was registered with a device that has no RDMA");
    sim_t *sim = device_of(base)->rank->sim;
    memory_handle_t *registration = sim_alloc(sizeof *registration);

    *registration = (memory_handle_t){++sim->serial, buffer, length, device_of(base), 0};
    registration->check = check_of(registration);
    SIM_REQUIRE(map_put(&sim->registrations, registration->id, registration), "out of memory");
    if (key) {
        memcpy(key, registration, sizeof *registration);
        *key_length = sizeof *registration;
    }
    *result = registration;
    return COMM_OK;
}

static void deregister_memory(device_t *base, memory_handle_t *registration)
{
    SIM_REQUIRE(registration->device == device_of(base), "a registration was withdrawn from another device");
    map_remove(&device_of(base)->rank->sim->registrations, registration->id);
    free(registration);
}

static comm_status_t key_unpack(endpoint_t *base, const void *key, size_t length, remote_key_t **result)
{
    sim_lane_t *lane = lane_of(base);
    memory_handle_t region = {0};

    if (length == sizeof region)
        memcpy(&region, key, length);
    if (region.device != lane->to || region.check != check_of(&region))
        return error_set(COMM_ERR_INVALID, "the key is not from the device at the end of this lane");
    *result = sim_alloc(sizeof **result);
    **result = (remote_key_t){.region = region, .lane = lane};
    list_append(&lane->keys, &(*result)->link);
    return COMM_OK;
}

static void key_release(endpoint_t *lane, remote_key_t *remote)
{
    SIM_REQUIRE(lane_of(lane) == remote->lane, "a key was closed on another lane");
    list_remove(&remote->link);
    free(remote);
}

static comm_status_t post_access(endpoint_t *lane, parcel_t model, const memory_handle_t *local, uint64_t address,
                                 const remote_key_t *remote, device_op_t *op)
{
    const uint64_t offset = address - (uintptr_t)remote->region.buffer;
    const char *ours = model.to ? model.to : model.from;

    SIM_REQUIRE(!local || (local->device == device_of(lane->device) && ours >= local->buffer &&
                           ours + model.length <= local->buffer + local->length),
                "a put or get lies outside its local memory handle");
    SIM_REQUIRE(lane_of(lane) == remote->lane, "a key was used on another lane");
    SIM_REQUIRE(offset <= remote->region.length && model.length <= remote->region.length - offset,
                "a put or get lies outside its registration");
    model.remote = remote->region.buffer + offset;
    model.region = remote->region.id;
    return post(lane, model, op);
}

static comm_status_t put(endpoint_t *lane, const void *from, size_t length, memory_handle_t *local, uint64_t to,
                         remote_key_t *remote, device_op_t *op)
{
    return post_access(lane, (parcel_t){.kind = PARCEL_PUT, .from = from, .length = length}, local, to, remote, op);
}

static comm_status_t get(endpoint_t *lane, void *to, size_t length, memory_handle_t *local, uint64_t from,
                         remote_key_t *remote, device_op_t *op)
{
    return post_access(lane, (parcel_t){.kind = PARCEL_GET, .to = to, .length = length}, local, from, remote, op);
}

static void stop(device_t *base)
{
    sim_device_t *device = device_of(base);
    sim_t *sim = device->rank->sim;

    SIM_REQUIRE(!device->open_lanes, "a device was stopped with %zu lanes open", device->open_lanes);
    for (size_t i = 0; base->rdma && i < sim->lanes.count; i++)
        if (((sim_lane_t *)sim->lanes.items[i])->from == device)
            end_guard(sim, sim->lanes.items[i]);
    while (!list_empty(&device->finished))
        take_operation(device);
}

static void destroy(device_t *base)
{
    stop(base);
    device_of(base)->destroyed = true;
}

static const device_ops_t device_ops = {.progress = progress,
                                        .arm = arm,
                                        .reach = reach,
                                        .connect = connect_lane,
                                        .close = close_lane,
                                        .stalled = stalled,
                                        .send = send_packet,
                                        .register_memory = register_memory,
                                        .deregister_memory = deregister_memory,
                                        .key_unpack = key_unpack,
                                        .key_release = key_release,
                                        .put = put,
                                        .get = get,
                                        .guard = guard,
                                        .stop = stop,
                                        .destroy = destroy};

device_t *network_add_device(rank_t *rank, int rail)
{
    const sim_rail_t *config = &rank->sim->config.rail[rail];
    sim_device_t *device = sim_alloc(sizeof *device);

    device->base = (device_t){.ops = &device_ops,
                              .pinned_weight = config->pinned_weight,
                              .rdma = config->rdma,
                              .reserve = config->reserve,
                              .packet_max = config->packet_max ? config->packet_max : 64 * KIB,
                              .fd = -1,
                              .address = &device->address,
                              .address_length = sizeof device->address};
    snprintf(device->base.name, sizeof device->base.name, "rail%d", rail);
    device->base.qp_ops = config->rdma && config->queue_pairs ? cards_ops(rank->sim) : NULL;
    device->rank = rank;
    device->rail = rail;
    device->address = (sim_address_t){rank->bootstrap.rank, rail, sim_random(rank->sim)};
    list_init(&device->inbox);
    list_init(&device->finished);
    list_init(&device->failures);
    rank->devices[rail] = device;
    return &device->base;
}
