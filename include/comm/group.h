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

/* Who a process is: the same in every group and at every process, those of joined jobs included. */
typedef struct {
    uint64_t job; /* random, and another for each context that a process makes */
    int rank;     /* in that job's world group */
} comm_process_t;

/* That member's identity. Its `rank` is COMM_NO_RANK if there is no such member. */
comm_process_t comm_group_process(const comm_group_t *group, int rank);

/* That process's rank in the group, or COMM_NO_RANK. */
int comm_group_rank_of(const comm_group_t *group, comm_process_t process);

/* Local. What this process's errors, stall reports and dumps call the group; "" takes the name away. The first 95 bytes
 * are copied, with '?' for control characters. Groups that are made from it do not inherit the name. */
comm_status_t comm_group_set_name(comm_group_t *group, const char *name);

/*
 * Making groups. These are collectives on `group`, with the order and the errors of <comm/collective.h>. The new handle
 * is written when the call or its request succeeds; release it with comm_group_free, or leave it to comm_finalize.
 * COMM_ERR_LIMIT: the member in info.source has too many groups. No member gets a new one, and `group` stays usable.
 * A member that runs out of memory at the very end fails alone, and the others find that it has freed the new group.
 */

/* Members with the same `color`, 0 or more, form a group, ranked by `key` and then by their old ranks. */
comm_status_t comm_group_split(comm_group_t *group, int color, int key, comm_group_t **part);
comm_status_t comm_igroup_split(comm_group_t *group, int color, int key, comm_group_t **part, comm_request_t **request);

/* The same, with one color for each set of members that can share memory. */
comm_status_t comm_group_split_node(comm_group_t *group, int key, comm_group_t **part);
comm_status_t comm_igroup_split_node(comm_group_t *group, int key, comm_group_t **part, comm_request_t **request);

/* The same members in the same order, with messages and collectives of their own. */
comm_status_t comm_group_dup(comm_group_t *group, comm_group_t **copy);
comm_status_t comm_igroup_dup(comm_group_t *group, comm_group_t **copy, comm_request_t **request);

/*
 * Not a collective on `parent`: only those call it whom `ranks` lists, all with the same list and `tag`, and they get
 * their new ranks in its order. The list is copied. Creations that are under way at once differ in the list or the tag,
 * which has nothing to do with those of messages. The time is logarithmic in `count`.
 * Errors: as above. A member that has failed or freed `parent` is in info.source; others' failures do not matter. If it
 * fails during the call, some may get the group, with that member failed. After COMM_ERR_NO_MEMORY at the very start,
 * the others wait until this member calls again.
 */
comm_status_t comm_group_create(comm_group_t *parent, uint64_t tag, size_t count, const int *ranks,
                                comm_group_t **group);
comm_status_t comm_igroup_create(comm_group_t *parent, uint64_t tag, size_t count, const int *ranks,
                                 comm_group_t **group, comm_request_t **request);

/* Local. Pending requests complete as canceled; completed sends are still delivered.
 * The world and self groups cannot be freed. */
comm_status_t comm_group_free(comm_group_t *group);

/* The same, but the group is freed only after its pending sends, receives and collectives have ended, or by
 * comm_finalize. It returns at once; the handle is no longer valid, and the group's message handler no longer runs. */
comm_status_t comm_group_release(comm_group_t *group);

COMM_END_DECLS

#endif
