/* What ranks tell each other past the library, through a file in the current folder; and ways to die. */
#ifndef FAILURE_BOARD_H
#define FAILURE_BOARD_H

#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>

#include "job.h"

enum {
    BOARD_TURNS = 256
};

typedef struct {
    atomic_int arrived, noticed;
    _Atomic double died_at;
    _Atomic uint64_t verdicts[BOARD_TURNS];
} board_t;

static inline board_t *board(void)
{
    static board_t *mapped;

    if (!mapped) {
        const int fd = open("board", O_RDWR | O_CREAT | O_CLOEXEC, 0600);
        CHECK(fd >= 0 && ftruncate(fd, sizeof *mapped) == 0);
        mapped = mmap(NULL, sizeof *mapped, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
        CHECK(mapped != MAP_FAILED && close(fd) == 0);
    }
    return mapped;
}

static inline void board_await(atomic_int *counter, int count)
{
    while (*counter < count)
        job_sleep(1);
}

/* A barrier that makes no contact. Once in a job. */
static inline void board_meet(const job_t *job)
{
    board()->arrived++;
    board_await(&board()->arrived, job->size);
}

static inline void die(void)
{
    board()->died_at = comm_time();
    raise(SIGKILL);
}

static inline void die_in(long microseconds)
{
    const struct itimerspec when = {.it_value = {microseconds / 1000000, microseconds % 1000000 * 1000 + 1}};
    timer_t timer;

    board()->died_at = comm_time() + (double)microseconds / 1e6;
    CHECK(timer_create(CLOCK_MONOTONIC, &(struct sigevent){.sigev_signo = SIGKILL}, &timer) == 0);
    CHECK(timer_settime(timer, 0, &when, NULL) == 0);
}

/* With COMMTEST_TIMING set, says how long after the latest death this rank got its error. */
static inline void report_delay(void)
{
    if (getenv("COMMTEST_TIMING"))
        printf("error after %.1f ms\n", 1e3 * (comm_time() - board()->died_at));
}

/* Runs the case that the first argument names, and says so to the script that counts survivors. */
static inline int board_main(int argc, char **argv, const job_case_t *cases, size_t count)
{
    CHECK(argc > 1);
    board();
    job_main(argc, argv, cases, count);
    puts("passed");
    return 0;
}

#endif
