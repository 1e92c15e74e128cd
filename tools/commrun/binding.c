#include "binding.h"

#include <hwloc.h>
#include <hwloc/glibc-sched.h>

static hwloc_topology_t topology;

bool binding_open(void)
{
    /* Plugins only find devices, and loading them takes longer than all the rest of a launch. */
    const bool unset = setenv("HWLOC_PLUGINS_PATH", "", 0) == 0 && !*getenv("HWLOC_PLUGINS_PATH");
    const bool ready = hwloc_topology_init(&topology) == 0;

    if (unset)
        unsetenv("HWLOC_PLUGINS_PATH");
    if (!ready || hwloc_topology_load(topology) != 0)
        return false;

    hwloc_cpuset_t allowed = hwloc_bitmap_alloc();
    if (allowed && hwloc_get_cpubind(topology, allowed, HWLOC_CPUBIND_THREAD) == 0)
        hwloc_topology_restrict(topology, allowed, 0);
    hwloc_bitmap_free(allowed);
    return true;
}

void binding_close(void)
{
    hwloc_topology_destroy(topology);
}

void *binding_topology(void)
{
    return topology;
}

/* A rank gets a run of neighbouring cores rather than one, so that its threads have room. */
cpu_set_t *binding_cpus(int rank, int ranks, size_t *size)
{
    const bool whole_cores = hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_CORE) >= ranks;
    const hwloc_obj_type_t unit = whole_cores ? HWLOC_OBJ_CORE : HWLOC_OBJ_PU;
    const int units = hwloc_get_nbobjs_by_type(topology, unit);
    if (units < ranks)
        return NULL;

    const size_t limit = (size_t)hwloc_bitmap_last(hwloc_topology_get_topology_cpuset(topology)) + 1;
    hwloc_cpuset_t share = hwloc_bitmap_alloc();
    cpu_set_t *cpus = share ? CPU_ALLOC(limit) : NULL;
    if (cpus) {
        for (int i = rank * units / ranks; i < (rank + 1) * units / ranks; i++)
            hwloc_bitmap_or(share, share, hwloc_get_obj_by_type(topology, unit, (unsigned)i)->cpuset);
        *size = CPU_ALLOC_SIZE(limit);
        hwloc_cpuset_to_glibc_sched_affinity(topology, share, cpus, *size);
    }
    hwloc_bitmap_free(share);
    return cpus;
}
