/*
 * Waiting for a signal word. A task looks at the words, so the last look before a sleep covers them too. Peers that
 * write directly ring the doorbell only while the arena says that somebody watches.
 */
#include <inttypes.h>
#include <stdio.h>

#include "proto/rma_state.h"

/* A request keeps the word in `data`, the value in `tag`, the comparison in `stage` and `seen` in `state`. */

static uint64_t look(const comm_request_t *request)
{
    return atomic_load((const _Atomic uint64_t *)request->data.base);
}

static bool satisfied(const comm_request_t *request)
{
    const uint64_t now = look(request);

    if (request->stage == COMM_UNTIL_AT_LEAST ? now < request->tag
                                              : (now == request->tag) != (request->stage == COMM_UNTIL_EQUAL))
        return false;
    if (request->state)
        *(uint64_t *)request->state = now;
    return true;
}

void rma_unwatch(comm_request_t *request)
{
    rma_t *rma = request->engine->rma;

    list_remove(&request->outgoing.link);
    if (list_empty(&rma->watches)) {
        atomic_store_explicit(&rma->engine->arena.header->watching, 0, memory_order_relaxed);
        task_stop(&rma->watcher);
    }
}

bool rma_run_watches(task_t *task)
{
    bool any = false;

    LIST_EACH (node, &CONTAINER_OF(task, rma_t, watcher)->watches) {
        comm_request_t *request = CONTAINER_OF(node, comm_request_t, outgoing.link);
        if (satisfied(request)) {
            rma_unwatch(request);
            request_succeed(request);
            any = true;
        }
    }
    return any;
}

static void cancel(comm_request_t *request)
{
    rma_unwatch(request);
    request_fail(request, COMM_ERR_CANCELED, "%s", comm_strerror(COMM_ERR_CANCELED));
}

void rma_cancel_watches(rma_t *rma)
{
    LIST_EACH (node, &rma->watches)
        cancel(CONTAINER_OF(node, comm_request_t, outgoing.link));
}

static void describe(const comm_request_t *request, char *text, size_t capacity)
{
    static const char *const words[] = {
        [COMM_UNTIL_EQUAL] = "equal", [COMM_UNTIL_NOT_EQUAL] = "differ from", [COMM_UNTIL_AT_LEAST] = "reach"};

    snprintf(text, capacity, "the signal word at %p to %s %" PRIu64 "; it is %" PRIu64, request->data.base,
             words[request->stage], request->tag, look(request));
}

static const request_class_t watch_class = {"signal wait", cancel, describe};

void rma_watch(comm_request_t *request, const uint64_t *word, comm_until_t until, uint64_t value, uint64_t *seen)
{
    request_begin(request, &watch_class, COMM_NO_RANK, value);
    request->data = layout_of(word, sizeof *word);
    request->stage = (uint8_t)until;
    request->state = seen;
    if (satisfied(request)) {
        request_succeed(request);
        return;
    }
    rma_t *rma = rma_of(request->engine);
    if (!rma) {
        request_fail(request, COMM_ERR_NO_MEMORY, "out of memory");
        return;
    }
    list_append(&rma->watches, &request->outgoing.link);
    atomic_store(&rma->engine->arena.header->watching, 1);
    task_start(rma->engine, &rma->watcher);
}
