/* The kinds of bootstrap that bootstrap_open chooses from, and what they share. */
#ifndef TRANSPORT_BOOTSTRAP_KINDS_H
#define TRANSPORT_BOOTSTRAP_KINDS_H

#include "base/error.h"
#include "transport/launch.h"

/* However short COMM_INIT_TIMEOUT is, a busy launcher gets so long to answer. */
#define BOOTSTRAP_LEAST_PATIENCE (5 * SECOND)

/* Which addresses the PMIx kind fetches during the exchange. */
typedef enum {
    PREFETCH_AUTO, /* all in a small job or on one node, and otherwise those of this node */
    PREFETCH_NONE  /* so that a few ranks can test what happens in a large job */
} prefetch_t;

comm_status_t bootstrap_single_open(bootstrap_t **bootstrap);
comm_status_t bootstrap_oob_open(const oob_t *oob, host_place_t place, bootstrap_t **bootstrap);
comm_status_t bootstrap_pmix_open(const settings_t *settings, prefetch_t prefetch, bootstrap_t **bootstrap);
/* Through PMI_PORT if `dials`, and otherwise PMI_FD. */
comm_status_t bootstrap_pmi_open(const settings_t *settings, bool dials, bootstrap_t **bootstrap);

/* When COMM_INIT_TIMEOUT runs out, counted from now. */
nanos_t bootstrap_deadline(const settings_t *settings);
comm_status_t bootstrap_copy_address(const void *address, size_t length, void **copy, size_t *copy_length);
/* Reports that `rank` gave up, quoting its error line, which needs no terminator. Returns `status`. */
comm_status_t bootstrap_peer_error(comm_status_t status, int rank, const char *line, size_t length);

/* launch_start for a process that has no launcher. */
comm_status_t launch_own_commrun(const launch_params_t *params, launch_t **launch);

static inline comm_status_t launch_ended(void)
{
    return error_set(COMM_ERR_PEER_FAILED, "a rank of the new job ended before it had joined");
}

/* For the kinds that have no launcher. */
int bootstrap_no_death(bootstrap_t *bootstrap);
void bootstrap_no_abort(bootstrap_t *bootstrap, int exit_code);

#endif
