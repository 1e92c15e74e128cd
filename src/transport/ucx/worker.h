/* A UCP context with its one worker, configured for what we do with it. */
#ifndef TRANSPORT_UCX_WORKER_H
#define TRANSPORT_UCX_WORKER_H

#include "transport/ucx/process.h"

typedef enum {
    UCX_FOR_RDMA = 1 << 0, /* lanes */
    UCX_FOR_TCP = 1 << 1,  /* lanes */
    UCX_FOR_LINES = 1 << 2 /* a listener, or a connection to one */
} ucx_use_t;

enum {
    UCX_MESSAGE_ID = 0,     /* of the one active-message handler */
    UCX_DRAIN_ROUNDS = 1000 /* of progress, to work off what is waiting */
};

typedef struct {
    ucx_use_t use;
    const char *device; /* or "all" */
    bool ipv6;          /* for lines: which of a device's addresses to use */
    int size, local_size;
    int event_fd; /* an epoll descriptor, which the worker joins */
    ucp_am_recv_callback_t receive;
    void *arg;
} ucx_worker_params_t;

typedef struct {
    ucp_context_h context;
    ucp_worker_h worker;
    bool short_only; /* a send that fits one segment is never anything but "short" */
} ucx_worker_t;

bool ucx_is_at_least(unsigned minor);
/* `ucx` starts zeroed, and wants closing after a failure too. */
comm_status_t ucx_worker_open(ucx_worker_t *ucx, const ucx_worker_params_t *params);
void ucx_worker_close(ucx_worker_t *ucx);
/* Progress until it finds nothing. True if it found anything. */
bool ucx_worker_drain(const ucx_worker_t *ucx);
/* Returns when UCX's thread is done with the events that it had in hand. This makes progress. */
void ucx_fence(const ucx_worker_t *ucx);
/* Comes before closing an endpoint whose `socket` UCX's thread watches. That thread knows events by descriptor, and
 * UCX aborts if one that was in hand at the close meets the descriptor's next owner. This makes progress. */
void ucx_forget_events(const ucx_worker_t *ucx, int socket);
/* What is queued is dropped; its requests end in this call or in later progress. */
void ucx_endpoint_close(ucp_ep_h ep);

#endif
