/*
 * UCX's sockets survive fork and exec, so a child would keep a dead rank's connections open. UCX does not say which
 * they are, and accepts them on a thread of its own; we find them by their ports, among the process's descriptors.
 */
#include "base/system.h"
#include "transport/ucp_device.h"

enum {
    SWEEP_COST_RATIO = 20 /* sweeps take at most one part in this of the time */
};

static uint64_t target_key(const net_address_t *target)
{
    return ucx_checksum(target->port, &target->ip, sizeof target->ip);
}

static void claim_if_listener(int fd, void *arg)
{
    ucx_device_t *device = arg;
    ucx_address_t *address = &device->address;
    const char *inner = device->address_bytes + sizeof *address;
    net_address_t local, remote;

    /* Listeners of our other devices are claimed, and one of the program's is unlikely to show in UCX's address. */
    if (address->net.port || net_socket_claimed(fd) || !net_socket_ends(fd, &local, &remote) || remote.port ||
        !net_same_ip(&local, &address->net) ||
        !memmem(inner, device->base.address_length - sizeof *address, &local.port, sizeof local.port))
        return;
    address->net.port = local.port;
    device->listener = fd;
    net_socket_claim(fd);
}

void ucx_sockets_find_listener(ucx_device_t *device)
{
    net_each_descriptor(claim_if_listener, device);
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

    if (!net_socket_claimed(fd) && net_socket_ends(fd, &local, &remote) &&
        (net_binds(&device->address.net, &local) || map_get(&device->targets, target_key(&remote))))
        net_socket_claim(fd);
}

void ucx_sockets_sweep(ucx_device_t *device)
{
    const nanos_t start = system_now();

    if (LIKELY(start < device->sweep_at) || device->base.rdma)
        return;
    net_each_descriptor(claim_if_ours, device);
    map_destroy(&device->targets);
    device->targets = (map_t){0};

    /* Peers mostly connect to us at about the time that we connect to them. */
    device->sweep_earliest = start + MIN(SWEEP_COST_RATIO * (system_now() - start), SECOND);
    device->sweep_at = MAX(device->sweep_earliest, start + MIN(start - device->connected_at, SECOND));
}

/* A closed endpoint keeps its connection, and goes on writing its backlog. If the peer's closing notice then comes
 * while it can write, UCX frees the endpoint and uses it. A reset connection carries no such notice, either way. */
void ucx_sever(lane_t *base)
{
    const ucx_lane_t *lane = ucx_lane(base);
    net_address_t local;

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
    /* Without memory this socket stays unclaimed, which at worst leaves a death to the time-out. */
    (void)map_put(&device->targets, target_key(target), device);
    device->connected_at = system_now();
    device->sweep_at = device->sweep_earliest;
    ucx_sockets_sweep(device);
}

void device_disown(device_t *device)
{
    if (!device->rdma)
        net_sockets_disown(&ucx_device(device)->address.net);
}
