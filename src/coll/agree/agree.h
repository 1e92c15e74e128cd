/* Agree and shrink: one ballot each, which the survivors decide alike whoever dies on the way. */
#ifndef COLL_AGREE_AGREE_H
#define COLL_AGREE_AGREE_H

#include "proto/engine.h"

/* After engine_init, since others' frames may come before our first call. */
comm_status_t recovery_init(engine_t *engine);

/* `request` has been through request_init. Every failure is the request's. Outputs are written on success, as the
 * request ends. */
void recovery_agree(comm_request_t *request, comm_group_t *group, uint64_t *flags);
void recovery_shrink(comm_request_t *request, comm_group_t *group, comm_group_t **survivors);
/* A shrink that does not revoke. */
void recovery_gather_survivors(comm_request_t *request, comm_group_t *group, comm_group_t **survivors);

#endif
