/*
 * Foreign peers: those of other jobs. Groups and joins under way hold them. When the last lets go we send FRAME_LEAVE,
 * the peer marks us closed in whatever groups it still has and sends the same, and both close the channel. The record
 * goes once nothing points at it; until then a later join can make it new again.
 */
#ifndef PROTO_PEER_FOREIGN_H
#define PROTO_PEER_FOREIGN_H

#include "proto/peer/peer.h"

static inline bool peer_is_foreign(const peer_t *peer)
{
    return peer->proc.job != peer->peers->env->self.job;
}

/* For a group: holds the foreign peers among `procs`, and counts them. On failure it holds none. */
comm_status_t foreign_hold(peers_t *peers, const proc_t *procs, int size, int *count);
void foreign_release(peers_t *peers, const proc_t *procs, int size);

/* ---- For a join. Failures set the thread's error line. ---- */

/* Holds the peer, so that no parting starts here. NULL when out of memory. */
peer_t *foreign_expect(peers_t *peers, proc_t proc);
/* Makes the record fit for contact, if the peer has parted. COMM_PENDING while it is still parting.
 * Old groups may send to it at any time, so a record that they hold is left alone until it `expects_us`. */
comm_status_t foreign_renew(peer_t *peer, bool expects_us);
/* Copies the address. The peer's connection request waits until it has one. */
comm_status_t foreign_set_address(peer_t *peer, const void *address, size_t length);
/* Undoes foreign_expect. If the join has `succeeded`, the peer is owed a FRAME_LEAVE, in contact or not. */
void foreign_conclude(peer_t *peer, bool succeeded);

/* ---- Within this folder ---- */

/* Sends our FRAME_LEAVE, once. Safe anywhere. */
void foreign_part(peer_t *peer);
/* From the task of an open peer that is parting: closes once both have sent it. True while it has to be called again.
 */
bool foreign_linger(peer_t *peer);
/* Frees the records that nothing needs. */
void foreign_sweep(peers_t *peers);

#endif
