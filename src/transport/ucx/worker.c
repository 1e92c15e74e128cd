#include "transport/ucx/worker.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef enum {
    ALWAYS,
    OVER_TCP
} tuning_scope_t;

/* Our choices where UCX's defaults do not suit. The same UCX_* variable in the environment wins. */
static const struct {
    const char *transport, *key, *value;
    tuning_scope_t scope;
} tuning[] = {
    {"", "KEEPALIVE_INTERVAL", "inf", ALWAYS}, /* links have their own, far quicker */
    {"", "ADAPTIVE_PROGRESS", "n", ALWAYS},
    {"", "MAX_EAGER_RAILS", "1", ALWAYS}, /* keeps packets in order */
    {"", "RCACHE_ENABLE", "n", OVER_TCP}, /* it would hook the process's memory calls */
    {"TCP_", "PUT_ENABLE", "n", OVER_TCP},
    {"TCP_", "CONN_NB", "y", OVER_TCP}, /* besides stalling, a blocking connect that fails can abort UCX */
    /* An event can fail another endpoint, and UCX aborts if that one's event comes later in the same batch. */
    {"TCP_", "MAX_POLL", "1", OVER_TCP},
    {"TCP_", "TX_SEG_SIZE", "257k", OVER_TCP}, /* a packet with its headers */
    {"TCP_", "RX_SEG_SIZE", "257k", OVER_TCP},
    {"TCP_", "TX_BUFS_GROW", "2", OVER_TCP}, /* an endpoint holds a segment only while it is in mid-packet */
    {"TCP_", "RX_BUFS_GROW", "2", OVER_TCP},
};

static atomic_int contexts; /* that are open */
static _Atomic pid_t opener;

bool ucx_is_at_least(unsigned minor)
{
    unsigned its_major, its_minor, release;

    ucp_get_version(&its_major, &its_minor, &release);
    return its_major > 1 || its_minor >= minor;
}

/* Prefers "short" sends, which on TCP write straight from the caller's buffer and copy only what the socket refuses.
 * True if every packet will be one; ucx_send then waits for ever on any other kind, so the environment has no say.
 * From 1.16 on UCX chooses by cost, and its older protocols are on their way out. */
static bool configure_short_sends(ucp_config_t *config)
{
    return ucp_config_modify(config, "ZCOPY_THRESH", "inf") == UCS_OK &&
           ucp_config_modify(config, "RNDV_THRESH", "inf") == UCS_OK && !ucx_is_at_least(16) &&
           ucp_config_modify(config, "PROTO_ENABLE", "n") == UCS_OK;
}

/* Keys carry the name of their transport only from 1.17 on. */
static ucs_status_t suggest(ucp_config_t *config, const char *transport, const char *key, const char *value)
{
    char variable[64];

    snprintf(variable, sizeof variable, "UCX_%s%s", transport, key);
    return getenv(variable) ? UCS_OK
                            : ucp_config_modify(config, ucx_is_at_least(17) ? variable + strlen("UCX_") : key, value);
}

static ucs_status_t configure(ucp_config_t *config, const ucx_worker_params_t *params)
{
    const bool tcp = !params->rdma;
    ucs_status_t status = ucp_config_modify(config, "NET_DEVICES", params->device);

    if (status == UCS_OK && (tcp || !getenv("UCX_TLS")))
        status = ucp_config_modify(config, "TLS", tcp ? "tcp" : "ib");
    for (size_t i = 0; status == UCS_OK && i < COUNT_OF(tuning); i++)
        if (tcp || tuning[i].scope == ALWAYS)
            status = suggest(config, tuning[i].transport, tuning[i].key, tuning[i].value);
    /* Newer versions pass over bridges, and older ones do not know the key. */
    if (status == UCS_OK && tcp && ucx_is_at_least(17))
        (void)suggest(config, "TCP_", "BRIDGE_ENABLE", "y");
    return status;
}

static ucs_status_t open_context(ucx_worker_t *ucx, const ucx_worker_params_t *params)
{
    const ucp_params_t wishes = {.field_mask = UCP_PARAM_FIELD_FEATURES | UCP_PARAM_FIELD_ESTIMATED_NUM_EPS |
                                               UCP_PARAM_FIELD_ESTIMATED_NUM_PPN,
                                 .features = UCP_FEATURE_AM | UCP_FEATURE_WAKEUP | UCP_FEATURE_RMA,
                                 .estimated_num_eps = (size_t)params->size,
                                 .estimated_num_ppn = (size_t)params->local_size};
    ucp_config_t *config;
    ucs_status_t status = ucp_config_read(NULL, NULL, &config);

    if (status != UCS_OK)
        return status;
    ucx->short_only = !params->rdma && configure_short_sends(config);
    status = configure(config, params);
    if (status == UCS_OK)
        status = ucp_init(&wishes, config, &ucx->context);
    ucp_config_release(config);
    return status;
}

static ucs_status_t open_worker(ucx_worker_t *ucx, const ucx_worker_params_t *params)
{
    const ucp_worker_params_t wishes = {.field_mask =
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
    const ucs_status_t status = ucp_worker_create(ucx->context, &wishes, &ucx->worker);

    return status == UCS_OK ? ucp_worker_set_am_recv_handler(ucx->worker, &handler) : status;
}

comm_status_t ucx_worker_open(ucx_worker_t *ucx, const ucx_worker_params_t *params)
{
    sigset_t all, before;

    /* It would count on a thread that did not survive the fork, and hang. */
    if (contexts && opener != getpid())
        return error_set(COMM_ERR_UNSUPPORTED,
                         "UCX was in use when this process was forked, and so cannot start in it; "
                         "call exec, or fork before any network lane is open");
    opener = getpid();
    ucx_prepare();
    /* UCX would blame the device, or abort. */
    if (ucx_lacks_descriptors(UCX_START_DESCRIPTORS))
        return error_from_errno(EMFILE, "starting UCX");
    /* UCX starts its thread in here, which inherits the mask and so never takes the program's signals. */
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    ucs_status_t status = open_context(ucx, params);
    contexts += ucx->context != NULL;
    if (status == UCS_OK)
        status = open_worker(ucx, params);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return status == UCS_OK ? COMM_OK : ucx_error(status, params->device, "starting UCX");
}

void ucx_worker_close(ucx_worker_t *ucx)
{
    if (ucx->worker)
        ucp_worker_destroy(ucx->worker);
    if (ucx->context)
        ucp_cleanup(ucx->context);
    contexts -= ucx->context != NULL;
    *ucx = (ucx_worker_t){0};
}

bool ucx_worker_drain(const ucx_worker_t *ucx)
{
    int rounds = 0;

    while (rounds < UCX_DRAIN_ROUNDS && ucp_worker_progress(ucx->worker))
        rounds++;
    return rounds > 0;
}

void ucx_endpoint_close(ucp_ep_h ep)
{
    const ucp_request_param_t force = {.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS, .flags = UCP_EP_CLOSE_FLAG_FORCE};
    void *request = ucp_ep_close_nbx(ep, &force);

    if (UCS_PTR_IS_PTR(request))
        ucp_request_free(request);
}
