/* A rank's request to spawn more. PMIx's thread checks it and makes a world of it, and the main thread serves that. */
#ifndef COMMRUN_REQUEST_H
#define COMMRUN_REQUEST_H

#include "world.h"

/* For PMIx's table of callbacks. */
pmix_status_t request_spawn(const pmix_proc_t *parent, const pmix_info_t info[], size_t info_count,
                            const pmix_app_t apps[], size_t count, pmix_spawn_cbfunc_t answer, void *arg);
/* Starts the ranks, unless the world's status is an error, and answers. If one cannot be started, it kills the rest. */
void request_serve(world_t *world, const options_t *options);

#endif
