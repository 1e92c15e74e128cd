/* Requests to the launcher: spawning, and names. Any thread may make them. They block, for at most COMM_INIT_TIMEOUT,
 * so never under a context's lock. Failures set the thread's error line. */
#ifndef TRANSPORT_LAUNCH_H
#define TRANSPORT_LAUNCH_H

#include <comm/launch.h>

#include "transport/bootstrap.h"

enum {
    LAUNCH_NAME_MAX = 500
};

/* A job that has been started, and is watched until it has joined. */
typedef struct launch {
    /* COMM_OK, or COMM_ERR_PEER_FAILED once one of its ranks has ended. Never blocks. */
    comm_status_t (*check)(struct launch *launch);
    /* Frees it. The job runs on. */
    void (*close)(struct launch *launch, bool joined);
} launch_t;

typedef struct {
    const comm_program_t *programs; /* valid */
    size_t count;
    const char *address; /* for the new ranks to connect to */
} launch_params_t;

comm_status_t launch_start(const bootstrap_t *bootstrap, const settings_t *settings, const launch_params_t *params,
                           launch_t **launch);
/* In a spawned job that address, the first time. Otherwise NULL. */
const char *launch_take_parent(const bootstrap_t *bootstrap);

/* As comm_publish and comm_lookup, for valid arguments. */
comm_status_t launch_publish(const bootstrap_t *bootstrap, const settings_t *settings, const char *name,
                             const char *value);
comm_status_t launch_lookup(const bootstrap_t *bootstrap, const settings_t *settings, const char *name, size_t capacity,
                            char *value);

#endif
