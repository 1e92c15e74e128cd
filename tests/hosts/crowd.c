/* Jobs of many hosts, for the script `many`. */
#include <signal.h>

#include "job.h"

enum {
    SHORT = 1 << 10,
    LONG = 1 << 20
};

static void all_to_all(const job_t *job, size_t length)
{
    comm_request_t **requests = job_malloc(2 * (size_t)job->size * sizeof(comm_request_t *));
    char *out = job_malloc(length);
    char *in = job_malloc(job->size * length);

    job_fill(out, length, job->rank);
    for (int step = 0; step < job->size; step++) {
        const int from = (job->rank + job->size - step) % job->size;

        OK(comm_irecv(job->world, from, 0, in + from * length, length, &requests[step]));
        OK(comm_isend(job->world, (job->rank + step) % job->size, 0, out, length, &requests[job->size + step]));
    }
    OK(comm_wait_all(2 * (size_t)job->size, requests, NULL));
    for (int from = 0; from < job->size; from++)
        CHECK(job_filled(in + from * length, length, from));
    free(in);
    free(out);
    free(requests);
}

/* Prints how many TCP connections this host has opened. It has to be before any rank ends: where a reset overtakes a
 * rank's goodbye, its peers rightly try every link to it. */
static void report_dials(const job_t *job)
{
    OK(comm_barrier(job->world));

    FILE *counters = fopen("/proc/net/snmp", "r");
    char line[1024];
    char host[64];
    char dials[24];

    CHECK(counters && gethostname(host, sizeof host) == 0);
    while (fgets(line, sizeof line, counters))
        if (sscanf(line, "Tcp: %*s %*s %*s %*s %23[0-9]", dials) == 1)
            printf("dials %s %s\n", host, dials);
    fclose(counters);
}

/* Strangers start with an all-to-all, and then each passes bulk data to the host after its own. */
static void contact(const job_t *job)
{
    const int to = (job->rank + 4) % job->size, from = (job->rank + job->size - 4) % job->size;
    char *buffer = job_malloc(2 * (size_t)LONG);

    all_to_all(job, SHORT);
    job_fill(buffer, LONG, job->rank);
    OK(comm_sendrecv(job->world, to, 1, buffer, LONG, from, 1, buffer + LONG, LONG, NULL));
    CHECK(job_filled(buffer + LONG, LONG, from));
    free(buffer);
    report_dials(job);
}

/* Rank 1 is stopped while some ranks write to it, and others dial it for the first time. The hosts share process ids,
 * so rank 0 can do that. */
static void stopped(const job_t *job)
{
    pid_t sleeper = getpid();

    OK(comm_bcast(job->world, &sleeper, sizeof sleeper, 1));
    if (job->rank == 0) {
        comm_request_t *request;

        CHECK(kill(sleeper, SIGSTOP) == 0);
        OK(comm_isend(job->world, 1, 1, NULL, 0, &request));
        job_sleep(4000);
        CHECK(kill(sleeper, SIGCONT) == 0);
        OK(comm_wait(&request, NULL));
    } else if (job->rank == 1) {
        OK(comm_recv(job->world, 0, 1, NULL, 0, NULL));
    } else {
        job_sleep(200);
    }
    all_to_all(job, SHORT);
    report_dials(job);
}

static void stream(const job_t *job)
{
    all_to_all(job, 8);
    for (int round = 0; round < 20; round++) {
        all_to_all(job, LONG);
        job_sleep(100);
    }
}

int main(int argc, char **argv)
{
    static const job_case_t cases[] = {
        {"contact", contact, true}, {"stopped", stopped, true}, {"stream", stream, true}};

    return job_main(argc, argv, cases, JOB_COUNT(cases));
}
