#include "coll/exec/deferred.h"

static void run(chore_t *chore)
{
    const deferred_t *deferred = CONTAINER_OF(chore, deferred_t, chore);
    char *result = deferred->result ? deferred->result->bytes : deferred->to;

    kernel_combine(deferred->kernel, result, deferred->left, deferred->right,
                   deferred->length / deferred->kernel->size);
    if (deferred->result)
        memcpy(deferred->to, result, deferred->length);
}

static void end(chore_t *chore)
{
    deferred_t *deferred = CONTAINER_OF(chore, deferred_t, chore);

    deferred->busy = false;
    scratch_release(deferred->spares, &deferred->held);
    scratch_release(deferred->spares, &deferred->result);
    sequence_wake(deferred->sequence);
}

void deferred_start(deferred_t *deferred)
{
    if (deferred->to == deferred->left && !scratch_reserve(deferred->spares, &deferred->result, deferred->length)) {
        sequence_fail_memory(deferred->sequence);
        end(&deferred->chore);
        return;
    }
    deferred->busy = true;
    deferred->chore.run = run;
    deferred->chore.end = end;
    list_append(&deferred->sequence->monitor->loop->chores, &deferred->chore.link);
}

bool deferred_stop(deferred_t *deferred)
{
    if (deferred->busy && !list_empty(&deferred->chore.link)) {
        list_remove(&deferred->chore.link);
        end(&deferred->chore);
    }
    return !deferred->busy;
}
