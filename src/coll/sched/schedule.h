/*
 * Schedules: the steps that one member takes in a point-to-point collective. An algorithm lists them here, and the
 * executor takes them in order. A message goes on beside the steps after it, until a wait; a copy or a reduction is
 * over before the next step begins. Between two members, sends and receives pair up in the order listed, and a pair
 * whose lengths differ is a mismatch; so list the empty ones too where only one side knows that they are empty.
 *
 * A schedule may be used again with other buffers. It must therefore follow from the call's kind, root, lengths,
 * kernel and in_place, and from `rank`, `size` and `pass`, and never from the pointers or the data. Only an uneven
 * call's is never reused, so its later passes may read what earlier ones left in scratch, such as others' lengths.
 *
 * A reducing algorithm only ever combines: widening and finishing are done around it, and its kernel has neither.
 * No builder fails; a lack of memory is noted, and fails the call.
 */
#ifndef COLL_SCHED_SCHEDULE_H
#define COLL_SCHED_SCHEDULE_H

#include "coll/sched/call.h"

enum {
    SCHEDULE_WINDOW = 32 /* messages under way at once; one more first waits for the oldest */
};

/* Scratch of up to this size is kept for later calls, so that it stays mapped and registered. */
#define SCHEDULE_SCRATCH_KEPT (8 * MIB)

typedef enum {
    BUFFER_IN, /* never written */
    BUFFER_OUT,
    BUFFER_SCRATCH,
    BUFFER_SENDS, /* the edges of an exchange; the offset is an index */
    BUFFER_RECEIVES
} buffer_t;

typedef struct {
    buffer_t buffer;
    size_t offset;
} place_t;

static inline place_t place_in(size_t offset)
{
    return (place_t){BUFFER_IN, offset};
}

static inline place_t place_out(size_t offset)
{
    return (place_t){BUFFER_OUT, offset};
}

static inline place_t place_after(place_t place, size_t offset)
{
    return (place_t){place.buffer, place.offset + offset};
}

static inline place_t place_word(place_t words, int index)
{
    return place_after(words, (size_t)index * sizeof(uint64_t));
}

typedef enum {
    STEP_SEND,
    STEP_RECEIVE,
    STEP_RECEIVE_LEFT,
    STEP_RECEIVE_RIGHT,
    STEP_COPY,
    STEP_REDUCE,
    STEP_STORE, /* the word `length` at `to` */
    STEP_XOR,   /* the word at `left` into that at `to` */
    STEP_MISMATCH,
    STEP_WAIT
} step_kind_t;

typedef struct {
    step_kind_t kind;
    int peer;
    size_t length; /* in a wait: how many of the latest messages it does not wait for */
    place_t to, left, right;
} step_t;

typedef struct {
    /* For the algorithm. The members may be only some of the group's, such as one from each node. */
    int rank, size;
    size_t pass; /* which one to list now, from 0 */
    /* 1 unless the algorithm sets it. It is then called for each pass in turn, when all of the one before has ended,
     * so that neither the steps nor the scratch grow with the message. Members need not agree on it. */
    size_t passes;

    step_t *steps;
    size_t count, capacity;
    size_t scratch;
    const char *memory; /* the scratch as the last pass left it */
    bool failed;
} schedule_t;

/* Scratch for this pass, aligned to a cache line. The same requests in a later pass give the same bytes. */
place_t schedule_scratch(schedule_t *schedule, size_t length);

void schedule_add(schedule_t *schedule, step_t step);

/* `peer` is another member. Lengths are bytes, and whole elements where they are reduced. */
static inline void schedule_send(schedule_t *schedule, int peer, place_t from, size_t length)
{
    schedule_add(schedule, (step_t){.kind = STEP_SEND, .peer = peer, .length = length, .left = from});
}

static inline void schedule_receive(schedule_t *schedule, int peer, place_t to, size_t length)
{
    schedule_add(schedule, (step_t){.kind = STEP_RECEIVE, .peer = peer, .length = length, .to = to});
}

/* The same, and stores the length that came in the word of scratch at `note`. */
static inline void schedule_receive_noting(schedule_t *schedule, int peer, place_t to, size_t length, place_t note)
{
    schedule_add(schedule, (step_t){.kind = STEP_RECEIVE, .peer = peer, .length = length, .to = to, .right = note});
}

/* to = message op own if `peer_first`, else own op message: as it arrives, at any time until the wait.
 * `to` may be `own`. No other message under way may use `to`, not even a send. */
static inline void schedule_receive_reduce(schedule_t *schedule, int peer, place_t to, place_t own, size_t length,
                                           bool peer_first)
{
    schedule_add(schedule,
                 (step_t){peer_first ? STEP_RECEIVE_LEFT : STEP_RECEIVE_RIGHT, peer, length, to, .left = own});
}

/* Does nothing if the two turn out to be the same bytes; they do not overlap otherwise. */
static inline void schedule_copy(schedule_t *schedule, place_t to, place_t from, size_t length)
{
    if (length)
        schedule_add(schedule, (step_t){.kind = STEP_COPY, .length = length, .to = to, .left = from});
}

/* to = left op right. `to` may be either. */
static inline void schedule_reduce(schedule_t *schedule, place_t to, place_t left, place_t right, size_t length)
{
    if (length)
        schedule_add(schedule, (step_t){.kind = STEP_REDUCE, .length = length, .to = to, .left = left, .right = right});
}

/* Words are for the algorithm's own bookkeeping in scratch, and aligned. */
static inline void schedule_store(schedule_t *schedule, place_t to, uint64_t word)
{
    schedule_add(schedule, (step_t){.kind = STEP_STORE, .length = word, .to = to});
}

static inline const uint64_t *schedule_words(const schedule_t *schedule, place_t place)
{
    return (const uint64_t *)(const void *)(schedule->memory + place.offset);
}

/* Fails the call: `peer` sends a block of another length than we expect. */
static inline void schedule_mismatch(schedule_t *schedule, int peer, size_t sent, size_t expected)
{
    schedule_add(schedule, (step_t){.kind = STEP_MISMATCH, .peer = peer, .length = sent, .to.offset = expected});
}

/* Waits for all messages listed so far. The end of a pass does that too. */
static inline void schedule_wait(schedule_t *schedule)
{
    schedule_add(schedule, (step_t){.kind = STEP_WAIT});
}

#endif
