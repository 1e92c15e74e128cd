#include "binding.h"

#include <hwloc.h>
#include <hwloc/glibc-sched.h>

#include "base/util.h"

static const struct {
    const char *name, *alias;
    hwloc_obj_type_t type;
} levels[] = {
    [LEVEL_DEFAULT] = {"slot", "slot", HWLOC_OBJ_MACHINE},     [LEVEL_NONE] = {"none", "none", HWLOC_OBJ_MACHINE},
    [LEVEL_HWTHREAD] = {"hwthread", "thread", HWLOC_OBJ_PU},   [LEVEL_CORE] = {"core", "core", HWLOC_OBJ_CORE},
    [LEVEL_L1] = {"l1cache", "l1", HWLOC_OBJ_L1CACHE},         [LEVEL_L2] = {"l2cache", "l2", HWLOC_OBJ_L2CACHE},
    [LEVEL_L3] = {"l3cache", "l3", HWLOC_OBJ_L3CACHE},         [LEVEL_NUMA] = {"numa", "numa", HWLOC_OBJ_NUMANODE},
    [LEVEL_SOCKET] = {"socket", "package", HWLOC_OBJ_PACKAGE}, [LEVEL_NODE] = {"node", "board", HWLOC_OBJ_MACHINE},
};

static hwloc_topology_t topology;

bool binding_find_level(const char *name, binding_level_t *level)
{
    for (size_t i = 0; i < COUNT_OF(levels); i++) {
        if (strcasecmp(name, levels[i].name) == 0 || strcasecmp(name, levels[i].alias) == 0) {
            *level = (binding_level_t)i;
            return true;
        }
    }
    return false;
}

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
        hwloc_topology_restrict(topology, allowed, HWLOC_RESTRICT_FLAG_REMOVE_CPULESS);
    hwloc_bitmap_free(allowed);
    return true;
}

void *binding_topology(void)
{
    return topology;
}

static int count_of(hwloc_obj_type_t type)
{
    return hwloc_get_nbobjs_by_type(topology, type);
}

static hwloc_obj_type_t processor_type(const binding_policy_t *policy)
{
    const bool threads = policy->hwthreads || policy->bind_to == LEVEL_HWTHREAD || policy->map_by == LEVEL_HWTHREAD;

    return threads || count_of(HWLOC_OBJ_CORE) <= 0 ? HWLOC_OBJ_PU : HWLOC_OBJ_CORE;
}

int binding_capacity(const binding_policy_t *policy)
{
    return count_of(processor_type(policy)) / MAX(policy->width, 1);
}

/* A rank gets a run of neighbouring cores rather than one, so that its threads have room. */
static void share_evenly(const binding_policy_t *policy, int rank, int ranks, hwloc_cpuset_t share)
{
    const hwloc_obj_type_t unit = binding_capacity(policy) >= ranks ? processor_type(policy) : HWLOC_OBJ_PU;
    const int units = count_of(unit);

    for (int i = rank * units / ranks; units >= ranks && i < (rank + 1) * units / ranks; i++)
        hwloc_bitmap_or(share, share, hwloc_get_obj_by_type(topology, unit, (unsigned)i)->cpuset);
}

/* The rank takes the next processors of the object whose turn it is, and starts again when those run out. */
static void map_rank(const binding_policy_t *policy, int rank, hwloc_cpuset_t share)
{
    const hwloc_obj_type_t unit = processor_type(policy), wanted = levels[policy->map_by].type;
    const bool too_small = policy->width > 1 && policy->map_by <= LEVEL_L2;
    const int objects = too_small ? 0 : count_of(wanted), width = MAX(policy->width, 1);
    const int turns = MAX(objects, 1);
    hwloc_const_cpuset_t within =
        hwloc_get_obj_by_type(topology, objects > 0 ? wanted : HWLOC_OBJ_MACHINE, (unsigned)(rank % turns))->cpuset;
    const int units = (int)hwloc_get_nbobjs_inside_cpuset_by_type(topology, within, unit);

    if (units <= 0)
        hwloc_bitmap_copy(share, within);
    for (int i = 0; i < MIN(width, units); i++) {
        const unsigned index = (unsigned)((rank / turns * width + i) % units);

        hwloc_bitmap_or(share, share, hwloc_get_obj_inside_cpuset_by_type(topology, within, unit, index)->cpuset);
    }
}

/* A level that this machine does not have leaves the rank unbound. */
static void widen(hwloc_cpuset_t share, hwloc_obj_type_t type)
{
    if (count_of(type) <= 0)
        hwloc_bitmap_zero(share);
    for (hwloc_obj_t object = NULL; (object = hwloc_get_next_obj_by_type(topology, type, object));)
        if (hwloc_bitmap_intersects(share, object->cpuset))
            hwloc_bitmap_or(share, share, object->cpuset);
}

static void choose_share(binding_policy_t policy, int rank, int ranks, hwloc_cpuset_t share)
{
    const bool mapped = levels[policy.map_by].type != HWLOC_OBJ_MACHINE;

    if (policy.bind_to == LEVEL_NONE)
        return;
    if (policy.bind_to == LEVEL_DEFAULT && !mapped && policy.width == 0) {
        share_evenly(&policy, rank, ranks, share);
        return;
    }
    if (policy.map_by == LEVEL_DEFAULT)
        policy.map_by = policy.bind_to;
    if (policy.bind_to == LEVEL_DEFAULT && policy.width == 0)
        policy.bind_to = policy.map_by;
    map_rank(&policy, rank, share);
    if (policy.bind_to != LEVEL_DEFAULT)
        widen(share, levels[policy.bind_to].type);
}

cpu_set_t *binding_cpus(const binding_policy_t *policy, int rank, int ranks, size_t *size, char *text, size_t capacity)
{
    const size_t limit = (size_t)hwloc_bitmap_last(hwloc_topology_get_topology_cpuset(topology)) + 1;
    hwloc_cpuset_t share = hwloc_bitmap_alloc();

    if (share)
        choose_share(*policy, rank, ranks, share);
    cpu_set_t *cpus = share && !hwloc_bitmap_iszero(share) ? CPU_ALLOC(limit) : NULL;
    if (cpus) {
        *size = CPU_ALLOC_SIZE(limit);
        hwloc_cpuset_to_glibc_sched_affinity(topology, share, cpus, *size);
        hwloc_bitmap_list_snprintf(text, capacity, share);
    }
    hwloc_bitmap_free(share);
    return cpus;
}
