/*
 * A wave: one question from a ballot's leader to all members, and their answers, in logarithmic time.
 *
 * A member is asked to answer for a range of ranks that starts with its own. It splits the rest among a few relays,
 * and combines their answers with its own. A relay that is lost gives way to the ranks after it. Members need not agree
 * on who is lost: an answer lists the exceptions for which it does not speak, and the leader asks those directly.
 */
#ifndef COLL_AGREE_WAVE_H
#define COLL_AGREE_WAVE_H

#include "coll/sched/pattern.h"
#include "proto/group/group.h"

enum {
    WAVE_FANOUT = 16,
    WAVE_EXCEPTIONS = 256
};

/* The next two cross the wire; an answer ends after its last exception. */
typedef struct {
    int32_t leader;
    uint32_t phase;
    int32_t end; /* of the range; 0 if the leader asks the member directly, for itself alone */
} question_t;

typedef struct {
    uint64_t flags;  /* ANDed */
    uint32_t intent; /* ORed */
    question_t question;
    uint32_t count;
    ranks_t exceptions[WAVE_EXCEPTIONS]; /* they may overlap, and cover more members than they need to */
} answer_t;

typedef struct {
    int rank, end; /* as in a question */
    bool sent;
} awaited_t;

typedef struct {
    comm_group_t *group;
    answer_t answer;    /* so far */
    awaited_t *awaited; /* room for twice the group's size */
    size_t count;
    uint8_t *direct; /* for each member: the latest phase in which we, as the leader, asked it directly */
} wave_t;

static inline bool member_is_lost(const comm_group_t *group, int rank)
{
    const member_t *member = group_peek(group, rank);

    return member && member->status != COMM_OK;
}

static inline size_t answer_length(const answer_t *answer)
{
    return offsetof(answer_t, exceptions) + answer->count * sizeof(ranks_t);
}

/* False when out of memory. Either way it is to be destroyed. */
bool wave_create(wave_t *wave, comm_group_t *group);
void wave_destroy(wave_t *wave);

/* Takes the place of any earlier wave. */
void wave_begin(wave_t *wave, question_t question);
void wave_add_exception(wave_t *wave, ranks_t ranks);
/* Replaces lost members, and calls `ask` for those not asked yet. False if memory ran out; call it again then. */
bool wave_advance(wave_t *wave, void (*ask)(void *arg, int rank, question_t question), void *arg);
/* Checks and copies one from that member. */
bool answer_parse(const void *bytes, size_t length, const comm_group_t *group, int rank, answer_t *answer);
/* Ignores one that answers no open question. */
void wave_take_answer(wave_t *wave, int rank, const answer_t *answer);
/* That relay, if it is one, will not answer. */
void wave_skip(wave_t *wave, int rank);

#endif
