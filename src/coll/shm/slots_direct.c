/* How the slots of a long allreduce say which data is to be read from a member's own buffers; see direct.h. */
#include "coll/shm/slot.h"

void slots_write_label(slots_t *slots, size_t round, flag_t flag, uint64_t omitted)
{
    slots->direct.own.omitted = omitted;
    *label_at(slots, slots->rank, round, flag) = slots->direct.own;
}

const char *slots_map_omitted(slots_t *slots, int member, size_t round, flag_t flag)
{
    const direct_label_t *label = label_at(slots, member, round, flag);

    if (member == slots->rank || !(label->omitted & bit(slots->rank)))
        return NULL;
    const char *buffer = direct_map(slots->peers[member], label->id + (flag == FLAG_SHARED), slots->total);
    if (!buffer)
        slots->lost |= bit(member);
    return buffer;
}

void slots_end_direct(slots_t *slots)
{
    const direct_t *direct = &slots->direct;

    if (direct->chooser)
        chooser_record(direct->chooser, direct->chooser->way, slots->total,
                       loop_now(&slots->engine->loop) - direct->began, false);
    direct_end(&slots->direct);
}

void slots_map_operands(slots_t *slots, size_t round)
{
    const bool maps = round == 0 && label_at(slots, 0, round, FLAG_POSTED)->id;

    if (round == 0 && slots->direct.chooser)
        slots->direct.began = loop_now(&slots->engine->loop);
    for (int member = 0; member < slots->size; member++) {
        const uint64_t id = member == slots->rank ? 0 : label_at(slots, member, round, FLAG_POSTED)->id;
        const char *in = slots_map_omitted(slots, member, round, FLAG_POSTED);

        slots->operands[member] = in ? in + part_of(slots, slots->rank, round).offset : NULL;
        if (maps && id && direct_map(slots->peers[member], id, slots->total) &&
            direct_map(slots->peers[member], id + 1, slots->total))
            slots->direct.own.mapped |= bit(member);
    }
}

uint64_t slots_late_readers(const slots_t *slots)
{
    uint64_t members = 0;

    for (int member = 0; member < slots->size && all_read_directly(slots); member++)
        if (done_by(slots, member) < position_of(slots, slots->rounds))
            members |= bit(member);
    return members;
}
