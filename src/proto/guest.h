/*
 * Guests: peers of other jobs. Groups and joins under way hold them. When the last lets go we say FRAME_LEAVE, the
 * guest marks us closed in whatever groups it still has and says the same, and both close their lanes. The record goes
 * once nothing points at it; until then a later join can make it new again.
 */
#ifndef PROTO_GUEST_H
#define PROTO_GUEST_H

#include "proto/peer.h"

static inline bool peer_is_guest(const peer_t *peer)
{
    return peer->proc.job != peer->engine->self.job;
}

/* For a group: holds the guests among `procs`, and counts them. On failure it holds none. */
comm_status_t guests_hold(engine_t *engine, const proc_t *procs, int size, int *count);
void guests_release(engine_t *engine, const proc_t *procs, int size);

/* ---- For a join. Failures set the thread's error line. ---- */

/* Holds a guest, so that no parting starts here. NULL when out of memory. */
peer_t *guest_expect(engine_t *engine, proc_t proc);
/* Makes the record fit for contact, if the guest has parted. COMM_PENDING while it is still parting.
 * Old groups may send to it at any time, so a record that they hold is left alone until it `expects_us`. */
comm_status_t guest_renew(peer_t *peer, bool expects_us);
/* Copies the card. A guest's knock waits until it has one. */
comm_status_t guest_set_card(peer_t *peer, const void *card, size_t length);
/* Undoes guest_expect. If the join has `succeeded`, the guest is owed a farewell, in contact or not. */
void guest_conclude(peer_t *peer, bool succeeded);

/* ---- For the engine ---- */

/* Says our farewell, once. Safe anywhere. */
void guest_part(peer_t *peer);
/* From the task of an open peer that is parting: closes once both have said it. True while it has to be called again.
 */
bool guest_linger(peer_t *peer);
/* Frees the records that nothing needs. */
void guests_sweep(engine_t *engine);

#endif
