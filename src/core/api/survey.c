#include "core/api/survey.h"

#include <stdlib.h>

#include "proto/channel/address.h"

/* Otherwise each address costs a request to the launcher, and only rank 0's is fetched anyway. */
static bool has_all_addresses(const bootstrap_t *bootstrap)
{
    return bootstrap->size <= SMALL_JOB || bootstrap->size == bootstrap->local_size;
}

/* An address that makes no sense counts as empty; its owner is refused at first contact. */
static comm_status_t read_address(bootstrap_t *bootstrap, int rank, address_t *address)
{
    void *bytes;
    size_t length;
    const comm_status_t status = bootstrap->ops->lookup(bootstrap, rank, true, &bytes, &length);

    if (status != COMM_OK)
        return status;
    if (address_parse(bytes, length, address) != COMM_OK)
        *address = (address_t){0};
    free(bytes);
    return COMM_OK;
}

/* Looks for a rank on the node of `first` with which that one cannot share memory. */
static comm_status_t compare_node(survey_t *survey, bootstrap_t *bootstrap, int first, uint64_t host)
{
    const uint64_t node = bootstrap->ops->node_of(bootstrap, first);
    comm_status_t status = COMM_OK;
    address_t address;

    for (int rank = first + 1; rank < bootstrap->size && status == COMM_OK && !survey->apart[1]; rank++) {
        if (bootstrap->ops->node_of(bootstrap, rank) != node)
            continue;
        status = read_address(bootstrap, rank, &address);
        if (status == COMM_OK && address.flags & ADDRESS_SHM && address.shm.host != host) {
            survey->apart[0] = first;
            survey->apart[1] = rank;
        }
    }
    return status;
}

/* A job on several nodes has its network devices open, and those join the ranks of a node too. So there `apart` serves
 * only for a warning, and no error in finding it counts. */
comm_status_t survey_plan(survey_t *survey, const env_t *env)
{
    bootstrap_t *bootstrap = env->bootstrap;
    const bool one_node = bootstrap->size == bootstrap->local_size;
    const int known = has_all_addresses(bootstrap) ? bootstrap->size : 1;
    comm_status_t status = COMM_OK;
    bool compared = false;
    address_t address;

    for (int rank = 0; rank < known && status == COMM_OK && !(one_node && compared); rank++) {
        status = read_address(bootstrap, rank, &address);
        if (status != COMM_OK)
            break;
        survey->needed |= !one_node && address.flags & ADDRESS_CROWDED;
        compared = address.flags & ADDRESS_SHM;
        if (compared && one_node)
            status = compare_node(survey, bootstrap, rank, address.shm.host);
        else if (compared && bootstrap->rank == 0)
            (void)compare_node(survey, bootstrap, rank, address.shm.host);
    }
    survey->needed |= one_node && survey->apart[1];
    return status;
}

static size_t host_length(size_t count)
{
    return offsetof(net_host_t, addresses) + count * sizeof(net_address_t);
}

comm_status_t survey_exchange(bootstrap_t *bootstrap)
{
    net_host_t host;
    const comm_status_t status = devices_list_addresses(&host);

    if (status == COMM_OK)
        return bootstrap->ops->exchange(bootstrap, &host, host_length(host.count));
    bootstrap->ops->exchange(bootstrap, NULL, 0);
    return status;
}

static comm_status_t add_host(net_hosts_t *hosts, uint64_t own_stack, const void *bytes, size_t length)
{
    net_host_t host = {0};

    memcpy(&host, bytes, MIN(length, sizeof host));
    if (host.count > NET_HOST_ADDRESSES || length != host_length(host.count))
        return error_set(COMM_ERR_UNREACHABLE, "a rank's list of IP addresses is malformed");
    bool known = host.stack == own_stack;
    for (size_t i = 0; i < hosts->count; i++)
        known |= hosts->items[i].stack == host.stack;
    if (known)
        return COMM_OK;

    net_host_t *items = realloc(hosts->items, (hosts->count + 1) * sizeof *items);
    if (!items)
        return error_set(COMM_ERR_NO_MEMORY, "no memory for the IP addresses of the other hosts");
    hosts->items = items;
    items[hosts->count++] = host;
    return COMM_OK;
}

comm_status_t survey_read(survey_t *survey, bootstrap_t *bootstrap)
{
    const bool all = has_all_addresses(bootstrap);
    const uint64_t stack = net_identify(), node = bootstrap->ops->node_of(bootstrap, bootstrap->rank);
    comm_status_t status = COMM_OK;

    /* In a large job, the first host that is not ours stands for all. */
    for (int rank = 0; rank < bootstrap->size && status == COMM_OK && (all || !survey->others.count); rank++) {
        void *bytes;
        size_t length;

        if (!all && bootstrap->ops->node_of(bootstrap, rank) == node)
            continue;
        status = bootstrap->ops->lookup(bootstrap, rank, true, &bytes, &length);
        if (status != COMM_OK)
            break;
        status = add_host(&survey->others, stack, bytes, length);
        free(bytes);
    }
    return status;
}
