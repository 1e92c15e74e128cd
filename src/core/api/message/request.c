/* The public calls that complete, release, cancel and filter requests. */
#include <stdio.h>

#include "base/text.h"
#include "core/progress/entry.h"
#include "inspect/capture.h"
#include "proto/tag/envelope.h"

typedef struct {
    comm_request_t **requests;
    size_t count;
    comm_context_t *context; /* the one whose lock the waiter uses */
    bool any;                /* one is enough; otherwise the wait is for requests[index] */
    size_t index;
    _Atomic size_t elsewhere; /* a request of another context that has ended, or SIZE_MAX */
} batch_t;

static inline comm_status_t complete(comm_request_t **handle, comm_info_t *info)
{
    comm_request_t *request = *handle;
    const comm_status_t status = entry_report(request, info);

    pool_put(&request->requests->pool, request);
    *handle = NULL;
    return status;
}

/* For a request that is pending although a wait for it is over. */
static COLD comm_status_t report_interruption(const comm_request_t *request, comm_info_t *info)
{
    comm_request_t stand_in;

    message_explain_interruption(request, &stand_in);
    return entry_report(&stand_in, info);
}

/* The same, in a call that makes progress: a program that only ever waits for it must still get its message. */
static COLD comm_status_t interrupt(const comm_request_t *request, comm_info_t *info)
{
    char line[ERROR_LINE_MAX];
    const comm_status_t status = report_interruption(request, info);

    snprintf(line, sizeof line, "%s", comm_last_error());
    context_progress(context_of(request_engine(request)));
    return error_set(status, "%s", line);
}

static comm_status_t complete_null(comm_info_t *info)
{
    entry_fill_info(info, COMM_NO_RANK, COMM_OK, COMM_ANY_TAG, 0);
    return COMM_OK;
}

static inline comm_status_t test_or_wait(const char *call, comm_request_t **handle, bool block, comm_info_t *info)
{
    if (UNLIKELY(!handle))
        return entry_null(call, "request");
    comm_request_t *request = *handle;
    if (!request)
        return complete_null(info);
    comm_context_t *context = context_of(request_engine(request));
    OBSERVE_AS(context, call, 0, !block);
    comm_status_t status = context_enter(context, call);
    if (UNLIKELY(status != COMM_OK))
        return status;
    bool idle = false;
    if (!wait_has_ended(request)) {
        if (block)
            wait_for_request(context, request);
        else
            idle = !entry_poll(context);
    }
    if (request->status != COMM_PENDING) {
        status = complete(handle, info);
    } else {
        wait_note_test(context, request);
        status = message_is_interrupted(request) ? interrupt(request, info) : COMM_PENDING;
    }
    entry_leave_idle(context, idle);
    return status;
}

comm_status_t comm_test(comm_request_t **request, comm_info_t *info)
{
    return test_or_wait("comm_test", request, false, info);
}

comm_status_t comm_wait(comm_request_t **request, comm_info_t *info)
{
    return test_or_wait("comm_wait", request, true, info);
}

/* It changes nothing, so it neither counts as a call nor wakes anybody. A progress callback can then look at requests
 * without keeping its waiter from sleeping. */
comm_status_t comm_request_peek(comm_request_t *request, comm_info_t *info)
{
    if (!request)
        return complete_null(info);
    comm_context_t *context = context_of(request_engine(request));
    if (UNLIKELY(!lock_acquire_biased(&context->lock))) {
        if (context->state != CONTEXT_OPEN)
            return context_refuse(context, __func__);
        lock_acquire(&context->lock);
    }
    const comm_status_t status = !wait_has_ended(request)          ? COMM_PENDING
                                 : request->status == COMM_PENDING ? report_interruption(request, info)
                                                                   : entry_report(request, info);
    if (status == COMM_PENDING)
        wait_note_test(context, request);
    context_leave(context);
    return status;
}

comm_status_t comm_request_release(comm_request_t **request)
{
    if (!request || !*request)
        return request ? COMM_OK : entry_null(__func__, "request");
    comm_context_t *context = context_of(request_engine(*request));
    const comm_status_t status = context_enter(context, __func__);
    if (status != COMM_OK)
        return status;
    request_release(*request);
    *request = NULL;
    return entry_leave(context, __func__, COMM_OK);
}

static bool batch_ready(waiter_t *waiter)
{
    batch_t *batch = waiter->arg;

    if (!batch->any)
        return wait_has_ended(batch->requests[batch->index]);
    for (size_t i = 0; i < batch->count; i++) {
        comm_request_t *request = batch->requests[i];
        if (request && request_engine(request) == &batch->context->engine && wait_has_ended(request)) {
            batch->index = i;
            return true;
        }
    }
    batch->index = atomic_load(&batch->elsewhere);
    return batch->index != SIZE_MAX;
}

static void batch_describe(const waiter_t *waiter, char *text, size_t capacity)
{
    const batch_t *batch = waiter->arg;
    unsigned described = 0;

    for (size_t i = 0; i < batch->count && described < 4; i++) {
        const comm_request_t *request = batch->requests[i];
        char one[512] = "";
        if (!request || request_engine(request) != &batch->context->engine || request->status != COMM_PENDING)
            continue;
        wait_describe_request(request, one, sizeof one);
        text_append(text, capacity, "%s%s", described++ ? " | " : "", one);
    }
}

static void batch_capture(const waiter_t *waiter, snapshot_t *snapshot)
{
    const batch_t *batch = waiter->arg;

    if (batch->any)
        snapshot->flags |= SNAPSHOT_ANY;
    for (size_t i = 0; i < batch->count; i++) {
        const comm_request_t *request = batch->requests[i];
        if (request && request_engine(request) != &batch->context->engine)
            rank_set_add(&snapshot->awaited, AWAITS_UNKNOWN);
        else if (request && request->status == COMM_PENDING)
            capture_request(snapshot, request);
    }
}

/* If any one will do: the first that has ended, or else the first. */
static const comm_request_t *batch_subject(const waiter_t *waiter)
{
    const batch_t *batch = waiter->arg;
    const comm_request_t *first = batch->any ? NULL : batch->requests[batch->index];

    for (size_t i = 0; batch->any && i < batch->count; i++) {
        const comm_request_t *request = batch->requests[i];
        if (!request || request_engine(request) != &batch->context->engine)
            continue;
        if (request->status != COMM_PENDING)
            return request;
        first = first ? first : request;
    }
    return first;
}

static bool batch_fail_orphan(waiter_t *waiter)
{
    const batch_t *batch = waiter->arg;
    comm_request_t *victim = batch->any ? NULL : batch->requests[batch->index];

    for (size_t i = batch->count; batch->any && i-- > 0;) {
        comm_request_t *request = batch->requests[i];
        if (!request)
            continue;
        if (request_engine(request) != &batch->context->engine || !message_is_orphan(request))
            return false;
        victim = request;
    }
    return victim && wait_fail_orphan(&(waiter_t){.arg = victim});
}

/* Polls the other contexts in the batch, whose requests may have no other thread to drive them. */
static void batch_poll_others(waiter_t *waiter)
{
    batch_t *batch = waiter->arg;

    for (size_t i = 0; i < batch->count; i++) {
        comm_request_t *request = batch->requests[i];
        if (!request || request_engine(request) == &batch->context->engine)
            continue;
        comm_context_t *context = context_of(request_engine(request));
        if (context_enter(context, "") != COMM_OK)
            continue;
        if (!wait_has_ended(request))
            entry_poll(context);
        if (wait_has_ended(request))
            atomic_store(&batch->elsewhere, i);
        context_leave(context);
    }
}

static bool has_other_engine(size_t count, comm_request_t *const *requests, const engine_t *engine)
{
    for (size_t i = 0; i < count; i++)
        if (requests[i] && request_engine(requests[i]) != engine)
            return true;
    return false;
}

static bool wait_for_batch(batch_t *batch, bool others, int timeout_ms)
{
    waiter_t waiter = {.ready = batch_ready,
                       .describe = batch_describe,
                       .capture = batch_capture,
                       .between_polls = others ? batch_poll_others : NULL,
                       .fail_orphan = batch_fail_orphan,
                       .subject = batch_subject,
                       .arg = batch};

    return wait_until(batch->context, &waiter, timeout_ms);
}

/* Returns the first error of a batch, and keeps its line. */
static COLD comm_status_t interrupt_among(const comm_request_t *request, comm_status_t first, comm_info_t *info)
{
    char line[ERROR_LINE_MAX];

    snprintf(line, sizeof line, "%s", comm_last_error());
    const comm_status_t status = interrupt(request, info);
    return first == COMM_OK ? status : error_set(first, "%s", line);
}

/* The fast path of comm_wait_all: frees requests that have succeeded, and returns the index of the first other. */
static size_t free_successes(engine_t *engine, comm_request_t **requests, size_t at, size_t count)
{
    for (; at < count && requests[at] && request_engine(requests[at]) == engine && requests[at]->status == COMM_OK;
         at++) {
        pool_put(&engine->requests.pool, requests[at]);
        requests[at] = NULL;
    }
    return at;
}

static comm_context_t *first_context(size_t count, comm_request_t *const *requests)
{
    for (size_t i = 0; i < count; i++)
        if (requests[i])
            return context_of(request_engine(requests[i]));
    return NULL;
}

comm_status_t comm_wait_all(size_t count, comm_request_t **requests, comm_info_t *infos)
{
    batch_t batch = {.requests = requests, .count = count};
    comm_status_t first = COMM_OK;
    int others = -1;

    if (!requests && count)
        return entry_null("comm_wait_all", "requests");
    comm_context_t *context = first_context(count, requests);
    OBSERVE(context, __func__, 0);
    for (size_t i = 0; i < count; i++) {
        if (batch.context && !infos && (i = free_successes(&batch.context->engine, requests, i, count)) == count)
            break;
        comm_request_t *request = requests[i];
        comm_info_t *info = infos ? &infos[i] : NULL;
        if (!request) {
            complete_null(info);
            continue;
        }
        if (UNLIKELY(!batch.context || request_engine(request) != &batch.context->engine)) {
            if (batch.context)
                context_leave(batch.context);
            batch.context = context_of(request_engine(request));
            if (context_enter(batch.context, "comm_wait_all") != COMM_OK)
                return COMM_ERR_INVALID;
        }
        if (request->status == COMM_PENDING) {
            if (others < 0)
                others = has_other_engine(count - i, requests + i, request_engine(request));
            batch.index = i;
            wait_for_batch(&batch, others, -1);
            if (UNLIKELY(request->status == COMM_PENDING)) {
                first = interrupt_among(request, first, info);
                continue;
            }
        }
        entry_fill_info(info, request->source, request->status, request->tag, request->length);
        if (UNLIKELY(request->status != COMM_OK) && first == COMM_OK)
            first = entry_report(request, NULL);
        pool_put(&request->requests->pool, request);
        requests[i] = NULL;
    }
    if (batch.context)
        context_leave(batch.context);
    return first;
}

comm_status_t comm_wait_any(size_t count, comm_request_t **requests, int timeout_ms, size_t *index, comm_info_t *info)
{
    batch_t batch = {.requests = requests, .count = count, .any = true, .elsewhere = SIZE_MAX};

    if (!index || (!requests && count))
        return entry_null("comm_wait_any", index ? "requests" : "index");
    size_t first = 0;
    while (first < count && !requests[first])
        first++;
    if (first == count) {
        *index = SIZE_MAX;
        return complete_null(info);
    }
    batch.context = context_of(request_engine(requests[first]));
    OBSERVE_AS(batch.context, __func__, 0, timeout_ms == 0);
    const bool others = has_other_engine(count, requests, &batch.context->engine);
    if (others)
        batch_poll_others(&(waiter_t){.arg = &batch});
    comm_status_t status = context_enter(batch.context, "comm_wait_any");
    if (status != COMM_OK)
        return status;
    for (size_t i = first + 1; UNLIKELY(observed.context) && i < count && !observed.span.any; i++)
        observed.span.any = requests[i] != NULL;
    if (!wait_for_batch(&batch, others, timeout_ms)) {
        wait_note_test(batch.context, requests[first]);
        entry_leave_idle(batch.context, true);
        return COMM_PENDING;
    }
    *index = batch.index;
    /* Completed under the same lock: if another thread's finalize ended it, the context is about to be freed. */
    const bool here = request_engine(requests[batch.index]) == &batch.context->engine;
    if (here)
        status = requests[batch.index]->status == COMM_PENDING ? interrupt(requests[batch.index], info)
                                                               : complete(&requests[batch.index], info);
    context_leave(batch.context);
    return here ? status : comm_wait(&requests[batch.index], info);
}

/* A receive before and after its filter has run. The latter has no name, since the filter writes the whole error line.
 */
static const request_class_t filtering_class = {REQUEST_RECEIVE, "receive", NULL, message_describe};
static const request_class_t filtered_class = {REQUEST_RECEIVE, "", NULL, NULL};

static void run_filter(comm_request_t *request)
{
    char line[ERROR_LINE_MAX];
    comm_info_t info;

    line[0] = '\0';
    if (request->status != COMM_OK)
        snprintf(line, sizeof line, "%s", request_cause(request));
    entry_fill_info(&info, request->source, request->status, request->tag, request->length);
    request->message.filter(&info, line, sizeof line, request->owner);
    request->type = &filtered_class;
    request->on_end = NULL; /* or request_fail would end it a second time */
    request->source = info.source;
    request->tag = info.tag;
    request->length = info.length;
    if (info.status >= COMM_OK)
        request->status = COMM_OK;
    else
        request_fail(request, info.status, "%.*s", (int)sizeof line - 1, line);
}

comm_status_t comm_request_filter(comm_request_t *request, comm_filter_fn filter, void *arg)
{
    if (!request || !filter)
        return entry_null(__func__, request ? "filter" : "request");
    comm_context_t *context = context_of(request_engine(request));
    const comm_status_t status = context_enter(context, __func__);
    if (status != COMM_OK)
        return status;
    if (request->type != &message_receive_class || request->on_end)
        return entry_leave(context, __func__,
                           error_set(COMM_ERR_UNSUPPORTED, "the request is not from comm_irecv, or has a filter"));
    request->type = &filtering_class;
    request->message.filter = filter;
    request->owner = arg;
    if (request->status == COMM_PENDING)
        request->on_end = run_filter;
    else
        run_filter(request);
    return entry_leave(context, __func__, COMM_OK);
}

comm_status_t comm_cancel(comm_request_t *request)
{
    if (!request)
        return entry_null(__func__, "request");
    comm_context_t *context = context_of(request_engine(request));
    comm_status_t status = context_enter(context, __func__);
    if (status != COMM_OK)
        return status;
    if (request->type == &filtered_class || request->type == &filtering_class)
        status = error_set(COMM_ERR_UNSUPPORTED, "the wait for a reply cannot be canceled");
    else if (!request->type->cancel)
        status = error_set(COMM_ERR_UNSUPPORTED, "%s cannot be canceled", request->type->name);
    else if (request->status == COMM_PENDING)
        request->type->cancel(request);
    /* A program may poll by posting a receive, cancelling it and completing it, and the other two make no progress. */
    if (status == COMM_OK)
        context_progress(context);
    sleep_wake_ready(context);
    return entry_leave(context, __func__, status);
}
