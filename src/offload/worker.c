/* The public calls that have a service start and stop workers. */
#include <stdlib.h>

#include "offload/handles.h"
#include "offload/operations.h"

enum {
    DEFAULT_DEPTH = 64
};

/* Adds a list that ends with NULL to the command's strings, of which there are `*used` bytes. Returns its length. */
static uint32_t add_strings(command_t *command, size_t *used, const char *const *strings)
{
    uint32_t count = 0;

    for (; strings && strings[count]; count++) {
        const size_t size = strlen(strings[count]) + 1;
        if (wire_fits(*used, size, sizeof command->strings))
            memcpy(command->strings + *used, strings[count], size);
        *used += size;
    }
    return count;
}

static comm_status_t write_command(const comm_offload_params_t *params, command_t *command, size_t *size)
{
    static const char *const shipped[] = {COLLECTIVES_PLUGIN, REMOTE_PLUGIN, NULL};
    size_t used = 0;

    if (params->queue_depth > COMM_OFFLOAD_MAX_DEPTH)
        return offload_fail(COMM_ERR_LIMIT, "a queue holds at most %d tasks, not %zu", COMM_OFFLOAD_MAX_DEPTH,
                            params->queue_depth);
    if (params->cpu_count && !params->cpus)
        return offload_fail(COMM_ERR_INVALID, "`cpus` is NULL");
    for (size_t i = 0; i < params->cpu_count; i++) {
        const int cpu = params->cpus[i];
        if (cpu < 0 || cpu >= WIRE_CPUS)
            return offload_fail(COMM_ERR_CONFIG, "there is no CPU %d", cpu);
        command->cpus[cpu / 8] |= (uint8_t)(1U << cpu % 8);
    }
    command->id = params->id;
    command->group_id = params->group_id;
    command->depth = params->queue_depth ? (uint32_t)params->queue_depth : DEFAULT_DEPTH;
    command->plugin_count = add_strings(command, &used, params->plugins ? params->plugins : shipped);
    add_strings(command, &used, params->environment);
    if (used > sizeof command->strings)
        return offload_fail(COMM_ERR_LIMIT, "the plugins' names and the environment take %zu bytes, and %zu fit", used,
                            sizeof command->strings);
    *size = COMMAND_HEAD + used;
    return COMM_OK;
}

void worker_stop(comm_offload_worker_t *worker, command_kind_t how)
{
    command_t command = {.kind = how, .id = worker->info.id, .pid = worker->info.pid};
    answer_t answer;
    size_t length;

    service_ask(worker->service, &command, COMMAND_HEAD, &answer, &length);
}

static comm_status_t start(comm_offload_worker_t *worker, command_t *command, size_t size)
{
    started_t started = {0};
    answer_t answer;
    size_t length;

    comm_status_t status = service_ask(worker->service, command, size, &answer, &length);
    if (status != COMM_OK)
        return status;
    memcpy(&started, answer.body, length < sizeof started ? length : sizeof started - 1);
    worker->info = (comm_offload_worker_info_t){
        .id = started.id, .group_id = command->group_id, .pid = started.pid, .queue_depth = command->depth};
    status = service_connect(worker->service->context, started.address, &worker->group);
    if (status != COMM_OK)
        worker_stop(worker, COMMAND_KILL);
    return status;
}

comm_status_t comm_offload_worker_create(comm_offload_service_t *service, const comm_offload_params_t *params,
                                         comm_offload_worker_t **worker)
{
    command_t command = {.kind = COMMAND_START};
    size_t size;

    if (!service || !worker)
        return offload_null(__func__);
    comm_status_t status = write_command(params ? params : &(comm_offload_params_t){0}, &command, &size);
    if (status != COMM_OK)
        return offload_explain(status, __func__);
    comm_offload_worker_t *made = calloc(1, sizeof *made + command.depth * sizeof *made->slots);
    if (!made)
        return offload_explain(offload_no_memory(), __func__);
    made->service = service;
    status = start(made, &command, size);
    if (status != COMM_OK) {
        free(made);
        return offload_explain(status, __func__);
    }
    pthread_mutex_init(&made->mutex, NULL);
    pthread_mutex_lock(&service->mutex);
    made->next = service->workers;
    service->workers = made;
    pthread_mutex_unlock(&service->mutex);
    *worker = made;
    return COMM_OK;
}

void comm_offload_worker_destroy(comm_offload_worker_t *worker)
{
    if (!worker)
        return;
    comm_offload_service_t *service = worker->service;
    const bool idle = !worker->domain && queue_is_empty(worker);

    /* An idle worker ends when its group does. A busy one is killed first, or it could still write to the buffers
     * of tasks that have ended. */
    atomic_store(&worker->destroying, true);
    if (!idle)
        worker_stop(worker, COMMAND_KILL);
    comm_group_free(worker->group);
    if (idle)
        worker_stop(worker, COMMAND_STOP);
    if (worker->domain)
        domain_free(worker->domain);
    queue_release(worker);

    pthread_mutex_lock(&service->mutex);
    comm_offload_worker_t **link = &service->workers;
    while (*link != worker)
        link = &(*link)->next;
    *link = worker->next;
    pthread_mutex_unlock(&service->mutex);
    pthread_mutex_destroy(&worker->mutex);
    free(worker);
}

comm_status_t comm_offload_worker_query(const comm_offload_worker_t *worker, comm_offload_worker_info_t *info)
{
    if (!worker || !info)
        return offload_null(__func__);
    *info = worker->info;
    return COMM_OK;
}
