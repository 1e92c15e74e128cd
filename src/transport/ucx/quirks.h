/*
 * Workarounds for faults and gaps in UCX. All of them are in the files quirks_*.c, and each is described once, at its
 * code, with the versions that need it and its test. "1.13 to 1.22" means that it was seen in both of those, which are
 * the oldest and the newest that CI runs. Tests without a folder are in tests/transport.
 */
#ifndef TRANSPORT_UCX_QUIRKS_H
#define TRANSPORT_UCX_QUIRKS_H

#include <signal.h>
#include <ucs/debug/log_def.h>
#include <uct/api/uct.h>

#include "base/list.h"
#include "base/map.h"
#include "transport/device.h"
#include "transport/os/nic.h"
#include "transport/ucx/log.h"

typedef struct ucx_device ucx_device_t;
typedef struct ucx_endpoint ucx_endpoint_t;
typedef struct ucx_operation ucx_operation_t;

/* ---- quirks_process.c: what UCX does to the whole process ---- */

/* Around the creation of a context and its worker. Only a successful `begin` has an `end`. */
comm_status_t quirks_start_begin(sigset_t *saved);
void quirks_start_end(const sigset_t *saved);
/* With 1 for each context that was created, and -1 for each that was cleaned up. */
void quirks_count_contexts(int change);
/* Whether a call that failed with `status` did so because a limit of the process was reached; then sets the error. */
bool quirks_explain_limit(ucs_status_t status, const char *what);

typedef enum {
    QUIRKS_LOG_USUAL,
    QUIRKS_LOG_DROP,
    QUIRKS_LOG_SHOW
} quirks_log_t;

/* What to do with a line of UCX's log, by the function that wrote it. */
quirks_log_t quirks_log_classify(const char *function, ucs_log_level_t level);

/* ---- quirks_config.c: settings ---- */

/* Sets a key of a transport, such as "TCP_", or of UCP itself with "", unless the user has set it. */
ucs_status_t quirks_config_suggest(ucp_config_t *config, const char *transport, const char *key, const char *value);
/* Whether the user has narrowed UCX's choice of transports or network devices. */
bool quirks_config_is_narrowed(void);
/* Whether the user has chosen how memory is registered. */
bool quirks_config_names_cache(void);
/* For a context that only shows what the user's choice allows. */
ucs_status_t quirks_config_survey(ucp_config_t *config);
/* Removes the devices on which that context, which may be NULL, has no transport. The loopback stays. */
comm_status_t quirks_config_keep_usable(ucp_context_h context, nic_list_t *nics);
/* `short_only` says whether packets have to be sent by quirks_tcp_send. */
ucs_status_t quirks_config_tcp(ucp_config_t *config, bool *short_only);

/* ---- quirks_address.c: which IP address UCX takes ---- */

/* Around the creation of a context and its worker for that device. Only a successful `begin` needs an `end`. */
comm_status_t quirks_address_begin(const nic_t *nic);
void quirks_address_end(void);

/* ---- quirks_rdma.c: registered memory and wake-ups ---- */

typedef struct {
    size_t locked;         /* bytes set aside for its queues */
    ucp_datatype_t copied; /* makes UCX copy a packet; 0 until it is made */
    int timer;             /* stands in for the events of a device that has none; otherwise -1 */
    nanos_t pause;         /* of that timer; progress resets it */
} quirks_rdma_device_t;

/* Before the worker is made. Wants closing after a failure too. */
comm_status_t quirks_rdma_open(ucx_device_t *device, const nic_t *nic);
void quirks_rdma_close(ucx_device_t *device);
ucs_status_t quirks_rdma_configure(ucp_config_t *config);
void quirks_rdma_arm(ucx_device_t *device);
/* Sends the packet without registering its buffer, and returns as ucp_am_send_nbx does. */
ucs_status_ptr_t quirks_rdma_send(const ucx_operation_t *packet, ucp_request_param_t *param);
/* Before registering so many bytes, and after deregistering them. */
comm_status_t quirks_rdma_lock(const ucx_device_t *device, size_t length);
/* The same, but it leaves the thread's error line alone. */
bool quirks_rdma_try_lock(const ucx_device_t *device, size_t length);
void quirks_rdma_unlock(size_t length);
/* Makes a memory domain register and deregister when it is asked to. */
void quirks_rdma_configure_card(uct_md_config_t *config);
/* Whether we may keep a registration cache of our own. */
bool quirks_rdma_may_cache(void);

/* ---- quirks_tcp.c: sending, connecting and failing on TCP ---- */

typedef struct {
    bool holding; /* packets that arrive go to `held`, for the next progress */
    list_t held;
    list_t backlogged; /* endpoints with a backlog */
} quirks_tcp_device_t;

typedef struct {
    list_t backlog;    /* packets that the socket has not taken yet */
    list_t backlogged; /* in the device's list while there are any */
    int probe;         /* as from net_probe_start, while the endpoint is failing */
} quirks_tcp_endpoint_t;

/* Before UCX makes an endpoint. */
void quirks_tcp_catch_up(ucx_device_t *device);
COLD void quirks_tcp_hold(ucx_device_t *device, const void *header, size_t header_length, const void *data,
                          size_t length);
/* Delivers the held packets, and returns their number. */
COLD unsigned quirks_tcp_release_held(ucx_device_t *device);

comm_status_t quirks_tcp_send(ucx_endpoint_t *endpoint, const void *header, size_t header_length, const void *data,
                              size_t length, device_op_t *op);
void quirks_tcp_send_backlogs(ucx_device_t *device);
void quirks_tcp_drop_backlog(ucx_endpoint_t *endpoint, comm_status_t status);

/* For an endpoint that has just failed: starts to find out whether anything still listens at its peer's address. */
void quirks_tcp_probe_start(ucx_endpoint_t *endpoint);
/* As net_probe_result. */
int quirks_tcp_probe_result(const ucx_endpoint_t *endpoint);
void quirks_tcp_probe_end(ucx_endpoint_t *endpoint);

/* ---- quirks_guard.c: knowing when a queue pair is gone ---- */

typedef struct {
    ucp_ep_h arrived_by; /* of the packet that is being delivered; NULL if it does not say */
    list_t closing;      /* guards of closed endpoints that UCX has not destroyed yet */
} quirks_guard_device_t;

typedef struct {
    struct ucx_guard *record;
    unsigned packets; /* flagged so far */
    bool examined, connected_transport;
} quirks_guard_endpoint_t;

/* For a packet without data, on an RDMA device. */
uint32_t quirks_guard_send_flags(ucx_endpoint_t *endpoint);
/* The device operation `guard`. */
bool quirks_guard_start(endpoint_t *base, device_op_t *op);
void quirks_guard_close(ucx_endpoint_t *endpoint);
/* Ends the guards whose queue pairs are gone, and returns their number. */
unsigned quirks_guard_report(ucx_device_t *device);

/* ---- quirks_sockets.c: finding UCX's sockets ---- */

typedef struct {
    int listener;   /* UCX's socket, if the address has a port */
    map_t recent;   /* the endpoints that have connected since the last sweep, by their peer's address */
    map_t accepted; /* what sweeps have found of the connections that peers made, by descriptor; some are stale */
    nanos_t connected_at, sweep_at, sweep_earliest;
} quirks_sockets_device_t;

typedef struct {
    int fd; /* the socket that UCX dialled; -1 if it took over the peer's connection, or we do not know */
    net_address_t local;
} quirks_sockets_endpoint_t;

typedef struct {
    net_address_t at;
    uint64_t bits[(UINT16_MAX + 1) / 64];
} port_set_t;

/* Before the worker is made: the ports that this process has on the device's interface already. */
void quirks_sockets_list_ports(const ucx_device_t *device, port_set_t *ports);
/* Claims the socket that the new worker listens on, and notes its port in the address. */
void quirks_sockets_find_listener(ucx_device_t *device, const port_set_t *older);
/* After any activity: now and then, makes new sockets close on exec. */
void quirks_sockets_sweep(ucx_device_t *device);
/* After UCX has made the endpoint, before which net_descriptor_next gave `next`. */
void quirks_sockets_note(ucx_endpoint_t *endpoint, int next);
/* Before the endpoint is freed. */
void quirks_sockets_forget(ucx_endpoint_t *endpoint);
void quirks_sockets_close(ucx_device_t *device);
/* The device operations `deaf`, `stalled` and `sever`. */
bool quirks_sockets_stalled(const ucx_endpoint_t *endpoint);
bool quirks_sockets_deaf(device_t *base);
void quirks_sockets_sever(endpoint_t *base);

#endif
