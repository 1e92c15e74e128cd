/* Where the parts of a slot lie, for the files of this folder. */
#ifndef COLL_SHM_SLOT_H
#define COLL_SHM_SLOT_H

#include "coll/shm/slots.h"
#include "proto/memory/layout.h"

/* A slot's two flags, by their offset. */
typedef enum {
    FLAG_POSTED = 0,
    FLAG_SHARED = CACHE_LINE
} flag_t;

static inline uint64_t bit(int member)
{
    return (uint64_t)1 << member;
}

static inline uint64_t position_of(const slots_t *slots, size_t round)
{
    return slots->position + round * slots->span;
}

static inline char *slot_at(const slots_t *slots, int member, uint64_t position)
{
    return slots->rings[member ^ ((int)(position / SLOTS_RING) & slots->swap)].bytes + position % SLOTS_RING;
}

static inline _Atomic uint64_t *flag_at(const slots_t *slots, int member, uint64_t position, flag_t flag)
{
    return (_Atomic uint64_t *)(void *)(slot_at(slots, member, position) + flag);
}

/* Where `writer` puts what is meant for `reader`. Its share of a result comes last. */
static inline char *piece_at(const slots_t *slots, int writer, uint64_t position, int reader)
{
    const int index = !slots->each ? 0 : reader == writer ? slots->size - 1 : reader - (reader > writer);

    return slot_at(slots, writer, position) + slots->header + (size_t)index * slots->piece;
}

/* Where a member's block lies in the larger buffer. */
static ALWAYS_INLINE span_t block_of(const slots_t *slots, int member)
{
    span_t block = {(size_t)member * slots->stride, slots->block};

    if (UNLIKELY(slots->uneven))
        return slots->blocks[member];
    if (UNLIKELY(slots->shares))
        block.length = MIN(block.length, slots->total - MIN(block.offset, slots->total));
    return block;
}

/* The part of that which a round covers. It may be empty. */
static ALWAYS_INLINE span_t part_of(const slots_t *slots, int member, size_t round)
{
    const size_t before = round * slots->chunk;
    const span_t block = block_of(slots, member);

    return (span_t){block.offset + before, MIN(block.length - MIN(before, block.length), slots->chunk)};
}

static inline uint64_t done_by(const slots_t *slots, int member)
{
    return atomic_load_explicit(&slots->rings[member].done, memory_order_acquire);
}

/* The rare part of copy_out. */
void slots_unpack(const slots_t *slots, size_t offset, const char *piece, size_t own, size_t length);

static ALWAYS_INLINE void copy_unless_same(char *to, const char *from, size_t length)
{
    if (to != from)
        copy_bytes(to, from, length);
}

static ALWAYS_INLINE void copy_in(slots_t *slots, char *piece, size_t offset, size_t length)
{
    if (UNLIKELY(slots->packed))
        side_read(&slots->call->options->in, offset, piece, length);
    else
        copy_across(&slots->copier, piece, slots->in + offset, length);
}

/* From another member's piece or, without one, from `own` bytes into our input. */
static ALWAYS_INLINE void copy_out(const slots_t *slots, size_t offset, const char *piece, size_t own, size_t length)
{
    if (UNLIKELY(slots->packed))
        slots_unpack(slots, offset, piece, own, length);
    else
        copy_unless_same(slots->out + offset, piece ? piece : slots->in + own, length);
}

/* Adds what the running call gives each member to that peer's count. Once, if we post. */
void slots_count(const slots_t *slots);

/* ---- The one round of a labelled call, in slots_labelled.c ---- */

void slots_post_labelled(slots_t *slots);
void slots_take_labelled(slots_t *slots, int member);

/* ---- The labels of direct.h, in slots_direct.c ---- */

static inline direct_label_t *label_at(const slots_t *slots, int member, size_t round, flag_t flag)
{
    return (direct_label_t *)(void *)(flag_at(slots, member, position_of(slots, round), flag) + 1);
}

static inline bool all_read_directly(const slots_t *slots)
{
    return (slots->direct.readers | bit(slots->rank)) == UINT64_MAX >> (64 - slots->size);
}

void slots_write_label(slots_t *slots, size_t round, flag_t flag, uint64_t omitted);
/* The member's `in` for FLAG_POSTED and its `out` for FLAG_SHARED, if that is where our data of the round is. NULL if
 * it is in the slot, or is lost. A second call tells whether what was read meanwhile counts. */
const char *slots_map_omitted(slots_t *slots, int member, size_t round, flag_t flag);
/* Sets `operands` for the round. */
void slots_map_operands(slots_t *slots, size_t round);
/* For a call that has succeeded. */
void slots_end_direct(slots_t *slots);
/* Those that may still be reading our `out`. */
uint64_t slots_late_readers(const slots_t *slots);

#endif
