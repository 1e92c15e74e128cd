/* The public calls for messages in lists of buffers and in strided blocks. */
#include "proto/scatter.h"

#include <stdlib.h>

#include "core/api/message.h"
#include "core/progress/entry.h"

typedef struct {
    const char *name;
    comm_group_t *group;
    int rank;
    uint64_t tag;
    bool receiving;
    comm_request_t **handle;
    comm_info_t *info;
} call_t;

static void release_pooled(comm_request_t *request)
{
    pool_put(&context_of(request->engine)->attachments, request->owner);
}

static void release_allocated(comm_request_t *request)
{
    free(request->owner);
}

/* Copies the description, since the caller may free its own before the request ends. False when out of memory. */
static bool copy_description(comm_request_t *request, layout_t *data)
{
    const size_t size = scatter_size(data);
    const bool pooled = size <= ATTACHMENT_SIZE;

    request->owner = pooled ? pool_get(&context_of(request->engine)->attachments) : malloc(size);
    if (!request->owner)
        return false;
    request->on_end = pooled ? release_pooled : release_allocated;
    *data = scatter_copy(data, request->owner);
    return true;
}

/* `described` is the outcome of making `data`. */
static comm_status_t transfer(const call_t *call, comm_status_t described, layout_t *data)
{
    comm_request_t own;
    comm_request_t *request;

    if (described != COMM_OK)
        return error_set(described, "%s: %s", call->name, comm_last_error());
    const comm_status_t status = message_begin(call->name, call->group, call->rank, call->tag, *data, call->receiving,
                                               call->handle, &own, &request);
    if (status != COMM_OK)
        return status;
    comm_context_t *context = context_of(request->engine);
    if (call->handle && data->ops && call->rank != COMM_NO_RANK && !copy_description(request, data)) {
        entry_abandon(context, request, call->handle);
        return error_set(COMM_ERR_NO_MEMORY, "%s: out of memory for a copy of the description", call->name);
    }
    if (call->receiving)
        message_start_receive(request, call->group, call->rank, call->tag, message_mask_of(call->tag), *data);
    else
        message_start_send(request, call->group, SPACE_USER, call->rank, call->tag, *data);
    return entry_end(context, request, call->handle, call->info);
}

static comm_status_t transfer_list(call_t call, const comm_buffer_t *list, size_t count)
{
    scatter_t scatter;
    layout_t data;

    return transfer(&call, scatter_list(&scatter, list, count, &data), &data);
}

static comm_status_t transfer_strided(call_t call, const comm_strided_t *blocks)
{
    scatter_t scatter;
    layout_t data;

    return transfer(&call, scatter_strided(&scatter, blocks, &data), &data);
}

comm_status_t comm_send_list(comm_group_t *group, int dest, uint64_t tag, const comm_buffer_t *list, size_t count)
{
    return transfer_list((call_t){__func__, group, dest, tag, false, NULL, NULL}, list, count);
}

comm_status_t comm_isend_list(comm_group_t *group, int dest, uint64_t tag, const comm_buffer_t *list, size_t count,
                              comm_request_t **request)
{
    return request ? transfer_list((call_t){__func__, group, dest, tag, false, request, NULL}, list, count)
                   : entry_null(__func__, "request");
}

comm_status_t comm_recv_list(comm_group_t *group, int source, uint64_t tag, const comm_buffer_t *list, size_t count,
                             comm_info_t *info)
{
    return transfer_list((call_t){__func__, group, source, tag, true, NULL, info}, list, count);
}

comm_status_t comm_irecv_list(comm_group_t *group, int source, uint64_t tag, const comm_buffer_t *list, size_t count,
                              comm_request_t **request)
{
    return request ? transfer_list((call_t){__func__, group, source, tag, true, request, NULL}, list, count)
                   : entry_null(__func__, "request");
}

comm_status_t comm_send_strided(comm_group_t *group, int dest, uint64_t tag, const comm_strided_t *blocks)
{
    return transfer_strided((call_t){__func__, group, dest, tag, false, NULL, NULL}, blocks);
}

comm_status_t comm_isend_strided(comm_group_t *group, int dest, uint64_t tag, const comm_strided_t *blocks,
                                 comm_request_t **request)
{
    return request ? transfer_strided((call_t){__func__, group, dest, tag, false, request, NULL}, blocks)
                   : entry_null(__func__, "request");
}

comm_status_t comm_recv_strided(comm_group_t *group, int source, uint64_t tag, const comm_strided_t *blocks,
                                comm_info_t *info)
{
    return transfer_strided((call_t){__func__, group, source, tag, true, NULL, info}, blocks);
}

comm_status_t comm_irecv_strided(comm_group_t *group, int source, uint64_t tag, const comm_strided_t *blocks,
                                 comm_request_t **request)
{
    return request ? transfer_strided((call_t){__func__, group, source, tag, true, request, NULL}, blocks)
                   : entry_null(__func__, "request");
}
