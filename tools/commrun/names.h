/* The names that ranks publish. Every world sees them all, until they are unpublished or commrun ends.
 * These are for PMIx's table of callbacks, and run on its thread. */
#ifndef COMMRUN_NAMES_H
#define COMMRUN_NAMES_H

#include <pmix_server.h>

pmix_status_t names_publish(const pmix_proc_t *proc, const pmix_info_t info[], size_t count, pmix_op_cbfunc_t done,
                            void *arg);
/* It never waits for a name to be published. */
pmix_status_t names_lookup(const pmix_proc_t *proc, char **keys, const pmix_info_t info[], size_t count,
                           pmix_lookup_cbfunc_t done, void *arg);
/* With no keys, all that this rank has published. */
pmix_status_t names_unpublish(const pmix_proc_t *proc, char **keys, const pmix_info_t info[], size_t count,
                              pmix_op_cbfunc_t done, void *arg);

#endif
