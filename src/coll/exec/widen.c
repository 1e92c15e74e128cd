#include "coll/exec/widen.h"

#include "coll/alg/algorithm.h"

/* Long enough to hide a network's latency, and short enough to stay in the cache between the three passes. */
#define SEGMENT (512 * KIB)

static size_t segment_count(const widen_t *widen)
{
    return MIN(widen->count - widen->done, widen->step);
}

static bool uses_scratch(const coll_call_t *call)
{
    return call->kernel->segmented || call->packed;
}

void widen_begin(widen_t *widen, const coll_call_t *call, int rank, int members)
{
    const kernel_t *kernel = call->kernel;
    const bool scatters = call->kind == COLL_REDUCE_SCATTER || call->kind == COLL_REDUCE_SCATTERV;
    const bool no_result = call->kind == COLL_REDUCE ? rank != call->root : call->kind == COLL_EXSCAN && rank == 0;

    widen->count = (scatters ? coll_total(call, members) : call->length) / kernel->size;
    widen->done = 0;
    widen->step = kernel->segmented ? MAX(SEGMENT / kernel->wide_size, 1) : widen->count;
    widen->first = coll_block_offset(call, rank) / kernel->size;
    widen->last = widen->first + (no_result ? 0 : call->length / kernel->size);
    widen->operands = call->kind == COLL_SCAN ? rank + 1 : call->kind == COLL_EXSCAN ? rank : members;
    widen->kernel = *kernel;
    widen->kernel.size = kernel->wide_size;
    widen->kernel.widen = NULL;
    widen->kernel.finish = NULL;
    widen->segment = *call;
    widen->segment.packed = false;
    widen->segment.kernel = &widen->kernel;
    /* Packed data that has to be widened lies behind the segment first. */
    widen->scratch = uses_scratch(call) ? segment_count(widen) *
                                              (kernel->wide_size + (call->packed && kernel->widen ? kernel->size : 0))
                     : call->options->to_start ? call->length
                                               : 0;
    if (!kernel->segmented)
        return;
    /* Segments cut across the blocks of a reduce-scatter, so every member gets the whole result. */
    widen->segment.kind = scatters ? COLL_ALLREDUCE : call->kind;
    widen->segment.in_lengths = NULL;
    widen->segment.length = segment_count(widen) * kernel->wide_size;
    /* A provider would run the operator under the lock. */
    if (kernel->deferred && choice_allows_provider(call))
        widen->segment.forced = FORCED_P2P;
}

void widen_load(widen_t *widen, const coll_call_t *call, char *scratch)
{
    const kernel_t *kernel = call->kernel;
    const size_t count = segment_count(widen), offset = widen->done * kernel->size;

    if (!uses_scratch(call)) {
        if (call->options->to_start)
            widen->segment.out = scratch;
        return;
    }
    widen->segment.in = scratch;
    widen->segment.out = kernel->segmented ? scratch : scratch + widen->first * kernel->size;
    if (kernel->segmented)
        widen->segment.length = count * kernel->wide_size;
    if (call->packed) {
        char *narrow = kernel->widen ? scratch + count * kernel->wide_size : scratch;

        side_read(&call->options->in, offset, narrow, count * kernel->size);
        kernel_widen(kernel, scratch, narrow, count);
    } else if (count) {
        kernel_widen(kernel, scratch, (const char *)call->in + offset, count);
    }
}

bool widen_store(widen_t *widen, const coll_call_t *call)
{
    const kernel_t *kernel = call->kernel;
    const size_t begin = widen->done, end = begin + segment_count(widen);
    const size_t first = MAX(widen->first, begin), last = MIN(widen->last, end);

    widen->done = end;
    if (first >= last)
        return end < widen->count;
    const size_t offset = (first - widen->first) * kernel->size;
    char *wide = (char *)widen->segment.in + (first - begin) * kernel->wide_size;
    if (call->packed) {
        kernel_finish(kernel, wide, wide, last - first, widen->operands);
        side_write(&call->options->out, offset, wide, (last - first) * kernel->size);
    } else if (kernel->segmented) {
        kernel_finish(kernel, (char *)call->out + offset, wide, last - first, widen->operands);
    } else if (call->options->to_start) {
        memcpy(call->out, widen->segment.out, call->length);
    }
    return end < widen->count;
}
