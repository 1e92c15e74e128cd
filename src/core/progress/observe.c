#include "core/progress/observe.h"

void observe_begin(observed_t *call, comm_context_t *context, const char *name, size_t bytes, bool polls)
{
    record_t *record = observe_lock(context);

    if (!record)
        return;
    /* While a long message is under way, any call may spend a while on copying it. */
    if (record_begin(record, &call->span, name, bytes, map_count(&context->engine.peers.rndv.by_id) != 0)) {
        call->context = context;
        call->length = bytes;
        call->span.polls = polls;
    }
    context_leave(context);
}

void observe_end(observed_t *call)
{
    record_t *record = observe_lock(call->context);

    if (!record)
        return;
    call->span.bytes = call->length;
    record_end(record, &call->span, 0);
    context_leave(call->context);
}

comm_status_t observe_end_posting(observed_t *call, comm_status_t status, comm_request_t *const *receive)
{
    record_t *record = observe_lock(call->context);

    if (record) {
        record_end_posting(record, &call->span, status == COMM_OK ? *receive : NULL);
        context_leave(call->context);
    }
    call->context = NULL;
    return status;
}
