/* docs/performance.md has what the main rules here gain. */
#include "core/progress/patience.h"

#define SPIN_TIME (30 * MICROSECOND)
#define SPIN_TIME_SHARING_CORE (3 * MICROSECOND) /* about what it costs to switch threads and back */
#define AWAKE_TIME (400 * MICROSECOND)           /* several times what a wake-up costs */
#define SLOW_YIELD (2 * MICROSECOND)             /* a yield that takes this long has run another thread */
/* One that takes this long has given a whole time slice to a thread that does not yield. While that is the rule, waits
 * sleep instead, since a sleeper that is woken gets its core back at once. */
#define LOST_SLICE MILLISECOND
/* The pause in yielding doubles while that thread stays. Often it was only a process that was starting. */
#define PAUSE_MIN (4 * MILLISECOND)
#define PAUSE_MAX (200 * MILLISECOND)

enum {
    AWAKE_DOUBLINGS_MAX = 5,
    CROWDING_STEP = 4, /* for a slow yield; a quick one takes off 1 */
    CROWDING_MAX = 16,
    YIELDS_REMEMBERED = 8 /* two lost slices among so many yields make it the rule */
};

idle_step_t patience_step(const patience_t *patience, nanos_t now, nanos_t idle_time, bool slept)
{
    const nanos_t spin_time = patience->crowding ? 0 : patience->sharing_core ? SPIN_TIME_SHARING_CORE : SPIN_TIME;
    const bool may_yield = now >= patience->no_yield_until;
    /* One slow yield may be no more than an interrupt. */
    const bool core_wanted = patience->oversubscribed || patience->crowding > CROWDING_STEP;
    const nanos_t awake_time = AWAKE_TIME << (core_wanted ? 0 : patience->awake_doublings);

    /* A wait that has slept is a long one, and probably a heartbeat woke it. */
    if (idle_time >= (slept || !may_yield ? AWAKE_TIME_MIN : awake_time))
        return IDLE_SLEEP;
    return may_yield && idle_time >= spin_time ? IDLE_YIELD : IDLE_SPIN;
}

void patience_note_yield(patience_t *patience, nanos_t began, nanos_t ended, bool others_called)
{
    /* Another process on this core may be the peer that we wait for. One of our own threads is not. */
    patience->sharing_core = others_called;
    if (ended - began > SLOW_YIELD && !others_called)
        patience->crowding = MIN(patience->crowding + CROWDING_STEP, CROWDING_MAX);
    else if (patience->crowding && !patience->oversubscribed)
        patience->crowding--;
    if (ended - began < LOST_SLICE) {
        if (patience->loss_remembered)
            patience->loss_remembered--;
        return;
    }
    if (patience->loss_remembered) {
        const bool again = patience->pause && ended < patience->no_yield_until + PAUSE_MAX;

        patience->pause = again ? MIN(2 * patience->pause, PAUSE_MAX) : PAUSE_MIN;
        patience->no_yield_until = ended + patience->pause;
        patience->crowding = 0;
    }
    patience->loss_remembered = YIELDS_REMEMBERED;
    patience->awake_doublings = 0;
}

/* Ranks that compute between their calls wait about as long each time, and a wake-up in each of those waits would delay
 * all the others. So after a short sleep the next wait stays awake for longer. A long one starts that afresh, as does a
 * time-out, or a loop of timed waits might never sleep. */
void patience_note_wait(patience_t *patience, nanos_t idle_time)
{
    if (idle_time > AWAKE_TIME << AWAKE_DOUBLINGS_MAX)
        patience->awake_doublings = 0;
    else if (patience->awake_doublings < AWAKE_DOUBLINGS_MAX)
        patience->awake_doublings++;
}
