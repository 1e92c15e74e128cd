/* The checks on a collective's arguments. Failures set the thread's error line, which starts with `name`. */
#ifndef CORE_COLLECTIVE_H
#define CORE_COLLECTIVE_H

#include "coll/call.h"
#include "proto/group.h"

/* Any call, once a reduction has its kernel and its length. Clears what this member does not use, and fills in the
 * length of an allgatherv or a reduce_scatterv. */
comm_status_t collective_check(const char *name, const comm_group_t *group, coll_call_t *call);
/* Gives a reduction its kernel and its length. */
comm_status_t collective_check_reduction(const char *name, coll_call_t *call, size_t count, comm_type_t type,
                                         comm_op_t op, kernel_t *kernel);

static inline bool collective_apart(const void *a, size_t a_length, const void *b, size_t b_length)
{
    return (uintptr_t)a - (uintptr_t)b >= b_length && (uintptr_t)b - (uintptr_t)a >= a_length;
}

#endif
