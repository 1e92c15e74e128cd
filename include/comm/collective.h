/*
 * Collectives. Every member of the group makes the same calls in the same order, and they run in that order; any
 * number may be outstanding. Buffers and arrays are the library's until the call returns or its request completes.
 * A call may or may not wait for the other members to make theirs.
 *
 * Buffers do not overlap, except in place: `in` may equal `out` where they are equally long, and otherwise the smaller
 * may be this member's block of the larger. What only the root uses is ignored at other members, and may be NULL.
 *
 * Errors, after which the output is undefined and the group's later collectives fail too, at every member:
 * - COMM_ERR_MISMATCH: members disagree on the call, root, length, type or operator. One that only had to send may
 *   learn of it in a later call.
 * - COMM_ERR_PEER_FAILED, COMM_ERR_UNREACHABLE, COMM_ERR_PEER_CLOSED: the member in info.source is lost, or has left
 *   without taking part.
 * - COMM_ERR_REVOKED, and COMM_ERR_NO_MEMORY at any member.
 * A call that is refused with COMM_ERR_INVALID or COMM_ERR_LIMIT does not count as made.
 */
#ifndef COMM_COLLECTIVE_H
#define COMM_COLLECTIVE_H

#include <comm/reduction.h>

COMM_BEGIN_DECLS

/* Returns once every member has called it. */
comm_status_t comm_barrier(comm_group_t *group);
comm_status_t comm_ibarrier(comm_group_t *group, comm_request_t **request);

comm_status_t comm_bcast(comm_group_t *group, void *buffer, size_t length, int root);
comm_status_t comm_ibcast(comm_group_t *group, void *buffer, size_t length, int root, comm_request_t **request);

/* ---- Blocks of `length` bytes for each member, in rank order ---- */

comm_status_t comm_gather(comm_group_t *group, const void *in, void *out, size_t length, int root);
comm_status_t comm_igather(comm_group_t *group, const void *in, void *out, size_t length, int root,
                           comm_request_t **request);

comm_status_t comm_scatter(comm_group_t *group, const void *in, void *out, size_t length, int root);
comm_status_t comm_iscatter(comm_group_t *group, const void *in, void *out, size_t length, int root,
                            comm_request_t **request);

comm_status_t comm_allgather(comm_group_t *group, const void *in, void *out, size_t length);
comm_status_t comm_iallgather(comm_group_t *group, const void *in, void *out, size_t length, comm_request_t **request);

/* Block r of `in` goes to member r, and block r of `out` comes from it. */
comm_status_t comm_alltoall(comm_group_t *group, const void *in, void *out, size_t length);
comm_status_t comm_ialltoall(comm_group_t *group, const void *in, void *out, size_t length, comm_request_t **request);

/* ---- Uneven blocks: that of member r has lengths[r] bytes, from offsets[r] on. `length` is this member's. ---- */

comm_status_t comm_gatherv(comm_group_t *group, const void *in, size_t length, void *out, const size_t *lengths,
                           const size_t *offsets, int root);
comm_status_t comm_igatherv(comm_group_t *group, const void *in, size_t length, void *out, const size_t *lengths,
                            const size_t *offsets, int root, comm_request_t **request);

comm_status_t comm_scatterv(comm_group_t *group, const void *in, const size_t *lengths, const size_t *offsets,
                            void *out, size_t length, int root);
comm_status_t comm_iscatterv(comm_group_t *group, const void *in, const size_t *lengths, const size_t *offsets,
                             void *out, size_t length, int root, comm_request_t **request);

/* Members pass the same `lengths`; their `offsets` may differ. */
comm_status_t comm_allgatherv(comm_group_t *group, const void *in, void *out, const size_t *lengths,
                              const size_t *offsets);
comm_status_t comm_iallgatherv(comm_group_t *group, const void *in, void *out, const size_t *lengths,
                               const size_t *offsets, comm_request_t **request);

/* In place, the two sides have the same lengths and offsets. */
comm_status_t comm_alltoallv(comm_group_t *group, const void *in, const size_t *in_lengths, const size_t *in_offsets,
                             void *out, const size_t *out_lengths, const size_t *out_offsets);
comm_status_t comm_ialltoallv(comm_group_t *group, const void *in, const size_t *in_lengths, const size_t *in_offsets,
                              void *out, const size_t *out_lengths, const size_t *out_offsets,
                              comm_request_t **request);

/* ---- Reductions of `count` elements. The same operands give the same bits at every member and in every run. ---- */

comm_status_t comm_reduce(comm_group_t *group, const void *in, void *out, size_t count, comm_type_t type, comm_op_t op,
                          int root);
comm_status_t comm_ireduce(comm_group_t *group, const void *in, void *out, size_t count, comm_type_t type, comm_op_t op,
                           int root, comm_request_t **request);

comm_status_t comm_allreduce(comm_group_t *group, const void *in, void *out, size_t count, comm_type_t type,
                             comm_op_t op);
comm_status_t comm_iallreduce(comm_group_t *group, const void *in, void *out, size_t count, comm_type_t type,
                              comm_op_t op, comm_request_t **request);

/* `in` has `count` elements for each member, and member r gets block r of the result. */
comm_status_t comm_reduce_scatter(comm_group_t *group, const void *in, void *out, size_t count, comm_type_t type,
                                  comm_op_t op);
comm_status_t comm_ireduce_scatter(comm_group_t *group, const void *in, void *out, size_t count, comm_type_t type,
                                   comm_op_t op, comm_request_t **request);

/* Block r has counts[r] elements, and follows the one before it. */
comm_status_t comm_reduce_scatterv(comm_group_t *group, const void *in, void *out, const size_t *counts,
                                   comm_type_t type, comm_op_t op);
comm_status_t comm_ireduce_scatterv(comm_group_t *group, const void *in, void *out, const size_t *counts,
                                    comm_type_t type, comm_op_t op, comm_request_t **request);

/* Member r gets the reduction over members 0 to r. */
comm_status_t comm_scan(comm_group_t *group, const void *in, void *out, size_t count, comm_type_t type, comm_op_t op);
comm_status_t comm_iscan(comm_group_t *group, const void *in, void *out, size_t count, comm_type_t type, comm_op_t op,
                         comm_request_t **request);

/* Member r gets the reduction over members 0 to r - 1. Member 0's `out` is left alone, and may be NULL. */
comm_status_t comm_exscan(comm_group_t *group, const void *in, void *out, size_t count, comm_type_t type, comm_op_t op);
comm_status_t comm_iexscan(comm_group_t *group, const void *in, void *out, size_t count, comm_type_t type, comm_op_t op,
                           comm_request_t **request);

/* The correctly rounded sum of all members' values, however they are spread over however many; `count` is this
 * member's. Only the result can overflow. It is NaN if a value is, or if there are infinities of both signs. */
comm_status_t comm_exact_sum(comm_group_t *group, const double *values, size_t count, double *sum);
/* `values` may be reused as soon as this returns. */
comm_status_t comm_iexact_sum(comm_group_t *group, const double *values, size_t count, double *sum,
                              comm_request_t **request);

/* ---- How a collective runs ---- */

typedef enum {
    COMM_COLLECTIVE_BARRIER,
    COMM_COLLECTIVE_BCAST,
    COMM_COLLECTIVE_GATHER,
    COMM_COLLECTIVE_GATHERV,
    COMM_COLLECTIVE_SCATTER,
    COMM_COLLECTIVE_SCATTERV,
    COMM_COLLECTIVE_ALLGATHER,
    COMM_COLLECTIVE_ALLGATHERV,
    COMM_COLLECTIVE_ALLTOALL,
    COMM_COLLECTIVE_ALLTOALLV,
    COMM_COLLECTIVE_REDUCE,
    COMM_COLLECTIVE_ALLREDUCE,
    COMM_COLLECTIVE_REDUCE_SCATTER,
    COMM_COLLECTIVE_REDUCE_SCATTERV,
    COMM_COLLECTIVE_SCAN,
    COMM_COLLECTIVE_EXSCAN,
    COMM_COLLECTIVE_EXCHANGE /* see <comm/call.h> */
} comm_collective_t;

typedef struct {
    int accelerated;      /* a provider runs it, not point-to-point messages */
    const char *provider; /* "tree", or "p2p"; this and the next are constants of the library */
    const char *algorithm;
    uint64_t reserved[5];
} comm_collective_info_t;

/* Local. `size` is the call's length or count, taken to be every member's where they may differ; `type` and `op` count
 * only in a reduction. Members settle on their providers in one of the group's first collectives. Until then
 * the answer is a forecast, from their nodes and this member's settings. */
comm_status_t comm_collective_query(comm_group_t *group, comm_collective_t collective, size_t size, comm_type_t type,
                                    comm_op_t op, comm_collective_info_t *info);

COMM_END_DECLS

#endif
