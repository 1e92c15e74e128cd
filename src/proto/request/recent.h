/* The last few messages and collectives that the program has started, for reports on a hung job. Always on, so noting
 * one takes a few stores and reads no clock. */
#ifndef PROTO_REQUEST_RECENT_H
#define PROTO_REQUEST_RECENT_H

#include "proto/group/group.h"

typedef enum {
    RECENT_SEND,
    RECENT_RECEIVE,
    RECENT_COLLECTIVE
} recent_kind_t;

enum {
    RECENT_SLOTS = 8 /* the oldest may hold a draft */
};

typedef struct {
    _Alignas(16) uint64_t group; /* by id, since it may be freed */
    int32_t rank;
    uint32_t kind;
    uint64_t tag; /* of a collective: how many came before it on its group */
} recent_call_t;

typedef struct {
    uint64_t end; /* bytes ever written to `calls`, so that its low byte is the offset of the next */
    recent_call_t calls[RECENT_SLOTS];
} recent_t;

_Static_assert(sizeof(recent_call_t) * RECENT_SLOTS == UINT8_MAX + 1, "an offset wraps as a byte does");

/* Fills the next slot. A direct path does that before it knows whether it will succeed, since holding on to the
 * arguments until then would cost it registers. */
static ALWAYS_INLINE void recent_draft(recent_t *recent, recent_kind_t kind, const comm_group_t *group, int rank,
                                       uint64_t tag)
{
    recent_call_t *call = (void *)((char *)recent->calls + (uint8_t)recent->end);

    call->group = group->id;
    call->tag = tag;
    call->rank = rank;
    call->kind = kind;
}

static ALWAYS_INLINE void recent_commit(recent_t *recent)
{
    recent->end += sizeof(recent_call_t);
}

static ALWAYS_INLINE void recent_note(recent_t *recent, recent_kind_t kind, const comm_group_t *group, int rank,
                                      uint64_t tag)
{
    recent_draft(recent, kind, group, rank, tag);
    recent_commit(recent);
}

/* Calls so far. Number n, from 0, is at n % RECENT_SLOTS. */
static inline uint64_t recent_count(const recent_t *recent)
{
    return recent->end / sizeof(recent_call_t);
}

#endif
