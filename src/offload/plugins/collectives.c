/* The plugin "collectives": allreduce and alltoall among a domain's workers, on their owners' buffers. */
#include <comm/offload_plugin.h>

#include "offload/error.h"
#include "offload/operations.h"

static comm_status_t collect(const comm_offload_task_t *task, const collective_t *call, const void *in, void *out)
{
    const size_t length = call->in.length;

    if (task->operation == COLLECTIVES_ALLTOALL)
        return comm_alltoall(task->workers, in, out, length / (size_t)comm_size(task->workers));
    return comm_allreduce(task->workers, in, out, length / element_size(call->type), (comm_type_t)call->type,
                          (comm_op_t)call->op);
}

static comm_status_t run(void *state, comm_offload_task_t *task)
{
    const collective_t *call = task->arguments;
    void *in = NULL, *out = NULL;

    (void)state;
    if (task->operation > COLLECTIVES_ALLTOALL || task->length != sizeof *call || call->in.length != call->out.length ||
        !element_size(call->type) || !task->workers)
        return offload_fail(COMM_ERR_INVALID, "the task is malformed, or the worker is in no domain");
    comm_status_t status = comm_offload_borrow(task, &call->in, COMM_ACCESS_READ, &in);
    if (status == COMM_OK)
        status = comm_offload_borrow(task, &call->out, COMM_ACCESS_WRITE, &out);
    if (status == COMM_OK)
        status = collect(task, call, in, out);
    else
        comm_group_revoke(task->workers); /* or the others would take our next call for this one */
    if (status == COMM_OK)
        status = comm_offload_return(task, &call->out, COMM_ACCESS_WRITE, out);
    else if (out)
        comm_offload_return(task, &call->out, 0, out);
    if (in)
        comm_offload_return(task, &call->in, 0, in);
    return status;
}

const comm_offload_plugin_t comm_offload_plugin = {
    .interface = COMM_OFFLOAD_INTERFACE, .version = COLLECTIVES_VERSION, .run = run};
