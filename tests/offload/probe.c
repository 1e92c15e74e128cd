/* A plugin that reports on its worker, and fails on request. */
#include "probe.h"

#include <comm/offload_plugin.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#ifndef PROBE_INTERFACE
#define PROBE_INTERFACE COMM_OFFLOAD_INTERFACE
#endif

static void crash(void)
{
    prctl(PR_SET_DUMPABLE, 0);
    signal(SIGSEGV, SIG_DFL);
    raise(SIGSEGV);
}

static comm_status_t reply(comm_offload_task_t *task, const void *bytes, size_t length)
{
    task->reply_length = length;
    if (length && length <= task->reply_capacity)
        memcpy(task->reply, bytes, length);
    return COMM_OK;
}

static comm_status_t tell_facts(comm_offload_task_t *task, uint64_t earlier_tasks)
{
    probe_facts_t facts = {task->worker_id, task->group_id, earlier_tasks, .service = getppid()};
    cpu_set_t cpus;

    sched_getaffinity(0, sizeof cpus, &cpus);
    facts.cpu_count = CPU_COUNT(&cpus);
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &cpus))
            facts.last_cpu = cpu;
    for (size_t i = 0; i < task->buffer_count * comm_size(task->workers); i++)
        facts.mapped += task->buffers[i].pointer != NULL;
    return reply(task, &facts, sizeof facts);
}

static comm_status_t run(void *state, comm_offload_task_t *task)
{
    const uint64_t earlier_tasks = (*(uint64_t *)state)++;
    const char *value;

    switch (task->operation) {
    case PROBE_ECHO:
        return reply(task, task->arguments, task->length);
    case PROBE_CRASH:
        crash();
        return COMM_OK;
    case PROBE_HANG:
        for (;;)
            pause();
    case PROBE_GETENV:
        value = getenv(task->arguments);
        return reply(task, value, value ? strlen(value) : 0);
    case PROBE_FACTS:
        return tell_facts(task, earlier_tasks);
    default:
        return comm_set_last_error(COMM_ERR_ACCESS, "the probe says no");
    }
}

static comm_status_t open_probe(void **state)
{
    const char *wish = getenv("OFFLOAD_PROBE_OPEN");

    if (wish && strcmp(wish, "crash") == 0)
        crash();
    if (wish)
        return comm_set_last_error(COMM_ERR_IO, "it was told to %s", wish);
    *state = calloc(1, sizeof(uint64_t));
    return COMM_OK;
}

static void close_probe(void *state)
{
    const char *file = getenv("OFFLOAD_PROBE_UNLINK");

    if (file)
        unlink(file);
    free(state);
}

const comm_offload_plugin_t comm_offload_plugin = {PROBE_INTERFACE, 3, run, open_probe, close_probe};
