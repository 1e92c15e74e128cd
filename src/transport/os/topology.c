#include "transport/os/topology.h"

#include <hwloc.h>
#include <limits.h>
#include <linux/mempolicy.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    NODES_MAX = 1024,
    WORD_BITS = sizeof(unsigned long) * CHAR_BIT
};

/* By the system call, so that hwloc's model of the machine need not be kept. A refusal only costs speed. */
static void place(const topology_t *topology, void *pages, size_t length)
{
    const uint32_t node = topology->domains[TOPOLOGY_NUMA] - 1;
    unsigned long mask[NODES_MAX / WORD_BITS] = {0};

    mask[node / WORD_BITS] = 1UL << node % WORD_BITS;
    (void)syscall(SYS_mbind, pages, length, MPOL_PREFERRED, mask, NODES_MAX + 1UL, 0U);
}

/* The first object of that type that holds all of `cpus`. Memory that is further away or slower comes later. */
static uint32_t domain_of(hwloc_topology_t machine, hwloc_obj_type_t type, hwloc_const_cpuset_t cpus)
{
    for (hwloc_obj_t object = NULL; (object = hwloc_get_next_obj_by_type(machine, type, object));) {
        if (!hwloc_bitmap_isincluded(cpus, object->cpuset))
            continue;
        /* Logical indexes would depend on which processors the process's control group lets it see. */
        return 1 + (type == HWLOC_OBJ_NUMANODE ? object->os_index : (uint32_t)hwloc_bitmap_first(object->cpuset));
    }
    return 0;
}

/* The real machine if there is no description. NULL on failure. */
static hwloc_topology_t load(const char *description)
{
    hwloc_topology_t machine;

    if (hwloc_topology_init(&machine) != 0)
        return NULL;
    /* That component would move the calling thread to every processor in turn. */
    (void)hwloc_topology_set_components(machine, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
    if ((!description || hwloc_topology_set_synthetic(machine, description) == 0) &&
        hwloc_topology_set_flags(machine, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED) == 0 &&
        hwloc_topology_load(machine) == 0)
        return machine;
    hwloc_topology_destroy(machine);
    return NULL;
}

/* The place of the calling thread if there is no list. */
static topology_t locate(hwloc_topology_t machine, const char *list)
{
    hwloc_cpuset_t cpus = machine ? hwloc_bitmap_alloc() : NULL;
    topology_t topology = {0};

    if (cpus &&
        (list ? hwloc_bitmap_list_sscanf(cpus, list) : hwloc_get_cpubind(machine, cpus, HWLOC_CPUBIND_THREAD)) == 0) {
        const bool has_l3 = hwloc_get_nbobjs_by_type(machine, HWLOC_OBJ_L3CACHE) > 0;

        topology.domains[TOPOLOGY_CACHE] = domain_of(machine, has_l3 ? HWLOC_OBJ_L3CACHE : HWLOC_OBJ_L2CACHE, cpus);
        topology.domains[TOPOLOGY_NUMA] = domain_of(machine, HWLOC_OBJ_NUMANODE, cpus);
        topology.domains[TOPOLOGY_PACKAGE] = domain_of(machine, HWLOC_OBJ_PACKAGE, cpus);
    }
    hwloc_bitmap_free(cpus);
    if (topology.domains[TOPOLOGY_NUMA] && topology.domains[TOPOLOGY_NUMA] <= NODES_MAX)
        topology.place = place;
    return topology;
}

topology_t topology_detect(void)
{
    cpu_set_t allowed;

    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0 && CPU_COUNT(&allowed) >= sysconf(_SC_NPROCESSORS_ONLN))
        return (topology_t){0};
    hwloc_topology_t machine = load(NULL);
    const topology_t topology = locate(machine, NULL);
    if (machine)
        hwloc_topology_destroy(machine);
    return topology;
}

void topology_synthetic(const char *description, size_t count, const char *const *lists, topology_t *places)
{
    hwloc_topology_t machine = load(description);

    for (size_t i = 0; i < count; i++)
        places[i] = locate(machine, lists[i]);
    if (machine)
        hwloc_topology_destroy(machine);
}
