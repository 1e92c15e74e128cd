#include "core/api/coll/collective.h"
#include "core/progress/entry.h"

comm_status_t collective_too_long(const char *name)
{
    return error_set(COMM_ERR_INVALID, "%s: no buffer is that long; was a length, count or offset negative?", name);
}

comm_status_t collective_own_block_differs(const char *name, size_t given, size_t listed)
{
    return error_set(COMM_ERR_INVALID, "%s: this member's own block is given as both %zu and %zu bytes", name, given,
                     listed);
}

static comm_status_t measure_blocks(const char *name, const size_t *lengths, const size_t *offsets, int size,
                                    extent_t *extent)
{
    size_t total = 0;

    if (!lengths || !offsets)
        return entry_null(name, lengths ? "offsets" : "lengths");
    *extent = (extent_t){PTRDIFF_MAX, 0};
    for (int rank = 0; rank < size; rank++) {
        if (lengths[rank] > PTRDIFF_MAX - total || offsets[rank] > PTRDIFF_MAX - lengths[rank])
            return collective_too_long(name);
        total += lengths[rank];
        if (lengths[rank]) {
            extent->start = MIN(extent->start, offsets[rank]);
            extent->end = MAX(extent->end, offsets[rank] + lengths[rank]);
        }
    }
    extent->start = MIN(extent->start, extent->end);
    return COMM_OK;
}

static comm_status_t measure_counts(const char *name, int rank, int size, coll_call_t *call, extent_t *in)
{
    const size_t most = PTRDIFF_MAX / call->kernel->size;
    size_t total = 0;

    if (!call->in_lengths)
        return entry_null(name, "counts");
    for (int member = 0; member < size; member++) {
        if (call->in_lengths[member] > most - total)
            return collective_too_long(name);
        total += call->in_lengths[member];
    }
    call->length = call->in_lengths[rank] * call->kernel->size;
    in->end = total * call->kernel->size;
    return COMM_OK;
}

static comm_status_t measure_uneven(const char *name, int rank, int size, coll_call_t *call, extent_t *in,
                                    extent_t *out)
{
    const coll_kind_t kind = call->kind;
    comm_status_t status = COMM_OK;

    if (kind == COLL_REDUCE_SCATTERV) {
        status = measure_counts(name, rank, size, call, in);
        out->end = call->length;
        return status;
    }
    if (kind == COLL_SCATTERV || kind == COLL_ALLTOALLV)
        status = measure_blocks(name, call->in_lengths, call->in_offsets, size, in);
    if (status == COMM_OK && kind != COLL_SCATTERV)
        status = measure_blocks(name, call->out_lengths, call->out_offsets, size, out);
    if (status != COMM_OK)
        return status;
    if (kind == COLL_ALLGATHERV)
        in->end = call->length = call->out_lengths[rank];
    const size_t listed = (kind == COLL_SCATTERV ? call->in_lengths : call->out_lengths)[rank];
    const size_t own = kind == COLL_ALLTOALLV ? call->in_lengths[rank] : call->length;
    const bool fits = kind == COLL_SCATTERV ? coll_accepts(call, listed, own) : coll_accepts(call, own, listed);
    return fits ? COMM_OK : collective_own_block_differs(name, own, listed);
}

/* Whether any block of one side touches the span of the other; blocks may lie around it. */
static bool blocks_touch(const char *base, const size_t *lengths, const size_t *offsets, int size, const char *other,
                         size_t length)
{
    for (int rank = 0; rank < size; rank++)
        if (lengths[rank] && !collective_apart(base + offsets[rank], lengths[rank], other, length))
            return true;
    return false;
}

/* For buffers whose extents overlap. */
static bool overlap_is_allowed(int rank, int size, const coll_call_t *call)
{
    if (coll_is_in_place(call, rank, size))
        return true;
    if (call->kind == COLL_ALLTOALLV)
        return true; /* the blocks may interleave, and comparing every pair would cost more than the call */
    if (call->kind == COLL_SCATTERV)
        return !blocks_touch(call->in, call->in_lengths, call->in_offsets, size, call->out, call->length);
    return call->out_offsets &&
           !blocks_touch(call->out, call->out_lengths, call->out_offsets, size, call->in, call->length);
}

/* Forgets what only the root uses. */
static void trim(coll_call_t *call, extent_t *in, extent_t *out)
{
    if (call->kind == COLL_SCATTER || call->kind == COLL_SCATTERV) {
        call->in = NULL;
        in->end = 0;
    } else if (call->kind != COLL_BCAST) {
        call->out = NULL;
        out->end = 0;
    }
    call->in_lengths = call->in_offsets = call->out_lengths = call->out_offsets = NULL;
}

comm_status_t collective_measure(const char *name, const comm_group_t *group, int rank, int size, coll_call_t *call,
                                 extent_t *in, extent_t *out)
{
    const coll_kind_t kind = call->kind;
    const bool spreads_in = collective_spreads_in(kind);
    const bool spreads_out = collective_spreads_out(kind);
    size_t all = call->length;

    if ((unsigned)call->root >= (unsigned)size)
        return error_set(COMM_ERR_INVALID, "%s: there is no rank %d to be the root among %d members of %s", name,
                         call->root, size, entry_group_name(group).text);
    if (((spreads_in || spreads_out) && __builtin_mul_overflow(all, (size_t)size, &all)) || all > PTRDIFF_MAX)
        return collective_too_long(name);
    *in = (extent_t){0, spreads_in ? all : call->length};
    *out = (extent_t){0, spreads_out ? all : call->length};
    if (coll_has_root(kind) && rank != call->root)
        trim(call, in, out);
    else if (coll_is_uneven(kind))
        return measure_uneven(name, rank, size, call, in, out);
    else if (kind == COLL_EXSCAN && rank == 0)
        out->end = 0;
    return COMM_OK;
}

comm_status_t collective_check_apart(const char *name, int rank, int size, const coll_call_t *call, extent_t in,
                                     extent_t out)
{
    if (in.end && out.end &&
        !collective_apart((const char *)call->in + in.start, in.end - in.start, (char *)call->out + out.start,
                          out.end - out.start) &&
        !overlap_is_allowed(rank, size, call))
        return error_set(COMM_ERR_INVALID,
                         "%s: `in` and `out` overlap; in place they are the same, or the smaller is this member's "
                         "block of the larger",
                         name);
    return COMM_OK;
}

comm_status_t collective_check(const char *name, const comm_group_t *group, coll_call_t *call)
{
    extent_t in, out;

    if (!group)
        return entry_null(name, "group");
    const comm_status_t status = collective_measure(name, group, group->rank, group->size, call, &in, &out);
    if (status != COMM_OK)
        return status;
    if ((!call->in && in.end) || (!call->out && out.end))
        return entry_null(name, call->kind == COLL_BCAST ? "buffer" : !call->in && in.end ? "in" : "out");
    return collective_check_apart(name, group->rank, group->size, call, in, out);
}
