/*
 * The consensus behind an agree or a shrink: one instance of Paxos, called a ballot here.
 *
 * The leader is the lowest member not known to be lost, and its rank is its proposal number. It asks for promises, and
 * a member gives one, with what it has accepted before, only to the leader it believes in. Once all who are not lost
 * have promised, and they are a quorum, the leader proposes the decision that was accepted last, or else a fresh one.
 * It decides when they have all accepted. So whoever has decided may free the group: every later leader finds that
 * decision among the rest.
 *
 * Both questions travel as waves (wave.h), and the decision follows the same paths. In case such a path breaks, each
 * member also asks the one before it for the decision or, if that one is lost, the leader.
 */
#ifndef COLL_AGREE_BALLOT_H
#define COLL_AGREE_BALLOT_H

#include "coll/agree/decision.h"
#include "coll/agree/wave.h"
#include "proto/engine.h"

/* A frame's `value` is the number of the ballot. */
typedef enum {
    BALLOT_QUESTION, /* a question_t and, to accept, a decision */
    BALLOT_QUERY,    /* for the decision, whenever it is known */
    BALLOT_ANSWER,   /* an answer_t */
    BALLOT_PRIOR,    /* ahead of a promise: the rank of a leader, as an int32_t, and the decision accepted from it */
    BALLOT_DECIDED   /* a decision */
} ballot_frame_t;

typedef enum {
    PHASE_NONE,
    PHASE_PROMISE,
    PHASE_ACCEPT
} ballot_phase_t;

typedef enum {
    READ_DONE,
    READ_LATER,
    READ_MALFORMED
} ballot_read_t;

typedef struct {
    comm_request_t *request;
    uint64_t flags;
    outcome_t intent; /* OUTCOME_AGREED or OUTCOME_SHRUNK */
    void *output;
    comm_group_t *survivors; /* of a shrink, still without members */

    int leader;         /* the one we believe in */
    int queried;        /* the last member that we asked for the decision, or -1 */
    bool doubts_leader; /* a later one has asked us, so we watch ours to see whether it is lost */
    bool needs_leader;  /* for the decision, since another member has left the ballot without one */
    int accepted_from;  /* a leader, or -1. A leader keeps here the latest that any member has accepted. */
    decision_t accepted;

    wave_t wave;
    int asker;            /* who asked us the wave's question, or -1 */
    bool owes_answer;     /* to it */
    ballot_phase_t phase; /* of our own wave, once we lead */
    bool asked[];         /* for each member: whether we have asked it, and so owe it the decision */
} ballot_t;

typedef struct recovery_group {
    comm_group_t *group;
    task_t task;
    list_t pending;
    uint64_t number, shrinks;
    ballot_t *ballot;   /* while we are in one */
    decision_t decided; /* in ballot `number - 1`; nobody who counts can be further behind */
} agree_group_t;

/* ---- While state->ballot is set. Ending, advancing and reading may clear it. ---- */

/* Takes part in ballot `state->number`. */
void ballot_open(agree_group_t *state);
/* Ends the caller's request and frees the ballot. */
void ballot_end(agree_group_t *state, comm_status_t status, const char *cause);
/* Goes on as far as the answers allow. False if it must be called again, as when memory ran out. */
bool ballot_advance(agree_group_t *state);
/* A frame of this ballot, from a member that has a record. */
ballot_read_t ballot_read(agree_group_t *state, const frame_t *frame, const char *body);
void ballot_describe(const comm_request_t *request, char *text, size_t capacity);

/* ---- Afterwards ---- */

/* Tells a member of the last decision. */
void ballot_answer(const agree_group_t *state, int rank);
/* Before freeing the group. A member that missed the decision can then no longer ask us, and may be left with no
 * quorum to decide it again. So the nearest member on each side is told, and does the same when it frees the group. */
void ballot_tell_neighbours(const agree_group_t *state);

#endif
