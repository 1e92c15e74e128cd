/* Groups: ordered sets of processes, each with a tag space of its own. */
#ifndef COMM_GROUP_H
#define COMM_GROUP_H

#include <comm/status.h>

COMM_BEGIN_DECLS

#define COMM_ANY_SOURCE (-1)
#define COMM_NO_RANK (-2)  /* a send to it or a receive from it succeeds at once, with length 0 */
#define COMM_NO_COLOR (-1) /* comm_group_split gives this member a NULL group */

/* The whole job, and this process alone. The context owns both. NULL for a NULL context. */
comm_group_t *comm_world(comm_context_t *context);
comm_group_t *comm_self(comm_context_t *context);

/* This process's rank, and the number of members. COMM_NO_RANK and 0 for a NULL group. */
int comm_rank(const comm_group_t *group);
int comm_size(const comm_group_t *group);

/* That member's rank in `to`, or COMM_NO_RANK. */
int comm_group_translate(const comm_group_t *from, int rank, const comm_group_t *to);

/* Local. Pending requests complete as canceled; completed sends are still delivered.
 * The world and self groups cannot be freed. */
comm_status_t comm_group_free(comm_group_t *group);

COMM_END_DECLS

#endif
