/*
 * Network devices and their endpoints, free of UCX types. An endpoint carries packets to one device of one peer, and
 * can move bytes straight between registered buffers. Calls are serialised by the caller and never block.
 * Failures set the thread's error line.
 */
#ifndef TRANSPORT_DEVICE_H
#define TRANSPORT_DEVICE_H

#include "base/settings.h"
#include "transport/net.h"

enum {
    DEVICE_HEADER_MAX = 96, /* every device takes a packet header of this length */
    DEVICE_KEY_MAX = 256,   /* a packed remote key */
    DEVICE_ADDRESS_MAX = 1024
};

typedef struct device device_t;
typedef struct memory_handle memory_handle_t; /* a local buffer that a device may use */
typedef struct remote_key remote_key_t;       /* a peer's registration, valid on one endpoint */

typedef struct {
    device_t *device;
    void *owner; /* the caller's, handed back in events */
} endpoint_t;

/* An operation that returned COMM_PENDING. `done` runs exactly once, inside the device's progress and never inside
 * another call, also when the endpoint fails or is closed. Until then the operation and its buffers are the device's.
 */
typedef struct device_op {
    void (*done)(struct device_op *op, comm_status_t status);
} device_op_t;

/* Events run inside the device's progress. They may send, but not connect or close. */
typedef struct {
    /* A packet, from anyone: endpoints are one-way as far as the caller can tell, and a packet does not say which
     * endpoint it came by. Neither part is aligned, and both are valid only during the call. Packets of one endpoint
     * normally arrive in order; when it breaks, any may be lost, and some may still arrive after it was closed. */
    void (*receive)(void *arg, device_t *device, const void *header, size_t header_length, const void *data,
                    size_t length);
    /* At most once, and never after close. `refused` means that the peer's host answered and nothing listens at
     * that address: the process is gone. A silent link gives no event. The endpoint still has to be closed. */
    void (*failed)(void *arg, endpoint_t *endpoint, bool refused);
} device_events_t;

typedef enum {
    REACH_NONE,   /* cannot work, or would not use this device */
    REACH_ROUTED, /* might work */
    REACH_DIRECT  /* same subnet or fabric */
} reach_t;

typedef struct {
    /* The number of events handled. */
    unsigned (*progress)(device_t *device);
    /* True when `fd` will become readable at the next event; false when there is work now. */
    bool (*arm)(device_t *device);
    /* A guess from a peer device's address, with no traffic. REACH_NONE for a malformed one. */
    reach_t (*reach)(device_t *device, const void *address, size_t length);
    /* The endpoint takes packets at once, and queues them until it is through. */
    comm_status_t (*connect)(device_t *device, const void *address, size_t length, void *owner, endpoint_t **endpoint);
    /* Drops what is queued, and frees the endpoint with its remote keys; pending operations end in later progress.
     * The peer's endpoint in the other direction may share the connection, and then fails. */
    void (*close)(endpoint_t *endpoint);
    /* Comes before the close of an endpoint on which either end may have a backlog. What has not left yet never does,
     * and the peer's endpoint may fail. NULL if the device has no need of it. */
    void (*sever)(endpoint_t *endpoint);
    /* Whether it has stopped taking connections for want of descriptors, so that peers who dial it take this process
     * for dead. NULL if that cannot happen. */
    bool (*deaf)(device_t *device);
    /* Whether the peer's host is failing to acknowledge what was sent, as when a link is out or loses long packets. A
     * peer that is merely slow or stopped does not cause that. It may take a second call, some time later, to tell.
     * With `rdma`, only for an endpoint that has carried a packet. */
    bool (*stalled)(endpoint_t *endpoint);
    /* COMM_OK when both parts may be reused at once, COMM_PENDING, or an error that means the endpoint is broken. */
    comm_status_t (*send)(endpoint_t *endpoint, const void *header, size_t header_length, const void *data,
                          size_t length, device_op_t *op);

    /* `key` has room for DEVICE_KEY_MAX bytes, or is NULL if no peer needs one. Cheap for a buffer seen before. */
    comm_status_t (*register_memory)(device_t *device, void *buffer, size_t length, memory_handle_t **handle, void *key,
                                     size_t *key_length);
    /* This revokes nothing: the device may cache the registration, and its key then still reaches the buffer. */
    void (*deregister_memory)(device_t *device, memory_handle_t *handle);
    comm_status_t (*key_unpack)(endpoint_t *endpoint, const void *key, size_t length, remote_key_t **remote);
    /* Only while the endpoint is open, and once no operation uses the key. */
    void (*key_release)(endpoint_t *endpoint, remote_key_t *remote);
    /* Results as for send. Success means that the bytes are in place at their destination; after a failure, a put
     * may still arrive at any time. `local` covers our buffer until the operation ends. With NULL, the device copies
     * or registers those bytes itself. */
    comm_status_t (*put)(endpoint_t *endpoint, const void *from, size_t length, memory_handle_t *local, uint64_t to,
                         remote_key_t *remote, device_op_t *op);
    comm_status_t (*get)(endpoint_t *endpoint, void *to, size_t length, memory_handle_t *local, uint64_t from,
                         remote_key_t *remote, device_op_t *op);
    /* Only inside `receive`. True if the packet shows that its sender's endpoint ends in the queue pair of ours. Then
     * `op` ends, some time after our endpoint's close, once no put or get of the sender's endpoint can reach our memory
     * any more. The first packets without data show it, though on some transports none does. Succeeds at most once for
     * an endpoint. */
    bool (*guard)(endpoint_t *endpoint, device_op_t *op);

    /* After every endpoint was closed. Ends all traffic and the operations that are still pending. Only
     * deregister_memory and destroy may follow. */
    void (*stop)(device_t *device);
    /* Stops it, if that has not been done. */
    void (*destroy)(device_t *device);
} device_ops_t;

/* What a host has beside the devices that were opened. */
enum {
    LEFT_OUT_CROWDED = 1,   /* addresses for which there was no room */
    LEFT_OUT_LINK_LOCAL = 2 /* an interface with only link-local IPv6 addresses */
};

struct device {
    const device_ops_t *ops;
    const struct qp_ops *qp_ops;   /* NULL unless it may have queue pairs; see queue_pair.h */
    const device_events_t *events; /* set, with `arg`, by the user before the first progress */
    void *arg;
    char name[LIMIT_DEVICE_NAME];
    uint32_t pinned_weight; /* from COMM_LANES; 0 for none */
    bool rdma;              /* it has put and get, which need nothing of the peer's processor */
    bool reserve;           /* only for peers that no other device reaches */
    bool loopback;          /* it reaches only this host */
    bool alias;             /* another address of the first device with this name, and so the same wire */
    uint8_t left_out;       /* LEFT_OUT_ flags */
    size_t packet_max;      /* longest `data` of a packet; at least 8 KiB */
    int fd;
    const void *address;
    size_t address_length;
};

/* Opens one device for each network lane that `settings` names, or those that suit when it says auto: then the
 * loopback alone if `size` equals `local_size`. An unknown name is COMM_ERR_CONFIG, with the names there are.
 * `local_rank` is this rank's place among those of its node, which take turns at devices that are equally good.
 * `others` decides among more addresses than there is room for; NULL on a first try, which alone prints warnings. */
comm_status_t devices_open(const settings_t *settings, const log_t *log, int size, int local_size, int local_rank,
                           const net_hosts_t *others, device_t *devices[LIMIT_LANES], size_t *count);
/* For the `others` of other hosts. */
comm_status_t devices_list_addresses(net_host_t *host);
/* The same check of the names, for a job that needs no device yet. Opens nothing. */
comm_status_t devices_check(const settings_t *settings);
/* One device, at any time. */
comm_status_t device_open(const char *name, const log_t *log, device_t **device);
/* In a forked child, for a device from these calls: lets go of its sockets, which would otherwise hide the parent's
 * death. Async-signal-safe. The device is of no further use there. */
void device_disown(device_t *device);

typedef struct {
    char name[LIMIT_DEVICE_NAME];
    const char *kind; /* "tcp" or "rdma" */
} device_info_t;

/* The devices that are up, without opening any. Returns their number, and fills in as many as fit. */
size_t devices_describe(device_info_t *devices, size_t capacity);

/* Of the libraries in use, as text in static storage. */
void transport_versions(const char **ucx, const char **pmix);

#endif
