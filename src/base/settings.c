#include "base/settings.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/error.h"
#include "base/settings_file.h"
#include "base/settings_value.h"

#define FIELD(field) offsetof(settings_t, field)
#define CHOICES(...) ((const char *const[]){__VA_ARGS__, NULL})

static const setting_t table[] = {
    {"LANES", FIELD(lanes), VALUE_LANES, "auto", "Which lanes carry traffic, and any pinned weights.", NULL},
    {"RNDV_MODE", FIELD(rndv_mode), VALUE_CHOICE, "auto", "How a large message crosses a network lane.",
     CHOICES("auto", "get", "put", "am")},
    {"EAGER_LIMIT", FIELD(eager_limit), VALUE_SIZE, "32k",
     "The longest message that is sent before its receive is posted.", NULL},
    {"UNEXPECTED_LIMIT", FIELD(unexpected_limit), VALUE_SIZE, "64M",
     "The most that a rank holds of messages that it has not asked for yet.", NULL},
    {"PEER_TIMEOUT", FIELD(peer_timeout), VALUE_TIME, "30s",
     "How long all lanes to a peer may be silent before it counts as failed.", NULL},
    {"INIT_TIMEOUT", FIELD(init_timeout), VALUE_TIME, "300s", "How long comm_init waits for the other ranks.", NULL},
    {"STALL_REPORT", FIELD(stall_report), VALUE_TIME, "60s",
     "How long a rank waits or polls before the job reports why.", NULL},
    {"LAUNCHER_LOST", FIELD(launcher_lost), VALUE_CHOICE, "continue",
     "Whether a rank runs on or exits when its launcher has gone.", CHOICES("continue", "exit")},
    {"PROGRESS", FIELD(progress), VALUE_CHOICE, "auto",
     "Whether a service thread works while the program is outside the library.", CHOICES("auto", "manual")},
    {"COLL_ALGORITHM", FIELD(coll_algorithm), VALUE_ALGORITHMS, "auto",
     "Which algorithms collectives are forced to use.", NULL},
    {"COLL_QUOTA", FIELD(coll_quota), VALUE_SIZE, "16M",
     "The most shared memory that a rank puts into its groups' aggregation trees.", NULL},
    {"PROFILE", FIELD(profile), VALUE_PATH, "", "A summary at finalize: 1 for standard error, or a file for JSON.",
     NULL},
    {"TRACE", FIELD(trace), VALUE_PATH, "", "A file for a timeline of the job, in the Trace Event format.", NULL},
    {"TRACE_LIMIT", FIELD(trace_limit), VALUE_SIZE, "8M", "The most memory that a rank's trace takes.", NULL},
    {"LOG", FIELD(log), VALUE_CHOICE, "warn", "What is printed on standard error.",
     CHOICES("none", "error", "warn", "info", "debug")},
    {"CONFIG_FILE", FIELD(config_file), VALUE_PATH, "", "A file of NAME = value lines to read settings from.", NULL},
};

_Static_assert(COUNT_OF(table) <= SETTINGS_MAX, "settings_t has an origin for each row");

struct comm_config {
    settings_t settings;
    oob_t oob;
};

/* In any letter case, with or without COMM_. */
static const setting_t *find(text_t name)
{
    text_take(&name, "COMM_");
    for (size_t row = 0; row < COUNT_OF(table); row++)
        if (text_is(name, table[row].name))
            return &table[row];
    return NULL;
}

static const char *nearest(text_t name)
{
    const char *best = NULL;
    size_t least = SIZE_MAX;

    text_take(&name, "COMM_");
    for (size_t row = 0; row < COUNT_OF(table); row++) {
        /* Letters left out count a third, so that EAGER is nearer to EAGER_LIMIT than to LANES. */
        const size_t length = strlen(table[row].name);
        const size_t distance = 3 * text_distance(name, table[row].name) - 2 * (length - MIN(length, name.length));
        if (distance < least) {
            least = distance;
            best = table[row].name;
        }
    }
    return best;
}

/* A value that an origin of higher precedence overrides is not checked. */
static comm_status_t assign(settings_t *settings, const setting_t *setting, text_t value, origin_t origin)
{
    uint8_t *current = &settings->origins[setting - table];
    char allowed[SETTING_TEXT_MAX];

    if (*current > origin)
        return COMM_OK;
    value = text_unquote(value);
    const comm_status_t status = value.length == 0 && setting->fallback[0]
                                     ? error_set(COMM_ERR_CONFIG, "it is empty")
                                     : value_parse(setting, value, (char *)settings + setting->offset);
    if (status == COMM_OK) {
        *current = (uint8_t)origin;
        return COMM_OK;
    }
    value_allowed(setting, allowed);
    return error_set(status, "bad value \"%.*s\" for COMM_%s: %s; allowed: %s", TEXT_SHOWN(value), setting->name,
                     comm_last_error(), allowed);
}

void settings_defaults(settings_t *settings)
{
    memset(settings, 0, sizeof *settings);
    for (size_t row = 0; row < COUNT_OF(table); row++)
        assign(settings, &table[row], text_of(table[row].fallback), ORIGIN_DEFAULT);
}

report_to_t settings_report_to(const char *value)
{
    static const char *const words[] = {"0", "1", "off", "on", "no", "yes", "false", "true"};

    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (text_is(text_of(value), words[i]))
            return i % 2 ? REPORT_TO_TERMINAL : REPORT_TO_NOBODY;
    return value[0] ? REPORT_TO_FILE : REPORT_TO_NOBODY;
}

static void warn_of_file(const settings_t *settings, const char *path, text_t contents)
{
    const log_t log = {settings->log, -1};
    settings_reader_t reader = {.rest = contents};
    size_t seen_at[COUNT_OF(table)] = {0};

    while (settings_file_next(&reader) == COMM_PENDING) {
        const setting_t *setting = find(reader.name);
        if (!setting) {
            log_line(&log, LOG_WARN, "%s, line %zu: %.*s is not a setting and is ignored; the nearest is COMM_%s", path,
                     reader.line, TEXT_SHOWN(reader.name), nearest(reader.name));
            continue;
        }
        if (seen_at[setting - table])
            log_line(&log, LOG_WARN, "%s, line %zu: COMM_%s replaces the value on line %zu", path, reader.line,
                     setting->name, seen_at[setting - table]);
        seen_at[setting - table] = reader.line;
    }
}

comm_status_t settings_apply_file(settings_t *settings, const char *path, const char *bytes, size_t length)
{
    const text_t contents = {bytes, length};
    settings_reader_t reader = {.rest = contents};
    comm_status_t status;

    if (length > LIMIT_SETTINGS_FILE)
        return error_set(COMM_ERR_LIMIT, "COMM_CONFIG_FILE: \"%.300s\" is longer than the limit of %d bytes", path,
                         LIMIT_SETTINGS_FILE);
    while ((status = settings_file_next(&reader)) == COMM_PENDING) {
        const setting_t *setting = find(reader.name);
        if (!setting)
            continue;
        status = setting->offset == offsetof(settings_t, config_file)
                     ? error_set(COMM_ERR_CONFIG, "COMM_CONFIG_FILE cannot be set in a file")
                     : assign(settings, setting, reader.value, ORIGIN_FILE);
        if (status != COMM_OK)
            break;
    }
    if (status != COMM_OK)
        return error_set(status, "%.200s, line %zu: %s", path, reader.line, comm_last_error());
    /* In a second pass, since the file may set the log level. */
    warn_of_file(settings, path, contents);
    return COMM_OK;
}

/* An empty variable counts as unset, as it does for most programs. */
static comm_status_t apply_environment(settings_t *settings)
{
    for (size_t row = 0; row < COUNT_OF(table); row++) {
        char name[64] = "COMM_";
        text_append(name, sizeof name, "%s", table[row].name);
        const char *value = getenv(name);
        if (!value || !value[0])
            continue;
        const comm_status_t status = assign(settings, &table[row], text_of(value), ORIGIN_ENVIRONMENT);
        if (status != COMM_OK)
            return error_set(status, "environment: %s", comm_last_error());
    }
    return COMM_OK;
}

static void warn_of_environment(const settings_t *settings)
{
    const log_t log = {settings->log, -1};

    for (char **variable = environ; variable && *variable; variable++) {
        const text_t name = {*variable, strcspn(*variable, "=")};
        const setting_t *setting = find(name);
        text_t bare = name;

        /* Only capitals are read, so a known name in other letters gets a warning too. */
        if (!text_take(&bare, "COMM_"))
            continue;
        if (strncmp(name.at, "COMM_", strlen("COMM_")) == 0
                ? !setting || memcmp(bare.at, setting->name, bare.length) != 0
                : setting != NULL)
            log_line(&log, LOG_WARN, "%.*s in the environment is not a setting and is ignored; the nearest is COMM_%s",
                     TEXT_SHOWN(name), nearest(name));
    }
}

comm_status_t settings_resolve(const comm_config_t *config, settings_t *settings)
{
    char *bytes = NULL;
    size_t length = 0;

    if (config)
        *settings = config->settings;
    else
        settings_defaults(settings);
    comm_status_t status = apply_environment(settings);
    if (status == COMM_OK && settings->config_file[0])
        status = settings_file_load(settings->config_file, &bytes, &length);
    if (bytes)
        status = settings_apply_file(settings, settings->config_file, bytes, length);
    free(bytes);
    warn_of_environment(settings);
    return status;
}

bool settings_describe(const settings_t *settings, size_t row, setting_description_t *description)
{
    if (row >= COUNT_OF(table))
        return false;
    const setting_t *setting = &table[row];
    *description = (setting_description_t){.name = setting->name,
                                           .fallback = setting->fallback,
                                           .help = setting->help,
                                           .origin = (origin_t)settings->origins[row]};
    description->number = value_format(setting, (const char *)settings + setting->offset, description->value);
    value_allowed(setting, description->allowed);
    return true;
}

const oob_t *settings_oob(const comm_config_t *config)
{
    return config && config->oob.allgather ? &config->oob : NULL;
}

comm_status_t comm_config_create(comm_config_t **config)
{
    if (!config)
        return error_set(COMM_ERR_INVALID, "comm_config_create: config is NULL");
    comm_config_t *made = calloc(1, sizeof *made);
    if (!made)
        return error_set(COMM_ERR_NO_MEMORY, "comm_config_create: out of memory");
    settings_defaults(&made->settings);
    *config = made;
    return COMM_OK;
}

comm_status_t comm_config_set(comm_config_t *config, const char *name, const char *value)
{
    if (!config || !name || !value)
        return error_set(COMM_ERR_INVALID, "comm_config_set: config, name or value is NULL");
    const setting_t *setting = find(text_of(name));
    if (!setting)
        return error_set(COMM_ERR_CONFIG, "comm_config_set: \"%.100s\" is not a setting; the nearest is %s", name,
                         nearest(text_of(name)));
    const comm_status_t status = assign(&config->settings, setting, text_of(value), ORIGIN_CODE);
    return status == COMM_OK ? status : error_set(status, "comm_config_set: %s", comm_last_error());
}

comm_status_t comm_config_set_oob(comm_config_t *config, int rank, int size, comm_oob_allgather_fn allgather, void *arg)
{
    if (!config || !allgather)
        return error_set(COMM_ERR_INVALID, "comm_config_set_oob: config or allgather is NULL");
    if (rank < 0 || rank >= size)
        return error_set(COMM_ERR_INVALID, "comm_config_set_oob: there is no rank %d in a job of %d", rank, size);
    if (size > LIMIT_RANKS)
        return error_set(COMM_ERR_LIMIT, "comm_config_set_oob: %d ranks are over the limit of %d", size, LIMIT_RANKS);
    config->oob = (oob_t){rank, size, allgather, arg};
    return COMM_OK;
}

void comm_config_destroy(comm_config_t *config)
{
    free(config);
}
