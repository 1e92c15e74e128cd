/* Device addresses, and the guess at whether one can be reached. */
#include "transport/ucx/device.h"

uint64_t ucx_checksum(uint64_t seed, const void *bytes, size_t length)
{
    return hash_bytes(hash_mix(seed, length), bytes, length);
}

static uint64_t address_checksum(const char *bytes, size_t length)
{
    /* The seed names the layout of ucx_address_t. */
    return ucx_checksum(1, bytes + sizeof(uint64_t), length - sizeof(uint64_t));
}

comm_status_t ucx_address_pack(ucx_device_t *device)
{
    ucp_address_t *inner;
    size_t length;
    const ucs_status_t status = ucp_worker_get_address(device->ucx.worker, &inner, &length);

    if (status != UCS_OK)
        return ucx_error(status, device->base.name, "getting the address");

    const size_t room = sizeof device->address_bytes - sizeof device->address;
    memcpy(device->address_bytes + sizeof device->address, inner, MIN(length, room));
    ucp_worker_release_address(device->ucx.worker, inner);
    if (length > room)
        return error_set(COMM_ERR_LIMIT, "UCX's address for %s has %zu bytes, and %zu fit; narrow UCX_TLS",
                         device->base.name, length, room);
    device->base.address = device->address_bytes;
    device->base.address_length = sizeof device->address + length;
    device->address.check = address_checksum(device->address_bytes, device->base.address_length);
    return COMM_OK;
}

bool ucx_address_read(const void *bytes, size_t length, ucx_address_t *address)
{
    if (length <= sizeof *address || length > DEVICE_ADDRESS_MAX)
        return false;
    memcpy(address, bytes, sizeof *address);
    return address->check == address_checksum(bytes, length);
}

static reach_t reach_by_tcp(const ucx_address_t *ours, const ucx_address_t *theirs)
{
    net_address_t source;

    if (net_is_ipv4(&ours->net) != net_is_ipv4(&theirs->net) ||
        net_is_loopback(&ours->net) != net_is_loopback(&theirs->net))
        return REACH_NONE;
    if (ours->stack == theirs->stack)
        return net_same_ip(&ours->net, &theirs->net) ? REACH_DIRECT : REACH_ROUTED;
    return nic_reach(&ours->net, &theirs->net, net_route(&theirs->net, &source) ? &source : NULL);
}

reach_t ucx_reach(device_t *base, const void *bytes, size_t length)
{
    const ucx_address_t *ours = &ucx_device(base)->address;
    ucx_address_t theirs;

    if (!ucx_address_read(bytes, length, &theirs) || theirs.fabric != ours->fabric)
        return REACH_NONE;
    return ours->fabric == FABRIC_TCP ? reach_by_tcp(ours, &theirs) : REACH_DIRECT;
}
