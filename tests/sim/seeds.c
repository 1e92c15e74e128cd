/* The loop over seeds. */
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "sim/seeds.h"

static char farewell[64]; /* empty outside a loop over seeds */
static const int fatal_signals[] = {SIGABRT, SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTERM};
static struct sigaction earlier[COUNT_OF(fatal_signals)];

/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the sanitizers' name */
void __sanitizer_set_death_callback(void (*callback)(void)) __attribute__((weak));

static void say_farewell(void)
{
    if (write(STDERR_FILENO, farewell, strlen(farewell)) >= 0)
        farewell[0] = '\0';
}

static void on_fatal_signal(int number)
{
    say_farewell();
    for (size_t i = 0; i < COUNT_OF(fatal_signals); i++)
        sigaction(fatal_signals[i], &earlier[i], NULL);
    if (number == SIGABRT || number == SIGTERM)
        raise(number); /* a fault comes again by itself */
}

static void watch_for_the_end(void)
{
    static bool watching;
    const struct sigaction action = {.sa_handler = on_fatal_signal};

    if (watching)
        return;
    watching = true;
    atexit(say_farewell);
    if (__sanitizer_set_death_callback)
        __sanitizer_set_death_callback(say_farewell);
    for (size_t i = 0; i < COUNT_OF(fatal_signals); i++)
        sigaction(fatal_signals[i], &action, &earlier[i]);
}

bool sim_next_seed(uint64_t *seed, uint64_t turn, uint64_t count)
{
    const char *one = getenv("COMMTEST_SEED");
    const char *many = getenv("COMMTEST_SEEDS");

    if (many)
        count = strtoull(many, NULL, 0);
    else if (one)
        count = 1;
    farewell[0] = '\0';
    if (turn >= count)
        return false;
    *seed = (one ? strtoull(one, NULL, 0) : 1) + turn;
    snprintf(farewell, sizeof farewell, "failed with COMMTEST_SEED=%" PRIu64 "\n", *seed);
    watch_for_the_end();
    return true;
}
