#include "coll/exec/scratch.h"

#include <stdlib.h>
#include <string.h>

#include "coll/sched/schedule.h"

bool scratch_reserve(scratch_t **spares, scratch_t **scratch, size_t length)
{
    const bool in_use = *scratch != NULL;

    if (!in_use && *spares) {
        *scratch = *spares;
        *spares = (*spares)->next;
    }
    if (*scratch && (*scratch)->capacity >= length)
        return true;
    const size_t capacity = round_up(length, CACHE_LINE);
    scratch_t *larger = aligned_alloc(CACHE_LINE, sizeof(*larger) + capacity);
    if (!larger)
        return false;
    larger->capacity = capacity;
    if (in_use)
        memcpy(larger->bytes, (*scratch)->bytes, (*scratch)->capacity);
    free(*scratch);
    *scratch = larger;
    return true;
}

void scratch_release(scratch_t **spares, scratch_t **scratch)
{
    if (*scratch && (*scratch)->capacity <= SCHEDULE_SCRATCH_KEPT) {
        (*scratch)->next = *spares;
        *spares = *scratch;
    } else {
        free(*scratch);
    }
    *scratch = NULL;
}

void scratch_destroy(scratch_t **spares)
{
    while (*spares) {
        scratch_t *spare = *spares;

        *spares = spare->next;
        free(spare);
    }
}
