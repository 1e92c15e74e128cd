/*
 * How collectives fail, and how mismatches are found.
 *
 * A failure belongs to a group from one call on: earlier calls still finish, and the notice of it floods to every
 * member. Mismatched calls never exchange data, since tags and slot flags carry the running hash; they stall instead.
 * A member that stalls shows its history to those it awaits, and so does one that frees the group.
 */
#ifndef COLL_EXEC_FAILURE_H
#define COLL_EXEC_FAILURE_H

#include "coll/exec/provider.h"
#include "coll/exec/signature.h"
#include "proto/group.h"

enum {
    FAILURE_TEXT_MAX = 400
};

/* The kinds of FRAME_COLL. `id` is the group and `source` the sender's rank. */
typedef enum {
    COLL_FRAME_STALLED,  /* body: a history_t */
    COLL_FRAME_FINISHED, /* the sender has finished call `value`; body: a history_t */
    COLL_FRAME_FAREWELL, /* the sender is freeing the group; body: a history_t */
    COLL_FRAME_FAILED    /* calls from `value` on fail; body: a notice_t, as far as its text goes */
} coll_frame_t;

typedef struct {
    int32_t status, culprit;
    char text[FAILURE_TEXT_MAX];
} notice_t;

typedef struct {
    alarm_t alarm;
    nanos_t patience; /* how long the alarm was set for; doubles while one call stalls */
    uint64_t watched; /* calls started when it was set */
    uint64_t passed;  /* calls that `passer` has said it finished */
    int passer;
    signature_t passer_call;
    list_t farewells; /* histories that went further than ours */
    size_t farewell_count;
    notice_t notice;
} failure_t;

#define FAILURE_PATIENCE (50 * MILLISECOND)

void failure_init(coll_group_t *state);
void failure_destroy(coll_group_t *state);

/* Fails calls from `from` on, here and at every member, unless they fail already. Safe anywhere: the running call
 * ends in its next turn. The text is shown at every member, so it names ranks by number. */
COLD void failure_declare(coll_group_t *state, uint64_t from, comm_status_t status, int culprit, const char *format,
                          ...) PRINTF(5, 6);
/* The next four fail the running call. This one, for an error met in dealing with that member. */
COLD void failure_of_member(coll_group_t *state, comm_status_t status, int rank, const char *cause);
/* For a block from that member whose length is not what we expect. */
COLD void failure_of_length(coll_group_t *state, int rank, size_t sent, size_t expected);
/* If the group is revoked or has a failed member. */
COLD void failure_check_group(coll_group_t *state);
COLD void failure_no_memory(coll_group_t *state);
/* Tells the members that we have no memory even to keep track of the group. */
COLD void failure_lose_group(comm_group_t *group);

/* After an idle turn: fails the running call if it waits for a member that has gone, or gone on. */
COLD void failure_review(coll_group_t *state);
/* Sets the alarm by which a call that is still running then counts as stalled. */
void failure_watch(coll_group_t *state, nanos_t patience);
void failure_say_farewell(coll_group_t *state);

comm_status_t failure_on_frame(peer_t *peer, const frame_t *frame, const void *body);

#endif
