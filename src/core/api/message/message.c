/* The public calls for tagged messages. */
#include "core/api/message/message.h"

#include <stdlib.h>

#include "base/system.h"
#include "proto/memory/data.h"
#include "proto/memory/scatter.h"
#include "proto/tag/direct.h"

static inline bool is_member(const comm_group_t *group, int rank)
{
    return (unsigned)rank < (unsigned)group->size;
}

static comm_status_t check(const char *call, const comm_group_t *group, int rank, uint64_t tag, const void *buffer,
                           size_t length, bool receiving)
{
    if (tag == COMM_ANY_TAG && !receiving)
        return error_set(COMM_ERR_INVALID, "%s: COMM_ANY_TAG is reserved for receives", call);
    if (!group)
        return entry_null(call, "group");
    if (!is_member(group, rank) && rank != COMM_NO_RANK && !(receiving && rank == COMM_ANY_SOURCE))
        return entry_no_rank(call, group, rank);
    if (!buffer && length)
        return error_set(COMM_ERR_INVALID, "%s: the buffer of %zu bytes is NULL", call, length);
    if (length > PTRDIFF_MAX && !receiving)
        return error_set(COMM_ERR_INVALID, "%s: no buffer has %zu bytes; was the length negative?", call, length);
    return COMM_OK;
}

comm_status_t message_check(const message_call_t *call, layout_t data)
{
    const comm_status_t status =
        check(call->name, call->group, call->rank, call->tag, data.base, data.length, call->op == CALL_RECEIVE);

    if (status == COMM_OK && call->mask && *call->mask == TAG_EXACT && call->tag == COMM_ANY_TAG)
        return error_set(COMM_ERR_INVALID, "%s: no message has the tag COMM_ANY_TAG; a mask of 0 takes any",
                         call->name);
    return status;
}

static void start_send(comm_request_t *request, comm_group_t *group, message_op_t op, int dest, uint64_t tag,
                       layout_t data, bool blocking)
{
    const unsigned manner = op == CALL_SEND_SYNCHRONOUS ? MESSAGE_SYNCHRONOUS : MESSAGE_PATIENT;

    if (dest == COMM_NO_RANK)
        message_end_at_once(request, &message_send_class, dest, tag, 0);
    else
        message_send_with(request, group, op == CALL_SEND_ACTIVE ? SPACE_ACTIVE : SPACE_USER, dest, tag, data,
                          blocking ? manner : manner | MESSAGE_NONBLOCKING);
}

static inline void start_receive(comm_request_t *request, comm_group_t *group, int source, uint64_t tag, uint64_t mask,
                                 layout_t data, bool blocking, bool resumable)
{
    message_poll_before_wildcard(group, source);
    if (source == COMM_NO_RANK) {
        message_end_at_once(request, &message_receive_class, source, tag, 0);
        return;
    }
    message_prepare_receive(request, group, SPACE_USER, source, tag, data, message_patience(source, blocking));
    if (resumable)
        request->type = &message_resumable_class;
    message_start_receive(request, mask);
}

static void note(const comm_group_t *group, recent_kind_t kind, int rank, uint64_t tag)
{
    if (rank != COMM_NO_RANK)
        recent_note(&group->engine->requests.recent, kind, group, rank, tag);
}

static void release_pooled(comm_request_t *request)
{
    pool_put(&context_of(request_engine(request))->attachments, request->owner);
}

static void release_allocated(comm_request_t *request)
{
    free(request->owner);
}

/* Copies the description, since the caller may free its own before the request ends. False when out of memory. */
static bool copy_description(comm_request_t *request, layout_t *data)
{
    if (data->ops == &data_layout_ops) {
        request->message.description = *(const comm_data_t *)data->base;
        data->base = &request->message.description;
        return true;
    }
    const size_t size = scatter_size(data);
    const bool pooled = size <= ATTACHMENT_SIZE;

    request->owner = pooled ? pool_get(&context_of(request_engine(request))->attachments) : malloc(size);
    if (!request->owner)
        return false;
    request->on_end = pooled ? release_pooled : release_allocated;
    *data = scatter_copy(data, request->owner);
    return true;
}

static bool has_arrived(comm_status_t status)
{
    return status == COMM_OK || status == COMM_ERR_TRUNCATED;
}

NOINLINE comm_status_t message_call(const message_call_t *call, layout_t data)
{
    comm_group_t *group = call->group;
    comm_request_t own, *request;
    comm_status_t status = message_check(call, data);

    if (status != COMM_OK)
        return status;
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the check refuses a NULL group */
    comm_context_t *context = context_of(group->engine);
    OBSERVE(context, call->name, call->rank == COMM_NO_RANK ? 0 : data.length);
    status = entry_begin(context, call->name, call->handle, &own, &request);
    if (status != COMM_OK)
        return status;
    if (data.ops && call->handle && call->rank != COMM_NO_RANK && !copy_description(request, &data)) {
        entry_abandon(context, request, call->handle);
        return error_set(COMM_ERR_NO_MEMORY, "%s: out of memory for a copy of the description", call->name);
    }
    note(group, call->op == CALL_RECEIVE ? RECENT_RECEIVE : RECENT_SEND, call->rank, call->tag);
    if (call->op == CALL_RECEIVE)
        start_receive(request, group, call->rank, call->tag, message_call_mask(call), data, !call->handle,
                      call->resumable);
    else
        start_send(request, group, call->op, call->rank, call->tag, data, !call->handle);
    if (call->op == CALL_SEND_BEGIN && request->status == COMM_OK) {
        entry_abandon(context, request, call->handle);
        return COMM_OK;
    }
    status = entry_end(context, request, call->handle, call->info);
    if (UNLIKELY(observed.context) && !call->handle)
        observe_length(&observed, has_arrived(status) ? MIN(own.length, data.length) : 0);
    else if (UNLIKELY(observed.context) && call->op == CALL_RECEIVE)
        return observe_posted(&observed, status, call->handle);
    return call->op == CALL_SEND_BEGIN ? COMM_PENDING : status;
}

/*
 * The commonest calls try the direct path twice. The `first` try is for a message that fits one cache line. It is
 * inlined and calls nothing, so it saves no registers. The second, out of line, takes any length.
 */

static ALWAYS_INLINE bool is_plain(const comm_group_t *group, int rank, const void *buffer, size_t length, bool first)
{
    return group && is_member(group, rank) && (buffer || (!first && !length));
}

static ALWAYS_INLINE bool enter_direct(const comm_group_t *group, int rank, const void *buffer, size_t length,
                                       bool first)
{
    return LIKELY(is_plain(group, rank, buffer, length, first)) &&
           context_enter_direct(context_of(group->engine), !first);
}

static ALWAYS_INLINE bool try_send(comm_group_t *group, int dest, uint64_t tag, const void *buffer, size_t length,
                                   comm_request_t **handle, bool first)
{
    if (UNLIKELY((first && length > DIRECT_LINE) || tag == COMM_ANY_TAG ||
                 !enter_direct(group, dest, buffer, length, first)))
        return false;
    engine_t *engine = group->engine;
    recent_draft(&engine->requests.recent, RECENT_SEND, group, dest, tag);
    const shm_channel_t *ring =
        !handle || engine->requests.pool.free ? direct_write(group, dest, tag, buffer, length) : NULL;
    if (LIKELY(ring)) {
        if (handle) {
            comm_request_t *done = pool_take(&engine->requests.pool);
            request_init(done, &engine->requests);
            message_end_at_once(done, &message_send_class, dest, tag, length);
            *handle = done;
        }
        recent_commit(&engine->requests.recent);
        shm_wake(ring);
    }
    lock_release_biased(&context_of(engine)->lock);
    return ring != NULL;
}

/*
 * While calls are recorded every first try fails. The second keeps that work off the way from a rank's receive to its
 * next send: a send is recorded once it has left, and a receive while it waits and after the next call.
 */

static ALWAYS_INLINE record_t *record_of(const comm_group_t *group)
{
    return group ? observe_record(context_of(group->engine)) : NULL;
}

static NOINLINE void observe_send(const char *name, comm_group_t *group, int dest, uint64_t tag, size_t length)
{
    record_t *record = observe_lock(context_of(group->engine));

    if (!record)
        return;
    record_short_send(record, name, group, dest, tag, length);
    context_leave(context_of(group->engine));
}

static NOINLINE comm_status_t send_timed(const message_call_t *call, const void *buffer, size_t length)
{
    OBSERVE(context_of(call->group->engine), call->name, length);

    if (!try_send(call->group, call->rank, call->tag, buffer, length, call->op == CALL_SEND ? call->handle : NULL,
                  false))
        return message_call(call, layout_of(buffer, length));
    observe_send(call->name, call->group, call->rank, call->tag, length);
    return COMM_OK;
}

static ALWAYS_INLINE comm_status_t send_second(const char *name, message_op_t op, comm_group_t *group, int dest,
                                               uint64_t tag, const void *buffer, size_t length, comm_request_t **handle)
{
    const record_t *record = record_of(group);

    if (UNLIKELY(record) && record_wants_time(record, length) && is_member(group, dest))
        return send_timed(&(message_call_t){name, op, group, dest, tag, .handle = handle}, buffer, length);
    if (!try_send(group, dest, tag, buffer, length, op == CALL_SEND ? handle : NULL, false))
        return message_call(&(message_call_t){name, op, group, dest, tag, .handle = handle}, layout_of(buffer, length));
    if (UNLIKELY(record))
        observe_send(name, group, dest, tag, length);
    return COMM_OK;
}

static NOINLINE comm_status_t send_any(comm_group_t *group, int dest, uint64_t tag, const void *buffer, size_t length,
                                       comm_request_t **handle)
{
    return send_second(handle ? "comm_isend" : "comm_send", CALL_SEND, group, dest, tag, buffer, length, handle);
}

comm_status_t comm_send(comm_group_t *group, int dest, uint64_t tag, const void *buffer, size_t length)
{
    if (LIKELY(try_send(group, dest, tag, buffer, length, NULL, true)))
        return COMM_OK;
    return send_any(group, dest, tag, buffer, length, NULL);
}

static NOINLINE int send_any_or(comm_group_t *group, int dest, uint64_t tag, const void *buffer, size_t length,
                                comm_failure_fn failed)
{
    const comm_status_t status = send_any(group, dest, tag, buffer, length, NULL);

    return LIKELY(status == COMM_OK) ? 0 : failed(status, group, dest);
}

int comm_send_or(comm_group_t *group, int dest, uint64_t tag, const void *buffer, size_t length, comm_failure_fn failed)
{
    if (LIKELY(try_send(group, dest, tag, buffer, length, NULL, true)))
        return 0;
    return send_any_or(group, dest, tag, buffer, length, failed);
}

comm_status_t comm_isend(comm_group_t *group, int dest, uint64_t tag, const void *buffer, size_t length,
                         comm_request_t **request)
{
    if (UNLIKELY(!request))
        return entry_null("comm_isend", "request");
    if (LIKELY(try_send(group, dest, tag, buffer, length, request, true)))
        return COMM_OK;
    return send_any(group, dest, tag, buffer, length, request);
}

static NOINLINE comm_status_t begin_any(comm_group_t *group, int dest, uint64_t tag, const void *buffer, size_t length,
                                        comm_request_t **handle)
{
    return send_second("comm_send_begin", CALL_SEND_BEGIN, group, dest, tag, buffer, length, handle);
}

comm_status_t comm_send_begin(comm_group_t *group, int dest, uint64_t tag, const void *buffer, size_t length,
                              comm_request_t **request)
{
    if (UNLIKELY(!request))
        return entry_null("comm_send_begin", "request");
    if (LIKELY(try_send(group, dest, tag, buffer, length, NULL, true)))
        return COMM_OK;
    return begin_any(group, dest, tag, buffer, length, request);
}

static ALWAYS_INLINE bool try_receive(comm_group_t *group, int source, uint64_t tag, void *buffer, size_t capacity,
                                      comm_info_t *info, bool first)
{
    size_t length;

    if (UNLIKELY((first && capacity > DIRECT_LINE) || !enter_direct(group, source, buffer, capacity, first)))
        return false;
    comm_context_t *context = context_of(group->engine);
    recent_draft(&context->engine.requests.recent, RECENT_RECEIVE, group, source, tag);
    const bool received = direct_receive(group, source, &tag, buffer, capacity, wait_direct_polls(context), &length);
    if (LIKELY(received))
        recent_commit(&context->engine.requests.recent);
    lock_release_biased(&context->lock);
    if (LIKELY(received))
        entry_fill_info(info, source, COMM_OK, tag, length);
    return received;
}

/* try_receive, with the lock held. A trace reads the clock instead of pausing, so that the time of a short message's
 * arrival costs no further reading. */
static ALWAYS_INLINE bool receive_recording(record_t *record, comm_group_t *group, int source, uint64_t tag,
                                            void *buffer, size_t capacity, comm_info_t *info)
{
    receipt_t *receipt = record_expect(record, "comm_recv", group, source, capacity);
    const bool timed = record->trace.events || (receipt->has_span && receipt->span.weight);
    unsigned polls = wait_direct_polls(context_of(group->engine));
    nanos_t now = record->trace.events && receipt->has_span ? receipt->span.began : 0;

    for (; timed && polls > 1 && direct_is_quiet(group, source); polls--)
        now = system_now();
    receipt->tag = tag;
    recent_draft(&group->engine->requests.recent, RECENT_RECEIVE, group, source, tag);
    if (!direct_receive(group, source, &receipt->tag, buffer, capacity, polls, &receipt->length))
        return false;
    receipt->at = timed && (!now || receipt->length > DIRECT_LINE) ? system_now() : now;
    receipt->due = true;
    recent_commit(&group->engine->requests.recent);
    entry_fill_info(info, source, COMM_OK, receipt->tag, receipt->length);
    return true;
}

static NOINLINE comm_status_t receive_observed(comm_group_t *group, int source, uint64_t tag, void *buffer,
                                               size_t capacity, comm_info_t *info)
{
    comm_context_t *context = context_of(group->engine);
    observed_t observed __attribute__((cleanup(observe_leave)));

    observed.context = NULL;
    if (enter_direct(group, source, buffer, capacity, false)) {
        record_t *record = observe_record(context);
        const bool received = record && receive_recording(record, group, source, tag, buffer, capacity, info);
        if (record && !received && record_carry_on(record, &observed.span))
            observed.context = context;
        lock_release_biased(&context->lock);
        if (received)
            return COMM_OK;
    }
    comm_info_t own = {0};
    comm_info_t *got = info ? info : &own;
    const comm_status_t status = message_call(
        &(message_call_t){"comm_recv", CALL_RECEIVE, group, source, tag, .info = got}, layout_of(buffer, capacity));
    observe_length(&observed, has_arrived(status) ? MIN(got->length, capacity) : 0);
    return status;
}

static NOINLINE comm_status_t receive_any(comm_group_t *group, int source, uint64_t tag, void *buffer, size_t capacity,
                                          comm_info_t *info)
{
    if (UNLIKELY(record_of(group)))
        return receive_observed(group, source, tag, buffer, capacity, info);
    if (try_receive(group, source, tag, buffer, capacity, info, false))
        return COMM_OK;
    return message_call(&(message_call_t){"comm_recv", CALL_RECEIVE, group, source, tag, .info = info},
                        layout_of(buffer, capacity));
}

comm_status_t comm_recv(comm_group_t *group, int source, uint64_t tag, void *buffer, size_t capacity, comm_info_t *info)
{
    if (LIKELY(try_receive(group, source, tag, buffer, capacity, info, true)))
        return COMM_OK;
    return receive_any(group, source, tag, buffer, capacity, info);
}

static NOINLINE int receive_any_or(comm_group_t *group, int source, uint64_t tag, void *buffer, size_t capacity,
                                   comm_failure_fn failed)
{
    const comm_status_t status = receive_any(group, source, tag, buffer, capacity, NULL);

    return LIKELY(status == COMM_OK) ? 0 : failed(status, group, source);
}

int comm_recv_or(comm_group_t *group, int source, uint64_t tag, void *buffer, size_t capacity, comm_failure_fn failed)
{
    if (LIKELY(try_receive(group, source, tag, buffer, capacity, NULL, true)))
        return 0;
    return receive_any_or(group, source, tag, buffer, capacity, failed);
}

/* Unlike the other direct paths this never makes progress, which the receive needs later anyway. Amid a row of receives
 * it would read the messages for the rest of them too soon, and have to copy those aside. */
static ALWAYS_INLINE bool try_post(comm_group_t *group, int source, uint64_t tag, void *buffer, size_t capacity,
                                   comm_request_t **handle, bool first)
{
    if (UNLIKELY(!is_plain(group, source, buffer, capacity, first) || (first && record_of(group)) ||
                 !lock_acquire_biased(&context_of(group->engine)->lock)))
        return false;
    engine_t *engine = group->engine;
    context_count_call(context_of(engine));
    const bool simple =
        engine->requests.pool.free && group_ready(group, source) && !group->matchers[SPACE_USER].unexpected.count;
    if (LIKELY(simple)) {
        comm_request_t *posted = pool_take(&engine->requests.pool);
        request_init(posted, &engine->requests);
        message_prepare_receive(posted, group, SPACE_USER, source, tag, layout_of(buffer, capacity), MESSAGE_PATIENT);
        message_post_receive(posted, message_mask_of(tag));
        recent_note(&engine->requests.recent, RECENT_RECEIVE, group, source, tag);
        *handle = posted;
    }
    lock_release_biased(&context_of(engine)->lock);
    return simple;
}

static NOINLINE comm_status_t post_any(comm_group_t *group, int source, uint64_t tag, void *buffer, size_t capacity,
                                       comm_request_t **handle)
{
    OBSERVE(group ? context_of(group->engine) : NULL, "comm_irecv", capacity);
    comm_status_t status = COMM_OK;

    if (!try_post(group, source, tag, buffer, capacity, handle, false))
        status = message_call(&(message_call_t){"comm_irecv", CALL_RECEIVE, group, source, tag, .handle = handle},
                              layout_of(buffer, capacity));
    return observe_posted(&observed, status, handle);
}

comm_status_t comm_irecv(comm_group_t *group, int source, uint64_t tag, void *buffer, size_t capacity,
                         comm_request_t **request)
{
    if (UNLIKELY(!request))
        return entry_null("comm_irecv", "request");
    if (LIKELY(try_post(group, source, tag, buffer, capacity, request, true)))
        return COMM_OK;
    return post_any(group, source, tag, buffer, capacity, request);
}

comm_status_t comm_recv_masked(comm_group_t *group, int source, uint64_t tag, uint64_t mask, void *buffer,
                               size_t capacity, comm_info_t *info)
{
    return message_call(&(message_call_t){__func__, CALL_RECEIVE, group, source, tag, &mask, .info = info},
                        layout_of(buffer, capacity));
}

comm_status_t comm_irecv_masked(comm_group_t *group, int source, uint64_t tag, uint64_t mask, void *buffer,
                                size_t capacity, comm_request_t **request)
{
    if (!request)
        return entry_null("comm_irecv_masked", "request");
    return message_call(&(message_call_t){__func__, CALL_RECEIVE, group, source, tag, &mask, .handle = request},
                        layout_of(buffer, capacity));
}

comm_status_t comm_sendrecv(comm_group_t *group, int dest, uint64_t send_tag, const void *in, size_t length, int source,
                            uint64_t recv_tag, void *out, size_t capacity, comm_info_t *info)
{
    comm_request_t sending, receiving;
    comm_status_t status = check(__func__, group, dest, send_tag, in, length, false);

    if (status == COMM_OK)
        status = check(__func__, group, source, recv_tag, out, capacity, true);
    if (status == COMM_OK && dest != COMM_NO_RANK && source != COMM_NO_RANK && length && capacity &&
        ((uintptr_t)in - (uintptr_t)out < capacity || (uintptr_t)out - (uintptr_t)in < length))
        status = error_set(COMM_ERR_INVALID, "%s: the two buffers overlap", __func__);
    if (status != COMM_OK)
        return status;
    comm_context_t *context = context_of(group->engine);
    OBSERVE(context, __func__, dest == COMM_NO_RANK ? 0 : length);
    if (try_send(group, dest, send_tag, in, length, NULL, false)) {
        if (UNLIKELY(observe_record(context)))
            observe_send(__func__, group, dest, send_tag, length);
        return receive_any(group, source, recv_tag, out, capacity, info);
    }
    status = context_enter(context, __func__);
    if (status != COMM_OK)
        return status;
    note(group, RECENT_SEND, dest, send_tag);
    note(group, RECENT_RECEIVE, source, recv_tag);
    request_init(&sending, &group->engine->requests);
    request_init(&receiving, &group->engine->requests);
    if (dest != COMM_NO_RANK && !observe_record(context) && direct_send(group, dest, send_tag, in, length))
        sending.status = COMM_OK;
    else
        start_send(&sending, group, CALL_SEND, dest, send_tag, layout_of(in, length), true);
    start_receive(&receiving, group, source, recv_tag, message_mask_of(recv_tag), layout_of(out, capacity), true,
                  false);
    if (sending.status == COMM_PENDING)
        wait_for_request(context, &sending);
    if (receiving.status == COMM_PENDING)
        wait_for_request(context, &receiving);
    status = entry_report(receiving.status == COMM_OK && sending.status != COMM_OK ? &sending : &receiving, info);
    context_leave(context);
    return status;
}

comm_status_t comm_set_orphan_policy(comm_context_t *context, comm_orphan_policy_t policy)
{
    if ((unsigned)policy > COMM_ORPHANS_STAY)
        return error_set(COMM_ERR_INVALID, "%s: there is no policy %d", __func__, (int)policy);
    const comm_status_t status = entry_lock(context, __func__);
    if (status != COMM_OK)
        return status;
    context->engine.requests.orphan_policy = policy;
    return entry_leave(context, __func__, COMM_OK);
}
