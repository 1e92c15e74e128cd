/* Our own arena: accepting the rings that peers open in it, and reading them. */
#include <stdlib.h>

#include "proto/shm/shm.h"

/* What one ring delivers before others get their turn, and other threads the lock. */
enum {
    BATCH_FRAMES = 64
};
#define BATCH_BYTES (128 * KIB)

enum {
    POLLED_ANYWAY = 2, /* so few rings cost too little to be worth parking */
    POLLS_PER_REVIEW = 64
};
/* Far longer than a store takes to become visible to another core. */
#define REVIEW_PERIOD MILLISECOND

static size_t shm_pack(const iface_t *iface, address_t *address, void *devices)
{
    const arena_t *arena = &shm_iface_of(iface)->arena;
    const lane_choices_t *lanes = &iface->env->settings.lanes;

    (void)devices;
    address->flags |= lanes->automatic || lanes->shm ? ADDRESS_SHM : 0U;
    address->shm.host = iface->env->host->id;
    address->shm.segment = arena->segments[0].name;
    address->shm.doorbell = arena->doorbell.id;
    return 0;
}

static bool shm_reaches(const iface_t *iface, proc_t proc, const address_t *address, size_t length)
{
    (void)length;
    return proc_equal(proc, iface->env->self) || address_shares_memory(iface->env, address);
}

static void start_polling(shm_iface_t *shm, shm_channel_t *channel)
{
    if (channel->poll.state == POLL_PARKED)
        shm->polled[shm->polled_count++] = channel;
    channel->poll.state = POLL_ACTIVE;
}

static void stop_polling(shm_iface_t *shm, size_t at)
{
    shm->polled[at]->poll.state = POLL_PARKED;
    shm->polled[at] = shm->polled[--shm->polled_count];
}

/* Parks the rings that have been idle for two reviews. */
static NOINLINE void review_polled(shm_iface_t *shm)
{
    const loop_t *loop = shm->base.env->loop;

    if (shm->polled_count <= POLLED_ANYWAY || loop_now(loop) - shm->reviewed_at < REVIEW_PERIOD)
        return;
    for (size_t i = shm->polled_count; i-- > 0 && shm->polled_count > POLLED_ANYWAY;) {
        shm_channel_t *channel = shm->polled[i];

        if (channel->in.head != channel->poll.head || ring_peek(&channel->in)) {
            channel->poll.head = channel->in.head;
            channel->poll.state = POLL_ACTIVE;
        } else if (channel->poll.state == POLL_ACTIVE) {
            atomic_store(&channel->in.control->parked, 1);
            channel->poll.state = POLL_PARKING;
        } else {
            stop_polling(shm, i);
        }
    }
    /* Read again, so that a whole period follows the last flag that was set. */
    shm->reviewed_at = loop_now(loop);
}

void shm_stop_reading(shm_iface_t *shm, shm_channel_t *channel)
{
    const size_t index = arena_index(&shm->arena, &channel->in);

    for (size_t i = 0; channel->poll.state != POLL_PARKED; i++)
        if (shm->polled[i] == channel)
            stop_polling(shm, i);
    shm->readers[index] = NULL;
    channel->in = (ring_reader_t){0};
    arena_dismiss(&shm->arena, index);
}

/* False to be asked again. */
static bool admit(shm_iface_t *shm, size_t index, const void *bytes)
{
    comm_status_t status = COMM_ERR_ACCESS;
    channel_t *channel = NULL;
    shm_note_t note;

    memcpy(&note, bytes, sizeof note);
    if (note.version == WIRE_VERSION && note.secret == shm->base.env->secret)
        status = shm->base.events->incoming(&shm->base, note.proc, &channel);
    if (status == COMM_OK && !channel->ring->in.data) {
        channel->ring->in = arena_accept(&shm->arena, index);
        shm->readers[index] = channel->ring;
    } else if (status != COMM_PENDING) {
        arena_dismiss(&shm->arena, index);
    }
    return status != COMM_PENDING;
}

static bool on_announced(void *arg, size_t index)
{
    shm_iface_t *shm = arg;
    const void *note = arena_applicant(&shm->arena, index);

    if (note && !admit(shm, index, note))
        return false;
    if (shm->readers[index])
        start_polling(shm, shm->readers[index]);
    return true;
}

/* Delivers a batch of frames, and returns their number. */
static NOINLINE unsigned read_ring(shm_iface_t *shm, shm_channel_t *channel)
{
    ring_reader_t *in = &channel->in;
    const size_t body_max = ring_record_max(in->mask + 1) - sizeof(frame_t);
    size_t bytes = 0;
    unsigned count = shm->take_short ? shm->take_short(shm->take_short_arg, channel, BATCH_FRAMES) : 0;

    for (const frame_t *slot; count < BATCH_FRAMES && bytes < BATCH_BYTES && (slot = ring_peek(in)); count++) {
        /* A copy, so that the writer cannot change a field after it was checked. */
        const frame_t frame = *slot;
        if (UNLIKELY(frame.type >= FRAME_TYPES) && ring_follow_jump(in))
            continue;
        const comm_status_t status =
            frame.length <= body_max ? channel_deliver(&channel->base, &frame, slot + 1) : COMM_ERR_INVALID;
        if (UNLIKELY(status != COMM_OK)) {
            if (status != COMM_ERR_NO_MEMORY)
                channel_fail(&channel->base, COMM_ERR_PEER_FAILED, "wrote a malformed frame of type %u", frame.type);
            break;
        }
        ring_consume(in, sizeof frame + frame.length);
        bytes += sizeof frame + frame.length;
    }
    if (count)
        shm_wake_writer(channel);
    return count;
}

static unsigned shm_poll(iface_t *iface)
{
    shm_iface_t *shm = shm_iface_of(iface);
    unsigned count = 0;

    if (UNLIKELY(shm->unattended)) {
        atomic_store_explicit(&shm->arena.header->exports.attended, shm->unattended, memory_order_relaxed);
        shm->unattended = 0;
    }
    if (UNLIKELY(arena_has_announcements(&shm->arena)))
        arena_take_announcements(&shm->arena, on_announced, shm);
    if (shm->polled_count > POLLED_ANYWAY && ++shm->polls % POLLS_PER_REVIEW == 0)
        review_polled(shm);
    for (size_t i = 0; i < shm->polled_count; i++)
        if (ring_peek(&shm->polled[i]->in))
            count += read_ring(shm, shm->polled[i]);
    return count;
}

static void shm_drain(iface_t *iface, proc_t proc)
{
    shm_iface_t *shm = shm_iface_of(iface);

    arena_take_announcements(&shm->arena, on_announced, shm);
    /* Parked rings too, since the writer may have died between a record and its announcement. */
    for (size_t i = 0; i < shm->arena.ready; i++) {
        shm_channel_t *channel = shm->readers[i];
        if (!channel || !proc_equal(channel->base.proc, proc))
            continue;
        /* It may still be writing. With jumps, what is unread now spans up to two laps. */
        const uint64_t end = channel->in.head + 2 * channel->in.mask;
        while (channel->in.head <= end && read_ring(shm, channel))
            continue;
    }
}

static void shm_tick(iface_t *iface)
{
    shm_iface_t *shm = shm_iface_of(iface);

    atomic_fetch_add_explicit(&shm->arena.header->heartbeat, 1, memory_order_relaxed);
    arena_sweep_some(&shm->arena);
    review_polled(shm);
    windows_reclaim(&shm->windows, loop_now(iface->env->loop));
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
                                .unexport = shm_unexport,
                                .hazardous = shm_hazardous};

/* Deep rings pipeline long messages best, but a crowded node has a ring for each pair that talks. */
static size_t choose_ring_size(const host_t *host, int ranks)
{
    if (ranks <= 4 && host->segment_max >= ring_extent(512 * KIB))
        return 512 * KIB;
    return ranks <= 16 ? 256 * KIB : ranks <= 64 ? 128 * KIB : 64 * KIB;
}

comm_status_t shm_iface_init(shm_iface_t *shm, const env_t *env, const heap_t *heap, size_t ring_size)
{
    const int ranks = env->bootstrap->local_size;

    if (!ring_size)
        ring_size = choose_ring_size(env->host, ranks);
    *shm = (shm_iface_t){.base = {.ops = &ops, .env = env, .tick_period = NEVER}, .heap = heap};
    /* Any rank of the job may turn out to share our memory, whichever node the launcher says that it is on. */
    const comm_status_t status = arena_create(&shm->arena, env->host, ring_size, (size_t)ranks, LIMIT_LOCAL_GUESTS,
                                              (size_t)env->bootstrap->size);
    if (status != COMM_OK)
        return status;
    windows_init(&shm->windows, env->host, ring_size, (size_t)ranks);
    shm->polled = calloc(shm->arena.ring_count, sizeof(shm_channel_t *));
    shm->readers = calloc(shm->arena.ring_count, sizeof(shm_channel_t *));
    if (shm->polled && shm->readers)
        return COMM_OK;
    shm_iface_destroy(shm);
    return error_set(COMM_ERR_NO_MEMORY, "out of memory");
}

void shm_iface_destroy(shm_iface_t *shm)
{
    arena_destroy(&shm->arena);
    free(shm->polled);
    free(shm->readers);
}
