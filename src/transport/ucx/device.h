/* The device on UCP, which has a context and a worker of its own. For the files of this folder only. */
#ifndef TRANSPORT_UCX_DEVICE_H
#define TRANSPORT_UCX_DEVICE_H

#include "base/pool.h"
#include "transport/os/nic.h"
#include "transport/ucx/quirks.h"
#include "transport/ucx/worker.h"

/* Precedes UCX's address, which UCX would trust whatever its length and contents. */
typedef struct {
    uint64_t check; /* of all that follows, UCX's part too */
    uint64_t stack; /* from net_identify */
    net_address_t net;
    uint32_t fabric;
} ucx_address_t;

struct ucx_device {
    device_t base;
    ucx_worker_t ucx;
    log_t log;
    bool maybe_busy; /* UCX may have work that its descriptor does not show, so progress must come before arming */
    pool_t operations;
    list_t pending, finished; /* operations that UCX holds, and those whose `done` is due */
    list_t failing;           /* endpoints whose `failed` event is due, once their probe has an answer */
    quirks_rdma_device_t rdma;
    struct ucx_card *card; /* made at the first use of a queue pair or a region */
    quirks_tcp_device_t tcp;
    quirks_sockets_device_t sockets;
    quirks_guard_device_t guards;
    union {
        ucx_address_t address;
        char address_bytes[DEVICE_ADDRESS_MAX];
    };
};

typedef enum {
    UCX_ENDPOINT_OPEN,
    UCX_ENDPOINT_FAILED,
    UCX_ENDPOINT_CLOSED /* by its owner; it is freed when its operations have ended */
} ucx_endpoint_state_t;

struct ucx_endpoint {
    endpoint_t base;
    ucp_ep_h ep; /* NULL if UCX could not make one */
    ucx_address_t peer;
    ucx_endpoint_state_t state;
    size_t operations; /* whose `done` has not run */
    void *flush;       /* the request by which ucx_stalled watches an RDMA endpoint */
    list_t keys;
    list_t failing;
    quirks_tcp_endpoint_t tcp;
    quirks_sockets_endpoint_t socket;
    quirks_guard_endpoint_t guard;
};

struct ucx_operation {
    list_t link;
    device_op_t *op;
    ucx_endpoint_t *endpoint;
    unsigned requests; /* that UCX still holds */
    comm_status_t status;
    const void *header, *data; /* of a packet */
    size_t header_length, length;
    char read_back; /* the last byte of a put */
};

struct memory_handle {
    ucp_mem_h memh;
    size_t length;
};

struct remote_key {
    list_t link;
    ucp_rkey_h rkey;
};

static inline ucx_device_t *ucx_device(device_t *device)
{
    return CONTAINER_OF(device, ucx_device_t, base);
}

static inline ucx_endpoint_t *ucx_endpoint(endpoint_t *base)
{
    return CONTAINER_OF(base, ucx_endpoint_t, base);
}

/* ---- device.c ---- */

comm_status_t ucx_device_open(const nic_t *nic, const log_t *log, device_t **result);

/* ---- address.c ---- */

/* Detects damage, but not forgery. */
uint64_t ucx_checksum(uint64_t seed, const void *bytes, size_t length);
/* Appends UCX's address to the header, which the caller has filled in, and sets the checksum. */
comm_status_t ucx_address_pack(ucx_device_t *device);
/* False if it is malformed. */
bool ucx_address_read(const void *bytes, size_t length, ucx_address_t *address);
reach_t ucx_reach(device_t *base, const void *bytes, size_t length);

/* ---- endpoint.c ---- */

comm_status_t ucx_connect(device_t *base, const void *address, size_t length, void *owner, endpoint_t **result);
void ucx_close(endpoint_t *base);
bool ucx_stalled(endpoint_t *base);
comm_status_t ucx_send(endpoint_t *base, const void *header, size_t header_length, const void *data, size_t length,
                       device_op_t *op);
comm_status_t ucx_put(endpoint_t *base, const void *from, size_t length, memory_handle_t *local, uint64_t to,
                      remote_key_t *remote, device_op_t *op);
comm_status_t ucx_get(endpoint_t *base, void *to, size_t length, memory_handle_t *local, uint64_t from,
                      remote_key_t *remote, device_op_t *op);

/* Marks an open endpoint as failed. Its owner is told in a later progress. */
COLD void ucx_endpoint_fail(ucx_endpoint_t *endpoint);
/* Fails unless the endpoint is open. */
comm_status_t ucx_operation_new(ucx_endpoint_t *endpoint, device_op_t *op, ucx_operation_t **result);
/* Queues the operation for ucx_device_report. */
void ucx_operation_finish(ucx_operation_t *operation, comm_status_t status);
/* Runs the callbacks of finished operations and failed endpoints, and returns their number. */
unsigned ucx_device_report(ucx_device_t *device);

/* ---- memory.c ---- */

comm_status_t ucx_register_memory(device_t *base, void *buffer, size_t length, memory_handle_t **result, void *key,
                                  size_t *key_length);
void ucx_deregister_memory(device_t *base, memory_handle_t *handle);
comm_status_t ucx_key_unpack(endpoint_t *base, const void *key, size_t length, remote_key_t **result);
void ucx_key_release(endpoint_t *base, remote_key_t *remote);

#endif
