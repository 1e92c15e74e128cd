#include "inspect/diagnosis.h"

#include <stdlib.h>

enum {
    END_UNKNOWN = -2,
    END_ON_PATH = -3
};

static bool same_collective(const snapshot_t *a, const snapshot_t *b)
{
    return a->collective.group == b->collective.group && a->collective.number == b->collective.number;
}

/* Whether `rank` has yet to call the collective that `example` waits in. `needed`: a member has said that it waits for
 * this rank, which decides where the rank's own snapshot does not. */
static bool is_absent(const snapshot_t *rank, const snapshot_t *example, bool needed)
{
    if (example->collective.group == SNAPSHOT_FINALIZE)
        return rank->state != RANK_LOST && !(rank->flags & SNAPSHOT_FINALIZING);
    for (uint32_t i = 0; i < rank->group_count; i++)
        if (rank->groups[i].id == example->collective.group)
            return rank->groups[i].collectives < example->collective.number;
    return needed && rank->collective.group != example->collective.group;
}

/* Borrows each verdict's `end`, to mark the ranks that this meeting needs. */
static void call_roll(diagnosis_t *diagnosis, int index)
{
    meeting_t *meeting = &diagnosis->meetings[index];
    const snapshot_t *example = &diagnosis->snapshots[meeting->example];

    for (int rank = 0; rank < diagnosis->size; rank++) {
        const snapshot_t *snapshot = &diagnosis->snapshots[rank];

        for (uint32_t i = 0; i < snapshot->group_count; i++)
            if (snapshot->groups[i].id == example->collective.group && snapshot->groups[i].needs >= 0)
                diagnosis->ranks[snapshot->groups[i].needs].end = index;
        if (!snapshot_waits(snapshot) || !same_collective(snapshot, example))
            continue;
        diagnosis->ranks[rank].meeting = index;
        meeting->waiting++;
        for (uint32_t i = 0; i < snapshot->missing.count; i++)
            if (snapshot->missing.ranks[i] >= 0)
                diagnosis->ranks[snapshot->missing.ranks[i]].end = index;
    }
    for (int rank = 0; rank < diagnosis->size; rank++)
        if (is_absent(&diagnosis->snapshots[rank], example, diagnosis->ranks[rank].end == index) &&
            meeting->absent++ < ABSENTEES_KEPT)
            meeting->absentees[meeting->absent - 1] = rank;
}

static void find_meetings(diagnosis_t *diagnosis)
{
    for (int rank = 0; rank < diagnosis->size && diagnosis->meeting_count < MEETINGS_MAX; rank++) {
        const verdict_t *verdict = &diagnosis->ranks[rank];
        if (!verdict->blocked || verdict->meeting != NOBODY || !diagnosis->snapshots[rank].collective.number)
            continue;
        diagnosis->meetings[diagnosis->meeting_count].example = rank;
        call_roll(diagnosis, diagnosis->meeting_count++);
    }
}

/* The first of these ranks that is, or is not, deadlocked; or NOBODY. */
static int first_that(const diagnosis_t *diagnosis, const int *ranks, int count, bool deadlocked)
{
    for (int i = 0; i < count; i++)
        if (ranks[i] >= 0 && diagnosis->ranks[ranks[i]].deadlocked == deadlocked)
            return ranks[i];
    return NOBODY;
}

static int first_absentee(const diagnosis_t *diagnosis, int rank, bool deadlocked)
{
    const int index = diagnosis->ranks[rank].meeting;

    if (index == NOBODY)
        return NOBODY;
    const meeting_t *meeting = &diagnosis->meetings[index];
    return first_that(diagnosis, meeting->absentees, MIN(meeting->absent, ABSENTEES_KEPT), deadlocked);
}

/* A full list may lack it, and a rank that is silent or in finalize gives none. */
static bool may_be_member(const snapshot_t *rank, uint64_t group)
{
    for (uint32_t i = 0; i < rank->group_count; i++)
        if (rank->groups[i].id == group)
            return true;
    return rank->group_count == SNAPSHOT_GROUPS || (!rank->group_count && rank->state != RANK_LOST);
}

static bool has_free_member(const diagnosis_t *diagnosis, uint64_t group)
{
    for (int rank = 0; rank < diagnosis->size; rank++)
        if (!diagnosis->ranks[rank].deadlocked && may_be_member(&diagnosis->snapshots[rank], group))
            return true;
    return false;
}

/* `anyone`: some rank of the job is not deadlocked, and so may send to a wildcard. */
static bool may_proceed(const diagnosis_t *diagnosis, int rank, bool anyone)
{
    const snapshot_t *snapshot = &diagnosis->snapshots[rank];
    const uint32_t needs = snapshot->awaited.count + (snapshot->collective.number != 0);
    uint32_t hopeful = snapshot->collective.number && first_absentee(diagnosis, rank, true) == NOBODY;

    for (uint32_t i = 0; i < snapshot->awaited.count; i++) {
        const int awaited = diagnosis->ranks[rank].awaited.ranks[i];
        if (awaited == AWAITS_ANYONE)
            hopeful += anyone && (!snapshot->anyone_in || has_free_member(diagnosis, snapshot->anyone_in));
        else
            hopeful += awaited < 0 || !diagnosis->ranks[awaited].deadlocked;
    }
    return hopeful == needs || (hopeful && snapshot->flags & SNAPSHOT_ANY);
}

/* Starts from all blocked ranks, and acquits until nothing changes. Chains of waits mostly run along the ranks, so the
 * sweeps alternate in direction. */
static void find_deadlocked(diagnosis_t *diagnosis)
{
    bool anyone = false;

    for (int rank = 0; rank < diagnosis->size; rank++)
        anyone |= !diagnosis->ranks[rank].blocked && diagnosis->snapshots[rank].state != RANK_LOST;
    for (bool changed = true, upward = true; changed; upward = !upward) {
        changed = false;
        for (int i = 0; i < diagnosis->size; i++) {
            const int rank = upward ? i : diagnosis->size - 1 - i;
            if (diagnosis->ranks[rank].deadlocked && may_proceed(diagnosis, rank, anyone)) {
                diagnosis->ranks[rank].deadlocked = false;
                changed = anyone = true;
            }
        }
    }
}

static int choose_next(const diagnosis_t *diagnosis, int rank)
{
    const rank_set_t *awaited = &diagnosis->ranks[rank].awaited;
    const bool deadlocked = diagnosis->ranks[rank].deadlocked;
    const snapshot_t *snapshot = &diagnosis->snapshots[rank];

    /* A wait for any of several ends by one that is not blocked. A poller's first is the one that it was seen to poll.
     */
    if (snapshot->state == RANK_WAITING && snapshot->flags & SNAPSHOT_ANY)
        for (uint32_t i = 0; i < awaited->count; i++)
            if (awaited->ranks[i] >= 0 && !diagnosis->ranks[awaited->ranks[i]].blocked)
                return awaited->ranks[i];
    const int next = first_that(diagnosis, awaited->ranks, (int)awaited->count, deadlocked);
    return next != NOBODY ? next : first_absentee(diagnosis, rank, deadlocked);
}

static void note_cycle(diagnosis_t *diagnosis, int member)
{
    if (diagnosis->cycle != NOBODY &&
        (diagnosis->ranks[diagnosis->cycle].deadlocked || !diagnosis->ranks[member].deadlocked))
        return;
    diagnosis->cycle = member;
    for (int rank = diagnosis->ranks[member].next; rank != member; rank = diagnosis->ranks[rank].next)
        diagnosis->cycle = MIN(diagnosis->cycle, rank);
}

/* Walks each link twice at most, over all calls. */
static void follow_chain(diagnosis_t *diagnosis, int first)
{
    verdict_t *ranks = diagnosis->ranks;
    int last = first;

    for (; ranks[last].end == END_UNKNOWN; last = ranks[last].next)
        ranks[last].end = END_ON_PATH;
    if (ranks[last].end == END_ON_PATH)
        note_cycle(diagnosis, last);
    const int end = ranks[last].end == END_ON_PATH ? NOBODY : ranks[last].end;
    for (int rank = first; ranks[rank].end == END_ON_PATH; rank = ranks[rank].next) {
        ranks[rank].end = end;
        if (end != NOBODY)
            ranks[end].holds_up++;
    }
}

/* An owner that answers is not what its regions wait for, even if it is blocked. */
static int find_region_keeper(const snapshot_t *snapshots, int rank)
{
    const snapshot_t *owner = &snapshots[snapshots[rank].owner];

    for (uint32_t i = 0; i < owner->lock_count; i++)
        if (owner->locks[i].waiter == rank)
            return owner->locks[i].holder;
    return snapshot_answered(owner) ? AWAITS_UNKNOWN : snapshots[rank].owner;
}

static rank_set_t resolve_awaited(const snapshot_t *snapshots, int rank)
{
    rank_set_t awaited = snapshots[rank].awaited;

    for (uint32_t i = 0; i < awaited.count; i++)
        if (awaited.ranks[i] == AWAITS_REGION)
            awaited.ranks[i] = find_region_keeper(snapshots, rank);
    return awaited;
}

diagnosis_t *diagnose(const snapshot_t *snapshots, int size, nanos_t settled)
{
    diagnosis_t *diagnosis = calloc(1, sizeof *diagnosis + (size_t)size * sizeof(verdict_t));

    if (!diagnosis)
        return NULL;
    diagnosis->snapshots = snapshots;
    diagnosis->size = size;
    diagnosis->cycle = NOBODY;
    for (int rank = 0; rank < size; rank++) {
        const snapshot_t *snapshot = &snapshots[rank];
        const bool blocked =
            snapshot_waits(snapshot) && snapshot->waited >= settled && !(snapshot->flags & SNAPSHOT_MOVING);
        diagnosis->ranks[rank] = (verdict_t){.blocked = blocked,
                                             .deadlocked = blocked,
                                             .awaited = resolve_awaited(snapshots, rank),
                                             .meeting = NOBODY,
                                             .end = NOBODY};
    }
    find_meetings(diagnosis);
    find_deadlocked(diagnosis);
    for (int rank = 0; rank < size; rank++) {
        verdict_t *verdict = &diagnosis->ranks[rank];
        verdict->next = verdict->blocked ? choose_next(diagnosis, rank) : NOBODY;
        verdict->end = verdict->next == NOBODY ? rank : END_UNKNOWN;
    }
    for (int rank = 0; rank < size; rank++)
        follow_chain(diagnosis, rank);
    return diagnosis;
}
