/* The public calls for accesses in any layout, accumulates, flushes and locks. */
#include "proto/rma/access.h"

#include <stdio.h>

#include "core/api/rma/rma.h"
#include "inspect/capture.h"
#include "proto/memory/data.h"
#include "proto/rma/flush.h"
#include "proto/rma/lock.h"

/* Whether the action has the data that it needs, and no other. */
static inline bool has_its_data(const comm_access_t *access)
{
    const size_t operand = access->operand.length, result = access->result.length;

    if (access->action == COMM_GET || access->action == COMM_FETCH)
        return !operand;
    return !result || (result == operand && access->action != COMM_PUT);
}

static inline bool is_buffer(const comm_data_t *data)
{
    return !data->packer && (data->base || !data->length) && data->length <= PTRDIFF_MAX;
}

static comm_status_t check_data(const comm_access_t *access)
{
    if (access->reserved[0] | access->reserved[1] | access->reserved[2])
        return error_set(COMM_ERR_INVALID, "`reserved` is not zero");
    if (!has_its_data(access))
        return error_set(COMM_ERR_INVALID, "an operand of %zu bytes and a result of %zu do not suit the action",
                         access->operand.length, access->result.length);
    if (!is_buffer(&access->operand) && data_check(&access->operand, true, false) != COMM_OK)
        return COMM_ERR_INVALID;
    return is_buffer(&access->result) ? COMM_OK : data_check(&access->result, false, true);
}

/* Leaves an access to comm_flush, unless it has ended already. */
static comm_status_t leave_to_flush(comm_context_t *context, const comm_key_t *key, comm_request_t *request)
{
    if (request->status != COMM_PENDING) {
        const comm_status_t status = entry_report(request, NULL);
        entry_abandon(context, request, &request);
        return status;
    }
    flush_adopt(&context->engine.rma, key, request);
    if (!list_empty(&context->engine.loop.tasks))
        context_progress(context);
    context_leave(context);
    return COMM_OK;
}

/* What the profile calls it. */
static const char *name_of(const comm_access_t *access)
{
    if (access->action == COMM_PUT || access->action == COMM_GET)
        return access->action == COMM_PUT ? "access: put" : "access: get";
    if (access->action == COMM_COMPARE_SWAP)
        return "access: compare and swap";
    return access->result.length ? "access: fetch" : "access: accumulate";
}

static NOINLINE comm_status_t access_slowly(const char *name, comm_context_t *context, const comm_key_t *key,
                                            const comm_access_t *access, bool blocking, comm_request_t **handle)
{
    comm_request_t own, *request;

    if (!key || !access)
        return entry_null(name, key ? "access" : "key");
    comm_status_t status = check_data(access);
    if (status != COMM_OK)
        return error_prefix(status, name);
    OBSERVE(context, name_of(access), MAX(access->operand.length, access->result.length));
    status = entry_begin(context, name, blocking ? NULL : &request, &own, &request);
    if (status != COMM_OK)
        return status;
    rma_t *rma = &context->engine.rma;
    status = access_check(rma, access);
    if (status != COMM_OK) {
        entry_abandon(context, request, blocking ? NULL : &request);
        return error_prefix(status, name);
    }
    rma_observe(context, key, access->operand.length, access->result.length);
    access_start(rma, request, key, access);
    return blocking || handle ? entry_end(context, request, handle, NULL) : leave_to_flush(context, key, request);
}

static ALWAYS_INLINE bool access_quickly(comm_context_t *context, const comm_key_t *key, const comm_access_t *access)
{
    if (UNLIKELY(!context || !key || !access || access->action < COMM_ACCUMULATE || observe_record(context) ||
                 access->block_count | access->reserved[0] | access->reserved[1] | access->reserved[2] |
                     (uintptr_t)access->operand.packer | (uintptr_t)access->result.packer ||
                 context_enter(context, "comm_access") != COMM_OK))
        return false;
    rma_count_access(context);
    const bool done = access_try(&context->engine.rma, key, access);
    context_leave(context);
    return done;
}

comm_status_t comm_access(comm_context_t *context, const comm_key_t *key, const comm_access_t *access)
{
    return access_quickly(context, key, access) ? COMM_OK : access_slowly(__func__, context, key, access, true, NULL);
}

comm_status_t comm_iaccess(comm_context_t *context, const comm_key_t *key, const comm_access_t *access,
                           comm_request_t **request)
{
    if (!request && access_quickly(context, key, access))
        return COMM_OK;
    return access_slowly(__func__, context, key, access, false, request);
}

typedef struct {
    rma_t *rma;
    const comm_key_t *key;
    uint64_t mark;
} flush_t;

static bool is_flushed(waiter_t *waiter)
{
    flush_t *flush = waiter->arg;

    return flush_is_over(flush->rma, flush->key, &flush->mark);
}

static void describe_flush(const waiter_t *waiter, char *text, size_t capacity)
{
    const flush_t *flush = waiter->arg;

    snprintf(text, capacity, "a flush of the accesses to world rank %d", region_key_read(flush->key).rank);
}

static void capture_flush(const waiter_t *waiter, snapshot_t *snapshot)
{
    const flush_t *flush = waiter->arg;
    const region_key_t key = region_key_read(flush->key);

    capture_owner(snapshot, key.job == flush->rma->env->self.job ? key.rank : COMM_NO_RANK);
}

static comm_status_t enter_with_key(comm_context_t *context, const comm_key_t *key, const char *name)
{
    return key ? entry_lock(context, name) : entry_null(name, "key");
}

comm_status_t comm_flush(comm_context_t *context, const comm_key_t *key)
{
    OBSERVE(context, __func__, 0);
    const comm_status_t status = enter_with_key(context, key, __func__);

    if (status != COMM_OK)
        return status;
    flush_t flush = {.rma = &context->engine.rma, .key = key};
    if (!flush_is_over(flush.rma, key, &flush.mark))
        wait_until(
            context,
            &(waiter_t){.ready = is_flushed, .describe = describe_flush, .capture = capture_flush, .arg = &flush}, -1);
    return entry_leave(context, __func__, flush_outcome(flush.rma, key));
}

comm_status_t comm_lock(comm_context_t *context, const comm_key_t *key, comm_lock_t mode)
{
    comm_request_t request;

    if ((unsigned)mode > COMM_LOCK_EXCLUSIVE)
        return error_set(COMM_ERR_INVALID, "%s: %d is not a comm_lock_t", __func__, (int)mode);
    OBSERVE(context, __func__, 0);
    const comm_status_t status = enter_with_key(context, key, __func__);
    if (status != COMM_OK)
        return status;
    rma_count_access(context);
    if (lock_try(&context->engine.rma, key, mode == COMM_LOCK_EXCLUSIVE))
        return entry_leave(context, __func__, COMM_OK);
    rma_await_route(context, key);
    request_init(&request, &context->engine.requests);
    lock_start(&context->engine.rma, &request, key, mode == COMM_LOCK_EXCLUSIVE);
    return entry_end(context, &request, NULL, NULL);
}

comm_status_t comm_unlock(comm_context_t *context, const comm_key_t *key)
{
    comm_status_t status = enter_with_key(context, key, __func__);

    if (status != COMM_OK)
        return status;
    status = lock_give_back(&context->engine.rma, key);
    /* A release that could not be written at once must not wait for the program's next call. */
    if (status == COMM_OK && !list_empty(&context->engine.loop.tasks))
        context_progress(context);
    return entry_leave(context, __func__, status);
}
