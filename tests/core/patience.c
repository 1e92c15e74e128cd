/* The rules by which waits and the service thread spend the processor, on made-up times. */
#include "core/progress/patience.h"

#include <criterion/criterion.h>

#include "core/progress/service.h"

#define NOW (10 * SECOND)
#define TICK (50 * MILLISECOND)

/* A wait for something that comes after `time`. Returns whether it slept. */
static bool sleeps_in(patience_t *patience, nanos_t time)
{
    const bool slept = patience_step(patience, NOW, time, false) == IDLE_SLEEP;

    if (slept)
        patience_note_wait(patience, time);
    return slept;
}

static patience_t used_to(nanos_t time)
{
    patience_t patience = patience_start(false);

    for (int sleeps = 0; sleeps_in(&patience, time); sleeps++)
        cr_assert_lt(sleeps, 5);
    return patience;
}

static void yield_for(patience_t *patience, nanos_t time)
{
    patience_note_yield(patience, NOW - time, NOW, false);
}

Test(patience, a_wait_spins_then_yields_then_sleeps)
{
    const patience_t patience = patience_start(false);

    cr_assert_eq(patience_step(&patience, NOW, MICROSECOND, false), IDLE_SPIN);
    cr_assert_eq(patience_step(&patience, NOW, 100 * MICROSECOND, false), IDLE_YIELD);
    cr_assert_eq(patience_step(&patience, NOW, MILLISECOND, false), IDLE_SLEEP);
    cr_assert_eq(patience_step(&patience, NOW, 100 * MICROSECOND, true), IDLE_SLEEP);
}

Test(patience, regular_short_waits_stop_sleeping_but_long_ones_never_do)
{
    patience_t patience = used_to(10 * MILLISECOND);

    for (int i = 0; i < 100; i++)
        cr_assert(sleeps_in(&patience, 20 * MILLISECOND));
    cr_assert(sleeps_in(&patience, MILLISECOND));
}

Test(patience, a_time_out_starts_afresh)
{
    patience_t patience = used_to(2 * MILLISECOND);

    patience_note_wait(&patience, NEVER);
    cr_assert(sleeps_in(&patience, 2 * MILLISECOND));
}

Test(patience, more_ranks_than_cores_yield_at_once_and_never_stay_awake)
{
    patience_t patience = patience_start(true);

    for (int i = 0; i < 100; i++) {
        yield_for(&patience, 0);
        cr_assert_eq(patience_step(&patience, NOW, 0, false), IDLE_YIELD);
        cr_assert(sleeps_in(&patience, MILLISECOND));
    }
}

Test(patience, a_core_that_another_process_wants_is_given_up_until_yields_are_quick_again)
{
    patience_t patience = used_to(2 * MILLISECOND);

    yield_for(&patience, 10 * MICROSECOND);
    cr_assert_eq(patience_step(&patience, NOW, 2 * MILLISECOND, false), IDLE_YIELD, "one may be an interrupt");
    yield_for(&patience, 10 * MICROSECOND);
    cr_assert_eq(patience_step(&patience, NOW, 0, false), IDLE_YIELD);
    cr_assert_eq(patience_step(&patience, NOW, 2 * MILLISECOND, false), IDLE_SLEEP);
    for (int i = 0; i < 8; i++)
        yield_for(&patience, 0);
    cr_assert_eq(patience_step(&patience, NOW, 0, false), IDLE_SPIN);
}

Test(patience, yields_that_keep_losing_time_slices_stop_for_a_while)
{
    patience_t patience = patience_start(false);

    yield_for(&patience, 3 * MILLISECOND);
    for (int i = 0; i < 8; i++)
        yield_for(&patience, 0);
    yield_for(&patience, 3 * MILLISECOND);
    cr_assert_eq(patience_step(&patience, NOW, 50 * MICROSECOND, false), IDLE_YIELD, "those two were far apart");
    yield_for(&patience, 3 * MILLISECOND);
    cr_assert_eq(patience_step(&patience, NOW, 50 * MICROSECOND, false), IDLE_SPIN);
    cr_assert_eq(patience_step(&patience, NOW, 100 * MICROSECOND, false), IDLE_SLEEP);
    cr_assert_eq(patience_step(&patience, NOW + SECOND, 100 * MICROSECOND, false), IDLE_YIELD);
}

/* Waits that go on for `time` beside a thread that never yields. Returns how many slices they lose to it. */
static int lose_slices(patience_t *patience, nanos_t *now, nanos_t time)
{
    int lost = 0;

    for (const nanos_t end = *now + time; *now < end; *now += MILLISECOND) {
        if (patience_step(patience, *now, 50 * MICROSECOND, false) == IDLE_YIELD) {
            patience_note_yield(patience, *now, *now + 3 * MILLISECOND, false);
            *now += 3 * MILLISECOND;
            lost++;
        }
    }
    return lost;
}

Test(patience, a_busy_neighbour_takes_few_slices_and_a_brief_one_is_soon_forgotten)
{
    patience_t patience = patience_start(false);
    nanos_t now = NOW;

    cr_assert_lt(lose_slices(&patience, &now, 10 * SECOND), 60);
    now += SECOND;
    lose_slices(&patience, &now, 6 * MILLISECOND);
    cr_assert_eq(patience_step(&patience, now + 20 * MILLISECOND, 50 * MICROSECOND, false), IDLE_YIELD);
}

static nanos_t delay_after(service_thread_t *service, nanos_t absence, bool served)
{
    service->served = served;
    service_pace(service, absence, TICK);
    return service->delay;
}

Test(service, looks_grow_rare_until_one_pays)
{
    service_thread_t service = {0};
    const nanos_t least = delay_after(&service, MILLISECOND, true);

    cr_assert_lt(least, MILLISECOND);
    for (int i = 0; i < 20; i++)
        delay_after(&service, 4 * MILLISECOND, false);
    cr_assert_eq(service.delay, TICK);
    cr_assert_eq(delay_after(&service, 10 * MICROSECOND, true), TICK, "the program was only between two calls");
    cr_assert_eq(delay_after(&service, MILLISECOND, true), least);
}

Test(service, only_some_long_absences_start_afresh)
{
    service_thread_t service = {.delay = TICK};
    int afresh = 0;

    for (int i = 0; i < 80; i++) {
        const nanos_t before = service.delay;
        afresh += delay_after(&service, SECOND, false) < before;
    }
    cr_assert_eq(afresh, 10);
}
