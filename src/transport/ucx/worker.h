/* A UCP context with its one worker, configured for what we do with it. */
#ifndef TRANSPORT_UCX_WORKER_H
#define TRANSPORT_UCX_WORKER_H

#include "transport/os/nic.h"
#include "transport/ucx/log.h"

#define UCX_RDMA_QUEUE_BYTES (16 * MIB) /* at most what a worker on an RDMA device locks for itself */

enum {
    UCX_MESSAGE_ID = 0,     /* of the one active-message handler */
    UCX_DRAIN_ROUNDS = 1000 /* of progress, to work off what is waiting */
};

typedef struct {
    bool rdma;
    const char *device;
    int event_fd; /* an epoll descriptor, which the worker joins */
    ucp_am_recv_callback_t receive;
    void *arg;
} ucx_worker_params_t;

typedef struct {
    ucp_context_h context;
    ucp_worker_h worker;
    bool short_only; /* packets go through quirks_tcp_send */
} ucx_worker_t;

/* `ucx` starts zeroed, and wants closing after a failure too. */
comm_status_t ucx_worker_open(ucx_worker_t *ucx, const ucx_worker_params_t *params);
void ucx_worker_close(ucx_worker_t *ucx);
/* Removes the devices that the user's settings for UCX rule out, such as UCX_TLS and UCX_NET_DEVICES. */
comm_status_t ucx_keep_allowed(nic_list_t *nics, const log_t *log);

#endif
