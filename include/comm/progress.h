/* Progress. Blocking calls and a service thread make it by themselves; these are for programs that want a say. */
#ifndef COMM_PROGRESS_H
#define COMM_PROGRESS_H

#include <comm/status.h>

COMM_BEGIN_DECLS

/* Does the work that is ready, without blocking. */
comm_status_t comm_progress(comm_context_t *context);

/* A descriptor for event loops, to be polled for reading and never read or closed; the context owns it.
 * Errors: COMM_ERR_LIMIT. */
comm_status_t comm_context_fd(comm_context_t *context, int *fd);

/* After COMM_OK the descriptor becomes readable when there is news: call comm_progress, look at your requests, and arm
 * again. COMM_PENDING means that there is some already. News need not concern the program, and any other call on the
 * context counts as news. The loop needs no timer. Errors: COMM_ERR_LIMIT. */
comm_status_t comm_context_arm(comm_context_t *context);

typedef void (*comm_progress_fn)(void *arg);

/* Blocking calls invoke `callback` while they wait, on their own thread, without the library's lock, and at least every
 * millisecond, so that another runtime is not starved. NULL removes it. `arg` stays the caller's. */
comm_status_t comm_set_progress_callback(comm_context_t *context, comm_progress_fn callback, void *arg);

/* Confines the service thread to these CPUs. Without this call it may use those of any thread of the process.
 * Errors: COMM_ERR_UNSUPPORTED under COMM_PROGRESS=manual. */
comm_status_t comm_service_set_affinity(comm_context_t *context, size_t count, const int *cpus);

COMM_END_DECLS

#endif
