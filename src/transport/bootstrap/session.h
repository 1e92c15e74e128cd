/* The process's one PMIx connection, which its contexts share.
 * It lasts until exit, because launchers miscount a client that finalizes and connects again. */
#ifndef TRANSPORT_BOOTSTRAP_SESSION_H
#define TRANSPORT_BOOTSTRAP_SESSION_H

#include <pmix.h>

#include "transport/bootstrap.h"

/* True while the rank has no context. commrun reads it to judge a rank that left through _exit or exec. */
#define SESSION_IDLE_KEY "comm.idle"

/* How far to look for a value. */
typedef enum {
    REACH_PROCESS,
    REACH_NODE,
    REACH_JOB_BRIEFLY, /* for one that may not exist */
    REACH_JOB
} reach_t;

/* Fills in the job's shape. `round` counts this process's joins, and so is the same on every rank. */
comm_status_t session_join(nanos_t deadline, bootstrap_t *job, uint32_t *round);
void session_leave(void);

/* Sets the error line for a failure of PMIx. */
comm_status_t session_error(pmix_status_t code, const char *what);

pmix_status_t session_publish(const char *key, pmix_value_t *value);
/* The caller releases the value. */
pmix_status_t session_get(pmix_rank_t rank, const char *key, reach_t reach, pmix_value_t **value);

#endif
