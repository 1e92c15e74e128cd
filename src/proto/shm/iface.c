/* Our own arena: accepting the rings that peers open in it, and reading them. */
#include <stdlib.h>

#include "proto/shm/shm.h"

/* What one ring delivers before others get their turn, and other threads the lock. */
enum {
    BATCH_FRAMES = 64
};
#define BATCH_BYTES (128 * KIB)

static size_t shm_pack(const iface_t *iface, address_t *address, void *devices)
{
    const arena_t *arena = &shm_iface_of(iface)->arena;
    const lane_choices_t *lanes = &iface->env->settings.lanes;

    (void)devices;
    address->flags |= lanes->automatic || lanes->shm ? ADDRESS_SHM : 0U;
    address->shm.host = iface->env->host->id;
    address->shm.segment = arena->segment.name;
    address->shm.doorbell = arena->doorbell.id;
    return 0;
}

static bool shm_reaches(const iface_t *iface, proc_t proc, const address_t *address, size_t length)
{
    (void)length;
    return proc_equal(proc, iface->env->self) || address_shares_memory(iface->env, address);
}

static bool make_room_to_poll(shm_iface_t *shm)
{
    if (shm->polled_count < shm->polled_capacity)
        return true;
    const size_t capacity = MAX(8, 2 * shm->polled_capacity);
    shm_channel_t **polled = realloc(shm->polled, capacity * sizeof(shm_channel_t *));
    if (!polled)
        return false;
    shm->polled = polled;
    shm->polled_capacity = capacity;
    return true;
}

static bool admit(void *arg, const void *bytes, const ring_reader_t *offered)
{
    shm_iface_t *shm = arg;
    ring_reader_t ring = *offered;
    comm_status_t status = COMM_ERR_ACCESS;
    channel_t *channel = NULL;
    shm_note_t note;

    if (!make_room_to_poll(shm))
        return false;
    memcpy(&note, bytes, sizeof note);
    if (note.version == WIRE_VERSION && note.secret == shm->base.env->secret)
        status = shm->base.events->incoming(&shm->base, note.proc, &channel);
    if (status == COMM_OK && !channel->ring->in.data) {
        channel->ring->in = ring;
        shm->polled[shm->polled_count++] = channel->ring;
    } else if (status != COMM_PENDING) {
        arena_dismiss(&shm->arena, &ring);
    }
    return status != COMM_PENDING;
}

/* Delivers a batch of frames, and returns their number. */
static NOINLINE unsigned read_ring(shm_iface_t *shm, shm_channel_t *channel)
{
    ring_reader_t *in = &channel->in;
    const size_t body_max = ring_record_max(in->mask + 1) - sizeof(frame_t);
    const uint64_t enough = in->head + BATCH_BYTES;
    unsigned count = shm->take_short ? shm->take_short(shm->take_short_arg, channel, BATCH_FRAMES) : 0;

    for (const frame_t *slot; count < BATCH_FRAMES && in->head < enough && (slot = ring_peek(in)); count++) {
        /* A copy, so that the writer cannot change a field after it was checked. */
        const frame_t frame = *slot;
        const comm_status_t status =
            frame.length <= body_max ? channel_deliver(&channel->base, &frame, slot + 1) : COMM_ERR_INVALID;
        if (UNLIKELY(status != COMM_OK)) {
            if (status != COMM_ERR_NO_MEMORY)
                channel_fail(&channel->base, COMM_ERR_PEER_FAILED, "wrote a malformed frame of type %u", frame.type);
            break;
        }
        ring_consume(in, sizeof frame + frame.length);
    }
    if (count)
        shm_wake_writer(channel);
    return count;
}

static unsigned shm_poll(iface_t *iface)
{
    shm_iface_t *shm = shm_iface_of(iface);
    unsigned count = 0;

    if (UNLIKELY(arena_has_requests(&shm->arena)))
        arena_accept(&shm->arena, admit, shm);
    for (size_t i = 0; i < shm->polled_count; i++)
        if (ring_peek(&shm->polled[i]->in))
            count += read_ring(shm, shm->polled[i]);
    return count;
}

static void shm_drain(iface_t *iface, proc_t proc)
{
    shm_iface_t *shm = shm_iface_of(iface);

    arena_accept(&shm->arena, admit, shm);
    for (size_t i = 0; i < shm->polled_count; i++) {
        shm_channel_t *channel = shm->polled[i];
        /* At most one lap, in case it is still writing. */
        const uint64_t lap = channel->in.head + channel->in.mask;

        while (proc_equal(channel->base.proc, proc) && channel->in.head <= lap && read_ring(shm, channel))
            continue;
    }
}

static void shm_tick(iface_t *iface)
{
    arena_t *arena = &shm_iface_of(iface)->arena;

    atomic_fetch_add_explicit(&arena->header->heartbeat, 1, memory_order_relaxed);
    arena_sweep(arena);
}

static bool shm_hazardous(const iface_t *iface, uint64_t id)
{
    return arena_hazardous(&shm_iface_of(iface)->arena, id);
}

static const iface_ops_t ops = {.pack = shm_pack,
                                .reaches = shm_reaches,
                                .open = shm_open_channel,
                                .poll = shm_poll,
                                .tick = shm_tick,
                                .drain = shm_drain,
                                .stop = shm_stop_transfer,
                                .hazardous = shm_hazardous};

comm_status_t shm_iface_init(shm_iface_t *shm, const env_t *env, size_t ring_size)
{
    const int ranks = env->bootstrap->local_size;

    /* Deep rings pipeline long messages best, but a crowded node has a ring for each pair that talks. */
    if (!ring_size)
        ring_size = ranks <= 16 ? 256 * KIB : ranks <= 64 ? 128 * KIB : 64 * KIB;
    *shm = (shm_iface_t){.base = {.ops = &ops, .env = env, .tick_period = NEVER}};
    return arena_create(&shm->arena, env->host, ring_size, (size_t)ranks + LIMIT_LOCAL_GUESTS);
}

void shm_iface_destroy(shm_iface_t *shm)
{
    arena_close(&shm->arena);
    free(shm->polled);
}
