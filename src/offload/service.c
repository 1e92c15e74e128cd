/* Reaching a service, or starting a private one. */
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "offload/handles.h"
#include "offload/spawn.h"

comm_status_t service_connect(comm_context_t *context, const char *address, comm_group_t **group)
{
    const comm_status_t status = comm_connect(comm_self(context), address, WIRE_TIMEOUT_MS, group);

    if (status == COMM_PENDING)
        return offload_fail(COMM_ERR_TIMEOUT, "nobody accepted the connection in %d s", WIRE_TIMEOUT_MS / 1000);
    if (status == COMM_OK && comm_size(*group) != 2) {
        comm_group_free(*group);
        return offload_fail(COMM_ERR_INVALID, "the address is not that of an offload service");
    }
    return status;
}

static comm_status_t check_answer(const answer_t *answer, size_t size)
{
    char line[WIRE_LINE_MAX];
    const comm_status_t status = answer_read(answer, size, line);

    return status == COMM_OK ? status : offload_fail(status, "%s", line);
}

static comm_status_t start_private(comm_offload_service_t *service, const char *plugin_folder)
{
    char path[PATH_MAX];
    char *arguments[] = {path, "--private", plugin_folder ? "--plugins" : NULL, (char *)plugin_folder, NULL};
    const spawn_t spawn = {.path = path, .arguments = arguments, .blocks_signals = true, .detached = true};
    answer_t answer = {0};

    comm_status_t status = find_offloadd(path);
    if (status == COMM_OK)
        status = spawn_start(&spawn, &service->private_socket, NULL);
    if (status != COMM_OK)
        return status;
    if (!spawn_await(service->private_socket, WIRE_TIMEOUT_MS))
        return offload_fail(COMM_ERR_TIMEOUT, "%s did not start in %d s", path, WIRE_TIMEOUT_MS / 1000);
    const ssize_t size = recv(service->private_socket, &answer, sizeof answer - 1, MSG_DONTWAIT);
    if (size <= 0)
        return offload_fail(COMM_ERR_IO, "%s ended as it started; see its standard error", path);
    status = offload_explain(check_answer(&answer, (size_t)size), "the private service");
    return status == COMM_OK ? service_connect(service->context, answer.body, &service->group) : status;
}

static void release(comm_offload_service_t *service)
{
    if (service->private_socket >= 0)
        close(service->private_socket);
    pthread_mutex_destroy(&service->mutex);
    free(service);
}

comm_status_t comm_offload_service_open(comm_context_t *context, const char *address, const char *plugin_folder,
                                        comm_offload_service_t **service)
{
    if (!context || !service)
        return offload_null(__func__);
    if (address && plugin_folder)
        return offload_fail(COMM_ERR_INVALID, "%s: a service that is reached by address has its own plugin folder",
                            __func__);
    comm_offload_service_t *made = malloc(sizeof *made);
    if (!made)
        return offload_explain(offload_no_memory(), __func__);
    *made = (comm_offload_service_t){.context = context, .private_socket = -1, .mutex = PTHREAD_MUTEX_INITIALIZER};
    const comm_status_t status =
        address ? service_connect(context, address, &made->group) : start_private(made, plugin_folder);
    if (status == COMM_OK)
        *service = made;
    else
        release(made);
    return offload_explain(status, __func__);
}

void comm_offload_service_close(comm_offload_service_t *service)
{
    if (!service)
        return;
    while (service->workers)
        comm_offload_worker_destroy(service->workers);
    /* A private service ends with its only client. In a forked child the call fails, so it does not wait. */
    if (comm_group_free(service->group) == COMM_OK && service->private_socket >= 0)
        spawn_await(service->private_socket, WIRE_GRACE_MS);
    release(service);
}

comm_status_t service_ask(comm_offload_service_t *service, command_t *command, size_t size, answer_t *answer,
                          size_t *length)
{
    comm_info_t info;

    command->version = WIRE_VERSION;
    pthread_mutex_lock(&service->mutex);
    const comm_status_t status = comm_sendrecv(service->group, WIRE_SERVER, TAG_QUESTION, command, size, WIRE_SERVER,
                                               TAG_ANSWER, answer, sizeof *answer, &info);
    pthread_mutex_unlock(&service->mutex);
    if (status != COMM_OK)
        return offload_explain(status, "the service did not answer");
    *length = info.length - ANSWER_HEAD;
    return check_answer(answer, info.length);
}

comm_status_t comm_offload_service_workers(comm_offload_service_t *service, uint64_t group_id, size_t capacity,
                                           uint64_t *ids, size_t *count)
{
    command_t command = {.kind = COMMAND_LIST, .group_id = group_id};
    answer_t answer;
    size_t length;

    if (!service || !count || (capacity && !ids))
        return offload_null(__func__);
    const comm_status_t status = service_ask(service, &command, COMMAND_HEAD, &answer, &length);
    if (status != COMM_OK)
        return offload_explain(status, __func__);
    *count = length / sizeof *ids;
    if (capacity)
        memcpy(ids, answer.body, (*count < capacity ? *count : capacity) * sizeof *ids);
    return COMM_OK;
}
