#include "transport/os/nic.h"

#include <errno.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "transport/device.h"

enum {
    ROUTE_SAMPLES = 16 /* addresses to try, since some may be this host's own */
};

const nic_t *nic_list_find(const nic_list_t *nics, const char *name)
{
    for (size_t i = 0; i < nics->count; i++)
        if (strcmp(nics->items[i].name, name) == 0)
            return &nics->items[i];
    return NULL;
}

comm_status_t nic_list_add(nic_list_t *nics, const nic_t *nic)
{
    nic_t *items = realloc(nics->items, (nics->count + 1) * sizeof *items);

    if (!items)
        return error_set(COMM_ERR_NO_MEMORY, "no memory to list the network devices");
    nics->items = items;
    items[nics->count++] = *nic;
    return COMM_OK;
}

/* Like UCX, takes an interface's first IPv4 address, or else its first IPv6 one that is not link-local. */
static comm_status_t list_tcp(nic_list_t *nics)
{
    static const int families[] = {AF_INET, AF_INET6};
    comm_status_t status = COMM_OK;
    struct ifaddrs *all;

    if (getifaddrs(&all))
        return error_from_errno(errno, "listing the network interfaces");
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        for (const struct ifaddrs *entry = all; status == COMM_OK && entry; entry = entry->ifa_next) {
            nic_t nic = {.fabric = FABRIC_TCP};

            /* A name with a colon labels a further address of some interface. */
            if (!entry->ifa_addr || entry->ifa_addr->sa_family != families[i] || !(entry->ifa_flags & IFF_RUNNING) ||
                strchr(entry->ifa_name, ':') || nic_list_find(nics, entry->ifa_name))
                continue;
            net_address_from(entry->ifa_addr, entry->ifa_netmask, &nic.net);
            snprintf(nic.name, sizeof nic.name, "%s", entry->ifa_name);
            if (!IN6_IS_ADDR_LINKLOCAL(&nic.net.ip))
                status = nic_list_add(nics, &nic);
        }
    }
    freeifaddrs(all);
    return status;
}

comm_status_t nic_list_read(nic_list_t *nics)
{
    cpu_set_t cpus;

    *nics = (nic_list_t){0};
    if (sched_getaffinity(0, sizeof cpus, &cpus))
        memset(&cpus, 0xff, sizeof cpus);

    const comm_status_t status = nic_list_add_rdma(nics, NIC_SYSFS, &cpus);
    return status == COMM_OK ? list_tcp(nics) : status;
}

bool nic_is_in_sysfs(const nic_t *nic)
{
    char path[sizeof NIC_SYSFS "/class/net/" + sizeof nic->name];

    snprintf(path, sizeof path, NIC_SYSFS "/class/net/%s", nic->name);
    return access(path, F_OK) == 0;
}

const nic_t *nic_list_route_holder(const nic_list_t *nics, const nic_t *nic)
{
    net_address_t neighbour = nic->net, source;

    for (unsigned i = 1; i < ROUTE_SAMPLES; i++) {
        neighbour.ip.s6_addr[15] = (uint8_t)(nic->net.ip.s6_addr[15] ^ i);
        if (!net_in_subnet(&nic->net, &neighbour) || !net_route(&neighbour, &source) ||
            net_same_ip(&source, &neighbour))
            continue;
        for (const nic_t *other = nics->items; other < nics->items + nics->count; other++)
            if (other != nic && net_same_ip(&other->net, &source) && net_in_subnet(&nic->net, &source))
                return other;
        break;
    }
    return NULL;
}

size_t devices_describe(device_info_t *devices, size_t capacity)
{
    nic_list_t nics;

    (void)nic_list_read(&nics);
    for (size_t i = 0; i < MIN(nics.count, capacity); i++) {
        memcpy(devices[i].name, nics.items[i].name, sizeof devices[i].name);
        devices[i].kind = nics.items[i].fabric == FABRIC_TCP ? "tcp" : "rdma";
    }
    free(nics.items);
    return nics.count;
}
