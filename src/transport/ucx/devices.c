/* Finds the network devices of this host, and chooses among them. */
#include <errno.h>
#include <glob.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

#include "transport/ucx/device.h"

#define RDMA_FOLDER "/sys/class/infiniband/"

enum {
    AUTO_RDMA_DEVICES = 2, /* a UCP context on each is costly */
    ROUTE_SAMPLES = 16
};

typedef struct {
    adapter_t *items;
    size_t count;
} adapters_t;

static const adapter_t *adapters_find(const adapters_t *adapters, const char *name)
{
    for (size_t i = 0; i < adapters->count; i++)
        if (strcmp(adapters->items[i].name, name) == 0)
            return &adapters->items[i];
    return NULL;
}

static comm_status_t adapters_add(adapters_t *adapters, const adapter_t *adapter)
{
    adapter_t *items = realloc(adapters->items, (adapters->count + 1) * sizeof *items);

    if (!items)
        return error_set(COMM_ERR_NO_MEMORY, "no memory to list the network devices");
    adapters->items = items;
    items[adapters->count++] = *adapter;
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

static comm_status_t list_rdma(adapters_t *adapters)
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
        adapter_t adapter = {.fabric =
                                 read_attribute(port, "link_layer", true) == 'E' ? FABRIC_ROCE : FABRIC_INFINIBAND,
                             .near = read_attribute(port, "../../device/numa_node", false) == (int)node};
        const int length = snprintf(adapter.name, sizeof adapter.name, "%.*s:%s", (int)strcspn(card, "/"), card,
                                    strrchr(port, '/') + 1);

        if ((size_t)length < sizeof adapter.name && read_attribute(port, "state", false) == port_active)
            status = adapters_add(adapters, &adapter);
    }
    globfree(&ports);
    return status;
}

/* Like UCX, takes an interface's first IPv4 address, or else its first IPv6 one that is not link-local. */
static comm_status_t list_tcp(adapters_t *adapters)
{
    static const int families[] = {AF_INET, AF_INET6};
    comm_status_t status = COMM_OK;
    struct ifaddrs *all;

    if (getifaddrs(&all))
        return error_from_errno(errno, "listing the network interfaces");
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        for (const struct ifaddrs *entry = all; status == COMM_OK && entry; entry = entry->ifa_next) {
            adapter_t adapter = {.fabric = FABRIC_TCP};

            /* A name with a colon labels a further address of some interface. */
            if (!entry->ifa_addr || entry->ifa_addr->sa_family != families[i] || !(entry->ifa_flags & IFF_RUNNING) ||
                strchr(entry->ifa_name, ':') || adapters_find(adapters, entry->ifa_name))
                continue;
            net_address_from(entry->ifa_addr, entry->ifa_netmask, &adapter.net);
            snprintf(adapter.name, sizeof adapter.name, "%s", entry->ifa_name);
            if (!IN6_IS_ADDR_LINKLOCAL(&adapter.net.ip))
                status = adapters_add(adapters, &adapter);
        }
    }
    freeifaddrs(all);
    return status;
}

/* The caller frees the items, also on failure. */
static comm_status_t adapters_list(adapters_t *adapters)
{
    *adapters = (adapters_t){0};

    const comm_status_t status = list_rdma(adapters);
    return status == COMM_OK ? list_tcp(adapters) : status;
}

static comm_status_t unknown_device(const adapters_t *adapters, const char *name)
{
    error_format("COMM_LANES names \"%s\", which is not a device that is up on this host; allowed are auto, shm", name);
    for (size_t i = 0; i < adapters->count; i++)
        error_format("%s, %s", comm_last_error(), adapters->items[i].name);
    return COMM_ERR_CONFIG;
}

static comm_status_t check_names(const adapters_t *adapters, const lane_choices_t *lanes)
{
    for (size_t i = 0; i < lanes->count; i++)
        if (!adapters_find(adapters, lanes->network[i].name))
            return unknown_device(adapters, lanes->network[i].name);
    return COMM_OK;
}

/* Whether UCX_NET_DEVICES, a list that a leading ^ inverts, lets `auto` take this device. */
static bool allowed_by_ucx(const char *name)
{
    const char *list = getenv("UCX_NET_DEVICES");

    if (!list || strcmp(list, "all") == 0)
        return true;

    const bool inverted = *list == '^';
    for (list += inverted; *list; list += *list == ',') {
        const size_t length = strcspn(list, ",");

        if (length == strlen(name) && strncmp(list, name, length) == 0)
            return !inverted;
        list += length;
    }
    return inverted;
}

/* Another interface on the same subnet that the kernel sends that subnet's traffic through, or NULL. */
static const adapter_t *route_holder(const adapters_t *adapters, const adapter_t *adapter)
{
    net_address_t neighbour = adapter->net, source;

    for (unsigned i = 1; i < ROUTE_SAMPLES; i++) {
        neighbour.ip.s6_addr[15] = (uint8_t)(adapter->net.ip.s6_addr[15] ^ i);
        if (!net_in_subnet(&adapter->net, &neighbour) || !net_route(&neighbour, &source) ||
            net_same_ip(&source, &neighbour))
            continue;
        for (const adapter_t *other = adapters->items; other < adapters->items + adapters->count; other++)
            if (other != adapter && net_same_ip(&other->net, &source) && net_in_subnet(&adapter->net, &source))
                return other;
        break;
    }
    return NULL;
}

/* The devices that are being opened. */
typedef struct {
    adapters_t adapters;
    const lane_choices_t *lanes;
    const log_t *log;
    int size, local_size;
    device_t **devices;
    size_t count;
} choice_t;

static comm_status_t choice_open(choice_t *choice, const adapter_t *adapter, uint32_t weight)
{
    const comm_status_t status =
        ucx_device_open(adapter, choice->log, choice->size, choice->local_size, &choice->devices[choice->count]);

    if (status == COMM_OK)
        choice->devices[choice->count++]->pinned_weight = weight;
    return status;
}

/* UCX cannot tie a socket to an interface, so of two on one subnet only the one with the route is a lane. */
static bool choice_shadows(const choice_t *choice, const adapter_t *adapter)
{
    const adapter_t *holder = adapter->fabric == FABRIC_TCP ? route_holder(&choice->adapters, adapter) : NULL;
    bool chosen = holder && choice->lanes->automatic && allowed_by_ucx(holder->name);

    for (size_t i = 0; holder && i < choice->lanes->count; i++)
        chosen |= strcmp(choice->lanes->network[i].name, holder->name) == 0;
    if (chosen)
        log_line(choice->log, choice->log->rank > 0 ? LOG_INFO : LOG_WARN,
                 "%s is not used: it is on the same subnet as %s, which the kernel sends all of that traffic through; "
                 "give each a subnet of its own",
                 adapter->name, holder->name);
    return chosen;
}

static comm_status_t choose_named(choice_t *choice)
{
    comm_status_t status = check_names(&choice->adapters, choice->lanes);

    for (size_t i = 0; status == COMM_OK && i < choice->lanes->count; i++) {
        const adapter_t *adapter = adapters_find(&choice->adapters, choice->lanes->network[i].name);

        if (!choice_shadows(choice, adapter))
            status = choice_open(choice, adapter, choice->lanes->network[i].weight);
    }
    return status;
}

/* What `auto` takes, best first. */
typedef enum {
    TIER_NEAR_RDMA,
    TIER_FAR_RDMA,
    TIER_TCP,
    TIER_LOOPBACK
} tier_t;

static tier_t tier_of(const adapter_t *adapter)
{
    if (adapter->fabric != FABRIC_TCP)
        return adapter->near ? TIER_NEAR_RDMA : TIER_FAR_RDMA;
    return net_is_loopback(&adapter->net) ? TIER_LOOPBACK : TIER_TCP;
}

/* Opens devices of one tier until there are `limit` in all. One that UCX cannot drive is passed over. */
static comm_status_t choose_tier(choice_t *choice, tier_t tier, size_t limit)
{
    for (size_t i = 0; i < choice->adapters.count && choice->count < limit; i++) {
        const adapter_t *adapter = &choice->adapters.items[i];

        if (tier_of(adapter) != tier ||
            (tier != TIER_LOOPBACK && (!allowed_by_ucx(adapter->name) || choice_shadows(choice, adapter))))
            continue;

        const comm_status_t status = choice_open(choice, adapter, 0);
        if (status == COMM_ERR_NO_MEMORY || status == COMM_ERR_LIMIT)
            return status;
        if (status != COMM_OK)
            log_line(choice->log, LOG_INFO, "%s is not used: %s", adapter->name, comm_last_error());
    }
    return COMM_OK;
}

static comm_status_t choose_automatic(choice_t *choice)
{
    comm_status_t status;

    if (choice->size == choice->local_size) {
        status = choose_tier(choice, TIER_LOOPBACK, 1);
    } else {
        status = choose_tier(choice, TIER_NEAR_RDMA, AUTO_RDMA_DEVICES);
        if (status == COMM_OK)
            status = choose_tier(choice, TIER_FAR_RDMA, AUTO_RDMA_DEVICES);
        if (status == COMM_OK && !choice->count)
            status = choose_tier(choice, TIER_TCP, LIMIT_LANES);
    }
    if (status == COMM_OK && !choice->count)
        return error_set(COMM_ERR_CONFIG, "COMM_LANES=auto found no network device that UCX can use on this host; "
                                          "COMM_LOG=info says why, and UCX_NET_DEVICES narrows the choice");
    return status;
}

comm_status_t devices_open(const settings_t *settings, const log_t *log, int size, int local_size,
                           device_t *devices[LIMIT_LANES], size_t *count)
{
    choice_t choice = {
        .lanes = &settings->lanes, .log = log, .size = size, .local_size = local_size, .devices = devices};
    comm_status_t status = adapters_list(&choice.adapters);

    if (status == COMM_OK)
        status = settings->lanes.automatic ? choose_automatic(&choice) : choose_named(&choice);
    for (; status != COMM_OK && choice.count; choice.count--)
        devices[choice.count - 1]->ops->destroy(devices[choice.count - 1]);
    free(choice.adapters.items);
    *count = choice.count;
    return status;
}

comm_status_t devices_check(const settings_t *settings)
{
    adapters_t adapters;

    if (!settings->lanes.count)
        return COMM_OK;

    comm_status_t status = adapters_list(&adapters);
    if (status == COMM_OK)
        status = check_names(&adapters, &settings->lanes);
    free(adapters.items);
    return status;
}

comm_status_t device_open(const char *name, const log_t *log, int size, int local_size, device_t **device)
{
    adapters_t adapters;
    comm_status_t status = adapters_list(&adapters);

    if (status == COMM_OK) {
        const adapter_t *adapter = adapters_find(&adapters, name);

        status = adapter ? ucx_device_open(adapter, log, size, local_size, device) : unknown_device(&adapters, name);
    }
    free(adapters.items);
    return status;
}

size_t devices_describe(device_info_t *devices, size_t capacity)
{
    adapters_t adapters;

    (void)adapters_list(&adapters);
    for (size_t i = 0; i < MIN(adapters.count, capacity); i++) {
        memcpy(devices[i].name, adapters.items[i].name, sizeof devices[i].name);
        devices[i].kind = adapters.items[i].fabric == FABRIC_TCP ? "tcp" : "rdma";
    }
    free(adapters.items);
    return adapters.count;
}
