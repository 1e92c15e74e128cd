#include "coll/agree/decision.h"

#include <stdlib.h>

_Static_assert(sizeof(lost_run_t) == 8 && sizeof(decision_t) + 64 <= FRAME_BODY_MIN, "a decision travels in one frame");

size_t decision_length(const decision_t *decision)
{
    return offsetof(decision_t, runs) + decision->run_count * sizeof(lost_run_t);
}

bool decision_parse(const void *bytes, size_t length, int group_size, decision_t *decision)
{
    int next = 0;

    if (length < offsetof(decision_t, runs) || length > sizeof *decision)
        return false;
    memcpy(decision, bytes, length);
    if (decision->run_count > DECISION_RUNS || decision_length(decision) != length ||
        decision->outcome < OUTCOME_AGREED || decision->outcome > OUTCOME_TOO_SCATTERED)
        return false;
    for (size_t i = 0; i < decision->run_count; i++) {
        const lost_run_t run = decision->runs[i];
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

void decision_compose(decision_t *decision, const comm_group_t *group, outcome_t outcome, uint64_t flags)
{
    decision->flags = flags;
    decision->outcome = outcome;
    decision->run_count = 0;
    for (int rank = 0; (rank = next_lost(group, rank)) < group->size; rank++) {
        lost_run_t *last = decision->run_count ? &decision->runs[decision->run_count - 1] : NULL;
        const unsigned fate = fate_of(group, rank);
        if (last && last->first + (int)last->count == rank && last->fate == fate)
            last->count++;
        else if (decision->run_count < DECISION_RUNS)
            decision->runs[decision->run_count++] = (lost_run_t){.first = rank, .count = 1, .fate = fate & 15};
        else
            decision->outcome = OUTCOME_TOO_SCATTERED;
    }
}

bool decision_has_quorum(const comm_group_t *group)
{
    const int present = group->size - group->failed - group->closed;
    bool all_gone = true;

    for (int rank = 0; (rank = next_lost(group, rank)) < group->size; rank++)
        all_gone &= fate_of(group, rank) >= FATE_GONE;
    return all_gone || 2 * present > group->size || (2 * present == group->size && next_lost(group, 0) != 0);
}

bool decision_excludes(const decision_t *decision, int rank)
{
    for (size_t i = 0; i < decision->run_count; i++)
        if (rank >= decision->runs[i].first && rank - decision->runs[i].first < (int)decision->runs[i].count)
            return true;
    return false;
}

void decision_enforce(const decision_t *decision, comm_group_t *group)
{
    for (size_t i = 0; i < decision->run_count; i++) {
        const lost_run_t run = decision->runs[i];
        for (int rank = run.first; run.fate != FATE_CLOSED && rank < run.first + (int)run.count; rank++) {
            peer_t *peer = rank == group->rank ? NULL : peer_get(group->groups->peers, group_proc(group, rank));
            if (peer)
                peer_declare(peer, run.fate == FATE_GONE ? FATE_GONE : FATE_SILENT);
        }
    }
}

comm_status_t decision_apply(const decision_t *decision, const comm_group_t *group, comm_group_t *survivors)
{
    proc_t *procs = malloc((size_t)group->size * sizeof *procs);
    int count = 0;
    int rank = 0;

    if (!procs)
        return error_set(COMM_ERR_NO_MEMORY, "out of memory for the list of survivors");
    for (size_t i = 0; i <= decision->run_count; i++) {
        const lost_run_t run = i < decision->run_count ? decision->runs[i] : (lost_run_t){.first = group->size};
        while (rank < run.first)
            procs[count++] = group_proc(group, rank++);
        rank += (int)run.count;
    }
    const comm_status_t status = group_set_members(survivors, procs, count);
    free(procs);
    return status;
}
