/* Settings given in code, and start-up without a launcher. */
#ifndef COMM_CONFIG_H
#define COMM_CONFIG_H

#include <comm/status.h>

COMM_BEGIN_DECLS

/* Gathers `length` bytes from every rank into `all`, in rank order. Returns 0 on success.
 * Called only inside comm_init, on the caller's thread. */
typedef int (*comm_oob_allgather_fn)(const void *mine, void *all, size_t length, void *arg);

/* An empty configuration, which the caller releases with comm_config_destroy. */
comm_status_t comm_config_create(comm_config_t **config);

/* `name` is the environment variable's without COMM_, such as "LANES". Both strings stay the caller's.
 * A value set here beats the environment, which beats the settings file. A failure changes nothing.
 * Errors: COMM_ERR_CONFIG for an unknown name or a bad value, COMM_ERR_LIMIT for too many lanes. */
comm_status_t comm_config_set(comm_config_t *config, const char *name, const char *value);

/* Start through the caller's own allgather (MPI's, say) instead of PMIx. `arg` stays the caller's.
 * Errors: COMM_ERR_LIMIT for too many ranks. */
comm_status_t comm_config_set_oob(comm_config_t *config, int rank, int size, comm_oob_allgather_fn allgather,
                                  void *arg);

/* Contexts made from `config` do not need it afterwards. NULL is ignored. */
void comm_config_destroy(comm_config_t *config);

COMM_END_DECLS

#endif
