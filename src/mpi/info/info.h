/* Info objects: keys with values, in the order in which they were first set. They need no MPI_Init. */
#ifndef MPI_INFO_INFO_H
#define MPI_INFO_INFO_H

#include "mpi/base/call.h"

#define INFO_MEMORY_KINDS "mpi,system" /* the value of mpi_memory_alloc_kinds */

typedef struct {
    const char *key, *value; /* a pair whose value is NULL is left out */
} info_pair_t;

/* Copies the value, if `info` is not NULL and has the key. */
bool info_find(info_t *info, const char *key, char value[MPI_MAX_INFO_VAL + 1]);
int info_add(info_t *info, const info_pair_t *pairs, size_t count);
int info_make(const info_pair_t *pairs, size_t count, info_t **info);
/* Fills in MPI_INFO_ENV, once MPI is running. */
int info_describe_job(void);

#endif
