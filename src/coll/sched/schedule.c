#include "coll/sched/schedule.h"

#include <stdlib.h>

static void add(schedule_t *schedule, step_t step)
{
    if (schedule->count == schedule->capacity) {
        size_t capacity = MAX(2 * schedule->capacity, 8);
        step_t *steps = realloc(schedule->steps, capacity * sizeof(*steps));

        if (!steps) {
            schedule->failed = true;
            return;
        }
        schedule->steps = steps;
        schedule->capacity = capacity;
    }
    schedule->steps[schedule->count++] = step;
}

place_t schedule_scratch(schedule_t *schedule, size_t length)
{
    place_t place = {BUFFER_SCRATCH, schedule->scratch};

    if (length > SIZE_MAX / 4 || schedule->scratch > SIZE_MAX / 4)
        schedule->failed = true;
    else
        schedule->scratch += round_up(length, CACHE_LINE);
    return place;
}

void schedule_send(schedule_t *schedule, int peer, place_t from, size_t length)
{
    add(schedule, (step_t){.kind = STEP_SEND, .peer = peer, .length = length, .left = from});
}

void schedule_receive(schedule_t *schedule, int peer, place_t to, size_t length)
{
    add(schedule, (step_t){.kind = STEP_RECEIVE, .peer = peer, .length = length, .to = to});
}

void schedule_receive_reduce(schedule_t *schedule, int peer, place_t to, place_t own, size_t length, bool peer_first)
{
    step_kind_t kind = peer_first ? STEP_RECEIVE_LEFT : STEP_RECEIVE_RIGHT;

    add(schedule, (step_t){.kind = kind, .peer = peer, .length = length, .to = to, .left = own});
}

void schedule_copy(schedule_t *schedule, place_t to, place_t from, size_t length)
{
    if (length)
        add(schedule, (step_t){.kind = STEP_COPY, .length = length, .to = to, .left = from});
}

void schedule_reduce(schedule_t *schedule, place_t to, place_t left, place_t right, size_t length)
{
    if (length)
        add(schedule, (step_t){.kind = STEP_REDUCE, .length = length, .to = to, .left = left, .right = right});
}

void schedule_wait_but(schedule_t *schedule, size_t spared)
{
    add(schedule, (step_t){.kind = STEP_WAIT, .length = spared});
}
