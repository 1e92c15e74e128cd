/* What the tests of joining share. Two contexts are two jobs, also in one process. */
#ifndef TESTS_JOIN_PAIR_H
#define TESTS_JOIN_PAIR_H

#include "job.h"

enum {
    ADDRESS_MAX = 256
};

/* Messages, wildcards, remote memory, collectives and groups made from it, between all members. */
void exercise(comm_context_t *context, comm_group_t *group);

/* A job of this process alone. `lanes` and `progress` may be NULL. */
comm_context_t *lone_context(const char *lanes, const char *progress);

#endif
