/*
 * Going on after a failure. A collective that meets one may still succeed at some members; where it fails, its output
 * is undefined. The calls here work on revoked groups too.
 */
#ifndef COMM_RECOVERY_H
#define COMM_RECOVERY_H

#include <comm/data.h>

COMM_BEGIN_DECLS

/* Fills up to `capacity` entries of the caller's array with the members known to have failed, lowest first, and sets
 * `count` to their number. Members that freed the group or finalized have not failed. */
comm_status_t comm_group_failed(comm_group_t *group, size_t capacity, int *ranks, size_t *count);

/* Wildcard receives and probes that find no message fail, naming a failed member in info.source, until each such member
 * is acknowledged. With no other member left they give COMM_ERR_PEER_CLOSED.
 * Errors: COMM_ERR_INVALID for a member that is not known to have failed. */
comm_status_t comm_group_ack_failure(comm_group_t *group, int rank);

/* comm_irecv_data from COMM_ANY_SOURCE, but a member's failure does not end it. While it has no message and a failure
 * has not been acknowledged, calls that test it or wait for it give that error, and leave the request pending, in its
 * place among the receives. */
comm_status_t comm_irecv_resumable(comm_group_t *group, uint64_t tag, uint64_t mask, const comm_data_t *data,
                                   comm_request_t **request);

/* Returns at once. Messages and collectives on `group`, pending or later, end with COMM_ERR_REVOKED everywhere. */
comm_status_t comm_group_revoke(comm_group_t *group);

/* Collective over the survivors, who all get the same members in their old order; one that dies during the call may be
 * among them. Revokes `group`. The caller frees both groups.
 * Errors: COMM_ERR_PEER_FAILED if neither a majority of the group nor all of its living members can be reached;
 * COMM_ERR_LIMIT. */
comm_status_t comm_group_shrink(comm_group_t *group, comm_group_t **survivors);

/* The same, but it does not revoke `group`. */
comm_status_t comm_group_survivors(comm_group_t *group, comm_group_t **survivors);

/* Every survivor gets the same status and the same bitwise AND of `flags`, even if members die meanwhile; their deaths
 * are no error. Errors: those of comm_group_shrink, and COMM_ERR_REVOKED if some members called that instead. */
comm_status_t comm_group_agree(comm_group_t *group, uint64_t *flags);

/* Writes to `fd` what the context is waiting for, its unmatched messages, and its peers with each lane's counters.
 * The text is for people, and may change. Errors: COMM_ERR_IO. */
comm_status_t comm_context_dump(comm_context_t *context, int fd);

COMM_END_DECLS

#endif
