#include "coll/exec/widen.h"

/* Long enough to hide a network's latency, and short enough to stay in the cache between the three passes. */
#define SEGMENT (512 * KIB)

static size_t segment_length(const widen_t *widen)
{
    return MIN(widen->count - widen->done, SEGMENT / widen->kernel.size) * widen->kernel.size;
}

void widen_begin(widen_t *widen, const coll_call_t *call, int rank, int members)
{
    const bool scatters = call->kind == COLL_REDUCE_SCATTER || call->kind == COLL_REDUCE_SCATTERV;
    const bool no_result = call->kind == COLL_REDUCE ? rank != call->root : call->kind == COLL_EXSCAN && rank == 0;

    widen->count = (scatters ? coll_total(call, members) : call->length) / call->kernel->size;
    widen->done = 0;
    widen->first = coll_block_offset(call, rank) / call->kernel->size;
    widen->last = widen->first + (no_result ? 0 : call->length / call->kernel->size);
    widen->operands = call->kind == COLL_SCAN ? rank + 1 : call->kind == COLL_EXSCAN ? rank : members;
    widen->kernel = *call->kernel;
    widen->kernel.size = call->kernel->wide_size;
    widen->kernel.widen = NULL;
    widen->kernel.finish = NULL;
    /* Segments cut across the blocks of a reduce-scatter, so every member gets the whole result. */
    widen->segment = (coll_call_t){.kind = scatters ? COLL_ALLREDUCE : call->kind,
                                   .root = call->root,
                                   .forced = call->forced,
                                   .length = segment_length(widen),
                                   .kernel = &widen->kernel};
}

void widen_load(widen_t *widen, const coll_call_t *call, void *scratch)
{
    widen->segment.in = widen->segment.out = scratch;
    widen->segment.length = segment_length(widen);
    if (widen->segment.length)
        kernel_widen(call->kernel, scratch, (const char *)call->in + widen->done * call->kernel->size,
                     widen->segment.length / widen->kernel.size);
}

bool widen_store(widen_t *widen, const coll_call_t *call)
{
    const size_t end = widen->done + widen->segment.length / widen->kernel.size;
    const size_t first = MAX(widen->first, widen->done), last = MIN(widen->last, end);

    if (first < last)
        kernel_finish(call->kernel, (char *)call->out + (first - widen->first) * call->kernel->size,
                      (char *)widen->segment.out + (first - widen->done) * widen->kernel.size, last - first,
                      widen->operands);
    widen->done = end;
    return end < widen->count;
}
