/* The public calls for collectives. */
#include "core/api/coll/collective.h"

#include "coll/coll.h"
#include "core/progress/entry.h"

_Static_assert((int)COMM_COLLECTIVE_REDUCE == COLL_REDUCE && (int)COMM_COLLECTIVE_EXCHANGE == COLL_EXCHANGE,
               "the public enum is the internal one");

/* Stands for the `request` of a blocking call, since a NULL one is the program's mistake. */
static comm_request_t *blocking;

/* A call on the function's `in` and `out`. */
#define CALL(KIND, LENGTH, ROOT) ((coll_call_t[]){coll_call_of(KIND, in, out, LENGTH, ROOT)})

/* With no memory for a request, the others must still hear that we will not come. */
static COLD comm_status_t refuse(const char *name, comm_group_t *group)
{
    static const request_class_t type = {.name = "collective"};
    comm_context_t *context = context_of(group->engine);
    comm_request_t request;

    if (context_enter(context, name) == COMM_OK) {
        request_init(&request, &group->engine->requests);
        request_begin(&request, &type, COMM_NO_RANK, 0);
        coll_refuse(&request, group);
        context_leave(context);
    }
    return error_set(COMM_ERR_NO_MEMORY, "%s: out of memory for a request", name);
}

/* What the profile takes for a call's size. */
static size_t bytes_of(const comm_group_t *group, const coll_call_t *call)
{
    size_t sum = 0;

    for (int rank = 0; call->kind == COLL_ALLTOALLV && call->in_lengths && rank < group->size; rank++)
        sum += call->in_lengths[rank];
    for (size_t i = 0; call->kind == COLL_EXCHANGE && i < call->options->send_count; i++)
        sum += call->options->sends[i].peer == COMM_NO_RANK ? 0 : call->options->sends[i].data.length;
    return MAX(sum, call->length);
}

static NOINLINE comm_status_t start(const char *name, comm_group_t *group, const coll_call_t *call,
                                    comm_request_t **handle)
{
    comm_context_t *context = context_of(group->engine);
    comm_request_t own;
    comm_request_t *request;

    if (!handle)
        return entry_null(name, "request");
    handle = handle == &blocking ? NULL : handle;
    OBSERVE(context, name, bytes_of(group, call));
    const comm_status_t status = entry_begin(context, name, handle, &own, &request);
    if (status != COMM_OK)
        return status == COMM_ERR_NO_MEMORY ? refuse(name, group) : status;
    observe_collective(context, group);
    coll_start_spinning(request, group, call, observe_record(context) && !handle ? wait_direct_polls(context) - 1 : 0);
    return entry_end(context, request, handle, NULL);
}

/* The short way of a blocking call. */
static NOINLINE comm_status_t start_and_wait(const char *name, comm_group_t *group, const coll_call_t *call)
{
    comm_context_t *context = context_of(group->engine);
    comm_request_t request;

    if (UNLIKELY(observe_record(context) || !context_enter_direct(context, true)))
        return start(name, group, call, &blocking);
    request_init(&request, &group->engine->requests);
    coll_start_spinning(&request, group, call, wait_direct_polls(context) - 1);
    if (UNLIKELY(request.status != COMM_OK))
        return entry_end(context, &request, NULL, NULL);
    context_leave(context);
    return COMM_OK;
}

comm_status_t collective_start(const char *name, comm_group_t *group, const coll_call_t *call, comm_request_t **request)
{
    return request ? start(name, group, call, request) : start_and_wait(name, group, call);
}

static ALWAYS_INLINE comm_status_t run(const char *name, comm_group_t *group, coll_call_t *call,
                                       comm_request_t **handle)
{
    const comm_status_t status =
        LIKELY(collective_is_plain(group, call)) ? COMM_OK : collective_check(name, group, call);

    if (UNLIKELY(status != COMM_OK))
        return status;
    return handle == &blocking ? start_and_wait(name, group, call) : start(name, group, call, handle);
}

static ALWAYS_INLINE comm_status_t even(const char *name, comm_group_t *group, coll_kind_t kind, const void *in,
                                        void *out, size_t length, int root, comm_request_t **handle)
{
    return run(name, group, CALL(kind, length, root), handle);
}

/* `call` has all but its kernel and its length. */
static ALWAYS_INLINE comm_status_t reduction(const char *name, comm_group_t *group, coll_call_t *call, size_t count,
                                             comm_type_t type, comm_op_t op, comm_request_t **handle)
{
    kernel_t kernel;
    const comm_status_t status = collective_check_reduction(name, call, count, type, op, &kernel);

    return status == COMM_OK ? run(name, group, call, handle) : status;
}

comm_status_t comm_barrier(comm_group_t *group)
{
    return even(__func__, group, COLL_BARRIER, NULL, NULL, 0, 0, &blocking);
}

comm_status_t comm_ibarrier(comm_group_t *group, comm_request_t **request)
{
    return even(__func__, group, COLL_BARRIER, NULL, NULL, 0, 0, request);
}

comm_status_t comm_bcast(comm_group_t *group, void *buffer, size_t length, int root)
{
    return even(__func__, group, COLL_BCAST, buffer, buffer, length, root, &blocking);
}

comm_status_t comm_ibcast(comm_group_t *group, void *buffer, size_t length, int root, comm_request_t **request)
{
    return even(__func__, group, COLL_BCAST, buffer, buffer, length, root, request);
}

comm_status_t comm_gather(comm_group_t *group, const void *in, void *out, size_t length, int root)
{
    return even(__func__, group, COLL_GATHER, in, out, length, root, &blocking);
}

comm_status_t comm_igather(comm_group_t *group, const void *in, void *out, size_t length, int root,
                           comm_request_t **request)
{
    return even(__func__, group, COLL_GATHER, in, out, length, root, request);
}

comm_status_t comm_scatter(comm_group_t *group, const void *in, void *out, size_t length, int root)
{
    return even(__func__, group, COLL_SCATTER, in, out, length, root, &blocking);
}

comm_status_t comm_iscatter(comm_group_t *group, const void *in, void *out, size_t length, int root,
                            comm_request_t **request)
{
    return even(__func__, group, COLL_SCATTER, in, out, length, root, request);
}

comm_status_t comm_allgather(comm_group_t *group, const void *in, void *out, size_t length)
{
    return even(__func__, group, COLL_ALLGATHER, in, out, length, 0, &blocking);
}

comm_status_t comm_iallgather(comm_group_t *group, const void *in, void *out, size_t length, comm_request_t **request)
{
    return even(__func__, group, COLL_ALLGATHER, in, out, length, 0, request);
}

comm_status_t comm_alltoall(comm_group_t *group, const void *in, void *out, size_t length)
{
    return even(__func__, group, COLL_ALLTOALL, in, out, length, 0, &blocking);
}

comm_status_t comm_ialltoall(comm_group_t *group, const void *in, void *out, size_t length, comm_request_t **request)
{
    return even(__func__, group, COLL_ALLTOALL, in, out, length, 0, request);
}

/* Gives a call the blocks of `in`, or of `out`. */
static coll_call_t *from_blocks(coll_call_t *call, const size_t *lengths, const size_t *offsets)
{
    call->in_lengths = lengths;
    call->in_offsets = offsets;
    return call;
}

static coll_call_t *to_blocks(coll_call_t *call, const size_t *lengths, const size_t *offsets)
{
    call->out_lengths = lengths;
    call->out_offsets = offsets;
    return call;
}

comm_status_t comm_gatherv(comm_group_t *group, const void *in, size_t length, void *out, const size_t *lengths,
                           const size_t *offsets, int root)
{
    return run(__func__, group, to_blocks(CALL(COLL_GATHERV, length, root), lengths, offsets), &blocking);
}

comm_status_t comm_igatherv(comm_group_t *group, const void *in, size_t length, void *out, const size_t *lengths,
                            const size_t *offsets, int root, comm_request_t **request)
{
    return run(__func__, group, to_blocks(CALL(COLL_GATHERV, length, root), lengths, offsets), request);
}

comm_status_t comm_scatterv(comm_group_t *group, const void *in, const size_t *lengths, const size_t *offsets,
                            void *out, size_t length, int root)
{
    return run(__func__, group, from_blocks(CALL(COLL_SCATTERV, length, root), lengths, offsets), &blocking);
}

comm_status_t comm_iscatterv(comm_group_t *group, const void *in, const size_t *lengths, const size_t *offsets,
                             void *out, size_t length, int root, comm_request_t **request)
{
    return run(__func__, group, from_blocks(CALL(COLL_SCATTERV, length, root), lengths, offsets), request);
}

comm_status_t comm_allgatherv(comm_group_t *group, const void *in, void *out, const size_t *lengths,
                              const size_t *offsets)
{
    return run(__func__, group, to_blocks(CALL(COLL_ALLGATHERV, 0, 0), lengths, offsets), &blocking);
}

comm_status_t comm_iallgatherv(comm_group_t *group, const void *in, void *out, const size_t *lengths,
                               const size_t *offsets, comm_request_t **request)
{
    return run(__func__, group, to_blocks(CALL(COLL_ALLGATHERV, 0, 0), lengths, offsets), request);
}

comm_status_t comm_alltoallv(comm_group_t *group, const void *in, const size_t *in_lengths, const size_t *in_offsets,
                             void *out, const size_t *out_lengths, const size_t *out_offsets)
{
    return run(__func__, group,
               to_blocks(from_blocks(CALL(COLL_ALLTOALLV, 0, 0), in_lengths, in_offsets), out_lengths, out_offsets),
               &blocking);
}

comm_status_t comm_ialltoallv(comm_group_t *group, const void *in, const size_t *in_lengths, const size_t *in_offsets,
                              void *out, const size_t *out_lengths, const size_t *out_offsets, comm_request_t **request)
{
    return run(__func__, group,
               to_blocks(from_blocks(CALL(COLL_ALLTOALLV, 0, 0), in_lengths, in_offsets), out_lengths, out_offsets),
               request);
}

comm_status_t comm_reduce(comm_group_t *group, const void *in, void *out, size_t count, comm_type_t type, comm_op_t op,
                          int root)
{
    return reduction(__func__, group, CALL(COLL_REDUCE, 0, root), count, type, op, &blocking);
}

comm_status_t comm_ireduce(comm_group_t *group, const void *in, void *out, size_t count, comm_type_t type, comm_op_t op,
                           int root, comm_request_t **request)
{
    return reduction(__func__, group, CALL(COLL_REDUCE, 0, root), count, type, op, request);
}

comm_status_t comm_allreduce(comm_group_t *group, const void *in, void *out, size_t count, comm_type_t type,
                             comm_op_t op)
{
    return reduction(__func__, group, CALL(COLL_ALLREDUCE, 0, 0), count, type, op, &blocking);
}

comm_status_t comm_iallreduce(comm_group_t *group, const void *in, void *out, size_t count, comm_type_t type,
                              comm_op_t op, comm_request_t **request)
{
    return reduction(__func__, group, CALL(COLL_ALLREDUCE, 0, 0), count, type, op, request);
}

comm_status_t comm_reduce_scatter(comm_group_t *group, const void *in, void *out, size_t count, comm_type_t type,
                                  comm_op_t op)
{
    return reduction(__func__, group, CALL(COLL_REDUCE_SCATTER, 0, 0), count, type, op, &blocking);
}

comm_status_t comm_ireduce_scatter(comm_group_t *group, const void *in, void *out, size_t count, comm_type_t type,
                                   comm_op_t op, comm_request_t **request)
{
    return reduction(__func__, group, CALL(COLL_REDUCE_SCATTER, 0, 0), count, type, op, request);
}

comm_status_t comm_reduce_scatterv(comm_group_t *group, const void *in, void *out, const size_t *counts,
                                   comm_type_t type, comm_op_t op)
{
    return reduction(__func__, group, from_blocks(CALL(COLL_REDUCE_SCATTERV, 0, 0), counts, NULL), 0, type, op,
                     &blocking);
}

comm_status_t comm_ireduce_scatterv(comm_group_t *group, const void *in, void *out, const size_t *counts,
                                    comm_type_t type, comm_op_t op, comm_request_t **request)
{
    return reduction(__func__, group, from_blocks(CALL(COLL_REDUCE_SCATTERV, 0, 0), counts, NULL), 0, type, op,
                     request);
}

comm_status_t comm_scan(comm_group_t *group, const void *in, void *out, size_t count, comm_type_t type, comm_op_t op)
{
    return reduction(__func__, group, CALL(COLL_SCAN, 0, 0), count, type, op, &blocking);
}

comm_status_t comm_iscan(comm_group_t *group, const void *in, void *out, size_t count, comm_type_t type, comm_op_t op,
                         comm_request_t **request)
{
    return reduction(__func__, group, CALL(COLL_SCAN, 0, 0), count, type, op, request);
}

comm_status_t comm_exscan(comm_group_t *group, const void *in, void *out, size_t count, comm_type_t type, comm_op_t op)
{
    return reduction(__func__, group, CALL(COLL_EXSCAN, 0, 0), count, type, op, &blocking);
}

comm_status_t comm_iexscan(comm_group_t *group, const void *in, void *out, size_t count, comm_type_t type, comm_op_t op,
                           comm_request_t **request)
{
    return reduction(__func__, group, CALL(COLL_EXSCAN, 0, 0), count, type, op, request);
}

comm_status_t comm_collective_query(comm_group_t *group, comm_collective_t collective, size_t size, comm_type_t type,
                                    comm_op_t op, comm_collective_info_t *info)
{
    coll_call_t call = {.kind = (coll_kind_t)collective, .length = size};
    kernel_t kernel;

    if (!group || !info)
        return entry_null(__func__, group ? "info" : "group");
    if ((unsigned)collective >= COLL_ALL_KINDS)
        return error_set(COMM_ERR_INVALID, "%s: %d is not a comm_collective_t", __func__, (int)collective);
    comm_status_t status =
        coll_reduces(call.kind) ? collective_check_reduction(__func__, &call, size, type, op, &kernel) : COMM_OK;
    comm_context_t *context = context_of(group->engine);
    if (status == COMM_OK)
        status = context_enter(context, __func__);
    if (status != COMM_OK)
        return status;
    const coll_route_t route = coll_route(group, &call);
    context_leave(context);
    *info = (comm_collective_info_t){.accelerated = route.provider != NULL,
                                     .provider = route.provider ? route.provider : "p2p",
                                     .algorithm = route.algorithm};
    return COMM_OK;
}
