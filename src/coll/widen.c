#include "coll/widen.h"

#include "coll/exec/state.h"

/* Long enough to hide a network's latency, and short enough to stay in the cache between the three passes. */
#define SEGMENT (512 * KIB)

static bool scatters(coll_kind_t kind)
{
    return kind == COLL_REDUCE_SCATTER || kind == COLL_REDUCE_SCATTERV;
}

coll_call_t widen_segment_call(const coll_call_t *call, size_t count, kernel_t *kernel)
{
    *kernel = *call->kernel;
    kernel->size = kernel->wide_size;
    kernel->widen = NULL;
    kernel->finish = NULL;
    /* A segment takes no notice of blocks, so everyone gets all of it. */
    return (coll_call_t){.kind = scatters(call->kind) ? COLL_ALLREDUCE : call->kind,
                         .root = call->root,
                         .length = MIN(count, SEGMENT / kernel->size) * kernel->size,
                         .kernel = kernel};
}

size_t widen_count(const coll_call_t *call, int members)
{
    return (scatters(call->kind) ? coll_total(call, members) : call->length) / call->kernel->size;
}

void widen_begin(coll_group_t *state)
{
    widen_t *widen = &state->widen;
    const coll_call_t *call = &state->call;
    const int rank = state->group->rank;
    const bool no_result = call->kind == COLL_REDUCE ? rank != call->root : call->kind == COLL_EXSCAN && rank == 0;

    widen->count = widen_count(call, state->group->size);
    widen->done = 0;
    widen->first = coll_block_offset(call, rank) / call->kernel->size;
    widen->last = widen->first + (no_result ? 0 : call->length / call->kernel->size);
    widen->reducing = false;
}

static void begin_segment(coll_group_t *state)
{
    widen_t *widen = &state->widen;
    const coll_call_t *call = &state->call;

    widen->call = widen_segment_call(call, widen->count - widen->done, &widen->kernel);
    widen->segment = widen->call.length / widen->kernel.size;
    if (!scratch_reserve(&state->coll->spares, &widen->scratch, widen->call.length)) {
        failure_no_memory(state);
        return;
    }
    widen->call.in = widen->call.out = widen->scratch->bytes;
    if (widen->segment)
        kernel_widen(call->kernel, widen->scratch->bytes, (const char *)call->in + widen->done * call->kernel->size,
                     widen->segment);
    widen->reducing = true;
    state_begin_plain(state, &widen->call);
}

static void finish_segment(coll_group_t *state)
{
    widen_t *widen = &state->widen;
    const coll_call_t *call = &state->call;
    const size_t first = MAX(widen->first, widen->done);
    const size_t last = MIN(widen->last, widen->done + widen->segment);
    int members = state->group->size;

    if (call->kind == COLL_SCAN || call->kind == COLL_EXSCAN)
        members = state->group->rank + (call->kind == COLL_SCAN);
    if (first < last)
        kernel_finish(call->kernel, (char *)call->out + (first - widen->first) * call->kernel->size,
                      widen->scratch->bytes + (first - widen->done) * widen->kernel.size, last - first, members);
    widen->done += widen->segment;
    widen->reducing = false;
}

turn_t widen_advance(coll_group_t *state, unsigned looks)
{
    widen_t *widen = &state->widen;
    const bool begins = !widen->reducing;

    if (begins)
        begin_segment(state);
    if (state_is_ending(state))
        return TURN_MOVED;
    const turn_t turn = state_advance_plain(state, looks);
    if (turn != TURN_DONE)
        return begins ? TURN_MOVED : turn;
    finish_segment(state);
    if (widen->done < widen->count)
        return TURN_MOVED;
    scratch_release(&state->coll->spares, &widen->scratch);
    return TURN_DONE;
}
