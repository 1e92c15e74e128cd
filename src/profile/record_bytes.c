/* Bytes that no send accounts for: those of one-sided accesses, and of receives that end after their call. */
#include "profile/record.h"

void record_access(record_t *record, proc_t target, size_t written, size_t read)
{
    const env_t *env = &record->engine->env;
    const bool ours = env_in_job(env, target);

    if (ours && (target.rank < 0 || target.rank >= env->bootstrap->size))
        return; /* the key is damaged */
    edge_t *edge = edge_to(record, ours ? target.rank : OTHER_JOB);
    edge->accesses++;
    edge->written += written;
    edge->read += read;
}

void record_end_posting(record_t *record, span_t *span, comm_request_t *receive)
{
    const size_t capacity = span->bytes;
    thread_t *thread = span->thread;

    record_end(record, span, 0);
    cell_t *cell = thread->last_cell;
    cell->bytes -= capacity;
    if (!receive)
        return;
    if (receive->status == COMM_PENDING && receive->message.stage == MESSAGE_POSTED) {
        receive->message.flags |= MESSAGE_TALLIED;
        receive->message.tally = &cell->bytes;
    } else {
        cell->bytes += MIN(receive->length, capacity);
    }
}
