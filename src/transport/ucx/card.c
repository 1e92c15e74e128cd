/* Opening a card through UCT, and the regions that it lets peers reach. */
#include "transport/ucx/card.h"

#include <stdlib.h>
#include <sys/epoll.h>

#define CARD_LOCKED_BYTES (2 * QP_COPY_MAX * CARD_DEPTH + MIB)

/* Every card that has reliable queue pairs has this transport. */
static const char transport[] = "rc_verbs";

/* Nothing is ever received, and each request is watched for its completion. The rest is the user's, as for UCP. */
static const char *const tuning[][2] = {
    {"IB_RX_QUEUE_LEN", "16"}, {"IB_RX_BUFS_GROW", "16"}, {"IB_TX_BUFS_GROW", "32"}, {"IB_TX_QUEUE_LEN", "256"},
    {"IB_SEG_SIZE", "8256"},   {"RC_FC_ENABLE", "n"},     {"IB_ALLOC", "mmap"},      {"RC_TX_CQ_MODERATION", "0"}};

struct qp_region {
    uct_mem_h handle;
    size_t length;
};

static ucs_status_t find_component(ucx_card_t *card)
{
    uct_component_h *components;
    unsigned count;
    const ucs_status_t status = uct_query_components(&components, &count);

    if (status != UCS_OK)
        return status;
    for (unsigned i = 0; i < count; i++) {
        uct_component_attr_t attributes = {.field_mask = UCT_COMPONENT_ATTR_FIELD_NAME};

        if (uct_component_query(components[i], &attributes) == UCS_OK && strcmp(attributes.name, "ib") == 0)
            card->component = components[i];
    }
    uct_release_component_list(components);
    return card->component ? UCS_OK : UCS_ERR_NO_DEVICE;
}

static ucs_status_t open_domain(ucx_card_t *card)
{
    char name[LIMIT_DEVICE_NAME];
    uct_md_config_t *config;
    ucs_status_t status = uct_md_config_read(card->component, NULL, NULL, &config);

    if (status != UCS_OK)
        return status;
    memcpy(name, card->device->base.name, sizeof name);
    name[strcspn(name, ":")] = '\0';
    quirks_rdma_configure_card(config);
    status = uct_md_open(card->component, name, config, &card->md);
    uct_config_release(config);
    return status;
}

/* The work that failed says so itself. Without a handler, UCT would abort. */
static ucs_status_t on_error(void *arg, uct_ep_h ep, ucs_status_t status)
{
    (void)arg, (void)ep, (void)status;
    return UCS_OK;
}

static ucs_status_t open_iface(ucx_card_t *card, uct_iface_h *iface)
{
    const uct_iface_params_t params = {.field_mask = UCT_IFACE_PARAM_FIELD_OPEN_MODE | UCT_IFACE_PARAM_FIELD_DEVICE |
                                                     UCT_IFACE_PARAM_FIELD_ERR_HANDLER,
                                       .open_mode = UCT_IFACE_OPEN_MODE_DEVICE,
                                       .mode.device = {.tl_name = transport, .dev_name = card->device->base.name},
                                       .err_handler = on_error};
    uct_iface_config_t *config;
    ucs_status_t status = uct_md_iface_config_read(card->md, transport, NULL, NULL, &config);

    if (status != UCS_OK)
        return status;
    for (size_t i = 0; status == UCS_OK && i < COUNT_OF(tuning); i++)
        status = uct_config_modify(config, tuning[i][0], tuning[i][1]);
    if (status == UCS_OK)
        status = uct_iface_open(card->md, card->worker, &params, config, iface);
    uct_config_release(config);
    return status;
}

static ucs_status_t adopt_iface(ucx_card_t *card, uct_iface_h iface)
{
    const uint64_t atomics = UCS_BIT(UCT_ATOMIC_OP_ADD) | UCS_BIT(UCT_ATOMIC_OP_CSWAP);
    /* A newer UCX than we were built with fills in a longer struct. */
    uct_iface_attr_t attributes[2];
    int fd;
    ucs_status_t status = uct_iface_query(iface, attributes);

    if (status == UCS_OK)
        status = uct_iface_event_fd_get(iface, &fd);
    if (status != UCS_OK)
        return status;
    if (attributes->device_addr_len + attributes->ep_addr_len >= sizeof(qp_address_t) ||
        MIN(attributes->cap.put.max_bcopy, attributes->cap.get.max_bcopy) < QP_COPY_MAX)
        return UCS_ERR_UNSUPPORTED;
    if (epoll_ctl(card->device->base.fd, EPOLL_CTL_ADD, fd, &(struct epoll_event){.events = EPOLLIN}))
        return UCS_ERR_IO_ERROR;
    card->iface = iface;
    card->inline_max = attributes->cap.put.max_short;
    card->device_address_length = attributes->device_addr_len;
    card->atomics = (attributes->cap.atomic64.fop_flags & atomics) == atomics;
    uct_iface_progress_enable(iface, UCT_PROGRESS_SEND);
    return UCS_OK;
}

static ucs_status_t open_card(ucx_card_t *card)
{
    uct_iface_h iface;
    ucs_status_t status = find_component(card);

    if (status == UCS_OK)
        status = open_domain(card);
    if (status == UCS_OK)
        status = ucs_async_context_create(UCS_ASYNC_MODE_THREAD_SPINLOCK, &card->async);
    if (status == UCS_OK)
        status = uct_worker_create(card->async, UCS_THREAD_MODE_SERIALIZED, &card->worker);
    if (status == UCS_OK)
        status = open_iface(card, &iface);
    if (status != UCS_OK)
        return status;
    status = adopt_iface(card, iface);
    if (status == UCS_OK)
        ucx_cache_open(card);
    else
        uct_iface_close(iface);
    return status;
}

ucx_card_t *ucx_card(device_t *base)
{
    ucx_device_t *device = ucx_device(base);

    if (!device->card && (device->card = calloc(1, sizeof *device->card))) {
        ucx_card_t *card = device->card;
        const log_t *outer = ucx_log_divert(&device->log);

        card->device = device;
        ucx_card_init_requests(card);
        card->locked = quirks_rdma_try_lock(device, CARD_LOCKED_BYTES);
        const ucs_status_t status = card->locked ? open_card(card) : UCS_ERR_EXCEEDS_LIMIT;
        if (status != UCS_OK)
            log_line(&device->log, LOG_INFO, "on %s, the owner of a region has to serve each access: %s", base->name,
                     ucs_status_string(status));
        ucx_log = outer;
    }
    return device->card && device->card->iface ? device->card : NULL;
}

void ucx_card_close(ucx_card_t *card)
{
    if (!card)
        return;
    ucx_cache_close(card);
    if (card->iface)
        uct_iface_close(card->iface);
    if (card->worker)
        uct_worker_destroy(card->worker);
    if (card->async)
        ucs_async_context_destroy(card->async);
    if (card->md)
        uct_md_close(card->md);
    if (card->locked)
        quirks_rdma_unlock(CARD_LOCKED_BYTES);
    pool_destroy(&card->requests);
    free(card);
}

/* On these cards an unpacked key is a plain number, which means the same in every process. */
static ucs_status_t read_key(const ucx_card_t *card, uct_mem_h handle, uint64_t *key)
{
    uint64_t packed[DEVICE_KEY_MAX / sizeof(uint64_t)];
    uct_rkey_bundle_t bundle;
    ucs_status_t status = uct_md_mkey_pack(card->md, handle, packed);

    if (status == UCS_OK)
        status = uct_rkey_unpack(card->component, packed, &bundle);
    if (status != UCS_OK)
        return status;
    *key = bundle.rkey;
    return uct_rkey_release(card->component, &bundle);
}

qp_region_t *ucx_open_region(device_t *base, void *buffer, size_t length, bool atomics, uint64_t *key)
{
    const ucx_card_t *card = ucx_card(base);
    const unsigned flags = UCT_MD_MEM_FLAG_HIDE_ERRORS | (atomics ? UCT_MD_MEM_ACCESS_ALL : UCT_MD_MEM_ACCESS_RMA);

    if (!card || (atomics && !card->atomics) || !quirks_rdma_try_lock(card->device, length))
        return NULL;

    qp_region_t *region = malloc(sizeof *region);
    const log_t *outer = ucx_log_divert(&card->device->log);
    ucs_status_t status = region ? uct_md_mem_reg(card->md, buffer, length, flags, &region->handle) : UCS_ERR_NO_MEMORY;
    if (status == UCS_OK && (status = read_key(card, region->handle, key)) != UCS_OK)
        uct_md_mem_dereg(card->md, region->handle);
    ucx_log = outer;
    if (status != UCS_OK) {
        free(region);
        quirks_rdma_unlock(length);
        return NULL;
    }
    region->length = length;
    return region;
}

void ucx_close_region(device_t *base, qp_region_t *region)
{
    uct_md_mem_dereg(ucx_device(base)->card->md, region->handle);
    quirks_rdma_unlock(region->length);
    free(region);
}
