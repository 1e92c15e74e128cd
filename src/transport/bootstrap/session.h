/* The process's one PMIx connection, which its contexts share.
 * It lasts until exit, because launchers miscount a client that finalizes and connects again. */
#ifndef TRANSPORT_BOOTSTRAP_SESSION_H
#define TRANSPORT_BOOTSTRAP_SESSION_H

#include <pmix.h>

#include "transport/bootstrap.h"
#include "transport/bootstrap/fetch.h"

/* True while the rank has no context. commrun reads it to judge a rank that left through _exit or exec. */
#define SESSION_IDLE_KEY "comm.idle"

/* How long the server on this node may take over a value that it has at hand. */
#define SESSION_LOCAL_PATIENCE (2 * SECOND)

/* Fills in the job's shape. `round` counts this process's calls, and so is the same on every rank. */
comm_status_t session_join(nanos_t deadline, bootstrap_t *job, uint32_t *round);
void session_leave(void);

/* Sets the error line for a failure of PMIx. */
comm_status_t session_error(pmix_status_t code, const char *what);

/* A request for the value that `rank` has published. */
fetch_params_t session_fetch_params(pmix_rank_t rank, const char *key, bool immediate, nanos_t patience);
/* As bootstrap_ops_t.node_of. */
uint64_t session_node_of(int rank);

#endif
