#include "coll/agree/decision.h"

#include <stdlib.h>

_Static_assert(sizeof(run_t) == 8 && sizeof(verdict_t) + 64 <= FRAME_BODY_MIN, "a verdict travels in one frame");

size_t verdict_length(const verdict_t *verdict)
{
    return offsetof(verdict_t, runs) + verdict->run_count * sizeof(run_t);
}

bool verdict_parse(const void *bytes, size_t length, int group_size, verdict_t *verdict)
{
    int next = 0;

    if (length < offsetof(verdict_t, runs) || length > sizeof *verdict)
        return false;
    memcpy(verdict, bytes, length);
    if (verdict->run_count > VERDICT_RUNS || verdict_length(verdict) != length || verdict->outcome < OUTCOME_AGREED ||
        verdict->outcome > OUTCOME_TOO_SCATTERED)
        return false;
    for (size_t i = 0; i < verdict->run_count; i++) {
        const run_t run = verdict->runs[i];
        if (run.first < next || run.first >= group_size || (int)run.count > group_size - run.first ||
            run.fate > FATE_CLOSED)
            return false;
        next = run.first + (int)run.count;
    }
    return true;
}

/* The lowest lost member from `rank` on, or the group's size. */
static int next_lost(const comm_group_t *group, int rank)
{
    while ((rank = group_next_known(group, rank)) < group->size && group_peek(group, rank)->status == COMM_OK)
        rank++;
    return rank;
}

static unsigned fate_of(const comm_group_t *group, int rank)
{
    const member_t *member = group_peek(group, rank);

    return member->status == COMM_ERR_PEER_CLOSED ? FATE_CLOSED : (unsigned)member->peer->fate;
}

void verdict_compose(verdict_t *verdict, const comm_group_t *group, outcome_t outcome, uint64_t flags)
{
    verdict->flags = flags;
    verdict->outcome = outcome;
    verdict->run_count = 0;
    for (int rank = 0; (rank = next_lost(group, rank)) < group->size; rank++) {
        run_t *last = verdict->run_count ? &verdict->runs[verdict->run_count - 1] : NULL;
        const unsigned fate = fate_of(group, rank);
        if (last && last->first + (int)last->count == rank && last->fate == fate)
            last->count++;
        else if (verdict->run_count < VERDICT_RUNS)
            verdict->runs[verdict->run_count++] = (run_t){.first = rank, .count = 1, .fate = fate & 15};
        else
            verdict->outcome = OUTCOME_TOO_SCATTERED;
    }
}

bool verdict_quorum(const comm_group_t *group)
{
    const int present = group->size - group->failed - group->closed;
    bool all_gone = true;

    for (int rank = 0; (rank = next_lost(group, rank)) < group->size; rank++)
        all_gone &= fate_of(group, rank) >= FATE_GONE;
    return all_gone || 2 * present > group->size || (2 * present == group->size && next_lost(group, 0) != 0);
}

bool verdict_excludes(const verdict_t *verdict, int rank)
{
    for (size_t i = 0; i < verdict->run_count; i++)
        if (rank >= verdict->runs[i].first && rank - verdict->runs[i].first < (int)verdict->runs[i].count)
            return true;
    return false;
}

void verdict_enforce(const verdict_t *verdict, comm_group_t *group)
{
    for (size_t i = 0; i < verdict->run_count; i++) {
        const run_t run = verdict->runs[i];
        for (int rank = run.first; run.fate != FATE_CLOSED && rank < run.first + (int)run.count; rank++) {
            peer_t *peer = rank == group->rank ? NULL : peer_get(group->engine, group_proc(group, rank));
            if (peer)
                peer_declare(peer, run.fate == FATE_GONE ? FATE_GONE : FATE_SILENT);
        }
    }
}

comm_status_t verdict_apply(const verdict_t *verdict, const comm_group_t *group, comm_group_t *survivors)
{
    proc_t *procs = malloc((size_t)group->size * sizeof *procs);
    int count = 0;
    int rank = 0;

    if (!procs)
        return error_set(COMM_ERR_NO_MEMORY, "out of memory for the list of survivors");
    for (size_t i = 0; i <= verdict->run_count; i++) {
        const run_t run = i < verdict->run_count ? verdict->runs[i] : (run_t){.first = group->size};
        while (rank < run.first)
            procs[count++] = group_proc(group, rank++);
        rank += (int)run.count;
    }
    const comm_status_t status = group_set_members(survivors, procs, count);
    free(procs);
    return status;
}
