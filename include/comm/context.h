/* Start and stop, and memory. */
#ifndef COMM_CONTEXT_H
#define COMM_CONTEXT_H

#include <comm/status.h>

COMM_BEGIN_DECLS

/* Collective over the job; `config` may be NULL. With no launcher the job is this process.
 * May be called again, before or after comm_finalize, in the same order on every rank: contexts are independent.
 * Errors: COMM_ERR_CONFIG, COMM_ERR_UNREACHABLE (the launcher), COMM_ERR_TIMEOUT (COMM_INIT_TIMEOUT),
 * COMM_ERR_PEER_FAILED, COMM_ERR_LIMIT, COMM_ERR_IO. */
comm_status_t comm_init(const comm_config_t *config, comm_context_t **context);

/* Delivers completed and released sends, cancels what is pending, and stays until the job's other ranks have finalized
 * or failed; their failure is no error here. Frees every handle and all comm_alloc memory, whatever it returns. A later
 * call on such a handle gives COMM_ERR_INVALID, until 16 more contexts have been finalized. */
comm_status_t comm_finalize(comm_context_t *context);

/* Asks the launcher to end the job, and ends this process with `exit_code`. `context` may be NULL. */
void comm_abort(comm_context_t *context, int exit_code);

/* Monotonic seconds. */
double comm_time(void);

/* Memory that peers on this node can map, aligned to 64 bytes. Any buffer works anywhere.
 * It is the caller's until comm_free or comm_finalize. A forked child shares it. */
comm_status_t comm_alloc(comm_context_t *context, size_t length, void **buffer);

/* Releases a buffer from comm_alloc or comm_recv_alloc. NULL is ignored. */
void comm_free(comm_context_t *context, void *buffer);

COMM_END_DECLS

#endif
