/*
 * The ballot behind an agree or a shrink.
 *
 * The leader is the lowest member not known to be lost, and its rank is its ballot number. Each member promises to
 * the leader it believes in, and reports what it has accepted before. Once all who are not lost have promised, and
 * they are a quorum, the leader proposes the verdict that was accepted last, or else a fresh one. It decides when they
 * have all accepted. So whoever has decided may free the group: every later leader finds that verdict among the rest.
 */
#ifndef COLL_AGREE_BALLOT_H
#define COLL_AGREE_BALLOT_H

#include "coll/agree/decision.h"
#include "proto/request.h"

/* A frame's `value` is the number of the ballot. */
typedef enum {
    SAY_PROMISE, /* a promise_t, then the verdict that was accepted, if any */
    SAY_POKE,    /* from a leader that took over, for members who have decided and would not promise */
    SAY_PROPOSE, /* a verdict */
    SAY_ACCEPTED,
    SAY_DECIDED /* a verdict */
} say_t;

typedef struct {
    uint64_t flags;
    int32_t accepted_from; /* a leader, or -1 */
    uint32_t wish;         /* OUTCOME_AGREED or OUTCOME_SHRUNK */
} promise_t;

typedef enum {
    HEARD_NOTHING,
    HEARD_PROMISE,
    HEARD_ACCEPTED
} heard_t;

typedef struct {
    comm_request_t *request;
    promise_t own;
    void *output;
    comm_group_t *survivors; /* of a shrink, still without members */
    int leader;              /* whom we have promised, or -1 */
    verdict_t accepted;

    /* The leader's. Promises may come before we know that we lead. */
    promise_t all;
    verdict_t latest; /* accepted from all.accepted_from */
    heard_t awaited;
    int missing; /* members before this one have answered, or are lost */
    uint8_t heard[];
} ballot_t;

typedef struct recovery_group {
    comm_group_t *group;
    task_t task;
    list_t letters;
    uint64_t number, shrinks;
    ballot_t *ballot;  /* while we are in one */
    verdict_t decided; /* in ballot `number - 1`; nobody who counts can be further behind */
} recovery_group_t;

/* ---- While state->ballot is set. Ending, leading and reading may clear it. ---- */

/* Takes part in ballot `state->number`, with the flags and the wish in `own`. */
void ballot_open(recovery_group_t *state);
/* Ends the caller's request and frees the ballot. */
void ballot_end(recovery_group_t *state, comm_status_t status, const char *cause);
/* Promises to the lowest member that is not lost, unless that is done. False when out of memory. */
bool ballot_follow(recovery_group_t *state);
/* Goes on as far as the answers allow. */
void ballot_lead(recovery_group_t *state);
/* A frame of this ballot, from a member that has a record. False if it is malformed. */
bool ballot_read(recovery_group_t *state, const frame_t *frame, const char *body);
void ballot_describe(const comm_request_t *request, char *text, size_t capacity);

/* ---- Afterwards ---- */

/* Tells a member of the last decision. */
void ballot_answer(const recovery_group_t *state, int rank);
/* Whoever frees the group can no longer be asked, and a member that missed the decision may be left with no quorum
 * to decide it again. So the nearest member on each side is told; it does the same in its turn. */
void ballot_bequeath(const recovery_group_t *state);

#endif
