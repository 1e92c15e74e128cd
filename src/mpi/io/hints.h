/* A file's hints, and the ranks that read and write for the others in a collective access. */
#ifndef MPI_IO_HINTS_H
#define MPI_IO_HINTS_H

#include "mpi/base/call.h"

typedef enum {
    BUFFERING_AUTOMATIC,
    BUFFERING_ALWAYS,
    BUFFERING_NEVER
} buffering_t;

typedef struct {
    unsigned permissions;     /* of a new file, before the umask */
    uint32_t window;          /* an aggregator's buffer, in bytes */
    int aggregators;          /* how many */
    buffering_t buffering[2]; /* of reads, and of writes */
} hints_t;

/* All ranks, in the order in which they become aggregators: one of each host, then a second of each, and so on. */
typedef struct {
    int *ranks;
    int own; /* this rank's index */
    int hosts;
} aggregators_t;

/* Collective: finds the aggregators, and sets the hints from their defaults and `info`, which may be NULL. */
int hints_start(file_t *file, info_t *info);
/* Those that can change while the file is open. A value that makes no sense is ignored. */
void hints_update(file_t *file, info_t *info);

#endif
