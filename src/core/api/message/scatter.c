/* The public calls for messages in lists of buffers and in strided blocks. */
#include "proto/memory/scatter.h"

#include "core/api/message/message.h"
#include "core/progress/entry.h"

static comm_status_t transfer_list(message_call_t call, const comm_buffer_t *list, size_t count)
{
    scatter_t scatter;
    layout_t data;
    const comm_status_t status = scatter_list(&scatter, list, count, &data);

    return status == COMM_OK ? message_call(&call, data) : error_prefix(status, call.name);
}

static comm_status_t transfer_strided(message_call_t call, const comm_strided_t *blocks)
{
    scatter_t scatter;
    layout_t data;
    const comm_status_t status = scatter_strided(&scatter, blocks, &data);

    return status == COMM_OK ? message_call(&call, data) : error_prefix(status, call.name);
}

comm_status_t comm_send_list(comm_group_t *group, int dest, uint64_t tag, const comm_buffer_t *list, size_t count)
{
    return transfer_list((message_call_t){__func__, CALL_SEND, group, dest, tag, .handle = NULL}, list, count);
}

comm_status_t comm_isend_list(comm_group_t *group, int dest, uint64_t tag, const comm_buffer_t *list, size_t count,
                              comm_request_t **request)
{
    return request
               ? transfer_list((message_call_t){__func__, CALL_SEND, group, dest, tag, .handle = request}, list, count)
               : entry_null(__func__, "request");
}

comm_status_t comm_recv_list(comm_group_t *group, int source, uint64_t tag, const comm_buffer_t *list, size_t count,
                             comm_info_t *info)
{
    return transfer_list((message_call_t){__func__, CALL_RECEIVE, group, source, tag, .info = info}, list, count);
}

comm_status_t comm_irecv_list(comm_group_t *group, int source, uint64_t tag, const comm_buffer_t *list, size_t count,
                              comm_request_t **request)
{
    return request ? transfer_list((message_call_t){__func__, CALL_RECEIVE, group, source, tag, .handle = request},
                                   list, count)
                   : entry_null(__func__, "request");
}

comm_status_t comm_send_strided(comm_group_t *group, int dest, uint64_t tag, const comm_strided_t *blocks)
{
    return transfer_strided((message_call_t){__func__, CALL_SEND, group, dest, tag, .handle = NULL}, blocks);
}

comm_status_t comm_isend_strided(comm_group_t *group, int dest, uint64_t tag, const comm_strided_t *blocks,
                                 comm_request_t **request)
{
    return request
               ? transfer_strided((message_call_t){__func__, CALL_SEND, group, dest, tag, .handle = request}, blocks)
               : entry_null(__func__, "request");
}

comm_status_t comm_recv_strided(comm_group_t *group, int source, uint64_t tag, const comm_strided_t *blocks,
                                comm_info_t *info)
{
    return transfer_strided((message_call_t){__func__, CALL_RECEIVE, group, source, tag, .info = info}, blocks);
}

comm_status_t comm_irecv_strided(comm_group_t *group, int source, uint64_t tag, const comm_strided_t *blocks,
                                 comm_request_t **request)
{
    return request ? transfer_strided((message_call_t){__func__, CALL_RECEIVE, group, source, tag, .handle = request},
                                      blocks)
                   : entry_null(__func__, "request");
}
