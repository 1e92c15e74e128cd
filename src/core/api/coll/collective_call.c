/* The public calls that take a description of a collective. */
#include <comm/call.h>

#include "core/api/coll/collective.h"
#include "core/progress/entry.h"
#include "proto/memory/data.h"

static comm_status_t check_edges(const char *name, const comm_group_t *group, const comm_edge_t *edges, size_t count,
                                 bool sent, size_t *own)
{
    if (count && !edges)
        return error_set(COMM_ERR_INVALID, "%s: a list of edges is NULL", name);
    if (count > INT32_MAX)
        return error_set(COMM_ERR_LIMIT, "%s: a list has at most %d edges", name, INT32_MAX);
    for (const comm_edge_t *edge = edges; count--; edge++) {
        if (edge->peer == COMM_NO_RANK)
            continue;
        if ((unsigned)edge->peer >= (unsigned)group->size)
            return entry_no_rank(name, group, edge->peer);
        const comm_status_t status = data_check(&edge->data, sent, !sent);
        if (status != COMM_OK)
            return error_prefix(status, name);
        *own += edge->peer == group->rank;
    }
    return COMM_OK;
}

static comm_status_t read_exchange(const char *name, const comm_group_t *group, const comm_call_t *given,
                                   coll_call_t *call, coll_options_t *options)
{
    size_t sends = 0, receives = 0;
    comm_status_t status = check_edges(name, group, given->sends, given->send_count, true, &sends);

    if (status == COMM_OK)
        status = check_edges(name, group, given->receives, given->receive_count, false, &receives);
    if (status == COMM_OK && sends != receives)
        return error_set(COMM_ERR_INVALID, "%s: this member sends %zu messages to itself, and receives %zu", name,
                         sends, receives);
    options->sends = given->sends;
    options->send_count = given->send_count;
    options->receives = given->receives;
    options->receive_count = given->receive_count;
    call->packed = true;
    return status;
}

static bool scatters(coll_kind_t kind)
{
    return kind == COLL_SCATTER || kind == COLL_SCATTERV;
}

/* Takes the arrays that the kind has, and the length where the caller need not give it. */
static void read_blocks(const comm_call_t *given, coll_call_t *call, bool in_place, int rank)
{
    const coll_kind_t kind = call->kind;

    if (kind == COLL_GATHERV || kind == COLL_ALLGATHERV || kind == COLL_ALLTOALLV) {
        call->out_lengths = given->out_lengths;
        call->out_offsets = given->out_offsets;
    }
    if (kind == COLL_SCATTERV || kind == COLL_ALLTOALLV) {
        call->in_lengths = in_place && kind == COLL_ALLTOALLV ? given->out_lengths : given->in_lengths;
        call->in_offsets = in_place && kind == COLL_ALLTOALLV ? given->out_offsets : given->in_offsets;
    }
    if (kind == COLL_REDUCE_SCATTERV)
        call->in_lengths = given->in_lengths;
    const size_t *lengths = kind == COLL_SCATTERV ? call->in_lengths : call->out_lengths;
    if (kind == COLL_BARRIER || kind == COLL_ALLTOALLV)
        call->length = 0;
    else if (in_place && lengths)
        call->length = lengths[rank];
}

static comm_status_t check_side(const char *name, bool is_out, const side_t *side, extent_t used)
{
    if (!used.end)
        return COMM_OK;
    if (side->start > side->data.length || used.end > side->data.length - side->start)
        return error_set(COMM_ERR_INVALID, "%s: `%s` has %zu bytes, and the call uses %zu", name, is_out ? "out" : "in",
                         side->data.length, side->start + used.end);
    /* Members pass on what they have received, so `out` is packed too. */
    const comm_status_t status = data_check(&side->data, true, is_out);
    return status == COMM_OK ? status : error_prefix(status, name);
}

/* Finds where input and output lie, once the lengths are known to be sound. */
static comm_status_t read_sides(const char *name, const comm_call_t *given, coll_call_t *call, coll_options_t *options,
                                int rank)
{
    const coll_kind_t kind = call->kind;

    options->in.data = given->in;
    options->out.data = given->out;
    if (kind == COLL_ALLGATHERV && !options->in_place && given->size != call->length) {
        if (given->size > call->length || !(given->flags & COMM_CALL_AT_MOST))
            return collective_own_block_differs(name, given->size, call->length);
        options->own = options->in;
        options->own_length = given->size;
        options->in_place = true;
    }
    if (options->in_place && scatters(kind))
        options->out = side_after(options->in, coll_block_offset(call, rank));
    else if (options->in_place)
        options->in = side_after(options->out, coll_gathers(kind) ? coll_block_offset(call, rank) : 0);
    options->to_start = options->in_place && (kind == COLL_REDUCE_SCATTER || kind == COLL_REDUCE_SCATTERV);
    return check_side(name, false, &options->own, (extent_t){0, options->own_length});
}

static comm_status_t read_call(const char *name, const comm_group_t *group, const comm_call_t *given, coll_call_t *call,
                               coll_options_t *options)
{
    const coll_kind_t kind = call->kind;
    const int rank = group->rank - options->first, size = options->members ? options->members : group->size;
    extent_t in, out;

    call->root = coll_has_root(kind) ? given->root : 0;
    options->in_place =
        kind == COLL_BCAST || ((given->flags & COMM_CALL_IN_PLACE) && (!coll_has_root(kind) || rank == call->root));
    read_blocks(given, call, options->in_place, rank);
    comm_status_t status = collective_measure(name, group, rank, size, call, &in, &out);
    if (status == COMM_OK)
        status = read_sides(name, given, call, options, rank);
    if (status == COMM_OK)
        status = check_side(name, !(options->in_place && scatters(kind)), &options->out, out);
    if (status == COMM_OK)
        status = check_side(name, options->in_place && !scatters(kind), &options->in, in);
    if (status != COMM_OK)
        return status;
    options->in = in.end ? options->in : side_of(NULL);
    options->out = out.end || options->to_start ? options->out : side_of(NULL);
    call->packed = options->in.data.packer || options->out.data.packer;
    if (call->packed)
        return COMM_OK;
    call->in = side_bytes(&options->in);
    call->out = side_bytes(&options->out);
    if (!options->members && !options->to_start && !options->own_length)
        call->options = NULL;
    return options->in_place ? COMM_OK : collective_check_apart(name, rank, size, call, in, out);
}

static comm_status_t check_fields(const char *name, const comm_group_t *group, const comm_call_t *given)
{
    if (!group || !given)
        return entry_null(name, group ? "call" : "group");
    if ((unsigned)given->collective > COMM_COLLECTIVE_EXCHANGE)
        return error_set(COMM_ERR_INVALID, "%s: %d is not a comm_collective_t", name, (int)given->collective);
    if (given->flags & ~(unsigned)(COMM_CALL_IN_PLACE | COMM_CALL_AT_MOST) || given->label >= COMM_CALL_LABELS ||
        (given->reserved[0] | given->reserved[1] | given->reserved[2] | given->reserved[3]))
        return error_set(COMM_ERR_INVALID, "%s: `flags`, `label` or `reserved` has bits that mean nothing", name);
    if (given->members && given->collective == COMM_COLLECTIVE_EXCHANGE)
        return error_set(COMM_ERR_INVALID, "%s: an exchange names its peers, so `members` must be 0", name);
    if (given->members && (given->first < 0 || given->first > group->rank ||
                           given->members <= group->rank - given->first || given->members > group->size - given->first))
        return error_set(COMM_ERR_INVALID, "%s: %d members from rank %d on must include rank %d, in %s, which has %d",
                         name, given->members, given->first, group->rank, entry_group_name(group).text, group->size);
    return COMM_OK;
}

static comm_status_t run(const char *name, comm_group_t *group, const comm_call_t *given, comm_request_t **request)
{
    comm_status_t status = check_fields(name, group, given);
    kernel_t kernel;

    if (status != COMM_OK)
        return status;
    const coll_kind_t kind = (coll_kind_t)given->collective;
    coll_options_t options = {.first = given->members ? given->first : 0, .members = given->members};
    coll_call_t call = {.kind = kind,
                        .purpose = given->label ? (coll_purpose_t)(COLL_FOR_LABEL + given->label) : COLL_FOR_ITSELF,
                        .at_most = (given->flags & COMM_CALL_AT_MOST) && coll_may_fall_short(kind),
                        .length = given->size,
                        .options = &options};
    if (coll_reduces(kind))
        status = collective_check_reduction(name, &call, kind == COLL_REDUCE_SCATTERV ? 0 : given->size, given->type,
                                            given->op, &kernel);
    if (status == COMM_OK)
        status = (kind == COLL_EXCHANGE ? read_exchange : read_call)(name, group, given, &call, &options);
    return status == COMM_OK ? collective_start(name, group, &call, request) : status;
}

comm_status_t comm_collective(comm_group_t *group, const comm_call_t *call)
{
    return run(__func__, group, call, NULL);
}

comm_status_t comm_icollective(comm_group_t *group, const comm_call_t *call, comm_request_t **request)
{
    return request ? run(__func__, group, call, request) : entry_null(__func__, "request");
}
