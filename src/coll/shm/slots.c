/*
 * The rounds of a call. A flag's release store publishes the slot behind it, and the release store of `done` lets
 * every member write over its slots before that position.
 */
#include "coll/shm/slot.h"

enum {
    PREFETCH_AHEAD = 3,
    STACK_DEPTH = 7 /* operands that wait to be combined */
};

_Static_assert(SLOTS_MEMBERS <= 1 << (STACK_DEPTH - 1), "every order of reduction fits the stack");

static inline bool flag_is_set(const slots_t *slots, int member, uint64_t position, flag_t flag)
{
    return member == slots->rank ||
           atomic_load_explicit(flag_at(slots, member, position, flag), memory_order_acquire) == slots->hash + position;
}

static ALWAYS_INLINE void wake_all(const slots_t *slots)
{
    for (int member = 0; member < slots->size; member++)
        if (slots->peers[member])
            peer_wake(slots->peers[member]);
}

static ALWAYS_INLINE void set_flag(const slots_t *slots, uint64_t position, flag_t flag)
{
    atomic_store_explicit(flag_at(slots, slots->rank, position, flag), slots->hash + position, memory_order_release);
    wake_all(slots);
}

/* Short calls tend to repeat, so fetch the lines of a later slot for writing now. That slot is far enough on that its
 * readers are not looking at it yet. */
static ALWAYS_INLINE void prefetch_ahead(const slots_t *slots, uint64_t position, size_t length)
{
    claim_lines(slot_at(slots, slots->rank, position + PREFETCH_AHEAD * slots->span), length);
}

static inline bool has_room(const slots_t *slots, uint64_t done)
{
    return position_of(slots, slots->posted + 1) <= done + SLOTS_RING;
}

static NOINLINE bool find_room(slots_t *slots)
{
    uint64_t floor = done_by(slots, slots->rank);

    /* While our own reading is what leaves no room, the others' cache lines are not worth fetching. */
    for (int member = 0; member < slots->size && has_room(slots, floor); member++) {
        const uint64_t done = done_by(slots, member);

        floor = MIN(floor, done);
    }
    if (!has_room(slots, floor))
        return false;
    slots->floor = floor;
    return true;
}

NOINLINE void slots_unpack(const slots_t *slots, size_t offset, const char *piece, size_t own, size_t length)
{
    const coll_options_t *options = slots->call->options;

    side_copy(side_after(options->out, offset), piece ? side_of(piece) : side_after(options->in, own), length);
}

/* ---- A round ---- */

static ALWAYS_INLINE bool post(slots_t *slots)
{
    const size_t round = slots->posted;
    const uint64_t position = position_of(slots, round);

    if (round == slots->rounds || (UNLIKELY(!has_room(slots, slots->floor)) && !find_room(slots)))
        return false;
    if (UNLIKELY(slots->labelled)) {
        slots_post_labelled(slots);
    } else if (slots->each) {
        for (int reader = 0; reader < slots->size; reader++) {
            const span_t part = part_of(slots, reader, round);

            if (reader != slots->rank && part.length && !(slots->direct.readers & bit(reader)))
                copy_in(slots, piece_at(slots, slots->rank, position, reader), part.offset, part.length);
        }
        if (UNLIKELY(slots->may_be_direct))
            slots_write_label(slots, round, FLAG_POSTED, slots->direct.readers);
    } else {
        const size_t length = part_of(slots, slots->rank, round).length;

        if (length)
            copy_in(slots, piece_at(slots, slots->rank, position, 0), round * slots->chunk, length);
    }
    set_flag(slots, position, FLAG_POSTED);
    if (slots->span <= KIB || slots->labelled)
        prefetch_ahead(slots, position, slots->labelled ? CACHE_LINE : slots->span);
    if (round == 0)
        slots_count(slots);
    slots->posted++;
    return true;
}

/* What `member` has for us in a round that is not empty. */
static ALWAYS_INLINE const char *operand(const slots_t *slots, int member, size_t round)
{
    if (UNLIKELY(slots->may_be_direct) && slots->operands[member])
        return slots->operands[member];
    if (member != slots->rank)
        return piece_at(slots, member, position_of(slots, round), slots->rank);
    return slots->in + (slots->each ? part_of(slots, member, round).offset : round * slots->chunk);
}

/* Only the last step writes `to`, which may be our own operand. The steps before it stay in the nearest cache. */
static NOINLINE void reduce_many(const slots_t *slots, size_t round, char *to, size_t length)
{
    _Alignas(CACHE_LINE) char partial[STACK_DEPTH - 1][KERNEL_ELEMENT_MAX];
    const kernel_t *kernel = slots->kernel;
    const uint8_t *merges = slots->merges[slots->order];
    const size_t most = KERNEL_ELEMENT_MAX / kernel->size;
    const char *stack[STACK_DEPTH] = {NULL};

    for (size_t offset = 0; offset < length; offset += most * kernel->size) {
        const size_t count = MIN(most, (length - offset) / kernel->size);
        int depth = 0;

        for (int member = 0; member < slots->sources; member++) {
            stack[depth++] = operand(slots, member, round) + offset;
            for (int i = 0; i < merges[member] && depth > 1; i++, depth--) {
                char *result = member == slots->sources - 1 && depth == 2 ? to + offset : partial[depth - 2];

                kernel_combine(kernel, result, stack[depth - 2], stack[depth - 1], count);
                stack[depth - 2] = result;
            }
        }
    }
}

static void reduce(slots_t *slots, size_t round)
{
    const span_t part = part_of(slots, slots->rank, round);
    char *share = slots->shares ? piece_at(slots, slots->rank, position_of(slots, round), slots->rank) : NULL;

    if (!part.length || !slots->sources)
        return;
    char *to = !share ? slots->out + round * slots->chunk : slots->collects ? slots->out + part.offset : share;
    if (slots->sources == 2)
        kernel_combine(slots->kernel, to, operand(slots, 0, round), operand(slots, 1, round),
                       part.length / slots->kernel->size);
    else if (slots->sources == 1)
        copy_unless_same(to, operand(slots, 0, round), part.length);
    else
        reduce_many(slots, round, to, part.length);
    /* Reduce into `out` and copy: a long copy overwrites shared lines without fetching them, unlike a kernel's stores.
     */
    if (share && slots->call->kind == COLL_ALLREDUCE && !all_read_directly(slots))
        copy_across(&slots->copier, share, to, part.length);
}

/* False if an operand was lost. */
static NOINLINE bool reduce_directly(slots_t *slots, size_t round)
{
    slots_map_operands(slots, round);
    if (slots->lost)
        return false;
    reduce(slots, round);
    for (int member = 0; member < slots->size; member++)
        slots_map_omitted(slots, member, round, FLAG_POSTED);
    slots_write_label(slots, round, FLAG_SHARED, all_read_directly(slots) ? slots->direct.readers : 0);
    return !slots->lost;
}

static ALWAYS_INLINE void copy_from(const slots_t *slots, int member, size_t round)
{
    const span_t part = part_of(slots, member, round);

    if (part.length)
        copy_out(slots, slots->spreads ? part.offset : round * slots->chunk,
                 member == slots->rank ? NULL : piece_at(slots, member, position_of(slots, round), slots->rank),
                 slots->each ? part.offset : round * slots->chunk, part.length);
}

/* Where all are sources, each starts with itself: that needs no waiting, and spreads the readers over the writers. */
static inline int source_at(const slots_t *slots, int index)
{
    if (slots->sources != slots->size)
        return slots->first + index;
    return slots->rank + index - (slots->rank + index < slots->size ? 0 : slots->size);
}

static ALWAYS_INLINE void publish_done(const slots_t *slots, uint64_t position)
{
    atomic_store_explicit(&slots->rings[slots->rank].done, position, memory_order_release);
    wake_all(slots);
}

static ALWAYS_INLINE void end_round(const slots_t *slots, slots_cursor_t *cursor, bool last_reader)
{
    cursor->round++;
    cursor->ready = 0;
    if (last_reader)
        publish_done(slots, position_of(slots, cursor->round));
}

/* A chunk is taken only after our own is posted, so a call may write over its input. */
static ALWAYS_INLINE bool take(slots_t *slots, unsigned *spins)
{
    slots_cursor_t *cursor = &slots->taken;
    const size_t round = cursor->round;
    const uint64_t position = position_of(slots, round);

    if (round == slots->posted)
        return false;
    for (; cursor->ready < slots->sources; cursor->ready++) {
        const int member = source_at(slots, cursor->ready);

        while (!flag_is_set(slots, member, position, FLAG_POSTED)) {
            /* Waiting here is the quickest way to see the flag, and is right while there is nothing else to do. */
            if (!*spins || slots->posted != slots->rounds || slots->shares || slots->own.length)
                return false;
            --*spins;
            cpu_relax();
        }
        if (UNLIKELY(slots->labelled))
            slots_take_labelled(slots, member);
        else if (!slots->kernel && !(slots->own_apart && member == slots->rank))
            copy_from(slots, member, round);
    }
    if (UNLIKELY(slots->may_be_direct)) {
        if (!reduce_directly(slots, round))
            return false;
    } else if (slots->kernel) {
        reduce(slots, round);
    }
    if (slots->shares)
        set_flag(slots, position, FLAG_SHARED);
    end_round(slots, cursor, !slots->collects);
    return true;
}

/* False if the share was lost. */
static bool collect_from(slots_t *slots, int member, size_t round)
{
    const span_t part = part_of(slots, member, round);
    const char *out = slots->may_be_direct ? slots_map_omitted(slots, member, round, FLAG_SHARED) : NULL;

    if (part.length && !slots->lost)
        memcpy(slots->out + part.offset,
               out ? out + part.offset : piece_at(slots, member, position_of(slots, round), member), part.length);
    if (out)
        slots_map_omitted(slots, member, round, FLAG_SHARED);
    if (slots->may_be_direct && label_at(slots, member, round, FLAG_SHARED)->mapped & bit(slots->rank))
        slots->direct.readers |= bit(member);
    return !slots->lost;
}

static NOINLINE bool collect(slots_t *slots)
{
    slots_cursor_t *cursor = &slots->collected;
    const uint64_t position = position_of(slots, cursor->round);

    if (cursor->round == slots->taken.round)
        return false;
    for (; cursor->ready < slots->size; cursor->ready++) {
        const int member = source_at(slots, cursor->ready);

        if (!flag_is_set(slots, member, position, FLAG_SHARED) ||
            (member != slots->rank && !collect_from(slots, member, cursor->round)))
            return false;
    }
    end_round(slots, cursor, true);
    return true;
}

/* Returns the bytes copied. */
static NOINLINE size_t copy_own(slots_t *slots)
{
    const slots_own_t own = slots->own;
    const size_t length = MIN(own.length, SLOTS_SPAN_MAX / 2);

    copy_out(slots, own.to, NULL, own.from, length);
    slots->own = (slots_own_t){own.to + length, own.from + length, own.length - length};
    return length;
}

static NOINLINE advance_t advance_rounds(slots_t *slots, unsigned spins)
{
    const slots_cursor_t *last = slots->collects ? &slots->collected : &slots->taken;

    for (size_t spent = 0; spent < ADVANCE_BUDGET; spent += slots->span) {
        if (UNLIKELY(slots->lost))
            return ADVANCE_POLLING;
        bool moved = post(slots);

        /* Staying a round ahead means that the others' chunks are there when we turn to them. */
        if (moved && slots->posted == slots->taken.round + 1 && slots->posted < slots->rounds)
            continue;
        moved |= take(slots, &spins);
        if (slots->collects)
            moved |= collect(slots);
        if (!moved && slots->own.length) {
            spent += copy_own(slots);
            moved = true;
        }
        if (last->round == slots->rounds && !slots->own.length &&
            !(slots->direct.readers && slots_late_readers(slots))) {
            if (UNLIKELY(slots->may_be_direct))
                slots_end_direct(slots);
            slots->position = position_of(slots, slots->rounds);
            return ADVANCE_DONE;
        }
        if (!moved)
            return spent ? ADVANCE_MOVED : ADVANCE_POLLING;
    }
    return ADVANCE_MOVED;
}

/* The fast path, for one short round of whole blocks. If the others are late, advance_rounds takes over. */
static ALWAYS_INLINE advance_t advance_short(slots_t *slots, unsigned spins)
{
    const uint64_t position = slots->position;
    const size_t length = slots->block;
    const int rank = slots->rank, first = slots->first, end = first + slots->sources;

    if (!slots->posted) {
        if (UNLIKELY(!has_room(slots, slots->floor)) && !find_room(slots))
            return ADVANCE_POLLING;
        copy_bytes(slot_at(slots, rank, position) + slots->header, slots->in, length);
        set_flag(slots, position, FLAG_POSTED);
        slots->posted = 1;
        prefetch_ahead(slots, position, slots->span);
        if (UNLIKELY(slots->engine->env.tap))
            slots_count(slots);
        /* A look before a member has posted takes the line away from it, and costs two more crossings. */
        if (spins && slots->sources == slots->size)
            cpu_relax();
    }
    for (int member = first; member < end; member++) {
        for (; !flag_is_set(slots, member, position, FLAG_POSTED); spins--) {
            if (!spins)
                return ADVANCE_POLLING;
            cpu_relax();
        }
    }
    const bool combines = slots->kernel && slots->sources > 1;
    for (int member = first; member < end && length && !combines; member++)
        copy_unless_same(slots->out + (size_t)member * slots->stride,
                         member == rank ? slots->in : slot_at(slots, member, position) + slots->header, length);
    if (combines && slots->size == 2 && length) {
        const char *theirs = slot_at(slots, !rank, position) + slots->header;

        kernel_combine(slots->kernel, slots->out, rank ? theirs : slots->in, rank ? slots->in : theirs,
                       (uint32_t)length / (uint32_t)slots->kernel->size);
    } else if (combines) {
        reduce(slots, 0);
    }
    slots->position = position + slots->span;
    publish_done(slots, slots->position);
    return ADVANCE_DONE;
}

advance_t slots_advance(slots_t *slots, unsigned spins)
{
    if (!slots->is_short)
        return advance_rounds(slots, spins);
    slots->is_short = false;
    return advance_short(slots, spins);
}

bool slots_are_level(const slots_t *slots)
{
    for (int member = 0; member < slots->size; member++)
        if (done_by(slots, member) != slots->position)
            return false;
    return true;
}

uint64_t slots_awaited(const slots_t *slots)
{
    const bool taking = slots->taken.round < slots->posted;
    const bool collecting = slots->collects && slots->collected.round < slots->taken.round;
    uint64_t members = slots->lost | (slots->collected.round == slots->rounds ? slots_late_readers(slots) : 0);

    for (int member = 0; member < slots->size; member++) {
        const bool source = member >= slots->first && member < slots->first + slots->sources;

        if (member == slots->rank)
            continue;
        if ((taking && source && !flag_is_set(slots, member, position_of(slots, slots->taken.round), FLAG_POSTED)) ||
            (collecting && !flag_is_set(slots, member, position_of(slots, slots->collected.round), FLAG_SHARED)) ||
            (slots->posted < slots->rounds && !has_room(slots, done_by(slots, member))))
            members |= bit(member);
    }
    return members;
}
