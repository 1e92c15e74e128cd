/* What the programs that jobs.sh launches share. A rank that passes prints "passed", since the exit status of a
 * launcher in recovery mode says little. */
#ifndef TESTS_LAUNCH_RANK_H
#define TESTS_LAUNCH_RANK_H

#include <fcntl.h>

#include "job.h"

/* Known before comm_init. */
static inline int launched_rank(void)
{
    const char *rank = getenv(getenv("PMI_RANK") ? "PMI_RANK" : getenv("PMI_ID") ? "PMI_ID" : "PMIX_RANK");

    return rank ? (int)strtol(rank, NULL, 10) : 0;
}

/* Passes `value` plus our rank to the right, and checks what comes from the left. */
static inline void pass_round(comm_context_t *context, int value)
{
    comm_group_t *world = comm_world(context);
    const int rank = comm_rank(world), size = comm_size(world), left = (rank + size - 1) % size;
    int mine = value + rank, theirs = -1;

    OK(comm_sendrecv(world, (rank + 1) % size, 0, &mine, sizeof mine, left, 0, &theirs, sizeof theirs, NULL));
    CHECK(theirs == value + left);
}

/* Ranks and scripts signal each other with files in the working folder. */
static inline void post(const char *flag)
{
    CHECK(close(open(flag, O_CREAT | O_WRONLY, 0600)) == 0);
}

static inline void await(const char *flag)
{
    while (access(flag, F_OK) != 0)
        job_sleep(2);
}

static inline int passed(void)
{
    puts("passed");
    return fflush(stdout);
}

#endif
