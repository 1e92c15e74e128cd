/* Where a process runs in its machine: the caches and the memory that are near it. From hwloc. */
#ifndef TRANSPORT_OS_TOPOLOGY_H
#define TRANSPORT_OS_TOPOLOGY_H

#include "base/util.h"

typedef enum {
    TOPOLOGY_CACHE, /* the last level */
    TOPOLOGY_NUMA,
    TOPOLOGY_PACKAGE,
    TOPOLOGY_LEVELS
} topology_level_t;

/* Zeroed, it knows nothing. */
typedef struct topology {
    /* Equal for the processes of a machine that are in the same one. 0 for a process that may run in several. */
    uint32_t domains[TOPOLOGY_LEVELS];
    /* Asks that untouched pages come from the process's NUMA node. NULL if it has no single one. */
    void (*place)(const struct topology *topology, void *pages, size_t length);
} topology_t;

/* The place of the calling thread. Reading the machine takes milliseconds, so this is skipped for an unbound one.
 * What cannot be found out stays unknown. */
topology_t topology_detect(void);
/* The places of lists of processors, such as "0-3", in a machine that is described in hwloc's synthetic form. */
void topology_synthetic(const char *description, size_t count, const char *const *lists, topology_t *places);

#endif
