/*
 * UCX's sockets survive fork and exec, so a child would keep a dead rank's connections open. UCX does not say which
 * they are, and accepts them on a thread of its own; we find them by their ports, among the process's descriptors.
 * UCX: 1.13 to 1.22.
 * Test: quirks/a_forked_child_does_not_hide_a_death, and quirks/sockets_close_on_exec_but_not_those_of_the_program.
 */
#include <stdlib.h>

#include "base/system.h"
#include "transport/os/net_socket.h"
#include "transport/ucx/device.h"

enum {
    SWEEP_COST_RATIO = 20 /* the pause after a sweep is this many times as long as the sweep took */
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

void quirks_sockets_list_ports(const ucx_device_t *device, port_set_t *ports)
{
    *ports = (port_set_t){.at = device->address.net};
    if (!device->base.rdma)
        net_each_descriptor(note_port, ports);
}

/* UCX has no call that gives a worker's port. It is near the end of UCX's address, at a place that depends on the
 * version. Other bytes may happen to be the port of an older socket, or of one that another thread has just opened.
 * UCX: 1.13 to 1.22.
 * Test: quirks/a_listener_of_the_program_is_not_taken_for_that_of_ucx. */
void quirks_sockets_find_listener(ucx_device_t *device, const port_set_t *older)
{
    net_address_t place = device->address.net;

    for (size_t at = device->base.address_length - sizeof place.port; at >= sizeof device->address; at--) {
        memcpy(&place.port, device->address_bytes + at, sizeof place.port);
        if (older->bits[place.port / 64] >> place.port % 64 & 1)
            continue;
        device->sockets.listener = net_socket_find_listener(&place);
        if (device->sockets.listener >= 0) {
            device->address.net.port = place.port;
            net_socket_claim(device->sockets.listener);
            return;
        }
    }
}

/* UCX closes its listener at the first accept that fails, and does not report that.
 * UCX: 1.13 to 1.22.
 * Test: no_descriptors_to_accept in tests/failure/process.c. */
bool quirks_sockets_deaf(device_t *base)
{
    const ucx_device_t *device = ucx_device(base);
    net_address_t local, remote;

    return device->address.net.port && !(net_socket_ends(device->sockets.listener, &local, &remote) &&
                                         net_binds(&device->address.net, &local) && !remote.port);
}

typedef struct {
    int fd;
    net_address_t remote;
} accepted_t;

/* Without memory its endpoint looks stalled whenever it waits, and is dialled anew. */
static void note_accepted(ucx_device_t *device, int fd, const net_address_t *remote)
{
    accepted_t *accepted = map_get(&device->sockets.accepted, (uint64_t)fd);

    if (!accepted)
        accepted = malloc(sizeof *accepted);
    if (accepted && map_put(&device->sockets.accepted, (uint64_t)fd, accepted))
        *accepted = (accepted_t){fd, *remote};
    else
        free(accepted);
}

static void claim_if_ours(int fd, void *arg)
{
    ucx_device_t *device = arg;
    net_address_t local, remote;

    if (net_socket_claimed(fd) || !net_socket_ends(fd, &local, &remote))
        return;
    ucx_endpoint_t *endpoint = map_get(&device->sockets.recent, target_key(&remote));
    if (endpoint || net_binds(&device->address.net, &local))
        net_socket_claim(fd);
    if (net_binds(&device->address.net, &local))
        note_accepted(device, fd, &remote);
    if (endpoint && endpoint->socket.fd < 0) {
        endpoint->socket.fd = fd;
        endpoint->socket.local = local;
    }
}

static void sweep(ucx_device_t *device, nanos_t start)
{
    net_each_descriptor(claim_if_ours, device);
    map_destroy(&device->sockets.recent);
    device->sockets.recent = (map_t){0};

    /* Peers mostly connect to us at about the time that we connect to them. */
    device->sockets.sweep_earliest = start + MIN(SWEEP_COST_RATIO * (system_now() - start), SECOND);
    device->sockets.sweep_at =
        MAX(device->sockets.sweep_earliest, start + MIN(start - device->sockets.connected_at, SECOND));
}

void quirks_sockets_sweep(ucx_device_t *device)
{
    const nanos_t now = system_now();

    if (UNLIKELY(now >= device->sockets.sweep_at) && !device->base.rdma)
        sweep(device, now);
}

static bool awaits_sweep(const ucx_endpoint_t *endpoint)
{
    return map_get(&ucx_device(endpoint->base.device)->sockets.recent, target_key(&endpoint->peer.net)) == endpoint;
}

static bool has_own_socket(const ucx_endpoint_t *endpoint)
{
    net_address_t local;

    return endpoint->socket.fd >= 0 && net_socket_leads_to(endpoint->socket.fd, &endpoint->peer.net, &local) &&
           local.port == endpoint->socket.local.port;
}

/* Whether any connection that came from the host is stalled, or none is known. */
static bool host_is_stalled(ucx_device_t *device, const net_address_t *host)
{
    size_t cursor = 0;
    bool known = false;

    for (accepted_t *accepted; (accepted = map_next(&device->sockets.accepted, &cursor));) {
        net_address_t local;

        if (!net_same_ip(&accepted->remote, host))
            continue;
        const bool stalled = net_socket_stalled(accepted->fd);
        if ((known && !stalled) || !net_socket_leads_to(accepted->fd, &accepted->remote, &local))
            continue;
        if (stalled)
            return true;
        known = true;
    }
    return !known;
}

/* UCX says nothing of a connection until it breaks, so we ask the kernel. An endpoint may have taken over any of the
 * connections that came from its peer's host, but those all share one path.
 * UCX: 1.13 to 1.22.
 * Test: the cases stopped and mtu_hole in tests/hosts/many. */
bool quirks_sockets_stalled(const ucx_endpoint_t *endpoint)
{
    ucx_device_t *device = ucx_device(endpoint->base.device);

    if (!has_own_socket(endpoint)) {
        if (awaits_sweep(endpoint))
            sweep(device, system_now());
        if (!has_own_socket(endpoint))
            return host_is_stalled(device, &endpoint->peer.net);
    }
    return net_socket_stalled(endpoint->socket.fd);
}

/* A closed endpoint keeps its connection, and goes on writing its backlog. If the peer's closing notice then comes
 * while it can write, UCX frees the endpoint and uses it. A reset connection carries no such notice, either way.
 * UCX: 1.13 to 1.22.
 * Test: device/a_severed_endpoint_brings_nothing_more. */
void quirks_sockets_sever(endpoint_t *base)
{
    const ucx_endpoint_t *endpoint = ucx_endpoint(base);

    if (endpoint->socket.fd < 0 && awaits_sweep(endpoint))
        sweep(ucx_device(base->device), system_now());
    if (has_own_socket(endpoint))
        net_socket_reset(endpoint->socket.fd);
}

void quirks_sockets_note(ucx_endpoint_t *endpoint, int next)
{
    ucx_device_t *device = ucx_device(endpoint->base.device);
    const net_address_t *target = &endpoint->peer.net;

    if (device->base.rdma)
        return;
    endpoint->socket.fd = net_socket_claim_dialled(next, target, &endpoint->socket.local);
    /* The sweep finds a socket that we missed. Without memory it stays unclaimed, and a death may take the time-out. */
    (void)map_put(&device->sockets.recent, target_key(target), endpoint);
    device->sockets.connected_at = system_now();
    device->sockets.sweep_at = device->sockets.sweep_earliest;
    quirks_sockets_sweep(device);
}

void quirks_sockets_forget(ucx_endpoint_t *endpoint)
{
    if (awaits_sweep(endpoint))
        map_remove(&ucx_device(endpoint->base.device)->sockets.recent, target_key(&endpoint->peer.net));
}

void quirks_sockets_close(ucx_device_t *device)
{
    size_t cursor = 0;

    for (accepted_t *accepted; (accepted = map_next(&device->sockets.accepted, &cursor));)
        free(accepted);
    map_destroy(&device->sockets.accepted);
    map_destroy(&device->sockets.recent);
}

void device_disown(device_t *device)
{
    if (!device->rdma)
        net_sockets_disown(&ucx_device(device)->address.net);
}
