#include "transport/os/nic.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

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

comm_status_t nic_list_read(nic_list_t *nics)
{
    cpu_set_t cpus;

    *nics = (nic_list_t){0};
    if (sched_getaffinity(0, sizeof cpus, &cpus))
        memset(&cpus, 0xff, sizeof cpus);

    const comm_status_t status = nic_list_add_rdma(nics, NIC_SYSFS, &cpus);
    return status == COMM_OK ? nic_list_add_tcp(nics) : status;
}

bool nic_is_in_sysfs(const nic_t *nic)
{
    char path[sizeof NIC_SYSFS "/class/net/" + sizeof nic->name];

    snprintf(path, sizeof path, NIC_SYSFS "/class/net/%s", nic->name);
    return access(path, F_OK) == 0;
}

size_t devices_describe(device_info_t *devices, size_t capacity)
{
    nic_list_t nics;
    size_t count = 0;

    (void)nic_list_read(&nics);
    for (const nic_t *nic = nics.items; nic < nics.items + nics.count; nic++) {
        if (!nic->further && count < capacity) {
            memcpy(devices[count].name, nic->name, sizeof nic->name);
            devices[count].kind = nic->fabric == FABRIC_TCP ? "tcp" : "rdma";
        }
        count += !nic->further;
    }
    free(nics.items);
    return count;
}
