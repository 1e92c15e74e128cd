/*
 * The channel through shared memory: a ring in the peer's arena for what we send, and one in ours for what it sends.
 * A transfer is copied through the ring in chunks, with both sides working at once, or pulled; see export.h.
 */
#ifndef PROTO_SHM_SHM_H
#define PROTO_SHM_SHM_H

#include "proto/channel/channel.h"
#include "proto/shm/arena.h"
#include "proto/shm/window.h"

/* Only rings in use are polled. The writer of any other tells us of its next record; see shm_wake. */
typedef enum {
    POLL_PARKED,
    POLL_ACTIVE,
    POLL_PARKING /* the ring's `parked` flag is set, but a writer may have missed that */
} poll_state_t;

typedef struct shm_channel {
    /* What every short message touches. */
    ring_writer_t out; /* `data` is NULL until it is connected */
    ring_reader_t in;  /* likewise until the peer has opened its ring */
    uint64_t bytes_sent;
    arena_view_t view; /* of the peer's arena */
    nt_copier_t copier;

    channel_t base;
    size_t refused;   /* the length of the record that found no room, or 0 */
    list_t transfers; /* oldest first; only that one moves */
    task_t task;      /* runs while either of those waits, since nothing announces room in a ring */
    uint32_t heartbeat;
    bool unreadable;   /* the system does not let us read the peer's memory */
    list_t heap_views; /* of the peer's heap */
    window_t window;   /* of `out` */
    struct {
        poll_state_t state;
        uint64_t head; /* at the last review */
    } poll;            /* of `in` */
} shm_channel_t;

typedef struct {
    iface_t base;
    shm_channel_t **polled; /* those whose ring to us is not parked */
    size_t polled_count;
    unsigned polls;
    uint64_t unattended; /* the highest id exported since the last poll, or 0 */
    arena_t arena;
    const heap_t *heap;
    shm_channel_t **readers; /* for each ring of the arena, its channel or NULL */
    nanos_t reviewed_at;
    windows_t windows;
    /* Takes up to `most` short messages from the head of a ring with no call for each, and returns their number. */
    unsigned (*take_short)(void *arg, shm_channel_t *channel, unsigned most);
    void *take_short_arg;
} shm_iface_t;

/* A `ring_size` of 0 chooses by the ranks on the node. Failure sets the thread's error line. */
comm_status_t shm_iface_init(shm_iface_t *shm, const env_t *env, const heap_t *heap, size_t ring_size);
/* After every channel was closed. */
void shm_iface_destroy(shm_iface_t *shm);

/* Fetching more lines than this at once holds up the record that was just published. */
#define SHM_CLAIM_MAX (32 * CACHE_LINE)
#define SHM_CLAIM_BURST (8 * CACHE_LINE) /* for records of one line */

/* Lengths tend to repeat, so fetch the lines of later records, or each would stall its writer for a crossing between
 * the cores. The reader polls the very next line, and its prefetcher takes back those that are fetched too early. */
static ALWAYS_INLINE void shm_claim_ahead(const shm_channel_t *channel, size_t body_length)
{
    const ring_writer_t *ring = &channel->out;

    if (sizeof(frame_t) + body_length <= CACHE_LINE) {
        if (UNLIKELY(ring->tail % SHM_CLAIM_BURST == 0))
            ring_claim(ring, 0, SHM_CLAIM_BURST);
    } else if (body_length <= SHM_CLAIM_MAX) {
        ring_claim(ring, CACHE_LINE, sizeof(frame_t) + body_length);
    }
}

/* Publishes the record at `slot`, whose body is in place. Its first word is the ring's stamp, which goes last.
 * The caller then wakes the peer. */
static ALWAYS_INLINE void shm_publish(shm_channel_t *channel, frame_t *slot, const frame_t *frame)
{
    const size_t length = frame->length;

    slot->type = frame->type;
    slot->kind = frame->kind;
    slot->pad = frame->pad;
    slot->length = frame->length;
    slot->source = frame->source;
    slot->id = frame->id;
    slot->value = frame->value;
    channel->bytes_sent += frame_is_counted(frame) ? length : 0;
    ring_commit(&channel->out, sizeof *frame + length);
    shm_claim_ahead(channel, length);
}

/* The rare part of shm_wake. */
void shm_notify(const shm_channel_t *channel);

/* As doorbell_wake, this has no fence. So a reader that parks a ring also has to look once more, a little later. */
static ALWAYS_INLINE void shm_wake(const shm_channel_t *channel)
{
    atomic_signal_fence(memory_order_seq_cst);
    if (UNLIKELY(atomic_load_explicit(&channel->out.control->parked, memory_order_relaxed) |
                 atomic_load_explicit(&channel->view.doorbell.flags->asleep, memory_order_relaxed)))
        shm_notify(channel);
}

/* After consuming from the peer's ring: wakes the peer if it sleeps for lack of room. */
static ALWAYS_INLINE void shm_wake_writer(const shm_channel_t *channel)
{
    const doorbell_t *doorbell = &channel->view.doorbell;

    atomic_signal_fence(memory_order_seq_cst);
    if (LIKELY(doorbell->flags) && UNLIKELY(atomic_load_explicit(&doorbell->flags->asleep, memory_order_relaxed)) &&
        atomic_load(&channel->in.control->stuck))
        doorbell_ring(doorbell);
}

/* ---- Between channel.c and iface.c ---- */

/* What a writer leaves beside its ring, to say who it is. */
typedef union {
    struct {
        uint64_t version;
        proc_t proc;
        uint64_t secret; /* the reader's, from its address */
    };
    char bytes[ARENA_NOTE_SIZE];
} shm_note_t;

channel_t *shm_open_channel(iface_t *iface, proc_t proc);
void shm_stop_transfer(transfer_t *transfer);
/* Gives up the channel's ring in our arena. */
void shm_stop_reading(shm_iface_t *shm, shm_channel_t *channel);

static inline shm_iface_t *shm_iface_of(const iface_t *iface)
{
    return CONTAINER_OF(iface, shm_iface_t, base);
}

#endif
