/* A process's place in synthetic machines, and in the real one. */
#include <criterion/criterion.h>
#include <errno.h>
#include <linux/mempolicy.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "transport/os/topology.h"

#define MACHINE "pack:2 numa:2 l3:2 core:2 pu:2"

static topology_t place_of(const char *machine, const char *cpus)
{
    topology_t place;

    topology_synthetic(machine, 1, &cpus, &place);
    return place;
}

/* How many levels, from the package down, the two have in common. */
static int shared_levels(const char *a, const char *b)
{
    const topology_t x = place_of(MACHINE, a), y = place_of(MACHINE, b);
    int count = 0;

    for (int level = 0; level < TOPOLOGY_LEVELS; level++)
        count += x.domains[level] && x.domains[level] == y.domains[level];
    return count;
}

Test(topology, a_domain_holds_all_of_a_binding)
{
    cr_assert_eq(shared_levels("0", "2-3"), 3);
    cr_assert_eq(shared_levels("0", "4"), 2);
    cr_assert_eq(shared_levels("0", "8"), 1);
    cr_assert_eq(shared_levels("0", "16"), 0);
    cr_assert_eq(shared_levels("3-4", "3-4"), 2);
    cr_assert_eq(shared_levels("0-31", "0-31"), 0);
    cr_assert(place_of(MACHINE, "3-4").place && !place_of(MACHINE, "7-8").place);
    cr_assert_eq(place_of("no such machine", "0").domains[TOPOLOGY_PACKAGE], 0);
}

Test(topology, pages_go_to_the_node_of_a_bound_process)
{
    unsigned long mask[16] = {0};
    unsigned cpu, node;
    cpu_set_t one;
    int policy;

    cr_assert_eq(getcpu(&cpu, &node), 0);
    CPU_ZERO(&one);
    CPU_SET(cpu, &one);
    cr_assert_eq(sched_setaffinity(0, sizeof one, &one), 0);
    const topology_t topology = topology_detect();
    if (sysconf(_SC_NPROCESSORS_ONLN) < 2) {
        cr_assert_null(topology.place, "with one processor no process is bound");
        return;
    }
    cr_assert(topology.domains[TOPOLOGY_NUMA] == node + 1 && topology.place);
    void *pages = mmap(NULL, MIB, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    cr_assert_neq(pages, MAP_FAILED);
    topology.place(&topology, pages, MIB);
    if (syscall(SYS_get_mempolicy, &policy, mask, 8 * sizeof mask + 1, pages, MPOL_F_ADDR) == 0)
        cr_assert(policy == MPOL_PREFERRED && mask[node / 64] == 1UL << node % 64);
    else
        cr_assert(errno == EPERM || errno == ENOSYS, "only a container or the kernel may forbid memory policies");
    munmap(pages, MIB);
}
