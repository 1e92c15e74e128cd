/* The kinds of bootstrap that bootstrap_open chooses from, and what they share. */
#ifndef TRANSPORT_BOOTSTRAP_KINDS_H
#define TRANSPORT_BOOTSTRAP_KINDS_H

#include "transport/bootstrap.h"

/* Which addresses the PMIx kind fetches during the exchange. */
typedef enum {
    PREFETCH_AUTO, /* all in a small job or on one node, and otherwise those of this node */
    PREFETCH_NONE  /* so that a few ranks can test what happens in a large job */
} prefetch_t;

comm_status_t bootstrap_single_open(bootstrap_t **bootstrap);
comm_status_t bootstrap_oob_open(const oob_t *oob, uint64_t host_id, bootstrap_t **bootstrap);
comm_status_t bootstrap_pmix_open(const settings_t *settings, prefetch_t prefetch, bootstrap_t **bootstrap);

comm_status_t bootstrap_copy_address(const void *address, size_t length, void **copy, size_t *copy_length);
/* Reports that `rank` gave up, quoting its error line, which needs no terminator. Returns `status`. */
comm_status_t bootstrap_peer_error(comm_status_t status, int rank, const char *line, size_t length);

/* For the kinds that have no launcher. */
int bootstrap_no_death(bootstrap_t *bootstrap);
void bootstrap_no_abort(bootstrap_t *bootstrap, int exit_code);

#endif
