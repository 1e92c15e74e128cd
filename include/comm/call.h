/*
 * Any collective, from a description of it. This adds to the calls of <comm/collective.h> data in any layout, a sparse
 * exchange, and calls among some of the members. Order and errors are as there, and a described call matches the plain
 * one at another member.
 */
#ifndef COMM_CALL_H
#define COMM_CALL_H

#include <comm/collective.h>
#include <comm/data.h>

COMM_BEGIN_DECLS

/* One message of an exchange. `peer` may be this member, or COMM_NO_RANK for none. */
typedef struct {
    int peer;
    comm_data_t data;
} comm_edge_t;

/* Members may differ in these. */
enum {
    /* The input is in `out`, and `in` and its arrays are not read; in a scatter, the root's block stays in `in`. A
     * reduce-scatter leaves its result at the start, and the rest as it was. Without effect where there is only one
     * buffer, as at a gather's other members. */
    COMM_CALL_IN_PLACE = 1,
    /* In a gatherv, scatterv, alltoallv or exchange, a block may be shorter than the room for it, whose rest is left
     * alone. In an allgatherv, `size` may be below this member's length; what its `out` holds makes up the rest. */
    COMM_CALL_AT_MOST = 2
};

#define COMM_CALL_LABELS 128

/* Start from zero, and set what the collective needs. */
typedef struct {
    comm_collective_t collective;
    unsigned flags;
    unsigned label; /* below COMM_CALL_LABELS. Members must agree on it; a layer tells its own calls apart by it */
    int root;
    comm_type_t type;
    comm_op_t op;

    /* Unless `members` is 0, the call is among that many from rank `first` on, and `root` and the arrays count from
     * there. Every other member of the group makes such a call among others, or an exchange. Only lengths are then
     * checked for a mismatch. */
    int first, members;

    size_t size;         /* the plain call's `length` or `count`; in an allgatherv, this member's length */
    comm_data_t in, out; /* their lengths cover all that the call uses. A broadcast has only `out` */
    /* Bytes of the packed form. The `counts` of a reduce_scatterv are `in_lengths`. */
    const size_t *in_lengths, *in_offsets, *out_lengths, *out_offsets;

    /* Of COMM_COLLECTIVE_EXCHANGE. Between two members, sends and receives pair up in the order listed. */
    const comm_edge_t *sends, *receives;
    size_t send_count, receive_count;

    uint64_t reserved[4];
} comm_call_t;

/* The description is copied; its arrays are the library's until the call has ended. Buffers are not touched before the
 * group's earlier calls have ended here, so a call may use the result of one that is still pending. */
comm_status_t comm_collective(comm_group_t *group, const comm_call_t *call);
comm_status_t comm_icollective(comm_group_t *group, const comm_call_t *call, comm_request_t **request);

COMM_END_DECLS

#endif
