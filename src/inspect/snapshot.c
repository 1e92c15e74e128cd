#include "inspect/snapshot.h"

#include "base/text.h"

void snapshot_init(snapshot_t *snapshot, int rank, rank_state_t state)
{
    memset(snapshot, 0, sizeof *snapshot);
    snapshot->version = SNAPSHOT_VERSION;
    snapshot->rank = rank;
    snapshot->state = state;
}

bool rank_set_has(const rank_set_t *set, int rank)
{
    for (uint32_t i = 0; i < set->count; i++)
        if (set->ranks[i] == rank)
            return true;
    return false;
}

void rank_set_add(rank_set_t *set, int rank)
{
    if (rank_set_has(set, rank))
        return;
    if (set->count < SNAPSHOT_RANKS)
        set->ranks[set->count++] = rank;
    else
        set->ranks[SNAPSHOT_RANKS - 1] = AWAITS_UNKNOWN;
}

static bool set_is_valid(const rank_set_t *set, int size)
{
    if (set->count > SNAPSHOT_RANKS)
        return false;
    for (uint32_t i = 0; i < set->count; i++)
        if (set->ranks[i] < AWAITS_REGION || set->ranks[i] >= size)
            return false;
    return true;
}

static bool is_rank(int32_t rank, int size)
{
    return rank >= 0 && rank < size;
}

static bool ranks_are_valid(const snapshot_t *snapshot, int size)
{
    for (uint32_t i = 0; i < snapshot->group_count; i++)
        if (snapshot->groups[i].needs >= size)
            return false;
    for (uint32_t i = 0; i < snapshot->lock_count; i++)
        if (!is_rank(snapshot->locks[i].holder, size))
            return false;
    return is_rank(snapshot->rank, size) && is_rank(snapshot->owner, size) && set_is_valid(&snapshot->awaited, size) &&
           set_is_valid(&snapshot->missing, size);
}

static void make_printable(char *text, size_t size)
{
    char copy[sizeof((snapshot_t *)NULL)->doing]; /* the longest */

    text[size - 1] = '\0';
    memcpy(copy, text, size);
    text_copy_printable(text, size, copy);
}

bool snapshot_check(snapshot_t *snapshot, int size)
{
    if (snapshot->version != SNAPSHOT_VERSION || snapshot->state >= RANK_STATES ||
        snapshot->group_count > SNAPSHOT_GROUPS || snapshot->lane_count > SNAPSHOT_LANES ||
        snapshot->call_count > SNAPSHOT_CALLS || snapshot->lock_count > SNAPSHOT_LOCKS ||
        !ranks_are_valid(snapshot, size))
        return false;
    make_printable(snapshot->collective.text, sizeof snapshot->collective.text);
    make_printable(snapshot->host, sizeof snapshot->host);
    make_printable(snapshot->call, sizeof snapshot->call);
    make_printable(snapshot->doing, sizeof snapshot->doing);
    make_printable(snapshot->near_miss, sizeof snapshot->near_miss);
    for (uint32_t i = 0; i < snapshot->lane_count; i++)
        make_printable(snapshot->lanes[i].name, sizeof snapshot->lanes[i].name);
    for (uint32_t i = 0; i < snapshot->call_count; i++)
        make_printable(snapshot->calls[i], sizeof snapshot->calls[i]);
    return true;
}
