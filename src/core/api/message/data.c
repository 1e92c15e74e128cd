/* The public calls for messages of a comm_data_t. */
#include "proto/memory/data.h"

#include "core/api/message/message.h"

static comm_status_t transfer(const message_call_t *call, const comm_data_t *data)
{
    const comm_status_t status = data_check(data, call->op != CALL_RECEIVE, call->op == CALL_RECEIVE);

    return status == COMM_OK ? message_call(call, data_layout(data)) : error_prefix(status, call->name);
}

static comm_status_t send_in_mode(message_call_t call, const comm_data_t *data, comm_send_mode_t mode)
{
    if (mode == COMM_SEND_SYNCHRONOUS)
        call.op = CALL_SEND_SYNCHRONOUS;
    else if (mode != COMM_SEND_STANDARD)
        return error_set(COMM_ERR_INVALID, "%s: there is no send mode %d", call.name, (int)mode);
    return transfer(&call, data);
}

comm_status_t comm_send_data(comm_group_t *group, int dest, uint64_t tag, const comm_data_t *data,
                             comm_send_mode_t mode)
{
    return send_in_mode((message_call_t){__func__, CALL_SEND, group, dest, tag, .handle = NULL}, data, mode);
}

comm_status_t comm_isend_data(comm_group_t *group, int dest, uint64_t tag, const comm_data_t *data,
                              comm_send_mode_t mode, comm_request_t **request)
{
    return request
               ? send_in_mode((message_call_t){__func__, CALL_SEND, group, dest, tag, .handle = request}, data, mode)
               : entry_null(__func__, "request");
}

comm_status_t comm_recv_data(comm_group_t *group, int source, uint64_t tag, uint64_t mask, const comm_data_t *data,
                             comm_info_t *info)
{
    return transfer(&(message_call_t){__func__, CALL_RECEIVE, group, source, tag, &mask, .info = info}, data);
}

comm_status_t comm_irecv_data(comm_group_t *group, int source, uint64_t tag, uint64_t mask, const comm_data_t *data,
                              comm_request_t **request)
{
    return request
               ? transfer(&(message_call_t){__func__, CALL_RECEIVE, group, source, tag, &mask, .handle = request}, data)
               : entry_null(__func__, "request");
}

comm_status_t comm_irecv_resumable(comm_group_t *group, uint64_t tag, uint64_t mask, const comm_data_t *data,
                                   comm_request_t **request)
{
    const message_call_t call = {__func__,          CALL_RECEIVE,     group, COMM_ANY_SOURCE, tag, &mask,
                                 .handle = request, .resumable = true};

    return request ? transfer(&call, data) : entry_null(__func__, "request");
}
