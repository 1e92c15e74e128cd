/* The plugin "remote": append, scatter and flush, as one-sided accesses to the members' buffers. */
#include <comm/offload_plugin.h>
#include <inttypes.h>

#include "offload/error.h"
#include "offload/operations.h"
#include "offload/wire.h"

/* The first failure since the last flush. */
static comm_status_t unflushed;
static char unflushed_line[WIRE_LINE_MAX];

static comm_status_t find_target(const comm_offload_task_t *task, const piece_t *piece, uint64_t offset,
                                 uint64_t length, const comm_offload_buffer_t **target)
{
    if (piece->member < 0 || piece->member >= comm_size(task->workers) || piece->buffer >= task->buffer_count)
        return offload_fail(COMM_ERR_INVALID, "member %" PRId32 " of the domain has no buffer %" PRIu32, piece->member,
                            piece->buffer);
    *target = &task->buffers[(size_t)piece->member * task->buffer_count + piece->buffer];
    if (!wire_fits(offset, length, (*target)->length))
        return offload_fail(COMM_ERR_ACCESS,
                            "%" PRIu64 " bytes from %" PRIu64 " on do not fit buffer %" PRIu32 " of member %" PRId32
                            " of the domain, which has %zu",
                            length, offset, piece->buffer, piece->member, (*target)->length);
    return COMM_OK;
}

/* Compare-and-swap, because a fetch-and-add past the end could not be undone once others had added to it. */
static comm_status_t reserve(comm_context_t *context, const comm_offload_buffer_t *queue, uint64_t length, uint64_t *at)
{
    const size_t room = queue->length - sizeof(comm_offload_queue_t);
    uint64_t seen = 0;
    comm_status_t status;

    do {
        *at = seen;
        if (!wire_fits(*at, length, room))
            return offload_fail(COMM_ERR_LIMIT, "a record of %" PRIu64 " bytes does not fit the queue, which holds %zu",
                                length, room);
        status =
            comm_compare_swap(context, &queue->key, offsetof(comm_offload_queue_t, reserved), *at, *at + length, &seen);
    } while (status == COMM_OK && seen != *at);
    return status;
}

static comm_status_t append(comm_offload_task_t *task, const piece_t *piece)
{
    const uint64_t length = piece->source.length;
    const comm_offload_buffer_t *queue;
    uint64_t at;
    void *data;

    comm_status_t status = find_target(task, piece, 0, sizeof(comm_offload_queue_t), &queue);
    if (status == COMM_OK)
        status = comm_offload_borrow(task, &piece->source, COMM_ACCESS_READ, &data);
    if (status != COMM_OK)
        return status;
    status = reserve(task->context, queue, length, &at);
    if (status == COMM_OK)
        status = comm_put_signal(task->context, &queue->key, sizeof(comm_offload_queue_t) + at, data, length,
                                 offsetof(comm_offload_queue_t, written), COMM_ATOMIC_ADD, length);
    if (task->reply_capacity >= sizeof at) {
        memcpy(task->reply, &at, sizeof at);
        task->reply_length = sizeof at;
    }
    comm_offload_return(task, &piece->source, 0, data);
    return status;
}

static comm_status_t scatter(const comm_offload_task_t *task, const piece_t *pieces, size_t count)
{
    const comm_offload_buffer_t *targets[COMM_OFFLOAD_MAX_PIECES];
    comm_request_t *puts[COMM_OFFLOAD_MAX_PIECES] = {0};
    void *data[COMM_OFFLOAD_MAX_PIECES] = {0};
    comm_status_t status = COMM_OK;

    for (size_t i = 0; i < count && status == COMM_OK; i++) {
        status = find_target(task, &pieces[i], pieces[i].offset, pieces[i].source.length, &targets[i]);
        if (status == COMM_OK)
            status = comm_offload_borrow(task, &pieces[i].source, COMM_ACCESS_READ, &data[i]);
    }
    for (size_t i = 0; i < count && status == COMM_OK; i++)
        status =
            comm_iput(task->context, &targets[i]->key, pieces[i].offset, data[i], pieces[i].source.length, &puts[i]);
    const comm_status_t written = comm_wait_all(count, puts, NULL);
    for (size_t i = 0; i < count && data[i]; i++)
        comm_offload_return(task, &pieces[i].source, 0, data[i]);
    return written != COMM_OK ? written : status;
}

/* Tasks run in order and each ends with its data in place, so only the report is left to do. */
static comm_status_t flush(void)
{
    const comm_status_t status = unflushed;

    unflushed = COMM_OK;
    return status == COMM_OK ? status : offload_fail(status, "an earlier task failed: %s", unflushed_line);
}

static comm_status_t run(void *state, comm_offload_task_t *task)
{
    const size_t count = task->length / sizeof(piece_t);
    comm_status_t status;

    (void)state;
    if (task->operation == REMOTE_FLUSH)
        return flush();
    if (task->operation == REMOTE_APPEND && count == 1)
        status = append(task, task->arguments);
    else if (task->operation == REMOTE_SCATTER && count <= COMM_OFFLOAD_MAX_PIECES)
        status = scatter(task, task->arguments, count);
    else
        status = offload_fail(COMM_ERR_INVALID, "the task is malformed");
    if (status != COMM_OK && unflushed == COMM_OK) {
        unflushed = status;
        snprintf(unflushed_line, sizeof unflushed_line, "%s", comm_last_error());
    }
    return status;
}

const comm_offload_plugin_t comm_offload_plugin = {
    .interface = COMM_OFFLOAD_INTERFACE, .version = REMOTE_VERSION, .run = run};
