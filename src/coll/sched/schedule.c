#include "coll/sched/schedule.h"

#include <stdlib.h>

void schedule_add(schedule_t *schedule, step_t step)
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
