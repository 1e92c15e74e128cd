/* The device on UCP: a context and a worker of its own, with one endpoint for each lane. */
#ifndef TRANSPORT_UCX_DEVICE_H
#define TRANSPORT_UCX_DEVICE_H

#include "base/list.h"
#include "base/map.h"
#include "base/pool.h"
#include "transport/device.h"
#include "transport/os/net_socket.h"
#include "transport/ucx/worker.h"

typedef enum {
    FABRIC_TCP,
    FABRIC_INFINIBAND,
    FABRIC_ROCE
} fabric_t;

/* A device as the system lists it. */
typedef struct {
    char name[LIMIT_DEVICE_NAME];
    fabric_t fabric;
    net_address_t net; /* for TCP */
    bool near;         /* for RDMA: on the NUMA node where we run */
} adapter_t;

/* Precedes UCX's address, which UCX would trust whatever its length and contents. */
typedef struct {
    uint64_t check; /* of all that follows, UCX's part too */
    uint64_t stack; /* from net_identify */
    net_address_t net;
    uint32_t fabric;
} ucx_address_t;

typedef struct {
    device_t base;
    ucx_worker_t ucx;
    log_t log;
    bool stirred; /* UCX may have work that its descriptor does not show */
    bool holding; /* packets are kept in `held` for the next progress */
    list_t held;
    pool_t operations;
    list_t waiting;           /* lanes with a backlog */
    list_t pending, finished; /* operations that UCX holds, and those whose `done` is due */
    list_t failing;           /* lanes whose event is due, once their probe has an answer */
    int listener;             /* UCX's socket, if the address has a port */
    map_t targets;            /* the lanes that have connected since the last sweep, by their peer's port */
    nanos_t connected_at, sweep_at, sweep_earliest;
    union {
        ucx_address_t address;
        char address_bytes[DEVICE_ADDRESS_MAX];
    };
} ucx_device_t;

static inline ucx_device_t *ucx_device(device_t *device)
{
    return CONTAINER_OF(device, ucx_device_t, base);
}

/* ---- ucp_device.c ---- */

comm_status_t ucx_device_open(const adapter_t *adapter, const log_t *log, int size, int local_size, device_t **result);
/* Lets UCX work off its events, with none of ours running. */
void ucx_catch_up(ucx_device_t *device);

/* ---- ucp_address.c ---- */

/* Finds accidents, not forgeries. */
uint64_t ucx_checksum(uint64_t seed, const void *bytes, size_t length);
/* Puts UCX's address behind the header, which is filled in but for its check. */
comm_status_t ucx_address_seal(ucx_device_t *device);
/* False if it is malformed. */
bool ucx_address_read(const void *bytes, size_t length, ucx_address_t *address);
reach_t ucx_reach(device_t *base, const void *bytes, size_t length);

/* ---- ucp_sockets.c ---- */

typedef struct {
    net_address_t at;
    uint64_t bits[(UINT16_MAX + 1) / 64];
} port_set_t;

/* Before the worker is made: the ports that this process has on the device's interface already. */
void ucx_sockets_list_ports(const ucx_device_t *device, port_set_t *ports);
/* Claims the port that the new worker listens on, and notes it in the address. */
void ucx_sockets_find_listener(ucx_device_t *device, const port_set_t *older);
bool ucx_deaf(device_t *base);
/* After any activity: now and then, makes new sockets close on exec. */
void ucx_sockets_sweep(ucx_device_t *device);

/* ---- ucp_lane.c ---- */

typedef struct {
    endpoint_t base;
    ucp_ep_h ep; /* NULL if UCX could not make one */
    ucx_address_t peer;
    bool broken, closed;
    size_t operations;     /* a closed lane lasts until they have ended */
    net_address_t own_end; /* of `socket` */
    int socket;            /* the one that UCX dialled for it; -1 if it took the peer's, or we do not know */
    list_t keys;
    list_t backlog, waiting; /* packets that the socket has not taken yet; in device->waiting while there are any */
    list_t failing;
    int probe; /* as from net_probe_start, while the lane is failing */
} ucx_lane_t;

struct remote_key {
    list_t link;
    ucp_rkey_h rkey;
};

static inline ucx_lane_t *ucx_lane(endpoint_t *base)
{
    return CONTAINER_OF(base, ucx_lane_t, base);
}

typedef struct {
    list_t link;
    device_op_t *op;
    ucx_lane_t *lane;
    unsigned requests; /* that UCX still holds */
    comm_status_t status;
    const void *header, *data; /* of a packet in a backlog */
    size_t header_length, length;
} ucx_operation_t;

comm_status_t ucx_connect(device_t *base, const void *address, size_t length, void *owner, endpoint_t **result);
void ucx_close(endpoint_t *base);
comm_status_t ucx_send(endpoint_t *base, const void *header, size_t header_length, const void *data, size_t length,
                       device_op_t *op);
comm_status_t ucx_put(endpoint_t *base, const void *from, size_t length, uint64_t to, remote_key_t *remote,
                      device_op_t *op);
comm_status_t ucx_get(endpoint_t *base, void *to, size_t length, uint64_t from, remote_key_t *remote, device_op_t *op);
/* Sends what it can of the backlogs. */
void ucx_lanes_resume(ucx_device_t *device);
/* Runs the callbacks of finished operations and failed lanes, and returns their number. */
unsigned ucx_lanes_report(ucx_device_t *device);

/* ---- ucp_sockets.c, for lanes ---- */

/* After UCX has made the lane's endpoint, before which net_descriptor_next gave `next`. */
void ucx_sockets_note(ucx_lane_t *lane, int next);
/* Before the lane is freed. */
void ucx_sockets_forget(ucx_lane_t *lane);
void ucx_sever(endpoint_t *base);

/* ---- ucp_memory.c ---- */

comm_status_t ucx_register_memory(device_t *base, void *buffer, size_t length, memory_handle_t **registration,
                                  void *key, size_t *key_length);
void ucx_deregister_memory(device_t *base, memory_handle_t *registration);
comm_status_t ucx_key_unpack(endpoint_t *base, const void *key, size_t length, remote_key_t **result);
void ucx_key_release(endpoint_t *base, remote_key_t *remote);

#endif
