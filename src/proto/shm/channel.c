/* One channel through shared memory: connecting, writing frames, and copying transfers into the ring. */
#include <stdlib.h>

#include "proto/shm/shm.h"

enum {
    DATA_PAD = CACHE_LINE - sizeof(frame_t), /* so that a chunk starts on a cache line */
    CHUNKS_PER_TURN = 4
};

static shm_channel_t *self(const channel_t *channel)
{
    return CONTAINER_OF(channel, shm_channel_t, base);
}

static comm_status_t attach(arena_t *arena, host_t *host, const address_t *address)
{
    const uint64_t doorbell = address->shm.doorbell;
    const comm_status_t status = host->ops->alive(host, doorbell)
                                     ? arena_attach(arena, host, address->shm.segment, doorbell)
                                     : COMM_ERR_PEER_FAILED;

    if (status == COMM_OK || status == COMM_ERR_NO_MEMORY)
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
    comm_status_t status = COMM_OK;

    (void)devices;
    (void)length;
    note.version = WIRE_VERSION;
    note.proc = env->self;
    note.secret = address->secret;
    if (proc_equal(base->proc, env->self))
        arena_borrow(&channel->arena, &shm_iface_of(base->iface)->arena);
    else
        status = attach(&channel->arena, env->host, address);
    if (status == COMM_OK)
        status = arena_claim(&channel->arena, &note, &channel->out);
    if (status != COMM_OK)
        return status;
    base->body_max = ring_record_max(channel->arena.ring_size) - sizeof(frame_t);
    /* The sink copies these bytes out while its CTS travels. */
    base->rts_data_max = base->body_max;
    base->doorbell = channel->arena.doorbell;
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
    shm_iface_t *shm = shm_iface_of(base->iface);

    for (size_t i = 0; i < shm->polled_count; i++)
        if (shm->polled[i] == channel)
            shm->polled[i] = shm->polled[--shm->polled_count];
    LIST_EACH (node, &channel->transfers)
        end_transfer(CONTAINER_OF(node, transfer_t, sibling), COMM_ERR_PEER_FAILED);
    if (channel->in.data)
        arena_dismiss(&shm->arena, &channel->in);
    if (channel->out.data)
        arena_release(&channel->arena, &channel->out);
    arena_close(&channel->arena);
    task_stop(&channel->task);
    free(channel);
}

/* Tells the reader whether to ring our doorbell when it frees room. The line is written only when that changes. */
static void set_stuck(shm_channel_t *channel, bool stuck)
{
    if (atomic_load_explicit(&channel->out.control->stuck, memory_order_relaxed) != stuck)
        atomic_store_explicit(&channel->out.control->stuck, stuck, memory_order_relaxed);
}

static void *shm_reserve(channel_t *base, size_t length)
{
    shm_channel_t *channel = self(base);
    frame_t *slot = ring_reserve(&channel->out, sizeof *slot + length);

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
    /* Small enough that the sink starts early on a short transfer, and that the ring holds several. */
    const size_t chunk = MIN(MAX(round_up(transfer->end / 8, 4 * KIB), 16 * KIB), channel->arena.ring_size / 8);
    const size_t length = MIN(chunk, transfer->end - transfer->next);
    frame_t *slot = ring_reserve(&channel->out, sizeof *slot + DATA_PAD + length);

    if (!slot) {
        set_stuck(channel, true);
        return false;
    }
    channel_fill(&channel->base, transfer->data, transfer->next, (char *)(slot + 1) + DATA_PAD, length);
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
    const bool writable = channel->refused && ring_reserve(&channel->out, channel->refused);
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

static bool shm_heard(channel_t *base)
{
    shm_channel_t *channel = self(base);
    host_t *host = base->iface->env->host;
    const uint32_t heartbeat = atomic_load_explicit(&channel->arena.header->heartbeat, memory_order_relaxed);
    const bool heard = heartbeat != channel->heartbeat;

    channel->heartbeat = heartbeat;
    /* In this order: a peer that gave us up, and has ended since, may have gone on without us in between. */
    if (arena_dismissed(&channel->arena, &channel->out))
        channel_fail(base, COMM_ERR_PEER_FAILED, "has cut this process off");
    else if (!heard && !host->ops->alive(host, base->doorbell.id))
        channel_report_gone(base);
    return heard;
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
    task_init(&channel->task, run);
    return &channel->base;
}
