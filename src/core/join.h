/*
 * Joining. Each side works on a private copy of its group, so that the program's collectives go on meanwhile. A round
 * is a gather to rank 0, a letter each way between the two ranks 0, and a broadcast of the other side's. There are
 * three, and each lets every member rely on what all members of both sides did before it:
 *
 *   before        a member has                                               and its entry holds
 *   ROUND_MEET    entered the call                                           the fixed part of its card
 *   ROUND_CARDS   made the group and opened the devices it needs; it holds   its card
 *                 the other side's peers, who have heard any old farewell
 *   ROUND_READY   their cards, and fresh records for those that had parted   nothing
 *
 * The client writes first, so the acceptor's last letter decides. Until then either may hang up and start again.
 */
#ifndef CORE_JOIN_H
#define CORE_JOIN_H

#include "core/progress/context.h"
#include "transport/listener.h"

typedef enum {
    ROUND_MEET,
    ROUND_CARDS,
    ROUND_READY
} join_round_t;

enum {
    JOIN_AGAIN = COMM_PENDING + 1, /* beside the statuses: start over */
    JOIN_TEXT_MAX = 320
};

/* What one member says in a round. */
typedef struct {
    int32_t status;
    uint16_t accepting;
    uint16_t length; /* of the card; after an error `bytes` holds its text */
    uint64_t stack;  /* its network stack if it would use the loopback device, else 0 */
    char bytes[];
} join_entry_t;

/* What one side says. `members` entries follow, `stride` bytes apart. */
typedef struct {
    int32_t status; /* COMM_PENDING when the time is up */
    uint32_t members, stride, zero;
    uint64_t id;   /* of the new group; the acceptor's counts */
    uint64_t host; /* the node on which all members share memory, or 0; in a broadcast, those of both sides */
    char text[JOIN_TEXT_MAX];
} join_letter_t;

static inline size_t join_letter_size(const join_letter_t *letter)
{
    return sizeof *letter + (size_t)letter->members * letter->stride;
}

static inline const join_entry_t *join_letter_entry(const join_letter_t *letter, size_t index)
{
    return (const void *)((const char *)(letter + 1) + index * letter->stride);
}

/* ---- The roster: what a member does with the other side's letters. Failures set the thread's error line. ---- */

typedef struct {
    comm_group_t *group; /* the one being made */
    proc_t *procs;       /* of both sides */
    int size;
    int first, held; /* where the other side starts in `procs`, and how many of it are held */
} roster_t;

/* After ROUND_MEET. */
comm_status_t roster_open(roster_t *roster, const comm_group_t *side, bool accepting, const join_letter_t *letter);
/* After ROUND_CARDS. */
comm_status_t roster_take_cards(const roster_t *roster, engine_t *engine, const join_letter_t *letter);
/* Before `round`; COMM_PENDING while a peer of an earlier join is still parting. */
comm_status_t roster_settle(const roster_t *roster, engine_t *engine, join_round_t round);
/* After ROUND_READY. */
comm_status_t roster_commit(roster_t *roster, comm_group_t **joined);
/* Lets go of the peers; the group stays. */
void roster_release(roster_t *roster, engine_t *engine, bool succeeded);

/* ---- The parley: rank 0's dealings with the other rank 0 ---- */

typedef struct {
    bool accepting;
    listener_t *listener; /* NULL once closed */
    listener_address_t address;
    nanos_t deadline;
    bool canceled;

    line_t *line;
    bool spoken, retried;
    nanos_t since, patience; /* when we began to wait for this letter, and for how long that is no stall */
} parley_t;

/* Turns the gathered entries behind `letter` into our side's letter, in place. */
void parley_compose(parley_t *parley, engine_t *engine, join_round_t round, join_letter_t *letter);
/* False until the round has an outcome; then `verdict` says which, and on success `theirs` is their letter, which the
 * caller frees. It wants another call when the board stirs, and at `wake`. */
bool parley_advance(parley_t *parley, struct joins *joins, join_round_t round, const join_letter_t *ours,
                    join_letter_t *verdict, join_letter_t **theirs, nanos_t *wake);
void parley_hang_up(parley_t *parley);

/* ---- A context's joins ---- */

typedef struct joins {
    engine_t *engine;
    switchboard_t board;
    sentry_t sentry;
    list_t pending;
} joins_t;

/* `request` has been through request_init. Rank 0 gives its `parley` with the fields up to `deadline`, or a `status`
 * that fails the call everywhere, with the thread's error line. When the time runs out the request succeeds without
 * writing `joined`. */
void join_start(comm_request_t *request, comm_group_t *group, const parley_t *parley, comm_status_t status,
                comm_group_t **joined);
/* Gives each join a turn in the next progress. They let go of `closed`, which may be NULL. */
void joins_stir(joins_t *joins, const listener_t *closed);
/* After the engine has gone. Closes the listeners that are left. */
void joins_destroy(joins_t *joins);

#endif
