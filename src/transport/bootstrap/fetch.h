/* PMIx_Get as a request, which its owner can test, wait for and cancel. It has a time limit of our own, since launchers
 * may ignore PMIX_TIMEOUT, and even PMIX_IMMEDIATE. */
#ifndef TRANSPORT_BOOTSTRAP_FETCH_H
#define TRANSPORT_BOOTSTRAP_FETCH_H

#include <pmix.h>

#include "base/util.h"

typedef struct fetch fetch_t;

typedef struct {
    pmix_proc_t proc;
    pmix_key_t key;
    bool immediate;   /* ask only the server on this node, which is not to wait for the value */
    bool fresh;       /* for a rank on this node: not the copy that PMIx may have kept from an earlier fetch */
    nanos_t patience; /* with a launcher that answers no request at all; NEVER has no limit */
} fetch_params_t;

/* Once, before the first request. */
void fetch_open(void);
/* NULL when out of memory or threads. Never blocks, unless told that it may, which is quicker. */
fetch_t *fetch_start(const fetch_params_t *params, bool may_block);
/* PMIX_OPERATION_IN_PROGRESS, unless told to `wait`. Any other result frees the request, and after PMIX_SUCCESS the
 * caller releases the value. */
pmix_status_t fetch_finish(fetch_t *fetch, bool wait, pmix_value_t **value);
/* Never blocks. */
void fetch_cancel(fetch_t *fetch);
/* Before PMIx_Finalize, when no request has an owner. False if a call into PMIx is stuck, so that finalizing is unsafe.
 */
bool fetch_quiesce(void);

#endif
