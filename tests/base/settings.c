#include <criterion/criterion.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "settings_check.h"

static int captured;

void isolate(void)
{
    for (char **variable = environ; *variable;) {
        char name[256];
        snprintf(name, sizeof name, "%.*s", (int)strcspn(*variable, "="), *variable);
        variable = strncasecmp(name, "COMM_", 5) == 0 && unsetenv(name) == 0 ? environ : variable + 1;
    }
    captured = memfd_create("stderr", 0);
    cr_assert(dup2(captured, STDERR_FILENO) >= 0);
}

const char *warnings(void)
{
    static char text[4096];
    static off_t offset;
    const ssize_t length = pread(captured, text, sizeof text - 1, offset);

    cr_assert(length >= 0);
    offset += length;
    text[length] = '\0';
    return text;
}

const char *value_of(const settings_t *settings, const char *name)
{
    static setting_description_t description;

    for (size_t row = 0; settings_describe(settings, row, &description); row++)
        if (strcmp(description.name, name) == 0)
            return description.value;
    return "no such setting";
}

void expect_words(const char *text, const char *words)
{
    cr_expect(strstr(text, words), "\"%s\" lacks \"%s\"", text, words);
}

/* `contents` as a file that needs no removing. */
static const char *file_of(const char *contents)
{
    static char path[32];
    const int fd = memfd_create("settings", 0);

    cr_assert(dprintf(fd, "%s", contents) >= 0);
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    return path;
}

static comm_status_t set_one(const char *name, const char *value, settings_t *settings)
{
    comm_config_t *config;

    cr_assert_eq(comm_config_create(&config), COMM_OK);
    const comm_status_t status = comm_config_set(config, name, value);
    cr_assert_eq(settings_resolve(config, settings), COMM_OK);
    comm_config_destroy(config);
    return status;
}

TestSuite(settings, .init = isolate);

Test(settings, defaults)
{
    setting_description_t description;
    settings_t settings;

    cr_assert_eq(settings_resolve(NULL, &settings), COMM_OK);
    cr_expect(settings.lanes.automatic && settings.lanes.shm && settings.lanes.count == 0);
    cr_expect(settings.eager_limit == 32 * KIB && settings.unexpected_limit == 64 * MIB);
    cr_expect(settings.peer_timeout == 30 * SECOND && settings.init_timeout == 300 * SECOND &&
              settings.stall_report == 60 * SECOND);
    cr_expect(settings.rndv_mode == RNDV_AUTO && settings.progress == PROGRESS_AUTO && settings.log == LOG_WARN);
    for (size_t row = 0; settings_describe(&settings, row, &description); row++)
        cr_expect(strcmp(description.value, description.fallback) == 0 && description.origin == ORIGIN_DEFAULT, "%s",
                  description.name);
}

Test(settings, values_as_people_write_them)
{
    static const char *const cases[][3] = {
        {"EAGER_LIMIT", "0", "0"},
        {"EAGER_LIMIT", "4096", "4k"},
        {"EAGER_LIMIT", " 16 KiB ", "16k"},
        {"EAGER_LIMIT", "'1.5mb'", "1536k"},
        {"EAGER_LIMIT", "100 bytes", "100"},
        {"UNEXPECTED_LIMIT", "5G", "5G"},
        {"LAUNCHER_LOST", "Exit", "exit"},
        {"PEER_TIMEOUT", "500ms", "500ms"},
        {"PEER_TIMEOUT", ".25 s", "250ms"},
        {"PEER_TIMEOUT", "7", "7s"},
        {"PEER_TIMEOUT", "2 MIN", "120s"},
        {"PEER_TIMEOUT", "1.5h", "5400s"},
        {"PEER_TIMEOUT", "0.0001us", "1ns"},
        {"PEER_TIMEOUT", "Never", "0"},
        {"PEER_TIMEOUT", "inf", "0"},
        {"STALL_REPORT", "OFF", "0"},
        {"INIT_TIMEOUT", "default", "300s"},
        {"EAGER_LIMIT", "auto", "32k"},
        {"UNEXPECTED_LIMIT", "Unlimited", "inf"},
        {"LOG", "WARNING", "warn"},
        {"LOG", "off", "none"},
        {"LOG", "trace", "debug"},
        {"PROGRESS", "off", "manual"},
        {"LANES", "default", "auto"},
        {"RNDV_MODE", "PUT", "put"},
        {"LANES", "Auto", "auto"},
        {"LANES", "lo", "lo"},
        {"LANES", "enP1s0, SHM ,mlx5_0:1", "shm,enP1s0,mlx5_0:1"},
        {"LANES", "lo = 3, lo=1", "lo=3,lo=1"},
    };
    settings_t settings;

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        /* As typed, and then as printed. */
        for (int form = 1; form <= 2; form++) {
            cr_expect_eq(set_one(cases[i][0], cases[i][form], &settings), COMM_OK, "%s", comm_last_error());
            cr_expect_str_eq(value_of(&settings, cases[i][0]), cases[i][2]);
        }
    }
    cr_expect(!settings.lanes.shm && !settings.lanes.automatic && settings.lanes.network[0].weight == 3);
}

Test(settings, a_bad_value_is_explained_and_changes_nothing)
{
    static const char *const cases[][3] = {
        {"EAGER_LIMIT", "", "empty"},
        {"EAGER_LIMIT", "lots", "allowed: a size such as"},
        {"EAGER_LIMIT", ".", "not a number"},
        {"UNEXPECTED_LIMIT", "off", "or inf"},
        {"RNDV_MODE", "off", "no such choice"},
        {"EAGER_LIMIT", "-1", "negative"},
        {"EAGER_LIMIT", "8q", "\"q\" is not one of its units"},
        {"EAGER_LIMIT", "8,192", "separators"},
        {"EAGER_LIMIT", "8 192", "separators"},
        {"EAGER_LIMIT", "8.192", "fraction"},
        {"EAGER_LIMIT", "64.000", "fraction"},
        {"EAGER_LIMIT", "18446744073709551617", "too large"},
        {"EAGER_LIMIT", "16777216T", "too large"},
        {"LAUNCHER_LOST", "abort", "allowed: continue or exit"},
        {"PEER_TIMEOUT", "1e3", "allowed: a time such as"},
        {"PEER_TIMEOUT", "9999999h", "too large"},
        {"RNDV_MODE", "pull", "allowed: auto, get, put or am"},
        {"COLL_ALGORITHM", "\"' '\"", "quoted twice"},
        {"LANES", "auto,lo", "alone"},
        {"LANES", "lo,,lo", "not a device name"},
        {"LANES", "eth0 eth1", "not a device name"},
        {"LANES", "a_name_of_exactly_32_characters_", "not a device name"},
        {"LANES", "shm=2", "no weight"},
        {"LANES", "lo=0", "whole number"},
        {"LANES", "lo=1.5", "whole number"},
        {"LANES", "lo=4294967297", "whole number"},
        {"LANES", "lo=3,lo", "every network lane"},
    };
    settings_t settings, defaults;

    settings_defaults(&defaults);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char before[SETTING_TEXT_MAX];
        snprintf(before, sizeof before, "%s", value_of(&defaults, cases[i][0]));
        cr_expect_eq(set_one(cases[i][0], cases[i][1], &settings), COMM_ERR_CONFIG, "%s", cases[i][1]);
        for (int part = 0; part < 3; part++)
            expect_words(comm_last_error(), cases[i][part]);
        cr_expect_str_eq(value_of(&settings, cases[i][0]), before);
    }
    cr_expect_eq(set_one("LANES", "shm,a,b,c,d,e,f,g,h", &settings), COMM_OK);
    cr_expect_eq(set_one("LANES", "a,b,c,d,e,f,g,h,i", &settings), COMM_ERR_LIMIT);
}

Test(settings, code_beats_environment_beats_file)
{
    static const origin_t origins[] = {ORIGIN_DEFAULT, ORIGIN_FILE, ORIGIN_CODE, ORIGIN_ENVIRONMENT};
    setting_description_t description;
    settings_t settings;

    setenv("COMM_CONFIG_FILE", file_of("RNDV_MODE = get\nEAGER_LIMIT = 1\nUNEXPECTED_LIMIT = 1\n"), 1);
    setenv("COMM_RNDV_MODE", "", 1);
    setenv("COMM_EAGER_LIMIT", "2", 1);
    setenv("COMM_UNEXPECTED_LIMIT", "2", 1);
    cr_assert_eq(set_one("EAGER_LIMIT", "3", &settings), COMM_OK);
    cr_expect(settings.rndv_mode == RNDV_GET && settings.unexpected_limit == 2 && settings.eager_limit == 3);
    for (size_t row = 0; row < COUNT_OF(origins); row++)
        cr_expect(settings_describe(&settings, row, &description) && description.origin == origins[row]);

    cr_assert_eq(set_one("CONFIG_FILE", file_of("RNDV_MODE = am"), &settings), COMM_OK);
    cr_expect_eq(settings.rndv_mode, RNDV_AM);
    cr_assert_eq(set_one("CONFIG_FILE", "", &settings), COMM_OK);
    cr_expect_eq(settings.rndv_mode, RNDV_AUTO);
    cr_expect_str_empty(warnings());
}

Test(settings, a_bad_environment_fails)
{
    static const char *const cases[][3] = {
        {"COMM_PROGRESS", "thread", "allowed: auto or manual"},
        {"COMM_CONFIG_FILE", "/no/such/file", "No such file"},
        {"COMM_CONFIG_FILE", "/", "Is a directory"},
        {"COMM_CONFIG_FILE", "/dev/zero", "limit of 1048576 bytes"},
    };
    settings_t settings;

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        setenv(cases[i][0], cases[i][1], 1);
        cr_expect_eq(settings_resolve(NULL, &settings), i == 3 ? COMM_ERR_LIMIT : COMM_ERR_CONFIG);
        for (int part = 0; part < 3; part++)
            expect_words(comm_last_error(), cases[i][part]);
        unsetenv(cases[i][0]);
    }
}

Test(settings, a_misspelt_name_gets_the_nearest)
{
    static const char *const cases[][2] = {
        {"COMM_LANE", "is COMM_LANES\n"},
        {"COMM_lanes", "is COMM_LANES\n"},
        {"comm_lanes", "is COMM_LANES\n"},
        {"COMM_EAGER", "is COMM_EAGER_LIMIT\n"},
        {"COMM_EAGRE_LIMT", "is COMM_EAGER_LIMIT\n"},
        {"COMM_PEERTIMEOUT", "is COMM_PEER_TIMEOUT\n"},
        {"COMM_LOG_LEVEL", "is COMM_LOG\n"},
        {"COMM_CONFIG", "is COMM_CONFIG_FILE\n"},
    };
    settings_t settings;

    setenv("COMMTEST_SEEDS", "1", 1);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        setenv(cases[i][0], "x", 1);
        cr_expect_eq(settings_resolve(NULL, &settings), COMM_OK);
        const char *line = warnings();
        expect_words(line, cases[i][0]);
        expect_words(line, cases[i][1]);
        cr_expect_eq(set_one("LOG", "error", &settings), COMM_OK);
        cr_expect_str_empty(warnings());
        unsetenv(cases[i][0]);
    }
    cr_expect_eq(set_one("PROGRES", "auto", &settings), COMM_ERR_CONFIG);
    expect_words(comm_last_error(), "the nearest is PROGRESS");
    cr_expect_str_empty(warnings());
}

static int gather_nothing(const void *mine, void *all, size_t length, void *arg)
{
    return mine || all || length || arg;
}

Test(settings, arguments_are_checked)
{
    comm_config_t *config;

    cr_assert_eq(comm_config_create(NULL), COMM_ERR_INVALID);
    cr_assert_eq(comm_config_create(&config), COMM_OK);
    cr_expect_eq(comm_config_set(NULL, "LOG", "warn"), COMM_ERR_INVALID);
    cr_expect_eq(comm_config_set(config, NULL, "warn"), COMM_ERR_INVALID);
    cr_expect_eq(comm_config_set(config, "LOG", NULL), COMM_ERR_INVALID);
    cr_expect_eq(comm_config_set_oob(config, 0, 1, NULL, NULL), COMM_ERR_INVALID);
    cr_expect_eq(comm_config_set_oob(config, 2, 2, gather_nothing, NULL), COMM_ERR_INVALID);
    cr_expect_eq(comm_config_set_oob(config, -1, 2, gather_nothing, NULL), COMM_ERR_INVALID);
    cr_expect_eq(comm_config_set_oob(config, 0, LIMIT_RANKS + 1, gather_nothing, NULL), COMM_ERR_LIMIT);
    cr_expect(!settings_oob(config) && !settings_oob(NULL));
    cr_assert_eq(comm_config_set_oob(config, 1, 2, gather_nothing, config), COMM_OK);
    const oob_t *oob = settings_oob(config);
    cr_expect(oob->rank == 1 && oob->size == 2 && oob->allgather == gather_nothing && oob->arg == config);
    comm_config_destroy(config);
    comm_config_destroy(NULL);
}
