#include "transport/ucx/worker.h"

#include <stdlib.h>

#include "transport/ucx/quirks.h"

typedef enum {
    ALWAYS,
    OVER_TCP
} tuning_scope_t;

/* Our choices where UCX's defaults do not suit. The same UCX_* variable in the environment wins. */
static const struct {
    const char *transport, *key, *value;
    tuning_scope_t scope;
} tuning[] = {
    {"", "KEEPALIVE_INTERVAL", "inf", ALWAYS}, /* lanes have a heartbeat, which is far quicker */
    {"", "ADAPTIVE_PROGRESS", "n", ALWAYS},    /* or the first packet from a peer waits for UCX's thread */
    {"", "MAX_EAGER_RAILS", "1", ALWAYS},      /* keeps packets in order */
    {"", "RCACHE_ENABLE", "n", OVER_TCP},      /* it would hook the process's memory calls */
    {"TCP_", "PUT_ENABLE", "n", OVER_TCP},
    {"TCP_", "TX_SEG_SIZE", "257k", OVER_TCP}, /* a packet with its headers */
    {"TCP_", "RX_SEG_SIZE", "257k", OVER_TCP},
    {"TCP_", "TX_BUFS_GROW", "2", OVER_TCP}, /* an endpoint holds a segment only while it is in mid-packet */
    {"TCP_", "RX_BUFS_GROW", "2", OVER_TCP},
};

static ucs_status_t configure(ucx_worker_t *ucx, ucp_config_t *config, const ucx_worker_params_t *params)
{
    const bool tcp = !params->rdma;
    ucs_status_t status = ucp_config_modify(config, "NET_DEVICES", params->device);

    if (status == UCS_OK && (tcp || !getenv("UCX_TLS")))
        status = ucp_config_modify(config, "TLS", tcp ? "tcp" : "ib");
    for (size_t i = 0; status == UCS_OK && i < COUNT_OF(tuning); i++)
        if (tcp || tuning[i].scope == ALWAYS)
            status = quirks_config_suggest(config, tuning[i].transport, tuning[i].key, tuning[i].value);
    return status == UCS_OK && tcp ? quirks_config_tcp(config, &ucx->short_only) : status;
}

static ucs_status_t open_context(ucx_worker_t *ucx, const ucx_worker_params_t *params)
{
    const ucp_params_t wanted = {.field_mask = UCP_PARAM_FIELD_FEATURES | UCP_PARAM_FIELD_ESTIMATED_NUM_EPS |
                                               UCP_PARAM_FIELD_ESTIMATED_NUM_PPN,
                                 .features = UCP_FEATURE_AM | UCP_FEATURE_WAKEUP | UCP_FEATURE_RMA,
                                 .estimated_num_eps = (size_t)params->size,
                                 .estimated_num_ppn = (size_t)params->local_size};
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
