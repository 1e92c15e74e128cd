#include "mpi/base/call.h"

#include "mpi/base/errhandler.h"

comm_context_t *layer_context;
_Thread_local call_t *call_current __attribute__((tls_model("initial-exec")));

int call_fail(call_t *call, int code)
{
    if (code != MPI_SUCCESS)
        code = errhandler_run(call->subject, code);
    object_release(call->held);
    return code;
}

void call_raise_on(subject_t *subject)
{
    if (!subject)
        return;
    object_hold(subject);
    object_release(call_current->held);
    call_current->subject = call_current->held = subject;
}

int call_unsupported(void)
{
    return error_make(MPI_ERR_UNSUPPORTED_OPERATION, "libcomm's MPI library does not have this call");
}
