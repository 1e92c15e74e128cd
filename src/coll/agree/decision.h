/* What the survivors of a group agree on: the outcome of the call, the AND of their flags, and who is out. */
#ifndef COLL_AGREE_DECISION_H
#define COLL_AGREE_DECISION_H

#include "proto/group/group.h"

typedef enum {
    OUTCOME_AGREED = 1, /* all were in comm_group_agree */
    OUTCOME_SHRUNK,     /* all were in comm_group_shrink */
    OUTCOME_MIXED,      /* some in each; the bitwise OR of the two */
    OUTCOME_NO_QUORUM,
    OUTCOME_TOO_SCATTERED /* the members who are out do not fit in a decision */
} outcome_t;

/* Consecutive members who are out for one reason. Hosts fail whole, so runs are few. */
typedef struct {
    int32_t first;
    uint32_t count : 28;
    uint32_t fate : 4; /* a peer_fate_t, or FATE_CLOSED */
} lost_run_t;

enum {
    FATE_CLOSED = FATE_GONE + 1,
    DECISION_RUNS = 1000
};

/* On the wire it ends after the last run. */
typedef struct {
    uint64_t flags;
    uint32_t outcome, run_count;
    lost_run_t runs[DECISION_RUNS];
} decision_t;

size_t decision_length(const decision_t *decision);
/* Checks and copies one from the wire. */
bool decision_parse(const void *bytes, size_t length, int group_size, decision_t *decision);
/* Lists the members that are lost, as far as this one knows. */
void decision_compose(decision_t *decision, const comm_group_t *group, outcome_t outcome, uint64_t flags);
/* Whether the members that are not lost may decide: they are a majority, with rank 0 breaking a tie, or the others
 * are all known to be gone. No two sides of a partition can both say so. */
bool decision_has_quorum(const comm_group_t *group);
bool decision_excludes(const decision_t *decision, int rank);
/* Declares the excluded members failed, so that they hear nothing more from here. */
void decision_enforce(const decision_t *decision, comm_group_t *group);
/* Gives `survivors` the members that are left. Failures set the thread's error line. */
comm_status_t decision_apply(const decision_t *decision, const comm_group_t *group, comm_group_t *survivors);

#endif
