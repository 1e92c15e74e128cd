/* The checks on a collective's arguments. Failures set the thread's error line, which starts with `name`. */
#ifndef CORE_API_COLL_COLLECTIVE_H
#define CORE_API_COLL_COLLECTIVE_H

#include "coll/sched/call.h"
#include "proto/group/group.h"

/* Any call, once a reduction has its kernel and its length. Clears what this member does not use, and fills in the
 * length of an allgatherv or a reduce_scatterv. */
comm_status_t collective_check(const char *name, const comm_group_t *group, coll_call_t *call);
COLD comm_status_t collective_too_long(const char *name);
COLD comm_status_t collective_own_block_differs(const char *name, size_t given, size_t listed);

/* The bytes of a buffer that a call uses lie from `start` to `end`. */
typedef struct {
    size_t start, end;
} extent_t;

/* The first and last steps of collective_check, for member `rank` of `size`. The first does not look at the buffers. */
comm_status_t collective_measure(const char *name, const comm_group_t *group, int rank, int size, coll_call_t *call,
                                 extent_t *in, extent_t *out);
comm_status_t collective_check_apart(const char *name, int rank, int size, const coll_call_t *call, extent_t in,
                                     extent_t out);

/* Starts a call that has passed its checks, and waits for it if `request` is NULL. */
comm_status_t collective_start(const char *name, comm_group_t *group, const coll_call_t *call,
                               comm_request_t **request);

/* Gives a reduction its kernel and its length. */
static ALWAYS_INLINE comm_status_t collective_check_reduction(const char *name, coll_call_t *call, size_t count,
                                                              comm_type_t type, comm_op_t op, kernel_t *kernel)
{
    const comm_status_t status = kernel_select(type, op, kernel);

    if (UNLIKELY(status != COMM_OK))
        return error_set(status, "%s: %s", name, comm_last_error());
    call->kernel = kernel;
    return UNLIKELY(__builtin_mul_overflow(count, kernel->size, &call->length)) ? collective_too_long(name) : COMM_OK;
}

static inline bool collective_apart(const void *a, size_t a_length, const void *b, size_t b_length)
{
    return (uintptr_t)a - (uintptr_t)b >= b_length && (uintptr_t)b - (uintptr_t)a >= a_length;
}

/* Whether `in`, or `out`, has a block for each member. Not for uneven calls. */
static inline bool collective_spreads_in(coll_kind_t kind)
{
    return kind == COLL_SCATTER || kind == COLL_ALLTOALL || kind == COLL_REDUCE_SCATTER;
}

static inline bool collective_spreads_out(coll_kind_t kind)
{
    return kind == COLL_GATHER || kind == COLL_ALLGATHER || kind == COLL_ALLTOALL;
}

/* A few comparisons, where the kind is a constant, that spare most valid calls collective_check. */
static ALWAYS_INLINE bool collective_is_plain(const comm_group_t *group, const coll_call_t *call)
{
    const coll_kind_t kind = call->kind;

    if (!group || coll_is_uneven(kind) || call->length > UINT32_MAX || (unsigned)call->root >= (unsigned)group->size)
        return false;
    if (kind == COLL_BARRIER)
        return true;
    const size_t in = call->length * (collective_spreads_in(kind) ? (size_t)group->size : 1);
    const size_t out = call->length * (collective_spreads_out(kind) ? (size_t)group->size : 1);
    return call->in && call->out &&
           (collective_apart(call->in, in, call->out, out) || (call->in == call->out && in == out));
}

#endif
