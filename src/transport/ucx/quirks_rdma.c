/* Workarounds for UCX on RDMA devices: its registration cache, locked memory, read-only buffers and wake-ups. */
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/timerfd.h>
#include <ucm/api/ucm.h>
#include <unistd.h>

#include "transport/ucx/device.h"

#define TIGHT_LOCK_LIMIT (1024 * MIB)
#define PAGE_SLACK (2 * (size_t)getpagesize()) /* whole pages are locked, at both ends of a buffer */
#define POLL_PAUSE_MIN (50 * MICROSECOND)
#define POLL_PAUSE_MAX MILLISECOND

static bool watching_mremap;
static _Atomic size_t lock_limit = SIZE_MAX, locked;

/* When mremap moves pages onto a range, UCX tells its registration cache only about the range that they left. The
 * cache keeps the pages that were replaced, and a later send from there has the old bytes.
 * UCX: 1.22. The hook of 1.13 drops the target address of such a call, which then does not replace anything.
 * Test: moved_pages in tests/rdma. */
static void on_mremap(ucm_event_type_t type, ucm_event_t *event, void *arg)
{
    (void)type, (void)arg;
    if (event->mremap.result != MAP_FAILED)
        ucm_vm_munmap(event->mremap.result, event->mremap.new_size);
}

static void watch_mremap(void)
{
    const int after_the_call = 1;

    watching_mremap =
        ucm_set_event_handler(UCM_EVENT_MREMAP | UCM_EVENT_FLAG_NO_INSTALL, after_the_call, on_mremap, NULL) == UCS_OK;
}

__attribute__((destructor)) static void stop_watching_mremap(void)
{
    if (watching_mremap)
        ucm_unset_event_handler(UCM_EVENT_MREMAP, on_mremap, NULL);
}

/* SIZE_MAX if none applies. Whether the process is exempt shows only by trying, since a capability may be that of a
 * user namespace. No page is touched. */
static size_t read_lock_limit(void)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_MEMLOCK, &limit) || limit.rlim_cur >= TIGHT_LOCK_LIMIT)
        return SIZE_MAX;

    const size_t length = limit.rlim_cur + MIB;
    void *range = mmap(NULL, length, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (range == MAP_FAILED)
        return limit.rlim_cur;

    const bool exempt = mlock2(range, length, MLOCK_ONFAULT) == 0;
    munmap(range, length);
    return exempt ? SIZE_MAX : limit.rlim_cur;
}

/* When UCX cannot lock a buffer of its own it reports no failure: it tries again for ever, and logs each time. So under
 * a tight limit we count what is locked, and refuse a device or a registration before UCX can run out. UCX's cache is
 * off then, since 1.13 cannot bound it.
 * UCX: 1.13 to 1.22.
 * Test: locked_memory_* in tests/rdma. */
static comm_status_t count_locked(const char *device, size_t length)
{
    if (atomic_fetch_add(&locked, length) + length <= lock_limit)
        return COMM_OK;
    locked -= length;
    return error_set(COMM_ERR_LIMIT,
                     "%s needs %zu KiB more of locked memory, and the limit is %zu KiB; set `ulimit -l unlimited`",
                     device, length / KIB, lock_limit / KIB);
}

comm_status_t quirks_rdma_lock(const ucx_device_t *device, size_t length)
{
    static atomic_flag told = ATOMIC_FLAG_INIT;
    const comm_status_t status = count_locked(device->base.name, length + PAGE_SLACK);

    if (status != COMM_OK && !atomic_flag_test_and_set(&told))
        log_line(&device->log, LOG_WARN, "some data is copied, which is slower: %s", comm_last_error());
    return status;
}

bool quirks_rdma_try_lock(const ucx_device_t *device, size_t length)
{
    char earlier[ERROR_LINE_MAX];

    snprintf(earlier, sizeof earlier, "%s", comm_last_error());
    if (quirks_rdma_lock(device, length) == COMM_OK)
        return true;
    error_format("%s", earlier);
    return false;
}

void quirks_rdma_unlock(size_t length)
{
    locked -= length + PAGE_SLACK;
}

ucs_status_t quirks_rdma_configure(ucp_config_t *config)
{
    if (lock_limit == SIZE_MAX)
        return UCS_OK;
    /* Send buffers are bounded too, and so each has to be freed as soon as it has arrived. */
    (void)quirks_config_suggest(config, "IB_", "TX_MAX_BUFS", "128");
    (void)quirks_config_suggest(config, "RC_", "TX_CQ_MODERATION", "0");
    /* The queues must run out first: a send that finds no buffer while others wait fails an assertion of UCX's. */
    (void)quirks_config_suggest(config, "RC_", "TX_CQ_LEN", "128");
    (void)quirks_config_suggest(config, "RC_", "TX_QUEUE_LEN", "64");
    /* With it, UCX registers each buffer twice, and the kernel counts both. */
    (void)quirks_config_suggest(config, "IB_", "PCI_RELAXED_ORDERING", "n");
    /* Older versions have a second cache, in the transport. Newer ones do not know the key. */
    (void)quirks_config_suggest(config, "IB_", "REG_METHODS", "direct");
    return quirks_config_suggest(config, "", "RCACHE_ENABLE", "n");
}

/* The transport's cache would keep a deregistered key valid. Newer versions have no such cache, nor the key.
 * UCX: 1.13.
 * Test: one_sided in tests/rdma. */
void quirks_rdma_configure_card(uct_md_config_t *config)
{
    (void)uct_config_modify(config, "REG_METHODS", "direct");
    if (lock_limit != SIZE_MAX)
        (void)uct_config_modify(config, "PCI_RELAXED_ORDERING", "n"); /* as above */
}

/* The cache's calls and structs change without a new name for the library, so only the version that we were built with
 * will do. What it keeps would also escape our count of locked memory.
 * UCX: changed in 1.17 and in 1.18.
 * Test: one_sided in tests/rdma. */
bool quirks_rdma_may_cache(void)
{
    unsigned major, minor, release;

    ucp_get_version(&major, &minor, &release);
    return major == UCP_API_MAJOR && minor == UCP_API_MINOR && lock_limit == SIZE_MAX && !quirks_config_names_cache();
}

static void *copy_start(void *arg, const void *packet, size_t count)
{
    (void)arg, (void)count;
    return (void *)packet;
}

static size_t copy_length(void *packet)
{
    return ((const ucx_operation_t *)packet)->length;
}

static size_t copy_part(void *state, size_t offset, void *to, size_t room)
{
    const ucx_operation_t *packet = state;
    const size_t length = MIN(room, packet->length - offset);

    if (length)
        memcpy(to, (const char *)packet->data + offset, length);
    return length;
}

static void copy_finish(void *packet)
{
    (void)packet;
}

/* Above a length of its own choice UCX registers a packet's buffer, always for writing. For read-only memory that
 * fails, and the send with it. No flag asks for a copy, but a generic datatype always gets one. Packets that fit in a
 * work request are tried first, since a datatype rules that out.
 * UCX: 1.13 to 1.22.
 * Test: read_only_buffer in tests/rdma. */
ucs_status_ptr_t quirks_rdma_send(const ucx_operation_t *packet, ucp_request_param_t *param)
{
    const ucp_request_param_t at_once = {.op_attr_mask = UCP_OP_ATTR_FLAG_FORCE_IMM_CMPL | UCP_OP_ATTR_FIELD_FLAGS,
                                         .flags = param->flags & UCP_AM_SEND_FLAG_REPLY};
    const ucx_endpoint_t *endpoint = packet->endpoint;
    ucs_status_ptr_t result = ucp_am_send_nbx(endpoint->ep, UCX_MESSAGE_ID, packet->header, packet->header_length,
                                              packet->data, packet->length, &at_once);

    if (UCS_PTR_STATUS(result) != UCS_ERR_NO_RESOURCE)
        return result;
    param->op_attr_mask |= UCP_OP_ATTR_FIELD_DATATYPE;
    param->datatype = ucx_device(endpoint->base.device)->rdma.copied;
    return ucp_am_send_nbx(endpoint->ep, UCX_MESSAGE_ID, packet->header, packet->header_length, packet, 1, param);
}

/* EFA has no completion events. UCX accepts the device for a worker that sleeps, and then never wakes it. So a timer
 * stands in for the events, at longer intervals while nothing arrives.
 * UCX: 1.19 to 1.22, as read in its source.
 * Test: quirks/a_device_without_events_wakes_a_sleeper_by_itself. */
static comm_status_t start_polling(ucx_device_t *device)
{
    struct epoll_event event = {.events = EPOLLIN};

    device->rdma.timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
    if (device->rdma.timer < 0 || epoll_ctl(device->base.fd, EPOLL_CTL_ADD, device->rdma.timer, &event))
        return error_from_errno(errno, "opening a network device");
    return COMM_OK;
}

void quirks_rdma_arm(ucx_device_t *device)
{
    quirks_rdma_device_t *state = &device->rdma;

    if (state->timer < 0)
        return;
    state->pause = MIN(POLL_PAUSE_MAX, MAX(POLL_PAUSE_MIN, 2 * state->pause));
    timerfd_settime(state->timer, 0, &(struct itimerspec){.it_value.tv_nsec = (long)state->pause}, NULL);
}

comm_status_t quirks_rdma_open(ucx_device_t *device, const nic_t *nic)
{
    static const ucp_generic_dt_ops_t copy = {
        .start_pack = copy_start, .packed_size = copy_length, .pack = copy_part, .finish = copy_finish};
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    if (device->base.rdma) {
        pthread_once(&once, watch_mremap);
        lock_limit = read_lock_limit();

        const comm_status_t status = count_locked(nic->name, UCX_RDMA_QUEUE_BYTES);
        if (status != COMM_OK)
            return error_set(COMM_ERR_CONFIG, "%s", comm_last_error());
        device->rdma.locked = UCX_RDMA_QUEUE_BYTES;
        if (ucp_dt_create_generic(&copy, NULL, &device->rdma.copied) != UCS_OK)
            return error_set(COMM_ERR_NO_MEMORY, "no memory for the device %s", nic->name);
    }
    return strcmp(nic->driver, "efa") == 0 ? start_polling(device) : COMM_OK;
}

void quirks_rdma_close(ucx_device_t *device)
{
    locked -= device->rdma.locked;
    if (device->rdma.copied)
        ucp_dt_destroy(device->rdma.copied);
    if (device->rdma.timer >= 0)
        close(device->rdma.timer);
}
