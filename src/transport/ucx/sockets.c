/*
 * UCX's sockets survive fork and exec, so a child would keep a dead rank's connections open. UCX does not say which
 * they are, and accepts them on a thread of its own; we find them by their ports, among the process's descriptors.
 */
#include "base/system.h"
#include "transport/ucx/device.h"

enum {
    SWEEP_COST_RATIO = 20 /* sweeps take at most one part in this of the time */
};

static uint64_t target_key(const net_address_t *target)
{
    return ucx_checksum(target->port, &target->ip, sizeof target->ip);
}

static void note_port(int fd, void *arg)
{
    port_set_t *ports = arg;
    net_address_t local, remote;

    if (!net_socket_claimed(fd) && net_socket_ends(fd, &local, &remote) && !remote.port &&
        net_same_ip(&local, &ports->at))
        ports->bits[local.port / 64] |= UINT64_C(1) << local.port % 64;
}

void ucx_sockets_list_ports(const ucx_device_t *device, port_set_t *ports)
{
    *ports = (port_set_t){.at = device->address.net};
    if (!device->base.rdma)
        net_each_descriptor(note_port, ports);
}

/* The port stands near the end of UCX's address, at a place that depends on the version. Any other two bytes of it may
 * happen to be the port of another socket: an older one, or one that another thread has just opened. */
void ucx_sockets_find_listener(ucx_device_t *device, const port_set_t *older)
{
    net_address_t place = device->address.net;

    for (size_t at = device->base.address_length - sizeof place.port; at >= sizeof device->address; at--) {
        memcpy(&place.port, device->address_bytes + at, sizeof place.port);
        if (older->bits[place.port / 64] >> place.port % 64 & 1)
            continue;
        device->listener = net_socket_find(&place, &(net_address_t){0});
        if (device->listener >= 0) {
            device->address.net.port = place.port;
            net_socket_claim(device->listener);
            return;
        }
    }
}

/* UCX closes its listener at the first accept that fails, and tells nobody. */
bool ucx_deaf(device_t *base)
{
    const ucx_device_t *device = ucx_device(base);
    net_address_t local, remote;

    return device->address.net.port && !(net_socket_ends(device->listener, &local, &remote) &&
                                         net_binds(&device->address.net, &local) && !remote.port);
}

static void claim_if_ours(int fd, void *arg)
{
    const ucx_device_t *device = arg;
    net_address_t local, remote;

    if (net_socket_claimed(fd) || !net_socket_ends(fd, &local, &remote))
        return;
    ucx_lane_t *lane = map_get(&device->targets, target_key(&remote));
    if (lane || net_binds(&device->address.net, &local))
        net_socket_claim(fd);
    if (lane && lane->socket < 0) {
        lane->socket = fd;
        lane->own_end = local;
    }
}

static void sweep(ucx_device_t *device, nanos_t start)
{
    net_each_descriptor(claim_if_ours, device);
    map_destroy(&device->targets);
    device->targets = (map_t){0};

    /* Peers mostly connect to us at about the time that we connect to them. */
    device->sweep_earliest = start + MIN(SWEEP_COST_RATIO * (system_now() - start), SECOND);
    device->sweep_at = MAX(device->sweep_earliest, start + MIN(start - device->connected_at, SECOND));
}

void ucx_sockets_sweep(ucx_device_t *device)
{
    const nanos_t now = system_now();

    if (UNLIKELY(now >= device->sweep_at) && !device->base.rdma)
        sweep(device, now);
}

static bool awaits_sweep(const ucx_lane_t *lane)
{
    return map_get(&ucx_device(lane->base.device)->targets, target_key(&lane->peer.net)) == lane;
}

/* A closed endpoint keeps its connection, and goes on writing its backlog. If the peer's closing notice then comes
 * while it can write, UCX frees the endpoint and uses it. A reset connection carries no such notice, either way. */
void ucx_sever(endpoint_t *base)
{
    const ucx_lane_t *lane = ucx_lane(base);
    net_address_t local;

    if (lane->socket < 0 && awaits_sweep(lane))
        sweep(ucx_device(base->device), system_now());
    if (lane->socket >= 0 && net_socket_leads_to(lane->socket, &lane->peer.net, &local) &&
        local.port == lane->own_end.port)
        net_socket_reset(lane->socket);
}

void ucx_sockets_note(ucx_lane_t *lane, int next)
{
    ucx_device_t *device = ucx_device(lane->base.device);
    const net_address_t *target = &lane->peer.net;

    if (device->base.rdma)
        return;
    lane->socket = net_socket_claim_dialled(next, target, &lane->own_end);
    /* The sweep finds a socket that we missed. Without memory it stays unclaimed, and a death may take the time-out. */
    (void)map_put(&device->targets, target_key(target), lane);
    device->connected_at = system_now();
    device->sweep_at = device->sweep_earliest;
    ucx_sockets_sweep(device);
}

void ucx_sockets_forget(ucx_lane_t *lane)
{
    if (awaits_sweep(lane))
        map_remove(&ucx_device(lane->base.device)->targets, target_key(&lane->peer.net));
}

void device_disown(device_t *device)
{
    if (!device->rdma)
        net_sockets_disown(&ucx_device(device)->address.net);
}
