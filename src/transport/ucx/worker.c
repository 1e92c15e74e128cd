#include "transport/ucx/worker.h"

#include "transport/ucx/quirks.h"

typedef enum {
    ALWAYS,
    OVER_TCP,
    OVER_RDMA
} tuning_scope_t;

/* Our choices where UCX's defaults do not suit. The user's own, in the environment or in ucx.conf, win. */
static const struct {
    const char *transport, *key, *value;
    tuning_scope_t scope;
} tuning[] = {
    {"", "KEEPALIVE_INTERVAL", "inf", ALWAYS}, /* lanes have a heartbeat, which is far quicker */
    {"", "ADAPTIVE_PROGRESS", "n", OVER_TCP},  /* or the first packet from a peer waits for UCX's thread */
    {"", "MAX_EAGER_RAILS", "1", ALWAYS},      /* keeps packets in order */
    {"", "RCACHE_ENABLE", "n", OVER_TCP},      /* it would hook the process's memory calls */
    {"TCP_", "PUT_ENABLE", "n", OVER_TCP},
    {"TCP_", "KEEPIDLE", "inf", OVER_TCP},     /* or every idle connection sends packets */
    {"TCP_", "TX_SEG_SIZE", "257k", OVER_TCP}, /* a packet with its headers */
    {"TCP_", "RX_SEG_SIZE", "257k", OVER_TCP},
    {"TCP_", "TX_BUFS_GROW", "2", OVER_TCP}, /* an endpoint holds a segment only while it is in mid-packet */
    {"TCP_", "RX_BUFS_GROW", "2", OVER_TCP},
    {"IB_", "SEG_SIZE", "8320", OVER_RDMA}, /* so that 8 KiB with its headers is one work request */
    /* Queues are locked memory, and a node may run a hundred ranks. These keep within UCX_RDMA_QUEUE_BYTES. */
    {"IB_", "RX_QUEUE_LEN", "480", OVER_RDMA}, /* mlx5 has two such queues, and rounds each up to 511 */
    {"IB_", "RX_BUFS_GROW", "240", OVER_RDMA}, /* 8 KiB each, to fill a huge page */
    {"UD_", "RX_QUEUE_LEN", "512", OVER_RDMA},
    {"IB_", "TX_BUFS_GROW", "128", OVER_RDMA},
};

/* Leaves the context one device. On RDMA, the user's UCX_TLS still chooses among that device's transports. */
static ucs_status_t select_device(ucp_config_t *config, const ucx_worker_params_t *params)
{
    static const char *const others[] = {"SHM_DEVICES", "SELF_DEVICES", "ACC_DEVICES"};
    ucs_status_t status = ucp_config_modify(config, "NET_DEVICES", params->device);

    if (status == UCS_OK && !params->rdma)
        return ucp_config_modify(config, "TLS", "tcp");
    for (size_t i = 0; status == UCS_OK && i < COUNT_OF(others); i++)
        status = ucp_config_modify(config, others[i], "");
    return status;
}

static ucs_status_t configure(ucx_worker_t *ucx, ucp_config_t *config, const ucx_worker_params_t *params)
{
    ucs_status_t status = select_device(config, params);

    for (size_t i = 0; status == UCS_OK && i < COUNT_OF(tuning); i++)
        if (tuning[i].scope != (params->rdma ? OVER_TCP : OVER_RDMA))
            status = quirks_config_suggest(config, tuning[i].transport, tuning[i].key, tuning[i].value);
    if (status != UCS_OK)
        return status;
    return params->rdma ? quirks_rdma_configure(config) : quirks_config_tcp(config, &ucx->short_only);
}

/* UCX is not told the job's size. It would choose its transport by that, and two jobs that join must choose alike. */
static ucs_status_t open_context(ucx_worker_t *ucx, const ucx_worker_params_t *params)
{
    const ucp_params_t wanted = {.field_mask = UCP_PARAM_FIELD_FEATURES,
                                 .features = UCP_FEATURE_AM | UCP_FEATURE_WAKEUP | UCP_FEATURE_RMA};
    ucp_config_t *config;
    ucs_status_t status = ucp_config_read(NULL, NULL, &config);

    if (status != UCS_OK)
        return status;
    status = configure(ucx, config, params);
    if (status == UCS_OK)
        status = ucp_init(&wanted, config, &ucx->context);
    ucp_config_release(config);
    return status;
}

static ucs_status_t open_worker(ucx_worker_t *ucx, const ucx_worker_params_t *params)
{
    const ucp_worker_params_t wanted = {.field_mask =
                                            UCP_WORKER_PARAM_FIELD_THREAD_MODE | UCP_WORKER_PARAM_FIELD_EVENT_FD,
                                        .thread_mode = UCS_THREAD_MODE_SERIALIZED,
                                        .event_fd = params->event_fd};
    const ucp_am_handler_param_t handler = {.field_mask =
                                                UCP_AM_HANDLER_PARAM_FIELD_ID | UCP_AM_HANDLER_PARAM_FIELD_FLAGS |
                                                UCP_AM_HANDLER_PARAM_FIELD_CB | UCP_AM_HANDLER_PARAM_FIELD_ARG,
                                            .id = UCX_MESSAGE_ID,
                                            .flags = UCP_AM_FLAG_WHOLE_MSG,
                                            .cb = params->receive,
                                            .arg = params->arg};
    const ucs_status_t status = ucp_worker_create(ucx->context, &wanted, &ucx->worker);

    return status == UCS_OK ? ucp_worker_set_am_recv_handler(ucx->worker, &handler) : status;
}

comm_status_t ucx_worker_open(ucx_worker_t *ucx, const ucx_worker_params_t *params)
{
    sigset_t signals;
    const comm_status_t allowed = quirks_start_begin(&signals);

    if (allowed != COMM_OK)
        return allowed;
    ucx_log_prepare();
    ucs_status_t status = open_context(ucx, params);
    if (status == UCS_OK) {
        quirks_count_contexts(1);
        status = open_worker(ucx, params);
    }
    quirks_start_end(&signals);
    return status == UCS_OK ? COMM_OK : ucx_error(status, params->device, "starting UCX");
}

void ucx_worker_close(ucx_worker_t *ucx)
{
    if (ucx->worker)
        ucp_worker_destroy(ucx->worker);
    if (ucx->context) {
        ucp_cleanup(ucx->context);
        quirks_count_contexts(-1);
    }
    *ucx = (ucx_worker_t){0};
}

/* A context with the user's own choice of devices and transports, and no worker. */
static ucs_status_t open_survey(ucp_context_h *context)
{
    const ucp_params_t wanted = {.field_mask = UCP_PARAM_FIELD_FEATURES, .features = UCP_FEATURE_AM};
    ucp_config_t *config;
    ucs_status_t status = ucp_config_read(NULL, NULL, &config);

    if (status != UCS_OK)
        return status;
    status = ucp_config_modify(config, "RCACHE_ENABLE", "n");
    if (status == UCS_OK)
        status = quirks_config_survey(config);
    if (status == UCS_OK)
        status = ucp_init(&wanted, config, context);
    ucp_config_release(config);
    return status;
}

comm_status_t ucx_keep_allowed(nic_list_t *nics, const log_t *log)
{
    ucp_context_h context = NULL;
    sigset_t signals;
    comm_status_t status = quirks_start_begin(&signals);

    if (status != COMM_OK)
        return status;
    ucx_log_prepare();

    const log_t *outer = ucx_log_divert(log);
    if (quirks_config_is_narrowed()) {
        const ucs_status_t opened = open_survey(&context);

        status = opened == UCS_OK || opened == UCS_ERR_NO_DEVICE ? quirks_config_keep_usable(context, nics)
                                                                 : ucx_error(opened, "this host", "starting UCX");
    }
    if (context)
        ucp_cleanup(context);
    ucx_log = outer;
    quirks_start_end(&signals);
    return status;
}
