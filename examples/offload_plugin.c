/* A plugin of one's own, built as count.so. Its one operation counts a byte in the buffers of all members.
 * offload_count.c uses it. */
#include <comm/offload_plugin.h>

static comm_status_t run(void *state, comm_offload_task_t *task)
{
    const comm_offload_span_t *span = task->arguments;
    uint64_t count = 0;
    void *bytes;

    (void)state;
    if (task->length != sizeof *span || task->reply_capacity < sizeof count)
        return comm_set_last_error(COMM_ERR_INVALID, "it takes a span, and replies with 8 bytes");
    const comm_status_t status = comm_offload_borrow(task, span, COMM_ACCESS_READ, &bytes);
    if (status != COMM_OK)
        return status;
    for (size_t i = 0; i < span->length; i++)
        count += ((const unsigned char *)bytes)[i] == task->operation;
    comm_offload_return(task, span, COMM_ACCESS_READ, bytes);

    task->reply_length = sizeof count;
    return comm_allreduce(task->workers, &count, task->reply, 1, COMM_UINT64, COMM_SUM);
}

const comm_offload_plugin_t comm_offload_plugin = {.interface = COMM_OFFLOAD_INTERFACE, .version = 1, .run = run};
