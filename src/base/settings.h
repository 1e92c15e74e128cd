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
typedef enum {
    LAUNCHER_LOST_CONTINUE,
    LAUNCHER_LOST_EXIT
} launcher_lost_t;
typedef enum {
    REPORT_TO_NOBODY,
    REPORT_TO_TERMINAL,
    REPORT_TO_FILE
} report_to_t;

typedef struct {
    char name[LIMIT_DEVICE_NAME];
    uint32_t weight; /* as written, relative to the others; 0 when weights are measured */
} lane_choice_t;

typedef struct {
    bool automatic; /* shared memory, and whichever devices suit */
    bool shm;
    size_t count; /* network lanes named; a device named twice is two lanes */
    lane_choice_t network[LIMIT_LANES];
} lane_choices_t;

enum {
    SETTINGS_MAX = 32,      /* rows of the table */
    SETTING_TEXT_MAX = 1024 /* a value as text, with the terminator */
};

/* In rising order of precedence. */
typedef enum {
    ORIGIN_DEFAULT,
    ORIGIN_FILE,
    ORIGIN_ENVIRONMENT,
    ORIGIN_CODE
} origin_t;

/* A new setting is a field here and a row in the table of settings.c. */
typedef struct {
    lane_choices_t lanes;
    rndv_mode_t rndv_mode;
    size_t eager_limit; /* longest message that is sent before its receive is known */
    size_t unexpected_limit;
    nanos_t peer_timeout, init_timeout, stall_report; /* 0 is never */
    launcher_lost_t launcher_lost;
    progress_mode_t progress;
    size_t coll_quota;
    char coll_algorithm[SETTING_TEXT_MAX];                   /* src/coll reads and checks it */
    char profile[SETTING_TEXT_MAX], trace[SETTING_TEXT_MAX]; /* see settings_report_to */
    size_t trace_limit;
    log_level_t log;
    uint8_t origins[SETTINGS_MAX]; /* an origin_t for each row */
    char config_file[SETTING_TEXT_MAX];
} settings_t;

typedef struct {
    const char *name; /* without COMM_ */
    const char *fallback, *help;
    origin_t origin;
    uint64_t number;              /* of a size or a time */
    char value[SETTING_TEXT_MAX]; /* in a form that reads back the same */
    char allowed[SETTING_TEXT_MAX];
} setting_description_t;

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
/* Applies the bytes of a settings file to what code and environment left open. `path` is for messages only. */
comm_status_t settings_apply_file(settings_t *settings, const char *path, const char *bytes, size_t length);
/* False past the table's last row. */
bool settings_describe(const settings_t *settings, size_t row, setting_description_t *description);
/* What the value of COMM_PROFILE or COMM_TRACE asks for. */
report_to_t settings_report_to(const char *value);
/* NULL unless comm_config_set_oob was called. `config` may be NULL. */
const oob_t *settings_oob(const comm_config_t *config);

#endif
