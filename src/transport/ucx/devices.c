/* Chooses which of this host's network devices to use, and opens them. */
#include <net/if.h>
#include <pmix.h>
#include <stdlib.h>

#include "transport/ucx/device.h"

#define NEEDS_ADDRESS "it needs an IPv4 or IPv6 address, and link-local IPv6 will not do, since UCX cannot dial that"

enum {
    AUTO_RDMA_DEVICES = 2 /* a UCP context on each is costly */
};

static comm_status_t unknown_device(const nic_list_t *nics, const char *name)
{
    error_format("COMM_LANES names \"%s\", which is not a device that is up on this host; allowed are auto, shm", name);
    for (size_t i = 0; i < nics->count; i++)
        if (!nics->items[i].further)
            error_format("%s, %s", comm_last_error(), nics->items[i].name);
    if (if_nametoindex(name))
        error_format("%s; if %s is up, " NEEDS_ADDRESS, comm_last_error(), name);
    return COMM_ERR_CONFIG;
}

static comm_status_t check_names(const nic_list_t *nics, const lane_choices_t *lanes)
{
    for (size_t i = 0; i < lanes->count; i++)
        if (!nic_list_find(nics, lanes->network[i].name))
            return unknown_device(nics, lanes->network[i].name);
    return COMM_OK;
}

/* The devices that are being opened. */
typedef struct {
    nic_list_t nics;
    const lane_choices_t *lanes;
    const log_t *log;
    int size, local_size, local_rank;
    const net_hosts_t *others;
    device_t **devices;
    size_t count;
    bool crowded;                     /* an address had to be left out */
    bool reserve;                     /* those that are opened from here on */
    char passed_over[ERROR_LINE_MAX]; /* why the first device that did not open is not used */
} choice_t;

static comm_status_t choice_open(choice_t *choice, const nic_t *nic, uint32_t weight)
{
    device_t **device = &choice->devices[choice->count];
    const comm_status_t status = ucx_device_open(nic, choice->log, device);

    if (status == COMM_OK) {
        (*device)->pinned_weight = weight;
        (*device)->reserve = choice->reserve;
        choice->count++;
    } else if (nic->fabric == FABRIC_TCP && !nic_is_in_sysfs(nic)) {
        error_format("UCX looks for %s in /sys/class/net, where it is missing; mount this network namespace's sysfs "
                     "on /sys",
                     nic->name);
    }
    return status;
}

/* UCX cannot tie a socket to an interface, so of two on one subnet only the one with the route is a lane. */
static bool choice_shadows(const choice_t *choice, const nic_t *nic)
{
    const nic_t *holder = nic->fabric == FABRIC_TCP ? nic_list_route_holder(&choice->nics, nic) : NULL;
    bool chosen = holder && choice->lanes->automatic;

    for (size_t i = 0; holder && i < choice->lanes->count; i++)
        chosen |= strcmp(choice->lanes->network[i].name, holder->name) == 0;
    if (chosen)
        log_line(choice->log,
                 choice->log->rank > 0 || choice->reserve || choice->others || nic->further ? LOG_INFO : LOG_WARN,
                 "%s is not used: it is on the same subnet as %s, which the kernel sends all of that traffic through; "
                 "give each a subnet of its own",
                 nic->name, holder->name);
    return chosen;
}

/* What `auto` takes, best first. */
typedef enum {
    TIER_RDMA,
    TIER_TCP,
    TIER_LOOPBACK
} tier_t;

static tier_t tier_of(const nic_t *nic)
{
    if (nic->fabric != FABRIC_TCP)
        return TIER_RDMA;
    return net_is_loopback(&nic->net) ? TIER_LOOPBACK : TIER_TCP;
}

/* The first device that is open on that interface, or NULL. */
static const device_t *choice_find(const choice_t *choice, const nic_t *nic)
{
    for (size_t i = 0; i < choice->count; i++)
        if (strcmp(choice->devices[i]->name, nic->name) == 0)
            return choice->devices[i];
    return NULL;
}

/* Opens it if there is room below `limit`. One that UCX cannot drive is passed over. */
static comm_status_t choice_try(choice_t *choice, const nic_t *nic, size_t limit)
{
    const device_t *first = choice_find(choice, nic);

    if (choice->count >= limit) {
        choice->crowded |= tier_of(nic) == TIER_TCP;
        log_line(choice->log, LOG_INFO, "%s%s is not used: there is no room for more devices",
                 first ? "an address of " : "", nic->name);
        return COMM_OK;
    }
    if (tier_of(nic) == TIER_TCP && choice_shadows(choice, nic))
        return COMM_OK;

    const comm_status_t status = choice_open(choice, nic, first ? first->pinned_weight : 0);
    if (status == COMM_OK)
        choice->devices[choice->count - 1]->alias = first != NULL;
    if (status == COMM_OK || status == COMM_ERR_NO_MEMORY || status == COMM_ERR_LIMIT)
        return status;
    log_line(choice->log, LOG_INFO, "%s%s is not used: %s", first ? "an address of " : "", nic->name,
             comm_last_error());
    if (!choice->passed_over[0])
        snprintf(choice->passed_over, sizeof choice->passed_over, "%s", comm_last_error());
    return COMM_OK;
}

/* The kernel's order stands unless some addresses have to be left out. */
static void choice_rank(choice_t *choice, size_t limit)
{
    size_t wanted = choice->count;

    for (size_t i = 0; i < choice->nics.count; i++)
        wanted += tier_of(&choice->nics.items[i]) == TIER_TCP;
    if (wanted > limit)
        nic_list_rank_tcp(&choice->nics, choice->others);
}

/* Opens devices of one tier until there are `limit` in all. */
static comm_status_t choose_tier(choice_t *choice, tier_t tier, size_t limit)
{
    comm_status_t status = COMM_OK;

    if (tier == TIER_TCP)
        choice_rank(choice, limit);
    for (size_t i = 0; i < choice->nics.count && status == COMM_OK; i++)
        if (tier_of(&choice->nics.items[i]) == tier)
            status = choice_try(choice, &choice->nics.items[i], limit);
    return status;
}

/* A name stands for the first address of its interface and, between hosts, for as many others as there is room for. */
static comm_status_t choose_named(choice_t *choice)
{
    comm_status_t status = check_names(&choice->nics, choice->lanes);

    for (size_t i = 0; status == COMM_OK && i < choice->lanes->count; i++) {
        const nic_t *nic = nic_list_find(&choice->nics, choice->lanes->network[i].name);

        if (!choice_shadows(choice, nic))
            status = choice_open(choice, nic, choice->lanes->network[i].weight);
    }
    if (choice->size == choice->local_size)
        return status;
    choice_rank(choice, LIMIT_LANES);
    for (size_t i = 0; status == COMM_OK && i < choice->nics.count; i++)
        if (choice->nics.items[i].further && choice_find(choice, &choice->nics.items[i]))
            status = choice_try(choice, &choice->nics.items[i], LIMIT_LANES);
    return status;
}

/* A job that runs on TCP beside a fast network only seems slow, so each such host says why, once. */
static void warn_of_unused_network(const choice_t *choice, bool rdma_failed)
{
    const log_level_t level = choice->local_rank > 0 || choice->others ? LOG_INFO : LOG_WARN;
    char card[LIMIT_DEVICE_NAME];

    if (rdma_failed)
        log_line(choice->log, level, "this host uses TCP, and not its fast network: %s", choice->passed_over);
    else if (!quirks_config_is_narrowed() && nic_find_slingshot(NIC_SYSFS, card))
        log_line(choice->log, level, "this host uses TCP, since UCX cannot drive Slingshot (%s)", card);
}

/* A job does without whatever of the reserve it cannot open. One place is left for the loopback, which a join adds. */
static void choose_reserve(choice_t *choice)
{
    choice->reserve = true;
    (void)choose_tier(choice, TIER_TCP, LIMIT_LANES - 1);
}

static comm_status_t choose_between_hosts(choice_t *choice)
{
    comm_status_t status = ucx_keep_allowed(&choice->nics, choice->log);

    nic_list_order(&choice->nics, AUTO_RDMA_DEVICES, choice->local_rank);
    if (status == COMM_OK)
        status = choose_tier(choice, TIER_RDMA, AUTO_RDMA_DEVICES);
    if (status == COMM_OK && choice->count)
        choose_reserve(choice);
    if (status != COMM_OK || choice->count)
        return status;

    const bool rdma_failed = choice->passed_over[0] != '\0';
    status = choose_tier(choice, TIER_TCP, LIMIT_LANES);
    if (status == COMM_OK && choice->count)
        warn_of_unused_network(choice, rdma_failed);
    return status;
}

static comm_status_t choose_automatic(choice_t *choice)
{
    const comm_status_t status =
        choice->size == choice->local_size ? choose_tier(choice, TIER_LOOPBACK, 1) : choose_between_hosts(choice);

    if (status != COMM_OK || choice->count)
        return status;
    error_format("COMM_LANES=auto found no network device that UCX can use on this host; %s",
                 choice->passed_over[0] ? choice->passed_over
                                        : "COMM_LOG=info says why, and UCX_NET_DEVICES and UCX_TLS narrow the choice");
    if (choice->nics.link_local[0])
        error_format("%s; %s is up, but " NEEDS_ADDRESS, comm_last_error(), choice->nics.link_local);
    return COMM_ERR_CONFIG;
}

comm_status_t devices_open(const settings_t *settings, const log_t *log, int size, int local_size, int local_rank,
                           const net_hosts_t *others, device_t *devices[LIMIT_LANES], size_t *count)
{
    choice_t choice = {.lanes = &settings->lanes,
                       .log = log,
                       .size = size,
                       .local_size = local_size,
                       .local_rank = local_rank,
                       .others = others,
                       .devices = devices};
    comm_status_t status = nic_list_read(&choice.nics);

    if (status == COMM_OK)
        status = settings->lanes.automatic ? choose_automatic(&choice) : choose_named(&choice);
    for (; status != COMM_OK && choice.count; choice.count--)
        devices[choice.count - 1]->ops->destroy(devices[choice.count - 1]);
    for (size_t i = 0; i < choice.count; i++)
        devices[i]->left_out =
            (uint8_t)((choice.crowded ? LEFT_OUT_CROWDED : 0) | (choice.nics.link_local[0] ? LEFT_OUT_LINK_LOCAL : 0));
    free(choice.nics.items);
    *count = choice.count;
    return status;
}

comm_status_t devices_check(const settings_t *settings)
{
    nic_list_t nics;

    if (!settings->lanes.count)
        return COMM_OK;

    comm_status_t status = nic_list_read(&nics);
    if (status == COMM_OK)
        status = check_names(&nics, &settings->lanes);
    free(nics.items);
    return status;
}

comm_status_t device_open(const char *name, const log_t *log, device_t **device)
{
    nic_list_t nics;
    comm_status_t status = nic_list_read(&nics);

    if (status == COMM_OK) {
        const nic_t *nic = nic_list_find(&nics, name);

        status = nic ? ucx_device_open(nic, log, device) : unknown_device(&nics, name);
    }
    free(nics.items);
    return status;
}

void transport_versions(const char **ucx, const char **pmix)
{
    *ucx = ucp_get_version_string();
    *pmix = PMIx_Get_version();
}
