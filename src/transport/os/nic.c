#include "transport/os/nic.h"

#include <errno.h>
#include <glob.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

#include "transport/device.h"

#define RDMA_FOLDER "/sys/class/infiniband/"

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

static comm_status_t nic_list_add(nic_list_t *nics, const nic_t *nic)
{
    nic_t *items = realloc(nics->items, (nics->count + 1) * sizeof *items);

    if (!items)
        return error_set(COMM_ERR_NO_MEMORY, "no memory to list the network devices");
    nics->items = items;
    items[nics->count++] = *nic;
    return COMM_OK;
}

/* The number that a file starts with, or its first letter if `letter`; -1 if there is none. */
static int read_attribute(const char *folder, const char *name, bool letter)
{
    char path[256], text[32];

    snprintf(path, sizeof path, "%s/%s", folder, name);

    FILE *file = fopen(path, "re");
    if (!file)
        return -1;
    const bool found = fgets(text, sizeof text, file) != NULL;
    fclose(file);
    if (!found)
        return -1;
    return letter ? text[0] : (int)strtol(text, NULL, 10);
}

static comm_status_t list_rdma(nic_list_t *nics)
{
    const int port_active = 4;
    comm_status_t status = COMM_OK;
    unsigned cpu, node = 0;
    glob_t ports;

    if (glob(RDMA_FOLDER "*/ports/*", 0, NULL, &ports))
        return COMM_OK;
    getcpu(&cpu, &node);
    for (size_t i = 0; status == COMM_OK && i < ports.gl_pathc; i++) {
        const char *port = ports.gl_pathv[i];
        const char *card = port + strlen(RDMA_FOLDER);
        nic_t nic = {.fabric = read_attribute(port, "link_layer", true) == 'E' ? FABRIC_ROCE : FABRIC_INFINIBAND,
                     .near = read_attribute(port, "../../device/numa_node", false) == (int)node};
        const int length =
            snprintf(nic.name, sizeof nic.name, "%.*s:%s", (int)strcspn(card, "/"), card, strrchr(port, '/') + 1);

        if ((size_t)length < sizeof nic.name && read_attribute(port, "state", false) == port_active)
            status = nic_list_add(nics, &nic);
    }
    globfree(&ports);
    return status;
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
    *nics = (nic_list_t){0};

    const comm_status_t status = list_rdma(nics);
    return status == COMM_OK ? list_tcp(nics) : status;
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
