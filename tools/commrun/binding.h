/* Shares out the cores that commrun itself may use among the ranks. */
#ifndef COMMRUN_BINDING_H
#define COMMRUN_BINDING_H

#include <sched.h>
#include <stdbool.h>
#include <stddef.h>

bool binding_open(void);
void binding_close(void);
/* The hwloc topology, which saves PMIx from discovering its own. */
void *binding_topology(void);
/* That rank's share, to be released with CPU_FREE; NULL if the ranks do not fit. */
cpu_set_t *binding_cpus(int rank, int ranks, size_t *size);

#endif
