/* Active messages and completion callbacks: the program's own functions, run when something has happened.
 *
 * They run only inside comm_progress, on its caller's thread and without the library's lock, one at a time in each
 * context. They may make any call but comm_finalize; comm_progress then runs no others. One that is due counts as news
 * for comm_context_arm. Those that have not run by comm_finalize never do. `arg` stays the caller's. */
#ifndef COMM_ACTIVE_H
#define COMM_ACTIVE_H

#include <comm/request.h>

COMM_BEGIN_DECLS

/* `info` has the message's source, tag and length. `data` is aligned for any type. Both last until it returns. */
typedef void (*comm_handler_fn)(comm_group_t *group, const comm_info_t *info, const void *data, void *arg);

/* Local, and once for a group. The handler gets this member's active messages, each sender's in the order sent, until
 * the group is freed. Those that come earlier wait for it. Of a sender that fails, it gets all up to some point. */
comm_status_t comm_set_handler(comm_group_t *group, comm_handler_fn handler, void *arg);

/* As comm_send and comm_isend, errors included, but for the handler of `dest`; no receive matches them. A send that
 * finds the receiver's room used up completes only once handlers have run there. */
comm_status_t comm_send_active(comm_group_t *group, int dest, uint64_t tag, const void *buffer, size_t length);
comm_status_t comm_isend_active(comm_group_t *group, int dest, uint64_t tag, const void *buffer, size_t length,
                                comm_request_t **request);

/* `info` is what comm_wait would give. If info->status is an error, comm_last_error has its line. */
typedef void (*comm_completion_fn)(const comm_info_t *info, void *arg);

/* Hands a request over, and sets it to NULL: once it has ended, comm_progress completes it and runs `callback`.
 * After an error the request is still the caller's. Errors: COMM_ERR_NO_MEMORY. */
comm_status_t comm_on_completion(comm_request_t **request, comm_completion_fn callback, void *arg);

COMM_END_DECLS

#endif
