/*
 * The consensus behind an agree or a shrink: one instance of Paxos, called a ballot here.
 *
 * The leader is the lowest member not known to be lost, and its rank is its proposal number. Each member promises to
 * the leader it believes in, and reports what it has accepted before. Once all who are not lost have promised, and
 * they are a quorum, the leader proposes the decision that was accepted last, or else a fresh one. It decides when they
 * have all accepted. So whoever has decided may free the group: every later leader finds that decision among the rest.
 */
#ifndef COLL_AGREE_BALLOT_H
#define COLL_AGREE_BALLOT_H

#include "coll/agree/decision.h"
#include "proto/engine.h"

/* A frame's `value` is the number of the ballot. */
typedef enum {
    BALLOT_PROMISE, /* a promise_t, then the decision that was accepted, if any */
    BALLOT_PREPARE, /* from a leader that took over, for members who have decided and would not promise */
    BALLOT_PROPOSE, /* a decision */
    BALLOT_ACCEPTED,
    BALLOT_DECIDED /* a decision */
} ballot_frame_t;

typedef struct {
    uint64_t flags;
    int32_t accepted_from; /* a leader, or -1 */
    uint32_t intent;       /* OUTCOME_AGREED or OUTCOME_SHRUNK */
} promise_t;

typedef enum {
    REPLY_NONE,
    REPLY_PROMISE,
    REPLY_ACCEPTED
} reply_t;

typedef struct {
    comm_request_t *request;
    promise_t own;
    void *output;
    comm_group_t *survivors; /* of a shrink, still without members */
    int leader;              /* whom we have promised, or -1 */
    decision_t accepted;

    /* The leader's. Promises may come before we know that we lead. */
    promise_t all;
    decision_t latest; /* accepted from all.accepted_from */
    reply_t awaited;
    int missing; /* members before this one have answered, or are lost */
    uint8_t replies[];
} ballot_t;

typedef struct recovery_group {
    comm_group_t *group;
    task_t task;
    list_t pending;
    uint64_t number, shrinks;
    ballot_t *ballot;   /* while we are in one */
    decision_t decided; /* in ballot `number - 1`; nobody who counts can be further behind */
} agree_group_t;

/* ---- While state->ballot is set. Ending, leading and reading may clear it. ---- */

/* Takes part in ballot `state->number`, with the flags and the intent in `own`. */
void ballot_open(agree_group_t *state);
/* Ends the caller's request and frees the ballot. */
void ballot_end(agree_group_t *state, comm_status_t status, const char *cause);
/* Promises to the lowest member that is not lost, unless that is done. False when out of memory. */
bool ballot_follow(agree_group_t *state);
/* Goes on as far as the answers allow. */
void ballot_lead(agree_group_t *state);
/* A frame of this ballot, from a member that has a record. False if it is malformed. */
bool ballot_read(agree_group_t *state, const frame_t *frame, const char *body);
void ballot_describe(const comm_request_t *request, char *text, size_t capacity);

/* ---- Afterwards ---- */

/* Tells a member of the last decision. */
void ballot_answer(const agree_group_t *state, int rank);
/* Before freeing the group. A member that missed the decision can then no longer ask us, and may be left with no
 * quorum to decide it again. So the nearest member on each side is told, and does the same when it frees the group. */
void ballot_tell_neighbours(const agree_group_t *state);

#endif
