/* The network devices of this host, as the kernel lists them: RDMA ports from sysfs, and IP addresses. */
#ifndef TRANSPORT_OS_NIC_H
#define TRANSPORT_OS_NIC_H

#include <sched.h>

#include "base/error.h"
#include "base/limits.h"
#include "transport/device.h"

typedef enum {
    FABRIC_TCP,
    FABRIC_INFINIBAND,
    FABRIC_ROCE
} fabric_t;

typedef struct {
    char name[LIMIT_DEVICE_NAME]; /* as in eth0, or mlx5_0:1 for a port */
    fabric_t fabric;
    /* For TCP, where each address of an interface is an item: */
    net_address_t net;
    bool further;   /* not the first address of its interface */
    unsigned merit; /* see nic_list_rank_tcp */
    /* For RDMA: */
    uint32_t rate;     /* nominal, in Mbit/s; 0 if unknown */
    uint32_t distance; /* NUMA distance from the processors that we may run on; UINT32_MAX if unknown */
    char driver[16];
} nic_t;

typedef struct {
    nic_t *items;
    size_t count;
    char link_local[LIMIT_DEVICE_NAME]; /* an interface that is missing since all its addresses are that; or empty */
} nic_list_t;

/* Those that are up, RDMA first. The caller frees the items, also after a failure. */
comm_status_t nic_list_read(nic_list_t *nics);
comm_status_t nic_list_add(nic_list_t *nics, const nic_t *nic);
/* The first with that name, or NULL. */
const nic_t *nic_list_find(const nic_list_t *nics, const char *name);
/* Whether sysfs shows that interface. It may be absent, or belong to another network namespace. */
bool nic_is_in_sysfs(const nic_t *nic);

/* ---- nic_tcp.c ---- */

comm_status_t nic_list_add_tcp(nic_list_t *nics);
/* Puts first the addresses that lead to `others`, which may be NULL, and then those that seem to lead off the host. */
void nic_list_rank_tcp(nic_list_t *nics, const net_hosts_t *others);
/* For an address of another network stack. `source` is what net_route gives for it, or NULL if there is no route. */
reach_t nic_reach(const net_address_t *ours, const net_address_t *theirs, const net_address_t *source);
/* Another interface on the subnet of `nic` through which the kernel sends that subnet's traffic, or NULL. */
const nic_t *nic_list_route_holder(const nic_list_t *nics, const nic_t *nic);

/* ---- nic_rdma.c; `sysfs` is NIC_SYSFS but in tests ---- */

#define NIC_SYSFS "/sys"

/* Adds the active RDMA ports, for a process that runs on `cpus`. */
comm_status_t nic_list_add_rdma(nic_list_t *nics, const char *sysfs, const cpu_set_t *cpus);
/* Orders the RDMA ports for a rank that will take the first `wanted`, which is not 0: by rate, then by distance, and
 * equal ones so that the ranks of a node spread over them. */
void nic_list_order(nic_list_t *nics, size_t wanted, int local_rank);
/* Finds a Slingshot card, which is a fast network that does not appear as an RDMA port. */
bool nic_find_slingshot(const char *sysfs, char name[LIMIT_DEVICE_NAME]);

#endif
