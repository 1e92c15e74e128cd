/* What the offload tests share. */
#ifndef TESTS_OFFLOAD_RIG_H
#define TESTS_OFFLOAD_RIG_H

#include <comm/offload.h>
#include <signal.h>
#include <sys/wait.h>

#include "job.h"
#include "probe.h"

#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

/* COMMTEST_SERVICE is the address of a service to use in place of a private one. */
static inline comm_offload_service_t *rig_service(const job_t *job)
{
    const char *address = getenv("COMMTEST_SERVICE");
    comm_offload_service_t *service;

    OK(comm_offload_service_open(job->context, address, address ? NULL : PLUGIN_FOLDER, &service));
    return service;
}

static inline comm_offload_worker_t *rig_worker(comm_offload_service_t *service, comm_offload_params_t params)
{
    comm_offload_worker_t *worker;

    params.plugins = LIST("probe:3", "collectives", "remote");
    OK(comm_offload_worker_create(service, &params, &worker));
    return worker;
}

static inline pid_t rig_pid(const comm_offload_worker_t *worker)
{
    comm_offload_worker_info_t info;

    OK(comm_offload_worker_query(worker, &info));
    return (pid_t)info.pid;
}

static inline comm_request_t *rig_start(comm_offload_worker_t *worker, uint32_t operation)
{
    comm_request_t *request;

    OK(comm_offload_submit(worker, "probe", operation, NULL, 0, NULL, 0, &request));
    return request;
}

static inline probe_facts_t rig_facts(comm_offload_worker_t *worker)
{
    comm_request_t *request;
    probe_facts_t facts;

    OK(comm_offload_submit(worker, "probe", PROBE_FACTS, NULL, 0, &facts, sizeof facts, &request));
    OK(comm_wait(&request, NULL));
    return facts;
}

/* The letter that ps shows, or Z for a process that has gone. */
static inline char rig_state(pid_t pid)
{
    char path[64], state = 'Z';

    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    FILE *file = fopen(path, "r");
    if (file && fscanf(file, "%*d (%*[^)]) %c", &state) != 1)
        state = 'Z';
    if (file)
        fclose(file);
    return state;
}

static inline void rig_await(pid_t pid, char state)
{
    while (rig_state(pid) != state)
        job_sleep(2);
}

static inline void rig_stop(pid_t pid)
{
    CHECK(kill(pid, SIGSTOP) == 0);
    rig_await(pid, 'T');
}

#endif
