#include "coll/sched/call.h"

#include <string.h>

#define NAME(text) text,

const char *coll_kind_name(unsigned kind)
{
    static const char *const names[COLL_ALL_KINDS] = {COLL_KIND_NAMES(NAME)};

    return kind < COLL_ALL_KINDS ? names[kind] : "unknown";
}

static size_t sum(const size_t *values, int count)
{
    size_t total = 0;

    for (int i = 0; i < count; i++)
        total += values[i];
    return total;
}

size_t coll_total(const coll_call_t *call, int members)
{
    if (call->out_lengths)
        return sum(call->out_lengths, members);
    return call->in_lengths ? coll_block_offset(call, members) : (size_t)members * call->length;
}

size_t coll_block_offset(const coll_call_t *call, int rank)
{
    switch (call->kind) {
    case COLL_GATHER:
    case COLL_SCATTER:
    case COLL_ALLGATHER:
    case COLL_REDUCE_SCATTER:
        return (size_t)rank * call->length;
    case COLL_GATHERV:
    case COLL_ALLGATHERV:
        return call->out_offsets[rank];
    case COLL_SCATTERV:
        return call->in_offsets[rank];
    case COLL_REDUCE_SCATTERV:
        return call->in_lengths ? sum(call->in_lengths, rank) * call->kernel->size : (size_t)rank * call->length;
    default:
        return 0;
    }
}

bool coll_is_in_place(const coll_call_t *call, int rank, int members)
{
    const uintptr_t in = (uintptr_t)call->in;
    const uintptr_t out = (uintptr_t)call->out;

    if (call->packed)
        return call->options->in_place;
    if (coll_has_root(call->kind) && call->kind != COLL_BCAST && rank != call->root)
        return false;
    if (call->kind == COLL_ALLTOALLV)
        return in == out && memcmp(call->in_lengths, call->out_lengths, (size_t)members * sizeof(size_t)) == 0 &&
               memcmp(call->in_offsets, call->out_offsets, (size_t)members * sizeof(size_t)) == 0;
    const size_t offset = coll_block_offset(call, rank);
    return coll_gathers(call->kind) ? in == out + offset : out == in + offset;
}
