/* A plugin's access to its owner's buffers: in place if they are mapped, and otherwise through a copy. */
#include <comm/offload_plugin.h>
#include <inttypes.h>
#include <stdlib.h>

#include "offload/error.h"
#include "offload/wire.h"

static comm_status_t find_buffer(const comm_offload_task_t *task, const comm_offload_span_t *span,
                                 const comm_offload_buffer_t **buffer)
{
    if (span->buffer >= task->buffer_count)
        return offload_fail(COMM_ERR_ACCESS, "the worker has no buffer %" PRIu64 "; is it in a domain?", span->buffer);
    *buffer = &task->buffers[(size_t)comm_rank(task->workers) * task->buffer_count + span->buffer];
    if (!wire_fits(span->offset, span->length, (*buffer)->length))
        return offload_fail(COMM_ERR_ACCESS, "%" PRIu64 " bytes from %" PRIu64 " on do not fit a buffer of %zu",
                            span->length, span->offset, (*buffer)->length);
    return COMM_OK;
}

comm_status_t comm_offload_borrow(const comm_offload_task_t *task, const comm_offload_span_t *span, unsigned access,
                                  void **pointer)
{
    const comm_offload_buffer_t *buffer;

    if (!task || !span || !pointer)
        return offload_null(__func__);
    comm_status_t status = find_buffer(task, span, &buffer);
    if (status != COMM_OK)
        return status;
    if (buffer->pointer) {
        *pointer = (char *)buffer->pointer + span->offset;
        return COMM_OK;
    }
    void *copy = malloc(span->length ? span->length : 1);
    if (!copy)
        return offload_no_memory();
    if (access & COMM_ACCESS_READ)
        status = comm_get(task->context, &buffer->key, span->offset, copy, span->length);
    if (status == COMM_OK)
        *pointer = copy;
    else
        free(copy);
    return status;
}

comm_status_t comm_offload_return(const comm_offload_task_t *task, const comm_offload_span_t *span, unsigned access,
                                  void *pointer)
{
    const comm_offload_buffer_t *buffer;

    if (!task || !span || !pointer)
        return offload_null(__func__);
    comm_status_t status = find_buffer(task, span, &buffer);
    if (status != COMM_OK || buffer->pointer)
        return status;
    if (access & COMM_ACCESS_WRITE)
        status = comm_put(task->context, &buffer->key, span->offset, pointer, span->length);
    free(pointer);
    return status;
}
