/* The public calls for memory that peers can map. */
#include "core/progress/entry.h"

comm_status_t comm_alloc(comm_context_t *context, size_t length, void **buffer)
{
    comm_status_t status = buffer ? entry_lock(context, "comm_alloc") : entry_null("comm_alloc", "buffer");

    if (status != COMM_OK)
        return status;
    status = heap_alloc(&context->engine.heap, length, buffer);
    context_leave(context);
    return status == COMM_OK ? status : error_set(status, "comm_alloc: %s", comm_last_error());
}

void comm_free(comm_context_t *context, void *buffer)
{
    if (!buffer || entry_lock(context, "comm_free") != COMM_OK)
        return;
    if (!heap_free(&context->engine.heap, buffer))
        log_line(&context->engine.log, LOG_WARN,
                 "comm_free: %p is not from this context's comm_alloc, or is free already", buffer);
    context_leave(context);
}
