#include <criterion/criterion.h>

#include "settings_check.h"

/* From a block of exactly its length, so that a sanitizer sees any read past the end. */
static comm_status_t read_bytes(settings_t *settings, const char *bytes, size_t length)
{
    char *copy = malloc(length ? length : 1);

    cr_assert(copy);
    memcpy(copy, bytes, length);
    settings_defaults(settings);
    const comm_status_t status = settings_apply_file(settings, "my.conf", copy, length);
    free(copy);
    return status;
}

static comm_status_t read_text(settings_t *settings, const char *text)
{
    return read_bytes(settings, text, strlen(text));
}

TestSuite(settings_file, .init = isolate);

Test(settings_file, reads_the_same_however_it_was_saved)
{
    static const char *const files[] = {
        "LANES = lo=3,lo=1\nEAGER_LIMIT = 16k\n",
        "LANES=lo=3,lo=1\nEAGER_LIMIT=16384",
        "\xef\xbb\xbfLANES = lo=3,lo=1\r\nEAGER_LIMIT = 16K\r\n",
        "LANES = lo=3,lo=1\rEAGER_LIMIT = 16k\r",
        "\xef\xbb\xbf# caf\xe9\n\n  ; a = b\n// c\nLANES = lo=3,lo=1 # two\nEAGER_LIMIT = 16k#x\n#LOG = none\n",
        "LANES = \"lo=3, lo=1\" ; two\nEAGER_LIMIT = '16 KiB' // big\n",
        "LANES = \xe2\x80\x9clo=3,lo=1\xe2\x80\x9d\nEAGER_LIMIT\xc2\xa0=\xc2\xa0 16\xc2\xa0kB\n",
        "\t comm_lanes\t=\tlo=3,lo=1  \n  Eager_Limit =16k\t\n",
        "export COMM_LANES=lo=3,lo=1\nexport  COMM_EAGER_LIMIT=\"16k\"\n",
    };
    settings_t settings;

    for (size_t i = 0; i < COUNT_OF(files); i++) {
        cr_expect_eq(read_text(&settings, files[i]), COMM_OK, "%s", comm_last_error());
        cr_expect_str_eq(value_of(&settings, "LANES"), "lo=3,lo=1", "file %zu", i);
        cr_expect(settings.eager_limit == 16 * KIB && settings.log == LOG_WARN, "file %zu", i);
        cr_expect_str_empty(warnings());
    }
    cr_expect_eq(read_text(&settings, ""), COMM_OK);
}

Test(settings_file, an_error_names_the_line_and_the_cause)
{
    static const char *const cases[][2] = {
        {"\r\n\r\nEAGER_LIMIT = big\r\n", "my.conf, line 3: bad value \"big\" for COMM_EAGER_LIMIT"},
        {"# a\rLOG debug", "line 2: expected NAME = value, found \"LOG debug\""},
        {"[comm]\n", "line 1: expected NAME = value"},
        {"LANES: lo=3", "line 1: expected NAME = value"},
        {"LANES lo=3", "line 1: expected NAME = value"},
        {"= 3", "line 1: expected NAME = value"},
        {"LOG = # none", "line 1: bad value \"\" for COMM_LOG: it is empty"},
        {"LANES = \"lo", "line 1: bad value \"\"lo\" for COMM_LANES"},
        {"LANES = eth0;eth1", "line 1: bad value \"eth0;eth1\""},
        {"CONFIG_FILE = other", "line 1: COMM_CONFIG_FILE cannot be set in a file"},
    };
    settings_t settings;

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        cr_expect_eq(read_text(&settings, cases[i][0]), COMM_ERR_CONFIG, "%s", cases[i][0]);
        expect_words(comm_last_error(), cases[i][1]);
    }
    cr_expect_eq(read_bytes(&settings, "\xff\xfeL\0O\0G\0", 8), COMM_ERR_CONFIG);
    expect_words(comm_last_error(), "UTF-16");
}

Test(settings_file, warns_of_unknown_and_repeated_names)
{
    settings_t settings;

    cr_assert_eq(read_text(&settings, "\nstal_report = 1s\n"), COMM_OK);
    expect_words(warnings(), "line 2: stal_report is not a setting and is ignored; the nearest is COMM_STALL_REPORT");
    cr_assert_eq(read_text(&settings, "RNDV_MODE = get\nRNDV_MODE = put"), COMM_OK);
    expect_words(warnings(), "line 2: COMM_RNDV_MODE replaces the value on line 1");
    cr_expect_eq(settings.rndv_mode, RNDV_PUT);
    cr_assert_eq(read_text(&settings, "stal_report = 1s\nLOG = none"), COMM_OK);
    cr_expect_str_empty(warnings());
}

Test(settings_file, is_read_up_to_its_limit)
{
    static char bytes[LIMIT_SETTINGS_FILE + 1];
    static const char last[] = "LOG=info";
    settings_t settings;

    memset(bytes, '\n', sizeof bytes);
    memcpy(bytes + LIMIT_SETTINGS_FILE - (sizeof last - 1), last, sizeof last - 1);
    cr_expect_eq(read_bytes(&settings, bytes, LIMIT_SETTINGS_FILE), COMM_OK);
    cr_expect_eq(settings.log, LOG_INFO);
    cr_expect_eq(read_bytes(&settings, bytes, sizeof bytes), COMM_ERR_LIMIT);
}

Test(settings_file, may_be_cut_anywhere)
{
    static const char file[] =
        "\xef\xbb\xbf"
        "export LANES = \xe2\x80\x9cshm, lo=3\xe2\x80\x9d // x\r\nPEER_TIMEOUT = 1.5\xc2\xa0ms\r\n";
    settings_t settings;

    for (size_t length = 0; length < sizeof file; length++)
        if (read_bytes(&settings, file, length) != COMM_OK)
            expect_words(comm_last_error(), "my.conf, line ");
    cr_expect_eq(settings.peer_timeout, 1500 * MICROSECOND);
}
