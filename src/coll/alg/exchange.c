/* The sparse exchange: one message for each edge that the caller lists. */
#include <stdlib.h>

#include "coll/alg/builders.h"

/* While the steps are sorted, `right.offset` is a step's round in its upper half, and its turn in the lower. */
#define TURN_BITS 32

static int compare(const void *left, const void *right)
{
    const step_t *a = left, *b = right;

    if (a->right.offset != b->right.offset)
        return a->right.offset < b->right.offset ? -1 : 1;
    return (a->kind == STEP_SEND) - (b->kind == STEP_SEND);
}

/*
 * Only a window of messages is under way at once, so longer lists could wait for each other in a circle. They cannot if
 * all members keep one order: by rounds in which members pair off, and in a round by turns, each of which is a pair's
 * next message in either direction. The earliest message that has not ended is then in the window at both its ends.
 */
static void order_alike(schedule_t *schedule)
{
    size_t turns[2] = {0};

    qsort(schedule->steps, schedule->count, sizeof *schedule->steps, compare);
    for (step_t *step = schedule->steps; step < schedule->steps + schedule->count; step++) {
        if (step > schedule->steps && step[-1].peer != step->peer)
            turns[0] = turns[1] = 0;
        step->right.offset = (step->right.offset >> TURN_BITS << TURN_BITS) + turns[step->kind == STEP_SEND]++;
    }
    qsort(schedule->steps, schedule->count, sizeof *schedule->steps, compare);
}

static void list_edges(schedule_t *schedule, step_kind_t kind, const comm_edge_t *edges, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (edges[i].peer == COMM_NO_RANK)
            continue;
        const size_t round = (size_t)ring_shift(schedule->rank, edges[i].peer, schedule->size);

        schedule_add(schedule, (step_t){.kind = kind,
                                        .peer = edges[i].peer,
                                        .length = edges[i].data.length,
                                        .to = {BUFFER_RECEIVES, i},
                                        .left = {BUFFER_SENDS, i},
                                        .right.offset = (round << TURN_BITS) + i});
    }
}

void exchange_direct(schedule_t *schedule, const coll_call_t *call)
{
    list_edges(schedule, STEP_RECEIVE, call->options->receives, call->options->receive_count);
    list_edges(schedule, STEP_SEND, call->options->sends, call->options->send_count);
    if (schedule->count > SCHEDULE_WINDOW)
        order_alike(schedule);
}
