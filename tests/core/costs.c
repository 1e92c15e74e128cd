/*
 * What a small message costs, counted and not timed. One rank sends to itself through its own ring, which is the code
 * that two ranks run, with nobody to wait for.
 */
#include <valgrind/callgrind.h>

#include "forbid.h"

enum {
    WINDOW = 64,
    WARM_ROUNDS = 20,
    ROUNDS = 500
};

static void blocking(comm_group_t *group)
{
    for (uint64_t i = 0; i < WINDOW; i++) {
        uint64_t got = WINDOW;
        if (comm_send(group, 0, 1, &i, sizeof i) || comm_recv(group, 0, 1, &got, sizeof got, NULL) || got != i)
            _exit(1);
    }
}

static void windowed(comm_group_t *group)
{
    comm_request_t *requests[2 * WINDOW];
    uint64_t sent[WINDOW];
    uint64_t got[WINDOW];

    for (uint64_t i = 0; i < WINDOW; i++) {
        sent[i] = i;
        if (comm_irecv(group, 0, 1, &got[i], sizeof i, &requests[i]) ||
            comm_isend(group, 0, 1, &sent[i], sizeof i, &requests[WINDOW + i]))
            _exit(1);
    }
    if (comm_wait_all(JOB_COUNT(requests), requests, NULL) || memcmp(sent, got, sizeof got) != 0)
        _exit(1);
}

/* Each message is held, because it is received under a wildcard after a later one. */
static void unexpected(comm_group_t *group)
{
    uint64_t got = WINDOW;

    for (uint64_t i = 0; i < WINDOW; i++)
        if (comm_send(group, 0, i, &i, sizeof i))
            _exit(1);
    for (uint64_t i = WINDOW; i-- > 0;)
        if (comm_recv(group, COMM_ANY_SOURCE, i, &got, sizeof got, NULL) || got != i)
            _exit(1);
}

/* With a pattern's name, it is what callgrind counts; with none, all run with allocations and system calls forbidden.
 */
int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(comm_group_t *group);
    } patterns[] = {{"blocking", blocking}, {"windowed", windowed}, {"unexpected", unexpected}};
    const job_t job = job_start(NULL);

    for (int round = 0; round < WARM_ROUNDS + ROUNDS; round++) {
        if (round == WARM_ROUNDS && argc == 1)
            forbid();
        if (round == WARM_ROUNDS)
            CALLGRIND_TOGGLE_COLLECT;
        for (size_t i = 0; i < JOB_COUNT(patterns); i++)
            if (argc == 1 || strcmp(argv[1], patterns[i].name) == 0)
                patterns[i].run(job.world);
    }
    CALLGRIND_TOGGLE_COLLECT;
    if (argc > 1)
        dprintf(STDOUT_FILENO, "%d\n", ROUNDS * WINDOW);
    _exit(0);
}
