/*
 * Groups: ordered sets of processes, which never change and need no communicator. One is kept as runs of evenly spaced
 * ranks of a job, so a range costs the same at any size.
 */
#ifndef MPI_GROUP_GROUP_H
#define MPI_GROUP_GROUP_H

#include "mpi/base/call.h"

/* Leaders of an intercommunicator send these to each other. */
typedef struct {
    uint64_t job;
    int32_t first, stride, count; /* ranks of that job */
    int32_t start;                /* the first one's rank in the group */
} group_run_t;

struct group {
    object_t object;
    int size, run_count;
    handle_t session; /* that it comes from, or 0 */
    group_run_t *runs;
    int *index; /* only with many runs: a hash table of 2 * size ranks, by process */
};

/* Starts zeroed, and ends with group_finish. */
typedef struct {
    group_run_t *runs;
    int size, run_count, capacity;
    handle_t session;
    bool failed;
} group_builder_t;

/* The process must not be there yet. */
void group_append(group_builder_t *builder, comm_process_t process);
/* Gives MPI_GROUP_EMPTY if nothing was appended. */
int group_finish(group_builder_t *builder, group_t **group);
/* The `count` members of a native group from rank `first` on. */
int group_from_native(const comm_group_t *native, int first, int count, handle_t session, group_t **group);

comm_process_t group_process(const group_t *group, int rank);
/* Both give MPI_UNDEFINED for a process that is not a member. */
int group_rank_of(const group_t *group, comm_process_t process);
int group_own_rank(const group_t *group);
/* Writes each member's rank in `native`. Errors: one is not among its `count` members from `first` on. */
int group_locate(const group_t *group, const comm_group_t *native, int first, int count, int *ranks);

#endif
