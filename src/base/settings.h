/* The settings of a context, resolved from code, environment and file through one table. */
#ifndef BASE_SETTINGS_H
#define BASE_SETTINGS_H

#include <comm/config.h>

#include "base/limits.h"
#include "base/log.h"

typedef enum {
    RNDV_AUTO,
    RNDV_GET,
    RNDV_PUT,
    RNDV_AM
} rndv_mode_t;
typedef enum {
    PROGRESS_AUTO,
    PROGRESS_MANUAL
} progress_mode_t;

typedef struct {
    char name[LIMIT_DEVICE_NAME];
    uint32_t weight; /* as written, relative to the others; 0 when weights are learnt */
} lane_choice_t;

typedef struct {
    bool automatic; /* shared memory, and whichever devices suit */
    bool shm;
    size_t count; /* network lanes named; a device named twice is two lanes */
    lane_choice_t network[LIMIT_LANES];
} lane_choices_t;

typedef struct {
    lane_choices_t lanes;
    rndv_mode_t rndv_mode;
    size_t eager_limit; /* longest message that is sent before its receive is known */
    size_t unexpected_limit;
    nanos_t peer_timeout, init_timeout, stall_report; /* 0 is never */
    progress_mode_t progress;
    log_level_t log;
} settings_t;

/* Start-up through the caller's allgather; `allgather` is NULL when there is none. */
typedef struct {
    int rank, size;
    comm_oob_allgather_fn allgather;
    void *arg;
} oob_t;

/* The defaults alone, whatever the environment says. */
void settings_defaults(settings_t *settings);
/* `config` may be NULL. Warns of misspelt names. */
comm_status_t settings_resolve(const comm_config_t *config, settings_t *settings);
/* NULL unless comm_config_set_oob was called. `config` may be NULL. */
const oob_t *settings_oob(const comm_config_t *config);

#endif
