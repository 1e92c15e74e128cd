/* The local buffers of long writes and reads, in a registration cache of UCX's, which hears when pages are unmapped. */
#include <ucm/api/ucm.h>
#include <ucs/memory/rcache.h>
#include <unistd.h>

#include "transport/ucx/card.h"

struct qp_pin {
    ucs_rcache_region_t cached;
    uct_mem_h handle;
};

static ucs_status_t on_register(void *card, ucs_rcache_t *cache, void *arg, ucs_rcache_region_t *region, uint16_t flags)
{
    (void)cache, (void)arg, (void)flags;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the cache keeps addresses as numbers */
    return uct_md_mem_reg(((ucx_card_t *)card)->md, (void *)region->super.start,
                          region->super.end - region->super.start,
                          UCT_MD_MEM_FLAG_HIDE_ERRORS | UCT_MD_MEM_ACCESS_LOCAL_READ | UCT_MD_MEM_ACCESS_LOCAL_WRITE,
                          &((qp_pin_t *)region)->handle);
}

static void on_deregister(void *card, ucs_rcache_t *cache, ucs_rcache_region_t *region)
{
    (void)cache;
    uct_md_mem_dereg(((ucx_card_t *)card)->md, ((qp_pin_t *)region)->handle);
}

static void on_dump(void *card, ucs_rcache_t *cache, ucs_rcache_region_t *region, char *text, size_t capacity)
{
    (void)card, (void)cache, (void)region, (void)capacity;
    *text = '\0';
}

#if UCP_API_VERSION >= UCP_VERSION(1, 18)
static void on_merge(void *card, ucs_rcache_t *cache, void *arg, ucs_rcache_region_t *region)
{
    (void)card, (void)cache, (void)arg, (void)region;
}
#endif

void ucx_cache_open(ucx_card_t *card)
{
    static const ucs_rcache_ops_t ops = {
#if UCP_API_VERSION >= UCP_VERSION(1, 18)
        .merge = on_merge,
#endif
        .mem_reg = on_register,
        .mem_dereg = on_deregister,
        .dump_region = on_dump
    };
    const ucs_rcache_params_t params = {
#if UCP_API_VERSION < UCP_VERSION(1, 17)
        .alignment = (size_t)getpagesize(),
        .max_alignment = (size_t)getpagesize(),
#endif
        .region_struct_size = sizeof(qp_pin_t),
        .ucm_events = UCM_EVENT_VM_UNMAPPED,
        .ucm_event_priority = 1000,
        .ops = &ops,
        .context = card,
        .flags = UCS_RCACHE_FLAG_PURGE_ON_FORK,
        .max_regions = ULONG_MAX,
        .max_size = SIZE_MAX,
        .max_unreleased = 512 * MIB
    };

    if (!quirks_rdma_may_cache() || ucs_rcache_create(&params, "comm", NULL, &card->cache) != UCS_OK)
        card->cache = NULL;
}

void ucx_cache_close(ucx_card_t *card)
{
    if (card->cache)
        ucs_rcache_destroy(card->cache);
}

qp_pin_t *ucx_pin(device_t *base, void *buffer, size_t length)
{
    const ucx_device_t *device = ucx_device(base);
    ucs_rcache_region_t *region;

    if (!device->card->cache)
        return NULL;

    const log_t *outer = ucx_log_divert(&device->log);
    const ucs_status_t status = ucs_rcache_get(device->card->cache, buffer, length,
#if UCP_API_VERSION >= UCP_VERSION(1, 17)
                                               (size_t)getpagesize(),
#endif
                                               PROT_READ | PROT_WRITE, NULL, &region);
    ucx_log = outer;
    return status == UCS_OK ? (qp_pin_t *)region : NULL;
}

void ucx_unpin(device_t *base, qp_pin_t *pin)
{
    ucs_rcache_region_put(ucx_device(base)->card->cache, &pin->cached);
}

uct_mem_h ucx_pin_handle(const qp_pin_t *pin)
{
    return pin->handle;
}
