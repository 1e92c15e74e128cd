/* Calls in which only a block's two ends know its length, so that each piece carries it. */
#include "coll/shm/slot.h"

/* The block of `in` that is for `member`, and the block of `out` that comes from it. */
static inline span_t block_to(const coll_call_t *call, int member)
{
    return call->kind == COLL_GATHERV ? (span_t){0, call->length}
                                      : (span_t){call->in_offsets[member], call->in_lengths[member]};
}

static inline span_t block_from(const coll_call_t *call, int member)
{
    return call->kind == COLL_SCATTERV ? (span_t){0, call->length}
                                       : (span_t){call->out_offsets[member], call->out_lengths[member]};
}

/* The label lies just before the piece. */
void slots_post_labelled(slots_t *slots)
{
    const int first = slots->each ? 0 : slots->call->root;

    for (int reader = first; reader < (slots->each ? slots->size : first + 1); reader++) {
        const span_t block = block_to(slots->call, reader);
        const uint64_t label = block.length;

        if (reader == slots->rank)
            continue;
        char *piece = piece_at(slots, slots->rank, slots->position, reader);
        memcpy(piece - sizeof label, &label, sizeof label);
        if (block.length > slots->chunk)
            slots->unsent |= bit(reader);
        else if (block.length)
            copy_in(slots, piece, block.offset, block.length);
    }
}

void slots_take_labelled(slots_t *slots, int member)
{
    const span_t block = block_from(slots->call, member);
    const char *piece = member == slots->rank ? NULL : piece_at(slots, member, slots->position, slots->rank);
    const span_t own = piece ? (span_t){0} : block_to(slots->call, member);
    uint64_t label = own.length;

    if (piece)
        memcpy(&label, piece - sizeof label, sizeof label);
    if (UNLIKELY(!coll_accepts(slots->call, label, block.length))) {
        slots->mismatched = member;
        slots->theirs = label;
        slots->ours = block.length;
    } else if (label > slots->chunk && !piece && slots->call->kind == COLL_GATHERV) {
        slots->own = (slots_own_t){block.offset, own.offset, label};
    } else if (label > slots->chunk) {
        slots->unreceived |= bit(member);
    } else if (label) {
        copy_out(slots, block.offset, piece, own.offset, label);
    }
}
