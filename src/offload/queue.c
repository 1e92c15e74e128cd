/* A worker's queue. A task is a message, and its request is the receive of the answer. Both sides go through a ring of
 * slots in the same order, so neither allocates, and neither waits for the other to take a message. */
#include <inttypes.h>

#include "offload/handles.h"

static void take_answer(comm_info_t *info, char *line, size_t capacity, void *arg)
{
    slot_t *slot = arg;
    const question_t *question = &slot->question;
    const uint64_t id = slot->worker->info.id;
    const bool lost = info->status != COMM_OK;
    char cause[WIRE_LINE_MAX];

    if (lost && atomic_load(&slot->worker->destroying)) {
        info->status = COMM_ERR_CANCELED;
        snprintf(cause, sizeof cause, "the worker was destroyed");
    } else if (lost) {
        snprintf(cause, sizeof cause, "the worker is lost (%s)", line);
    } else {
        info->status = answer_read(&slot->answer, info->length, cause);
    }
    info->length = info->status == COMM_OK ? info->length - ANSWER_HEAD : 0;
    if (info->length > question->reply_capacity) {
        info->status = COMM_ERR_TRUNCATED;
        snprintf(cause, sizeof cause, "the reply has %zu bytes, which is too long", info->length);
    } else if (info->length) {
        memcpy(slot->reply, slot->answer.body, info->length);
    }
    if (info->status != COMM_OK && question->plugin[0])
        snprintf(line, capacity, "operation %" PRIu32 " of plugin %s on worker %" PRIu64 ": %s", question->operation,
                 question->plugin, id, cause);
    else if (info->status != COMM_OK)
        snprintf(line, capacity, "worker %" PRIu64 ": %s", id, cause);
    info->source = COMM_NO_RANK;
    info->tag = question->operation;
    atomic_store_explicit(&slot->busy, false, memory_order_release);
}

static bool is_busy(const slot_t *slot)
{
    return atomic_load_explicit(&slot->busy, memory_order_acquire);
}

/* Makes progress, without running the program's callbacks as comm_progress would. */
static comm_status_t make_progress(const comm_offload_worker_t *worker, int timeout_ms)
{
    return comm_probe(worker->group, WIRE_SERVER, TAG_NEVER, timeout_ms, NULL);
}

static comm_status_t post(comm_offload_worker_t *worker, slot_t *slot, size_t length, comm_request_t **request)
{
    comm_request_t *receive;
    comm_status_t status =
        comm_irecv(worker->group, WIRE_SERVER, TAG_ANSWER, &slot->answer, sizeof slot->answer, &receive);

    if (status != COMM_OK)
        return status;
    status = comm_isend(worker->group, WIRE_SERVER, TAG_QUESTION, &slot->question, QUESTION_HEAD + length, &slot->send);
    if (status != COMM_OK) {
        comm_cancel(receive);
        comm_wait(&receive, NULL);
        return offload_fail(status, "%s", comm_strerror(status));
    }
    atomic_store_explicit(&slot->busy, true, memory_order_relaxed);
    worker->turn = (worker->turn + 1) % worker->info.queue_depth;
    *request = receive;
    return comm_request_filter(receive, take_answer, slot);
}

comm_status_t queue_submit(comm_offload_worker_t *worker, const char *plugin, uint32_t operation, const void *arguments,
                           size_t length, void *reply, size_t capacity, comm_request_t **request)
{
    comm_status_t status;

    pthread_mutex_lock(&worker->mutex);
    slot_t *slot = &worker->slots[worker->turn];
    if (is_busy(slot))
        make_progress(worker, 0);
    if (is_busy(slot)) {
        status = offload_fail(COMM_ERR_LIMIT,
                              "worker %" PRIu64 " has %zu unfinished tasks; wait for one, or raise its queue_depth",
                              worker->info.id, worker->info.queue_depth);
    } else {
        comm_wait(&slot->send, NULL); /* it has been answered, or has failed as its answer did */
        slot->worker = worker;
        slot->reply = reply;
        strncpy(slot->question.plugin, plugin, sizeof slot->question.plugin - 1);
        slot->question.operation = operation;
        slot->question.reply_capacity = (uint32_t)capacity;
        if (length)
            memcpy(slot->question.arguments, arguments, length);
        status = post(worker, slot, length, request);
    }
    pthread_mutex_unlock(&worker->mutex);
    return status;
}

comm_status_t queue_control(comm_offload_worker_t *worker, control_t control, const void *arguments, size_t length,
                            void *reply, size_t capacity, comm_request_t **request)
{
    comm_status_t status;

    do
        status = queue_submit(worker, "", control, arguments, length, reply, capacity, request);
    while (status == COMM_ERR_LIMIT && !queue_is_empty(worker) && make_progress(worker, 1) == COMM_PENDING);
    /* The queue may have emptied since the last try. */
    return status == COMM_ERR_LIMIT ? queue_submit(worker, "", control, arguments, length, reply, capacity, request)
                                    : status;
}

bool queue_is_empty(const comm_offload_worker_t *worker)
{
    for (size_t i = 0; i < worker->info.queue_depth; i++)
        if (is_busy(&worker->slots[i]))
            return false;
    return true;
}

void queue_release(comm_offload_worker_t *worker)
{
    for (size_t i = 0; i < worker->info.queue_depth; i++)
        comm_wait(&worker->slots[i].send, NULL);
    /* An answer that was on its way may outlast the group. In a forked child the probe fails, and it has nothing to
     * wait for. */
    comm_group_t *self = comm_self(worker->service->context);
    while (!queue_is_empty(worker) && comm_probe(self, 0, TAG_NEVER, 1, NULL) != COMM_ERR_INVALID)
        continue;
}

comm_status_t comm_offload_submit(comm_offload_worker_t *worker, const char *plugin, uint32_t operation,
                                  const void *arguments, size_t length, void *reply, size_t capacity,
                                  comm_request_t **request)
{
    if (!worker || !plugin || !request || (length && !arguments) || (capacity && !reply))
        return offload_null(__func__);
    if (!*plugin || strlen(plugin) >= WIRE_NAME_MAX)
        return offload_fail(COMM_ERR_INVALID, "%s: '%s' is not a plugin's name", __func__, plugin);
    if (length > COMM_OFFLOAD_MAX_MESSAGE || capacity > COMM_OFFLOAD_MAX_MESSAGE)
        return offload_fail(COMM_ERR_LIMIT, "%s: arguments and replies have at most %d bytes; use a domain's buffers",
                            __func__, COMM_OFFLOAD_MAX_MESSAGE);
    return offload_explain(queue_submit(worker, plugin, operation, arguments, length, reply, capacity, request),
                           __func__);
}
