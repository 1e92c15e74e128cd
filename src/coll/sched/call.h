/* One collective call as a member made it: what the entry points fill in, and what algorithms read. */
#ifndef COLL_SCHED_CALL_H
#define COLL_SCHED_CALL_H

#include <comm/call.h>

#include "coll/sched/side.h"
#include "reduce/kernel.h"

typedef enum {
    COLL_BARRIER,
    COLL_BCAST,
    COLL_GATHER,
    COLL_GATHERV,
    COLL_SCATTER,
    COLL_SCATTERV,
    COLL_ALLGATHER,
    COLL_ALLGATHERV,
    COLL_ALLTOALL,
    COLL_ALLTOALLV,
    COLL_REDUCE, /* from here to COLL_EXSCAN, the reductions */
    COLL_ALLREDUCE,
    COLL_REDUCE_SCATTER,
    COLL_REDUCE_SCATTERV,
    COLL_SCAN,
    COLL_EXSCAN,
    COLL_KINDS, /* those so far have a choice of algorithms */
    COLL_EXCHANGE = COLL_KINDS,
    COLL_ALL_KINDS
} coll_kind_t;

/* clang-format off */
#define COLL_KIND_NAMES(X)                                                                                             \
    X("barrier") X("bcast") X("gather") X("gatherv") X("scatter") X("scatterv") X("allgather") X("allgatherv")         \
    X("alltoall") X("alltoallv") X("reduce") X("allreduce") X("reduce_scatter") X("reduce_scatterv") X("scan")         \
    X("exscan") X("exchange")
/* clang-format on */

/* The public call that a collective serves. Members must agree on it, so a split never matches an allgather. */
typedef enum {
    COLL_FOR_ITSELF,
    COLL_FOR_SPLIT,
    COLL_FOR_DUP,
    COLL_FOR_EXACT_SUM,
    COLL_FOR_JOIN,
    COLL_PURPOSES,
    COLL_FOR_LABEL = 128 /* plus the label of a comm_call_t */
} coll_purpose_t;

/* What only a comm_call_t can ask for. */
typedef struct {
    side_t in, out;
    bool in_place;
    bool to_start;      /* a reduce-scatter in place, whose result goes to scratch first */
    int first, members; /* of a call among some of the group; else 0 */
    side_t own;         /* an allgatherv copies `own_length` bytes from here to `in` before it begins */
    size_t own_length;
    const comm_edge_t *sends, *receives;
    size_t send_count, receive_count;
} coll_options_t;

/*
 * Fields that a kind does not use are zero; those that only the root uses are not read elsewhere.
 *
 *   kind              length                 arrays, one entry a member
 *   bcast             of the buffer          none; `in` and `out` are both the buffer
 *   gatherv           of `in`                out_lengths and out_offsets, at the root only
 *   scatterv          of `out`               in_lengths and in_offsets, at the root only
 *   allgatherv        of `in`                out_lengths and out_offsets
 *   alltoallv         0                      all four
 *   reduce_scatterv   of `out`               in_lengths, in elements; the blocks of `in` follow each other
 *   the others        of one member's block  none
 *
 * Exscan leaves rank 0's `out` alone.
 */
typedef struct {
    coll_kind_t kind;
    coll_purpose_t purpose;
    int root;
    /* Set by the executor: `in` is `out`, or the smaller is this member's block of the larger. Members may differ in
     * it, so it must not change the messages that an algorithm sends. */
    bool in_place;
    uint8_t forced; /* set by coll.c from COMM_COLL_ALGORITHM; see alg/choice.h */
    /* The data is in the options, and `in` and `out` are NULL. Members may differ in this too, and in the next. */
    bool packed;
    bool at_most; /* a block may be shorter than its room in `out` */
    const void *in;
    void *out;
    size_t length; /* bytes, also in a reduction */
    const size_t *in_lengths, *in_offsets, *out_lengths, *out_offsets;
    const kernel_t *kernel;        /* of a reduction */
    const coll_options_t *options; /* may be NULL */
} coll_call_t;

/* Field by field: for an initializer of this size GCC uses a string instruction, which costs as much as a short call.
 */
static ALWAYS_INLINE coll_call_t coll_call_of(coll_kind_t kind, const void *in, void *out, size_t length, int root)
{
    coll_call_t call;

    call.kind = kind;
    call.purpose = COLL_FOR_ITSELF;
    call.root = root;
    call.in_place = call.packed = call.at_most = false;
    call.forced = 0;
    call.in = in;
    call.out = out;
    call.length = length;
    call.in_lengths = call.in_offsets = call.out_lengths = call.out_offsets = NULL;
    call.kernel = NULL;
    call.options = NULL;
    return call;
}

/* See COPY_FIELD. */
static ALWAYS_INLINE void coll_call_copy(coll_call_t *to, const coll_call_t *from)
{
    COPY_FIELD(to, from, kind);
    COPY_FIELD(to, from, purpose);
    COPY_FIELD(to, from, root);
    COPY_FIELD(to, from, in_place);
    COPY_FIELD(to, from, forced);
    COPY_FIELD(to, from, packed);
    COPY_FIELD(to, from, at_most);
    COPY_FIELD(to, from, in);
    COPY_FIELD(to, from, out);
    COPY_FIELD(to, from, length);
    COPY_FIELD(to, from, in_lengths);
    COPY_FIELD(to, from, in_offsets);
    COPY_FIELD(to, from, out_lengths);
    COPY_FIELD(to, from, out_offsets);
    COPY_FIELD(to, from, kernel);
    COPY_FIELD(to, from, options);
}

static inline bool coll_reduces(coll_kind_t kind)
{
    return kind >= COLL_REDUCE && kind <= COLL_EXSCAN;
}

static inline bool coll_has_root(coll_kind_t kind)
{
    return (kind >= COLL_BCAST && kind <= COLL_SCATTERV) || kind == COLL_REDUCE;
}

/* Whether `in` is one block of `out`. */
static inline bool coll_gathers(coll_kind_t kind)
{
    return kind == COLL_GATHER || kind == COLL_GATHERV || kind == COLL_ALLGATHER || kind == COLL_ALLGATHERV;
}

/* Whether members' blocks may differ in length. */
static inline bool coll_is_uneven(coll_kind_t kind)
{
    return kind == COLL_GATHERV || kind == COLL_SCATTERV || kind == COLL_ALLGATHERV || kind == COLL_ALLTOALLV ||
           kind == COLL_REDUCE_SCATTERV || kind == COLL_EXCHANGE;
}

/* Whether only a block's two ends know its length, so that `at_most` can apply. */
static inline bool coll_may_fall_short(coll_kind_t kind)
{
    return kind == COLL_GATHERV || kind == COLL_SCATTERV || kind == COLL_ALLTOALLV || kind == COLL_EXCHANGE;
}

/* Whether a block of `sent` bytes is right for one of `expected`. */
static inline bool coll_accepts(const coll_call_t *call, size_t sent, size_t expected)
{
    return sent == expected || (call->at_most && sent < expected);
}

/* The members of a call, which are some or all of a group. */
typedef struct {
    int first; /* in the group */
    int rank, size;
} coll_members_t;

static inline coll_members_t coll_members(const coll_call_t *call, int rank, int size)
{
    const coll_options_t *options = call->options;

    return UNLIKELY(options && options->members)
               ? (coll_members_t){options->first, rank - options->first, options->members}
               : (coll_members_t){0, rank, size};
}

/* The bytes of all blocks in an allgatherv or a reduce-scatter. Without arrays, each has `length`. */
size_t coll_total(const coll_call_t *call, int members);
/* Where the block of `rank` starts in the larger buffer of a gather, scatter, allgather or reduce-scatter, even or
 * not; 0 in other calls. Only where the call has its arrays. */
size_t coll_block_offset(const coll_call_t *call, int rank);
/* What `in_place` should be for the member `rank`. */
bool coll_is_in_place(const coll_call_t *call, int rank, int members);

/* "allreduce"; any value is safe. */
const char *coll_kind_name(unsigned kind);

#endif
