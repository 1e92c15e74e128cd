/* Plans for reductions. */
#include <stdlib.h>

#include "mpi/base/argument.h"
#include "mpi/coll/plan.h"

typedef struct {
    const collective_t *collective;
    MPI_Count total, own; /* elements of the input, and of this process's result */
    comm_data_t in, out;  /* packed; `out` covers the input too, if that is in place */
} reduction_t;

static MPI_Count count_of(const operand_t *operand, int rank)
{
    return operand->counts.values ? numbers_at(operand->counts, (size_t)rank) : operand->count;
}

static bool scatters(const collective_t *collective)
{
    return collective->kind == COMM_COLLECTIVE_REDUCE_SCATTER || collective->kind == COMM_COLLECTIVE_REDUCE_SCATTERV;
}

static bool is_in_place(const collective_t *collective)
{
    return collective->send.shape == SHAPE_NONE && !collective->comm->inter;
}

/* Both operands have the call's count or counts, and its type. */
static int describe(reduction_t *reduction)
{
    const collective_t *collective = reduction->collective;
    const operand_t *send = &collective->send, *receive = &collective->receive;
    int code = MPI_SUCCESS;

    reduction->own = count_of(send, collective->comm->rank);
    for (int rank = 0; rank < (scatters(collective) ? collective->comm->size : 1); rank++) {
        const MPI_Count count = count_of(send, rank);

        if (count < 0)
            return argument_count(count, send->names->buffer.count);
        if (__builtin_add_overflow(reduction->total, count, &reduction->total))
            return error_make(MPI_ERR_COUNT, "the counts add up to more than any memory holds");
    }
    if (send->shape != SHAPE_NONE)
        code = datatype_describe(send->buffer, reduction->total, send->type, &send->names->buffer, &reduction->in);
    if (code == MPI_SUCCESS && receive->shape != SHAPE_NONE)
        code = datatype_describe(receive->buffer, is_in_place(collective) ? reduction->total : reduction->own,
                                 receive->type, &receive->names->buffer, &reduction->out);
    /* An exscan's first rank gets no result. It is refused too, or it would go on without the others. */
    if (code == MPI_SUCCESS && reduction->in.length && send->buffer == receive->buffer &&
        (reduction->out.length || collective->kind == COMM_COLLECTIVE_EXSCAN))
        return collective_aliased();
    return code;
}

/* The lengths of a reduce-scatter's blocks, at `unit` for each element, and then their offsets. */
static const size_t *list_blocks(plan_t *plan, const collective_t *collective, size_t unit)
{
    const int size = collective->comm->size;
    size_t *table = plan_take(plan, 2 * (size_t)size, sizeof *table), offset = 0;

    for (int rank = 0; rank < size; offset += table[rank++]) {
        table[rank] = (size_t)count_of(&collective->send, rank) * unit;
        table[size + rank] = offset;
    }
    return table;
}

static void plan_within(plan_t *plan, const reduction_t *reduction)
{
    const collective_t *collective = reduction->collective;
    const bool in_place = is_in_place(collective);
    const reducer_t *reducer = &plan->reducer;
    comm_call_t *call = plan_add(plan, collective->kind);

    call->flags = in_place ? COMM_CALL_IN_PLACE : 0;
    call->root = collective->root;
    call->size = (size_t)reduction->own * reducer->elements;
    call->in = reducer_data(reducer, collective->send.buffer, reduction->total, reduction->in);
    call->out =
        reducer_data(reducer, collective->receive.buffer, in_place ? reduction->total : reduction->own, reduction->out);
    if (collective->kind == COMM_COLLECTIVE_REDUCE_SCATTERV)
        call->in_lengths = list_blocks(plan, collective, reducer->elements);
}

/* Each side reduces at its first rank, which sends the result across. There the first rank hands it out. */
static int plan_across(plan_t *plan, const reduction_t *reduction)
{
    const collective_t *collective = reduction->collective;
    const communicator_t *comm = collective->comm;
    const reducer_t *reducer = &plan->reducer;
    const comm_data_t in = reducer_data(reducer, collective->send.buffer, reduction->total, reduction->in);
    const bool first = comm->rank == 0;

    if (collective->send.shape == SHAPE_NONE) {
        plan_add(plan, COMM_COLLECTIVE_EXCHANGE);
        plan_add_swap(plan, comm, 0, NULL, collective->root == MPI_ROOT ? &reduction->out : NULL);
        return MPI_SUCCESS;
    }
    char *partial = NULL;
    if (first && in.length && !(partial = plan->partial = calloc(scatters(collective) ? 2 : 1, in.length)))
        return error_no_memory();
    comm_call_t *call = plan_add_local(plan, COMM_COLLECTIVE_REDUCE, comm);
    call->size = (size_t)reduction->total * reducer->elements;
    call->in = in;
    call->out = (comm_data_t){.base = partial, .length = in.length};
    const comm_data_t ours = reducer->padded ? datatype_data(partial, reduction->total, reducer->datatype) : call->out;
    if (collective->kind == COMM_COLLECTIVE_REDUCE) {
        plan_add_swap(plan, comm, collective->root, first ? &ours : NULL, NULL);
        return MPI_SUCCESS;
    }
    const comm_data_t theirs = scatters(collective)
                                   ? (comm_data_t){.base = partial ? partial + in.length : NULL, .length = ours.length}
                                   : reduction->out;
    plan_add_swap(plan, comm, first ? 0 : MPI_PROC_NULL, &ours, &theirs);
    call = plan_add_local(plan, scatters(collective) ? COMM_COLLECTIVE_SCATTERV : COMM_COLLECTIVE_BCAST, comm);
    call->in = theirs;
    call->out = reduction->out;
    call->size = reduction->out.length;
    if (scatters(collective)) {
        call->in_lengths = list_blocks(plan, collective, (size_t)reducer->datatype->size);
        call->in_offsets = call->in_lengths + comm->size;
    }
    return MPI_SUCCESS;
}

int plan_reduction(plan_t *plan, const collective_t *collective)
{
    const bool contributes = collective->send.shape != SHAPE_NONE || is_in_place(collective);
    reduction_t reduction = {.collective = collective};
    int code = describe(&reduction);

    if (code != MPI_SUCCESS)
        return code;
    plan_hold(plan, collective->op);
    plan->reduces = true;
    code = reducer_init(&plan->reducer, collective->op, collective->send.type, contributes ? reduction.total : 0);
    if (code != MPI_SUCCESS)
        return code;
    if (collective->comm->inter)
        return plan_across(plan, &reduction);
    plan_within(plan, &reduction);
    return MPI_SUCCESS;
}
