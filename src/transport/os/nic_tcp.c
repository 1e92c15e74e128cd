/* The IP addresses of this host: which can carry a lane, where they lead, and which are the most promising. */
#include "transport/os/nic.h"

#include <errno.h>
#include <glob.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>

#include "transport/os/net_socket.h"

enum {
    ROUTE_SAMPLES = 16 /* addresses to try, since some may be this host's own */
};

/* False unless it is an IP address of an interface that is up. */
static bool read_entry(const struct ifaddrs *entry, nic_t *nic)
{
    *nic = (nic_t){.fabric = FABRIC_TCP};
    /* What follows a colon only labels the address. */
    snprintf(nic->name, sizeof nic->name, "%.*s", (int)strcspn(entry->ifa_name, ":"), entry->ifa_name);
    return entry->ifa_addr && entry->ifa_flags & IFF_RUNNING &&
           net_address_from(entry->ifa_addr, entry->ifa_netmask, &nic->net);
}

/* The order is that of UCX's own choice, IPv4 before IPv6, so `further` marks the addresses that it would not take. */
comm_status_t nic_list_add_tcp(nic_list_t *nics)
{
    comm_status_t status = COMM_OK;
    struct ifaddrs *all;
    nic_t nic;

    if (getifaddrs(&all))
        return error_from_errno(errno, "listing the network interfaces");
    for (int pass = 0; pass < 2; pass++) {
        for (const struct ifaddrs *entry = all; status == COMM_OK && entry; entry = entry->ifa_next) {
            if (!read_entry(entry, &nic) || net_is_ipv4(&nic.net) != (pass == 0) || IN6_IS_ADDR_LINKLOCAL(&nic.net.ip))
                continue;
            nic.further = nic_list_find(nics, nic.name) != NULL;
            if (!nic.further || !net_is_loopback(&nic.net))
                status = nic_list_add(nics, &nic);
        }
    }
    for (const struct ifaddrs *entry = all; entry && !nics->link_local[0]; entry = entry->ifa_next)
        if (read_entry(entry, &nic) && !nic_list_find(nics, nic.name))
            memcpy(nics->link_local, nic.name, sizeof nic.name);
    freeifaddrs(all);
    return status;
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
            if (strcmp(other->name, nic->name) != 0 && net_same_ip(&other->net, &source) &&
                net_in_subnet(&nic->net, &source))
                return other;
        break;
    }
    return NULL;
}

reach_t nic_reach(const net_address_t *ours, const net_address_t *theirs, const net_address_t *source)
{
    /* An address that we have too, as with docker0, would lead back to this host. */
    if (net_is_ipv4(ours) != net_is_ipv4(theirs) || net_same_ip(ours, theirs) ||
        (source && net_same_ip(source, theirs)))
        return REACH_NONE;
    /* Even with no route: the link may be down just now. */
    if (net_in_subnet(ours, theirs))
        return REACH_DIRECT;
    /* The kernel picks the interface, whichever device asks. */
    return source && net_same_ip(source, ours) ? REACH_ROUTED : REACH_NONE;
}

/* ---- Ranking ---- */

/* The bits of nic_t.merit. Each outweighs all that come before it. */
enum {
    MERIT_OUTWARD = 1, /* no bridge, most of which serve only the host's containers, and no veth back to this host */
    MERIT_HARDWARE = 2,
    MERIT_IN_USE = 4,  /* this process has a connection there, such as that of a join */
    MERIT_DIRECT = 8,  /* it is on a subnet of another host of the job */
    MERIT_ROUTED = 16, /* or routed to one; there is seldom more than one such address, so it crowds nothing out */
    MERIT_BEST = 32    /* it is the best way to some host, which many ways to another must not displace */
};

static bool sysfs_has(const nic_t *nic, const char *pattern)
{
    char path[128];
    glob_t found;

    snprintf(path, sizeof path, NIC_SYSFS "/class/net/%s/%s", nic->name, pattern);
    if (glob(path, GLOB_BRACE | GLOB_NOSORT, NULL, &found) != 0)
        return false;
    globfree(&found);
    return true;
}

/* The index of a veth's other end, and for most other interfaces their own. 0 if it is not known. */
static unsigned linked_index(const char *name)
{
    char path[128], line[16];

    snprintf(path, sizeof path, NIC_SYSFS "/class/net/%s/iflink", name);
    FILE *file = fopen(path, "re");
    const bool found = file && fgets(line, sizeof line, file);
    if (file)
        fclose(file);
    return found ? (unsigned)strtoul(line, NULL, 10) : 0;
}

/* An index may be that of another namespace, so the two ends have to name each other. */
static bool leads_back(const nic_t *nic)
{
    const unsigned own = if_nametoindex(nic->name), linked = linked_index(nic->name);
    char other[IF_NAMESIZE];

    return linked != own && if_indextoname(linked, other) && linked_index(other) == own;
}

static void note_connection(int fd, void *arg)
{
    const nic_list_t *nics = arg;
    net_address_t local, remote;

    if (!net_socket_ends(fd, &local, &remote) || !remote.port)
        return;
    for (nic_t *nic = nics->items; nic < nics->items + nics->count; nic++)
        if (net_same_ip(&nic->net, &local))
            nic->merit |= MERIT_IN_USE;
}

/* Equals go by address, so that two hosts with too many subnets in common choose the same ones. */
static int compare_merit(const void *a, const void *b)
{
    const nic_t *one = a, *other = b;

    if (one->merit != other->merit)
        return one->merit > other->merit ? -1 : 1;
    return memcmp(&one->net.ip, &other->net.ip, sizeof one->net.ip);
}

static void note_host(nic_list_t *nics, const net_host_t *host)
{
    nic_t *best = NULL;

    for (const net_address_t *theirs = host->addresses; theirs < host->addresses + host->count; theirs++) {
        net_address_t source;
        const bool routed = net_route(theirs, &source);

        for (nic_t *nic = nics->items; nic < nics->items + nics->count; nic++) {
            const reach_t reach = nic_reach(&nic->net, theirs, routed ? &source : NULL);

            if (reach == REACH_NONE)
                continue;
            nic->merit |= reach == REACH_DIRECT ? MERIT_DIRECT : MERIT_ROUTED;
            if (!best || compare_merit(nic, best) < 0)
                best = nic;
        }
    }
    if (best)
        best->merit |= MERIT_BEST;
}

void nic_list_rank_tcp(nic_list_t *nics, const net_hosts_t *others)
{
    nic_list_t tcp = *nics;

    for (; tcp.count && tcp.items->fabric != FABRIC_TCP; tcp.count--)
        tcp.items++;
    if (!tcp.count)
        return;
    /* The card may be beneath a VLAN, a bond or a bridge. */
    for (nic_t *nic = tcp.items; nic < tcp.items + tcp.count; nic++)
        nic->merit = (sysfs_has(nic, "bridge") || leads_back(nic) ? 0U : MERIT_OUTWARD) |
                     (sysfs_has(nic, "{,lower_*/,lower_*/lower_*/}device") ? MERIT_HARDWARE : 0U);
    net_each_descriptor(note_connection, &tcp);
    for (size_t i = 0; others && i < others->count; i++)
        note_host(&tcp, &others->items[i]);
    qsort(tcp.items, tcp.count, sizeof *tcp.items, compare_merit);
}

comm_status_t devices_list_addresses(net_host_t *host)
{
    nic_list_t nics = {0};
    const comm_status_t status = nic_list_add_tcp(&nics);

    nic_list_rank_tcp(&nics, NULL);
    host->stack = net_identify();
    host->count = 0;
    for (size_t i = 0; i < nics.count && host->count < NET_HOST_ADDRESSES; i++)
        if (!net_is_loopback(&nics.items[i].net))
            host->addresses[host->count++] = nics.items[i].net;
    free(nics.items);
    return status;
}
