/* Shares out the cores that commrun itself may use among the ranks. */
#ifndef COMMRUN_BINDING_H
#define COMMRUN_BINDING_H

#include <sched.h>
#include <stdbool.h>
#include <stddef.h>

typedef enum {
    LEVEL_DEFAULT,
    LEVEL_NONE,
    LEVEL_HWTHREAD,
    LEVEL_CORE,
    LEVEL_L1,
    LEVEL_L2,
    LEVEL_L3,
    LEVEL_NUMA,
    LEVEL_SOCKET,
    LEVEL_NODE
} binding_level_t;

/* All zero divides the processors evenly among the ranks. */
typedef struct {
    binding_level_t map_by;  /* ranks are dealt out to the objects of this level in turn */
    binding_level_t bind_to; /* and may use the whole of the objects of this level in which they land */
    int width;               /* the processors that each rank takes; 0 if not given */
    bool hwthreads;          /* a processor is a hardware thread, not a core */
} binding_policy_t;

bool binding_find_level(const char *name, binding_level_t *level);

bool binding_open(void);
/* The hwloc topology, which saves PMIx from discovering its own. */
void *binding_topology(void);
/* How many ranks fit without sharing a processor. */
int binding_capacity(const binding_policy_t *policy);
/* That rank's share, to be released with CPU_FREE, and the same in words. NULL if it is not to be bound. */
cpu_set_t *binding_cpus(const binding_policy_t *policy, int rank, int ranks, size_t *size, char *text, size_t capacity);

#endif
