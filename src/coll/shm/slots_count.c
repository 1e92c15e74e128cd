/* What a call gives each member through shared memory, for the lane's counter and the profile. */
#include "coll/shm/slot.h"

/* Whether the member reads what is the same for all readers: our whole block, or our share of the result. */
static inline bool is_reader(const slots_t *slots, int member)
{
    const coll_kind_t kind = slots->call->kind;

    if (kind == COLL_GATHER || kind == COLL_GATHERV || kind == COLL_REDUCE)
        return member == slots->call->root;
    return slots->order == SLOTS_ORDER_COMMON || member > slots->rank;
}

static size_t given_to(const slots_t *slots, int member)
{
    if (slots->labelled) {
        const size_t length = slots->each ? slots->call->in_lengths[member] : slots->call->length;
        return length <= slots->chunk && is_reader(slots, member) ? length : 0;
    }
    const size_t own = is_reader(slots, member) ? block_of(slots, slots->rank).length : 0;
    return !slots->each ? own : block_of(slots, member).length + (slots->shares ? own : 0);
}

void slots_count(const slots_t *slots)
{
    for (int member = 0; member < slots->size; member++)
        if (slots->peers[member])
            slots->peers[member]->slots.given += given_to(slots, member);
}
