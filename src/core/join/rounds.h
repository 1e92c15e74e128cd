/*
 * The join protocol. Each side works on a private copy of its group, so that the program's collectives go on meanwhile.
 * A round is a gather to rank 0, a message each way between the two ranks 0, and a broadcast of the other side's
 * message. There are three, and each lets every member rely on what all members of both sides did before it:
 *
 *   before            a member has                                         and its entry holds
 *   ROUND_MEET        entered the call                                     the fixed part of its address
 *   ROUND_ADDRESSES   made the group, opened the devices that it needs,    its whole address
 *                     and finished leaving peers of an earlier join
 *   ROUND_READY       the other side's addresses, and fresh records for    nothing
 *                     the peers that had left
 *
 * The client writes first, so the acceptor's last message decides. Until then either may hang up and start again.
 */
#ifndef CORE_JOIN_ROUNDS_H
#define CORE_JOIN_ROUNDS_H

#include "core/join/handshake.h"
#include "core/join/join.h"

struct joins {
    engine_t *engine;
    connection_manager_t manager;
    poller_t poller;
    list_t listeners; /* of comm_listener_t */
    list_t pending;
};

/* `request` has been through request_init. Rank 0 gives its `handshake` with the fields up to `deadline`, or a `status`
 * that fails the call everywhere, with the thread's error line. When the time runs out the request succeeds without
 * writing `joined`. */
void join_start(comm_request_t *request, comm_group_t *group, const handshake_t *handshake, comm_status_t status,
                comm_group_t **joined);
/* Polls the sockets. If anything happened it returns true, and each join gets a turn in the next progress. */
bool joins_poll(joins_t *joins);
/* Before `listener` is closed: the joins that accept from it let go of it. */
void joins_forget_listener(joins_t *joins, const listener_t *listener);

#endif
