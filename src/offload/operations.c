/* The public calls that make tasks for the two plugins that ship. */
#include "offload/operations.h"

#include "offload/handles.h"

static comm_status_t submit_collective(comm_offload_domain_t *domain, uint32_t operation, const void *in, void *out,
                                       size_t count, size_t each, collective_t *call, comm_request_t **request)
{
    size_t length;

    if (__builtin_mul_overflow(count, each, &length))
        return offload_fail(COMM_ERR_INVALID, "no buffer has %zu times %zu bytes", count, each);
    comm_status_t status = comm_offload_locate(domain, in, length, &call->in);
    if (status == COMM_OK)
        status = comm_offload_locate(domain, out, length, &call->out);
    if (status == COMM_OK)
        status = queue_submit(domain->worker, COLLECTIVES_PLUGIN, operation, call, sizeof *call, NULL, 0, request);
    return status;
}

comm_status_t comm_offload_allreduce(comm_offload_domain_t *domain, const void *in, void *out, size_t count,
                                     comm_type_t type, comm_op_t op, comm_request_t **request)
{
    collective_t call = {.type = type, .op = op};

    if (!domain || !request)
        return offload_null(__func__);
    if (!element_size(call.type))
        return offload_fail(COMM_ERR_INVALID, "%s: %d is not a comm_type_t", __func__, (int)type);
    if (call.op > COMM_MAXLOC)
        return offload_fail(COMM_ERR_INVALID, "%s: a worker has only the built-in operators", __func__);
    return offload_explain(
        submit_collective(domain, COLLECTIVES_ALLREDUCE, in, out, count, element_size(call.type), &call, request),
        __func__);
}

comm_status_t comm_offload_alltoall(comm_offload_domain_t *domain, const void *in, void *out, size_t length,
                                    comm_request_t **request)
{
    if (!domain || !request)
        return offload_null(__func__);
    return offload_explain(submit_collective(domain, COLLECTIVES_ALLTOALL, in, out, (size_t)domain->size, length,
                                             &(collective_t){0}, request),
                           __func__);
}

static comm_status_t submit_pieces(comm_offload_domain_t *domain, uint32_t operation, size_t count,
                                   const comm_offload_piece_t *pieces, uint64_t *reply, comm_request_t **request)
{
    piece_t located[COMM_OFFLOAD_MAX_PIECES];

    if (count > COMM_OFFLOAD_MAX_PIECES)
        return offload_fail(COMM_ERR_LIMIT, "a task has at most %d pieces, not %zu", COMM_OFFLOAD_MAX_PIECES, count);
    for (size_t i = 0; i < count; i++) {
        const comm_offload_piece_t *piece = &pieces[i];
        if (piece->member < 0 || piece->member >= domain->size || piece->buffer >= domain->count)
            return offload_fail(COMM_ERR_INVALID,
                                "there is no buffer %zu at member %d of the domain: its %d members have %zu each",
                                piece->buffer, piece->member, domain->size, domain->count);
        located[i] = (piece_t){.member = piece->member, .buffer = (uint32_t)piece->buffer, .offset = piece->offset};
        const comm_status_t status = comm_offload_locate(domain, piece->data, piece->length, &located[i].source);
        if (status != COMM_OK)
            return status;
    }
    return queue_submit(domain->worker, REMOTE_PLUGIN, operation, count ? located : NULL, count * sizeof *located,
                        reply, reply ? sizeof *reply : 0, request);
}

comm_status_t comm_offload_append(comm_offload_domain_t *domain, const void *data, size_t length, int member,
                                  size_t buffer, uint64_t *offset, comm_request_t **request)
{
    const comm_offload_piece_t piece = {.data = data, .length = length, .member = member, .buffer = buffer};

    if (!domain || !request)
        return offload_null(__func__);
    return offload_explain(submit_pieces(domain, REMOTE_APPEND, 1, &piece, offset, request), __func__);
}

comm_status_t comm_offload_scatter(comm_offload_domain_t *domain, size_t count, const comm_offload_piece_t *pieces,
                                   comm_request_t **request)
{
    if (!domain || !request || (count && !pieces))
        return offload_null(__func__);
    return offload_explain(submit_pieces(domain, REMOTE_SCATTER, count, pieces, NULL, request), __func__);
}

comm_status_t comm_offload_flush(comm_offload_domain_t *domain, comm_request_t **request)
{
    if (!domain || !request)
        return offload_null(__func__);
    return offload_explain(submit_pieces(domain, REMOTE_FLUSH, 0, NULL, NULL, request), __func__);
}
