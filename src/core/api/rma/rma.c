/* The public calls for put, get and atomics. */
#include "core/api/rma/rma.h"

#include "proto/rma/route.h"

/* A nonblocking copy to or from mapped memory is done within its call up to this length. It ends sooner than the
 * service thread would start it, and the data is still in this core's cache. */
#define COPY_AT_ONCE (4 * MIB)

static NOINLINE comm_status_t access_slowly(const char *name, comm_context_t *context, const comm_key_t *key,
                                            const rma_call_t *call, comm_request_t **handle)
{
    const region_key_t read = region_key_read(key);
    comm_request_t own, *request;

    if (!rma_aligned(&call->access, &read) && rma_in_bounds(&call->access, &read) &&
        read.check == region_key_check(&read))
        return error_set(COMM_ERR_INVALID, "%s: the word at offset %zu is not aligned to 8 bytes at its owner", name,
                         (size_t)call->access.word);
    OBSERVE(context, name, call->access.length);
    const comm_status_t status = entry_begin(context, name, handle, &own, &request);
    if (status != COMM_OK)
        return status;
    const size_t word = call->access.atomic != RMA_NO_ATOMIC ? sizeof(uint64_t) : 0;
    if (rma_is_get(&call->access))
        rma_observe(context, key, 0, call->access.length);
    else
        rma_observe(context, key, call->access.length + word, call->previous ? word : 0);
    rma_start(&request_engine(request)->rma, request, key, call);
    const size_t length = call->access.length <= COPY_AT_ONCE ? call->access.length : 0;
    for (size_t done = 0; done < length && request->status == COMM_PENDING && rma_is_direct(request);
         done += RMA_CHUNK) {
        context_leave(context); /* gives other threads a turn between chunks */
        context_enter(context, name);
        context_progress(context);
    }
    return entry_end(context, request, handle, NULL);
}

static ALWAYS_INLINE comm_status_t access_region(const char *name, comm_context_t *context, const comm_key_t *key,
                                                 rma_call_t call, comm_request_t **handle)
{
    if (UNLIKELY(!key || (!call.buffer && call.access.length)))
        return entry_null(name, key ? "buffer" : "key");
    const comm_status_t status = entry_lock(context, name);
    if (UNLIKELY(status != COMM_OK))
        return status;
    engine_t *engine = &context->engine;
    rma_count_access(context);
    const route_t *route =
        !observe_record(context) && (!handle || engine->requests.pool.free) ? rma_try(&engine->rma, key, &call) : NULL;
    if (UNLIKELY(!route)) {
        /* Copied field by field: taking the address of `call` would keep it out of registers on the fast path too. */
        const rma_request_t *access = &call.access;
        const rma_call_t copy = {{access->offset, access->length, access->word, access->operand, access->expected,
                                  access->atomic, access->needs},
                                 call.buffer,
                                 call.previous};
        context_leave(context);
        return access_slowly(name, context, key, &copy, handle);
    }
    if (handle) {
        *handle = pool_get(&engine->requests.pool);
        request_init(*handle, &engine->requests);
        rma_begin(*handle, &engine->env, &route->key, &call.access);
        (*handle)->status = COMM_OK;
    }
    context_leave(context);
    return COMM_OK;
}

static inline rma_call_t copy_call(unsigned needs, size_t offset, const void *buffer, size_t length)
{
    return (rma_call_t){.access = {.offset = offset, .length = length, .atomic = RMA_NO_ATOMIC, .needs = needs},
                        .buffer = (void *)buffer};
}

static ALWAYS_INLINE comm_status_t access_with_atomic(const char *name, comm_context_t *context, const comm_key_t *key,
                                                      rma_call_t call, size_t word, comm_atomic_t op, uint64_t operand,
                                                      comm_request_t **handle)
{
    if (UNLIKELY((unsigned)op > COMM_ATOMIC_SWAP))
        return error_set(COMM_ERR_INVALID, "%s: %d is not a comm_atomic_t", name, (int)op);
    call.access.word = word;
    call.access.atomic = op;
    call.access.operand = operand;
    return access_region(name, context, key, call, handle);
}

static inline rma_call_t word_call(uint64_t *previous)
{
    return (rma_call_t){.access.needs = COMM_ACCESS_WRITE | (previous ? COMM_ACCESS_READ : 0), .previous = previous};
}

static inline rma_call_t swap_call(size_t word, uint64_t expected, uint64_t desired, uint64_t *previous)
{
    rma_call_t call = word_call(previous);

    call.access.word = word;
    call.access.atomic = RMA_COMPARE_SWAP;
    call.access.expected = expected;
    call.access.operand = desired;
    return call;
}

comm_status_t comm_put(comm_context_t *context, const comm_key_t *key, size_t offset, const void *buffer, size_t length)
{
    return access_region(__func__, context, key, copy_call(COMM_ACCESS_WRITE, offset, buffer, length), NULL);
}

comm_status_t comm_iput(comm_context_t *context, const comm_key_t *key, size_t offset, const void *buffer,
                        size_t length, comm_request_t **request)
{
    return request
               ? access_region(__func__, context, key, copy_call(COMM_ACCESS_WRITE, offset, buffer, length), request)
               : entry_null(__func__, "request");
}

comm_status_t comm_get(comm_context_t *context, const comm_key_t *key, size_t offset, void *buffer, size_t length)
{
    return access_region(__func__, context, key, copy_call(COMM_ACCESS_READ, offset, buffer, length), NULL);
}

comm_status_t comm_iget(comm_context_t *context, const comm_key_t *key, size_t offset, void *buffer, size_t length,
                        comm_request_t **request)
{
    return request ? access_region(__func__, context, key, copy_call(COMM_ACCESS_READ, offset, buffer, length), request)
                   : entry_null(__func__, "request");
}

comm_status_t comm_atomic(comm_context_t *context, const comm_key_t *key, size_t offset, comm_atomic_t op,
                          uint64_t operand, uint64_t *previous)
{
    return access_with_atomic(__func__, context, key, word_call(previous), offset, op, operand, NULL);
}

comm_status_t comm_iatomic(comm_context_t *context, const comm_key_t *key, size_t offset, comm_atomic_t op,
                           uint64_t operand, uint64_t *previous, comm_request_t **request)
{
    return request ? access_with_atomic(__func__, context, key, word_call(previous), offset, op, operand, request)
                   : entry_null(__func__, "request");
}

comm_status_t comm_compare_swap(comm_context_t *context, const comm_key_t *key, size_t offset, uint64_t expected,
                                uint64_t desired, uint64_t *previous)
{
    return access_region(__func__, context, key, swap_call(offset, expected, desired, previous), NULL);
}

comm_status_t comm_icompare_swap(comm_context_t *context, const comm_key_t *key, size_t offset, uint64_t expected,
                                 uint64_t desired, uint64_t *previous, comm_request_t **request)
{
    return request ? access_region(__func__, context, key, swap_call(offset, expected, desired, previous), request)
                   : entry_null(__func__, "request");
}

comm_status_t comm_put_signal(comm_context_t *context, const comm_key_t *key, size_t offset, const void *buffer,
                              size_t length, size_t signal_offset, comm_atomic_t op, uint64_t operand)
{
    return access_with_atomic(__func__, context, key, copy_call(COMM_ACCESS_WRITE, offset, buffer, length),
                              signal_offset, op, operand, NULL);
}

comm_status_t comm_iput_signal(comm_context_t *context, const comm_key_t *key, size_t offset, const void *buffer,
                               size_t length, size_t signal_offset, comm_atomic_t op, uint64_t operand,
                               comm_request_t **request)
{
    return request ? access_with_atomic(__func__, context, key, copy_call(COMM_ACCESS_WRITE, offset, buffer, length),
                                        signal_offset, op, operand, request)
                   : entry_null(__func__, "request");
}
