/* Finds the ranks on this host, by the names of their sockets. */
#ifndef TOP_FIND_H
#define TOP_FIND_H

#include <sys/types.h>

#include "base/util.h"

typedef struct {
    uint64_t job;
    pid_t pid;
    int rank;
    bool chosen; /* its process is the one that the user named, or descends from it */
    bool stopped;
} local_rank_t;

typedef struct {
    local_rank_t *items; /* by job; within one, the running before the stopped */
    size_t count;
} local_ranks_t;

/* With a `pid` of 0, it chooses all of this user's. False, with errno set, if they cannot be listed. The caller frees
 * `items`. */
bool find_ranks(pid_t pid, local_ranks_t *ranks);

#endif
