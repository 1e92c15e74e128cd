/* What tests on real ranks share: checks that end the job, patterned data, and a table of named cases. */
#ifndef TESTS_JOB_H
#define TESTS_JOB_H

#include <comm/comm.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static inline void job_check(bool holds, const char *file, int line, const char *text)
{
    if (holds)
        return;
    fprintf(stderr, "%s:%d: failed: %s\n  last error: %s\n", file, line, text, comm_last_error());
    _exit(1);
}

#define CHECK(condition) job_check(condition, __FILE__, __LINE__, #condition)
#define OK(call) CHECK((call) == COMM_OK)
/* The call gives that status, with an error line that holds those words. */
#define REFUSED(call, status, words) CHECK((call) == (status) && strstr(comm_last_error(), words))
#define JOB_COUNT(array) (sizeof(array) / sizeof((array)[0]))

static inline unsigned char job_byte(size_t at, uint64_t salt)
{
    return (unsigned char)(((at + salt * 7919) * 0x9e3779b97f4a7c15U) >> 56);
}

static inline void job_fill(void *buffer, size_t length, uint64_t salt)
{
    for (size_t i = 0; i < length; i++)
        ((unsigned char *)buffer)[i] = job_byte(i, salt);
}

static inline bool job_filled(const void *buffer, size_t length, uint64_t salt)
{
    unsigned char wrong = 0;

    for (size_t i = 0; i < length; i++)
        wrong |= ((const unsigned char *)buffer)[i] ^ job_byte(i, salt);
    return !wrong;
}

static inline void *job_malloc(size_t length)
{
    void *buffer = calloc(1, length ? length : 1);

    CHECK(buffer != NULL);
    return buffer;
}

static inline void job_sleep(unsigned milliseconds)
{
    nanosleep(&(struct timespec){.tv_sec = milliseconds / 1000, .tv_nsec = milliseconds % 1000 * 1000000L}, NULL);
}

typedef struct {
    comm_context_t *context;
    comm_group_t *world;
    int rank, size, next, previous;
} job_t;

typedef struct {
    const char *name;
    void (*run)(const job_t *job);
    bool on_request; /* only when named */
} job_case_t;

static inline job_t job_start(const comm_config_t *config)
{
    job_t job;

    OK(comm_init(config, &job.context));
    job.world = comm_world(job.context);
    job.rank = comm_rank(job.world);
    job.size = comm_size(job.world);
    job.next = (job.rank + 1) % job.size;
    job.previous = (job.rank + job.size - 1) % job.size;
    return job;
}

/* Runs the case that the first argument names, or all the usual ones, each in a context of its own. */
static inline int job_main(int argc, char **argv, const job_case_t *cases, size_t count)
{
    size_t ran = 0;

    for (size_t i = 0; i < count; i++) {
        if (argc > 1 ? strcmp(argv[1], cases[i].name) != 0 : cases[i].on_request)
            continue;
        const job_t job = job_start(NULL);
        if (job.rank == 0)
            fprintf(stderr, "%s\n", cases[i].name);
        cases[i].run(&job);
        OK(comm_finalize(job.context));
        ran++;
    }
    CHECK(ran > 0);
    return 0;
}

#endif
