/* Settings, from a file and from code. Whatever is accepted must be described in words that read back the same. */
#include "base/settings.h"

#include "coll/alg/algorithm.h"
#include "fuzz/input.h"

static void read_back(const settings_t *settings)
{
    setting_description_t before, after;
    char line[2 * SETTING_TEXT_MAX];
    uint8_t forced[COLL_KINDS];
    comm_config_t *config;
    settings_t again;

    REQUIRE(comm_config_create(&config) == COMM_OK);
    for (size_t row = 0; settings_describe(settings, row, &before); row++) {
        if (before.origin == ORIGIN_DEFAULT)
            continue;
        REQUIRE(comm_config_set(config, before.name, before.value) == COMM_OK);
        /* A file has no way to write these. */
        if (strpbrk(before.value, "\"'\r\n"))
            continue;
        settings_defaults(&again);
        const int length = snprintf(line, sizeof line, "%s = \"%s\"", before.name, before.value);
        REQUIRE(settings_apply_file(&again, "again", line, (size_t)length) == COMM_OK);
        REQUIRE(settings_describe(&again, row, &after) && strcmp(before.value, after.value) == 0);
    }
    comm_config_destroy(config);
    choice_parse(settings->coll_algorithm, forced);
}

/* The first byte picks the setting, and the rest is its value. */
static void set_one(input_t input, const settings_t *defaults)
{
    setting_description_t row;
    comm_config_t *config;
    const bool known = settings_describe(defaults, input_byte(&input) % SETTINGS_MAX, &row);
    char *text = exact_copy(input.data, input.size, input.size + 1);
    char line[2 * SETTING_TEXT_MAX];
    settings_t settings = *defaults;

    REQUIRE(comm_config_create(&config) == COMM_OK);
    const comm_status_t status = comm_config_set(config, known ? row.name : text, text);
    REQUIRE(status == COMM_OK || status == COMM_ERR_CONFIG || status == COMM_ERR_LIMIT);
    snprintf(line, sizeof line, "%s=%s", known ? row.name : "", text);
    if (settings_apply_file(&settings, "line", line, strlen(line)) == COMM_OK)
        read_back(&settings);
    comm_config_destroy(config);
    free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    settings_t settings;

    settings_defaults(&settings);
    set_one((input_t){data, size}, &settings);
    if (settings_apply_file(&settings, "input", (const char *)data, size) == COMM_OK)
        read_back(&settings);
    return 0;
}
