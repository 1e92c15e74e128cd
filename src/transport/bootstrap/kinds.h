/* The kinds of bootstrap that bootstrap_open chooses from, and what they share. */
#ifndef TRANSPORT_BOOTSTRAP_KINDS_H
#define TRANSPORT_BOOTSTRAP_KINDS_H

#include "transport/bootstrap.h"

comm_status_t bootstrap_single_open(bootstrap_t **bootstrap);
comm_status_t bootstrap_oob_open(const oob_t *oob, uint64_t host_id, bootstrap_t **bootstrap);
comm_status_t bootstrap_pmix_open(nanos_t timeout, bootstrap_t **bootstrap);

comm_status_t bootstrap_copy_card(const void *card, size_t length, void **copy, size_t *copy_length);
/* Reports that `rank` gave up, quoting its error line, which needs no terminator. Returns `status`. */
comm_status_t bootstrap_blame(comm_status_t status, int rank, const char *line, size_t length);

/* For the kinds that have no launcher. */
int bootstrap_no_death(bootstrap_t *bootstrap);
void bootstrap_no_abort(bootstrap_t *bootstrap, int exit_code);

#endif
