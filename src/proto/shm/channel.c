/* One channel through shared memory: connecting, writing frames, and copying transfers into the ring. */
#include <stdlib.h>

#include "proto/memory/view.h"
#include "proto/shm/shm.h"

enum {
    DATA_PAD = CACHE_LINE - sizeof(frame_t), /* so that a chunk starts on a cache line */
    CHUNKS_PER_TURN = 4
};

static shm_channel_t *self(const channel_t *channel)
{
    return CONTAINER_OF(channel, shm_channel_t, base);
}

/* The sink copies these bytes out while its CTS travels. They are not worth a wider window. */
static void size_rts_data(shm_channel_t *channel)
{
    channel->base.rts_data_max = ring_record_max(channel->out.window) - sizeof(frame_t);
}

static comm_status_t attach(shm_channel_t *channel, host_t *host, const address_t *address, const shm_note_t *note)
{
    const uint64_t doorbell = address->shm.doorbell;
    const comm_status_t status = host->ops->alive(host, doorbell)
                                     ? arena_view_open(&channel->view, host, address->shm.segment, doorbell, note)
                                     : COMM_ERR_PEER_FAILED;

    if (status == COMM_OK || status == COMM_ERR_NO_MEMORY || status == COMM_ERR_LIMIT)
        return status;
    /* A dying process loses its memory before its doorbell. */
    if (status == COMM_ERR_PEER_FAILED || !host->ops->alive(host, doorbell))
        return error_set(COMM_ERR_PEER_FAILED, "its process has ended");
    return error_set(COMM_ERR_UNREACHABLE, "its shared memory cannot be mapped (%s); set COMM_LANES=lo to use TCP",
                     comm_last_error());
}

static comm_status_t shm_connect(channel_t *base, const address_t *address, const void *devices, size_t length)
{
    shm_channel_t *channel = self(base);
    const env_t *env = base->iface->env;
    shm_note_t note = {.bytes = {0}};
    shm_iface_t *shm = shm_iface_of(base->iface);

    (void)devices;
    (void)length;
    note.version = WIRE_VERSION;
    note.proc = env->self;
    note.secret = address->secret;
    const comm_status_t status = proc_equal(base->proc, env->self) ? arena_view_own(&channel->view, &shm->arena, &note)
                                                                   : attach(channel, env->host, address, &note);
    if (status != COMM_OK)
        return status;
    channel->out = arena_view_ring(&channel->view);
    window_open(&channel->window, &shm->windows, &channel->out);
    base->body_max = ring_record_max(channel->out.mask + 1) - sizeof(frame_t);
    size_rts_data(channel);
    base->doorbell = channel->view.doorbell;
    base->hazard = &channel->out.control->hazard;
    base->iface->events->connected(base);
    return COMM_OK;
}

static void end_transfer(transfer_t *transfer, comm_status_t status)
{
    list_remove(&transfer->sibling);
    transfer->channel = NULL;
    transfer->done(transfer, status);
}

static void shm_close(channel_t *base)
{
    shm_channel_t *channel = self(base);

    LIST_EACH (node, &channel->transfers)
        end_transfer(CONTAINER_OF(node, transfer_t, sibling), COMM_ERR_PEER_FAILED);
    if (channel->in.data)
        shm_stop_reading(shm_iface_of(base->iface), channel);
    if (channel->out.data) {
        window_close(&channel->window);
        arena_view_close(&channel->view);
    }
    views_release(&channel->heap_views, base->iface->env->host);
    task_stop(&channel->task);
    free(channel);
}

/* Tells the reader whether to ring our doorbell when it frees room. The line is written only when that changes. */
static void set_stuck(shm_channel_t *channel, bool stuck)
{
    if (atomic_load_explicit(&channel->out.control->stuck, memory_order_relaxed) != stuck)
        atomic_store_explicit(&channel->out.control->stuck, stuck, memory_order_relaxed);
}

/* The flag is cleared first: a reader that has seen the announcement may set it again. */
void shm_notify(const shm_channel_t *channel)
{
    _Atomic uint32_t *parked = &channel->out.control->parked;

    if (atomic_load_explicit(parked, memory_order_relaxed) && atomic_exchange(parked, 0))
        arena_view_announce(&channel->view);
    doorbell_wake(&channel->view.doorbell);
}

static NOINLINE frame_t *make_room(shm_channel_t *channel, size_t length, bool bulk)
{
    const uint64_t tail = channel->out.tail;
    frame_t *slot = window_reserve(&channel->window, length, bulk);

    size_rts_data(channel);
    /* The reader has to follow a jump even if no record comes after it. */
    if (channel->out.tail != tail)
        shm_wake(channel);
    return slot;
}

static inline frame_t *find_room(shm_channel_t *channel, size_t length, bool bulk)
{
    frame_t *slot = ring_reserve(&channel->out, length);

    return LIKELY(slot) ? slot : make_room(channel, length, bulk);
}

static void *shm_reserve(channel_t *base, size_t length)
{
    shm_channel_t *channel = self(base);
    frame_t *slot = find_room(channel, sizeof *slot + length, false);

    if (LIKELY(slot))
        return slot + 1;
    channel->refused = sizeof *slot + length;
    set_stuck(channel, true);
    task_start(base->iface->env->loop, &channel->task);
    return NULL;
}

static void shm_commit(channel_t *base, const frame_t *frame)
{
    shm_publish(self(base), ring_next(&self(base)->out), frame);
    shm_wake(self(base));
}

static bool shm_flushed(channel_t *base)
{
    (void)base;
    return true;
}

/* False if the ring is full. */
static bool write_chunk(shm_channel_t *channel, transfer_t *transfer)
{
    /* Small enough that the sink starts early on a short transfer, and that the window holds several. */
    const size_t most = MIN(round_up(channel->out.window / 8, 4 * KIB), 32 * KIB);
    const size_t chunk = MIN(MAX(round_up(transfer->end / 8, 4 * KIB), 16 * KIB), most);
    const size_t length = MIN(chunk, transfer->end - transfer->next);
    frame_t *slot = find_room(channel, sizeof *slot + DATA_PAD + length, true);

    if (!slot) {
        set_stuck(channel, true);
        return false;
    }
    char *body = (char *)(slot + 1) + DATA_PAD;
    if (transfer->stores == STORES_ANY || transfer->data->ops)
        channel_fill(&channel->base, transfer->data, transfer->next, body, length);
    else if (transfer->stores == STORES_STREAMING && length >= NT_COPY_FROM)
        nt_copy_streaming(body, (const char *)transfer->data->base + transfer->next, length);
    else
        layout_read(transfer->data, transfer->next, body, length);
    shm_commit(&channel->base, &(frame_t){.type = FRAME_DATA,
                                          .pad = DATA_PAD,
                                          .length = (uint32_t)(DATA_PAD + length),
                                          .id = transfer->remote,
                                          .value = transfer->next});
    transfer->next += length;
    if (transfer->next == transfer->end)
        end_transfer(transfer, COMM_OK);
    return true;
}

/* Frames that wait get new room before chunks do, so that a long transfer does not hold up messages. */
static bool run(task_t *task)
{
    shm_channel_t *channel = CONTAINER_OF(task, shm_channel_t, task);
    const bool writable = channel->refused && find_room(channel, channel->refused, false);
    unsigned chunks = 0;

    if (writable) {
        channel->refused = 0;
        channel->base.iface->events->writable(&channel->base);
    }
    while (chunks < CHUNKS_PER_TURN && !channel->refused && !list_empty(&channel->transfers) &&
           write_chunk(channel, CONTAINER_OF(channel->transfers.next, transfer_t, sibling)))
        chunks++;
    if (!channel->refused && list_empty(&channel->transfers)) {
        set_stuck(channel, false);
        task_stop(task);
    }
    return writable || chunks;
}

static comm_status_t shm_start(channel_t *base, transfer_t *transfer, const void *key, size_t key_length)
{
    (void)key;
    (void)key_length;
    if (transfer->way != TRANSFER_FRAMES)
        return COMM_ERR_INVALID;
    transfer->iface = base->iface;
    transfer->channel = base;
    transfer->next = transfer->start;
    list_append(&self(base)->transfers, &transfer->sibling);
    task_start(base->iface->env->loop, &self(base)->task);
    return COMM_OK;
}

void shm_stop_transfer(transfer_t *transfer)
{
    end_transfer(transfer, COMM_ERR_CANCELED);
}

/* A debugger that was attached after start-up gave the peer no chance to say so. */
static bool is_held(const shm_channel_t *channel)
{
    const env_t *env = channel->base.iface->env;

    return env->settings.peer_timeout && channel->base.silence > env->settings.peer_timeout / 4 &&
           env->host->ops->held(env->host, &channel->view.header->exports.owner);
}

static bool shm_heard(channel_t *base)
{
    shm_channel_t *channel = self(base);
    host_t *host = base->iface->env->host;
    const uint32_t heartbeat = atomic_load_explicit(&channel->view.header->heartbeat, memory_order_relaxed);
    const bool heard = heartbeat != channel->heartbeat;

    channel->heartbeat = heartbeat;
    /* In this order: a peer that gave us up, and has ended since, may have gone on without us in between. */
    if (arena_view_dismissed(&channel->view))
        channel_fail(base, COMM_ERR_PEER_FAILED, "has cut this process off");
    else if (!heard && !host->ops->alive(host, base->doorbell.id))
        channel_report_gone(base);
    return heard || is_held(channel);
}

static size_t shm_lanes(const channel_t *base, size_t capacity, comm_lane_info_t *lanes)
{
    if (capacity)
        lanes[0] = (comm_lane_info_t){
            .name = "shm", .up = 1, .weight = 1U << COMM_WEIGHT_SHIFT, .bytes_sent = self(base)->bytes_sent};
    return 1;
}

static const channel_ops_t ops = {.connect = shm_connect,
                                  .close = shm_close,
                                  .reserve = shm_reserve,
                                  .commit = shm_commit,
                                  .flushed = shm_flushed,
                                  .start = shm_start,
                                  .export = shm_export,
                                  .export_state = shm_export_state,
                                  .pull = shm_pull,
                                  .map = shm_map,
                                  .heard = shm_heard,
                                  .lanes = shm_lanes};

channel_t *shm_open_channel(iface_t *iface, proc_t proc)
{
    shm_channel_t *channel = aligned_alloc(CACHE_LINE, round_up(sizeof *channel, CACHE_LINE));

    if (!channel)
        return NULL;
    *channel = (shm_channel_t){.base = {.ops = &ops,
                                        .iface = iface,
                                        .proc = proc,
                                        .data_in_order = true,
                                        .body_max = FRAME_BODY_MIN,
                                        .copier = &channel->copier,
                                        .ring = channel}};
    list_init(&channel->transfers);
    list_init(&channel->heap_views);
    task_init(&channel->task, run);
    return &channel->base;
}
