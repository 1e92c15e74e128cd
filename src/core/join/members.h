/*
 * The member list of the group that a join is making. Every member builds it from the other side's messages, and keeps
 * a reference to each of that side's peers meanwhile. Failures set the thread's error line.
 */
#ifndef CORE_JOIN_MEMBERS_H
#define CORE_JOIN_MEMBERS_H

#include "core/join/message.h"
#include "core/progress/context.h"

typedef struct {
    comm_group_t *group; /* the one being made */
    proc_t *procs;       /* of both sides */
    int size;
    int first, held; /* where the other side starts in `procs`, and to how many of it we have a reference */
} member_list_t;

/* After ROUND_MEET. Also opens the devices that the other side calls for, and creates the group. */
comm_status_t member_list_open(member_list_t *list, const comm_group_t *side, bool accepting,
                               const join_message_t *message);
/* After ROUND_ADDRESSES. */
comm_status_t member_list_set_addresses(const member_list_t *list, engine_t *engine, const join_message_t *message);
/* Before `round`; COMM_PENDING while a peer of an earlier join is still leaving. */
comm_status_t member_list_renew_peers(const member_list_t *list, engine_t *engine, join_round_t round);
/* After ROUND_READY. */
comm_status_t member_list_commit(member_list_t *list, comm_group_t **joined);
/* Drops the references to the peers; the group stays. */
void member_list_release(member_list_t *list, engine_t *engine, bool succeeded);

#endif
