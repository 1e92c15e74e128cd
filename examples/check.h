/* The examples' error handling: say what went wrong, and end the job. */
#ifndef EXAMPLES_CHECK_H
#define EXAMPLES_CHECK_H

#include <comm/comm.h>

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

static inline void require(bool condition, const char *complaint)
{
    if (!condition) {
        fprintf(stderr, "error: %s\n", complaint);
        comm_abort(NULL, 1);
        abort(); /* not reached */
    }
}

static inline void check(comm_status_t status)
{
    if (status != COMM_OK)
        require(false, comm_last_error());
}

#endif
