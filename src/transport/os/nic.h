/* The network devices of this host, as the kernel lists them: RDMA ports from sysfs, and IP interfaces. */
#ifndef TRANSPORT_OS_NIC_H
#define TRANSPORT_OS_NIC_H

#include "base/error.h"
#include "base/limits.h"
#include "transport/net.h"

typedef enum {
    FABRIC_TCP,
    FABRIC_INFINIBAND,
    FABRIC_ROCE
} fabric_t;

typedef struct {
    char name[LIMIT_DEVICE_NAME]; /* as in eth0, or mlx5_0:1 for a port */
    fabric_t fabric;
    net_address_t net; /* for TCP */
    bool near;         /* for RDMA: on the NUMA node where we run */
} nic_t;

typedef struct {
    nic_t *items;
    size_t count;
} nic_list_t;

/* Those that are up, RDMA first. The caller frees the items, also after a failure. */
comm_status_t nic_list_read(nic_list_t *nics);
const nic_t *nic_list_find(const nic_list_t *nics, const char *name);
/* Another interface on the subnet of `nic` through which the kernel sends that subnet's traffic, or NULL. */
const nic_t *nic_list_route_holder(const nic_list_t *nics, const nic_t *nic);

#endif
