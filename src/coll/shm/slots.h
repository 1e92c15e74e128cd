/*
 * Collectives through shared memory, for a team on one node. Each member writes slots into a ring of its own, and
 * reads the others'. All rings move in step: a call is some rounds of equal span, and a member's slot for a round
 * lies at the same position in its ring as everyone else's, whether it fills it or not.
 *
 * One mechanism serves every call. In a round a member posts a chunk of its input, either whole or as a piece for each
 * other member; then it takes from some of the members, and copies or reduces what they posted. In a long reduction
 * each takes only its share, and posts that part of the result in the same slot for the others to collect.
 *
 * Where only a block's two ends know its length, there is one round, in which each piece is labelled with its length.
 * A block that does not fit its piece is left for the caller to move, but for a gathering root's own.
 *
 * A slot starts with its flag: the call's running hash plus the position. So no ring is ever cleared, and a slot from
 * another call never looks ready. Short data shares the flag's cache line.
 */
#ifndef COLL_SHM_SLOTS_H
#define COLL_SHM_SLOTS_H

#include "coll/alg/algorithm.h"
#include "coll/sched/advance.h"
#include "coll/sched/pattern.h"
#include "coll/shm/direct.h"
#include "proto/engine.h"

enum {
    SLOTS_MEMBERS = AWAITED_MAX
};

#define SLOTS_RING (256 * KIB)
#define SLOTS_SPAN_MAX (64 * KIB)

/* A member's part of the shared memory, zeroed at first. */
typedef struct {
    _Alignas(128) _Atomic uint64_t done;                   /* the position before which it has read all that it will */
    _Alignas(128) char bytes[SLOTS_RING + SLOTS_SPAN_MAX]; /* a slot runs on past the end rather than wrap */
} slots_ring_t;

typedef enum {
    SLOTS_ORDER_COMMON,
    SLOTS_ORDER_SCAN,
    SLOTS_ORDER_EXSCAN,
    SLOTS_ORDERS
} slots_order_t;

/* How far taking, or collecting, has come. */
typedef struct {
    size_t round;
    int ready; /* members dealt with in this round */
} slots_cursor_t;

/* What is left of a root's own long block, which it copies whenever it has nothing to do for the others. */
typedef struct {
    size_t to, from, length;
} slots_own_t;

typedef struct {
    slots_ring_t *rings;
    const engine_t *engine;
    int rank, size;
    int swap;          /* 1 if the two members trade rings at each lap, else 0 */
    uint64_t position; /* of the running call's first round */
    nt_copier_t copier;
    uint64_t floor; /* the least `done` of all members, when we last looked */

    /* The running call. */
    uint64_t hash;
    const coll_call_t *call;
    const char *in;
    char *out;
    const kernel_t *kernel;
    size_t block, stride, total; /* block r is `block` bytes from r * stride on, but ends by `total`... */
    bool uneven;                 /* ...unless `blocks` says */
    bool each;                   /* a slot has a piece for each other member */
    bool spreads;                /* what is copied from member r goes to block r of `out` */
    bool is_short;               /* it is one short round of whole blocks, and has not advanced yet */
    bool shares, collects;       /* we reduce only our share; we collect the others' shares */
    bool labelled;
    bool own_apart;     /* our own block is not copied round by round, but as `own` says */
    bool packed;        /* the data is in the options of the call */
    bool may_be_direct; /* its slots carry the labels of direct.h */
    slots_order_t order;
    int first, sources; /* those we take from */
    size_t chunk;       /* of each block, in a round */
    size_t header, piece, span, rounds;
    size_t posted;
    slots_own_t own;
    slots_cursor_t taken, collected;

    direct_t direct;
    chooser_t chooser; /* at rank 0, between direct calls and the slots */
    uint64_t lost;     /* a bit for each member that took its buffers back under us, so that the call cannot end well */
    const char *operands[SLOTS_MEMBERS]; /* in the round being reduced, those that are not in slots; else NULL */

    /* After a labelled call. */
    uint64_t unsent, unreceived; /* a bit for each member whose block is left to move, ourselves included */
    int mismatched;              /* a member whose length is not what we expect, or COMM_NO_RANK */
    size_t theirs, ours;

    peer_t *peers[SLOTS_MEMBERS]; /* NULL for ourselves */
    /* An order of reduction: after pushing member r's operand on a stack, combine its top two this many times. */
    uint8_t merges[SLOTS_ORDERS][SLOTS_MEMBERS];
    span_t blocks[SLOTS_MEMBERS];
} slots_t;

/* The caller then fills in `peers`. There are at least two members. */
void slots_init(slots_t *slots, slots_ring_t *rings, const engine_t *engine, int rank, int size);
/* The name of the algorithm by which a team of `size` would run the call, or NULL if messages do better. */
const char *slots_algorithm(const coll_call_t *call, int size);
/* False where that is NULL. The call's root is a rank in the team, and the call is not copied. */
bool slots_begin(slots_t *slots, const coll_call_t *call, uint64_t hash);
/* Polls `spins` more times for other members before it reports that it is blocked. */
advance_t slots_advance(slots_t *slots, unsigned spins);
/* Between calls: whether every member has made the same ones, so that no slot is left to read. */
bool slots_are_level(const slots_t *slots);
/* A bit for each member that holds the call up. */
uint64_t slots_awaited(const slots_t *slots);

#endif
