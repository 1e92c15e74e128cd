/* The file that ranks share. */
#include "profile/output.h"

#include <criterion/criterion.h>
#include <stdlib.h>
#include <unistd.h>

#define HEAD "{\"items\":["
#define TAIL "\n],\"end\":1}\n"
#define FIRST "{\"a\":1},\n{\"a\":2}"
#define TORN "{\"b\":[\n {\"c\":1},\n {\"c\":2}]},\n{\"b\":2}"
#define LAST "{\"d\":1}"

/* What the file holds once a writer has been killed after `written` bytes of `torn`, and another has added LAST. */
static const char *after_a_kill(const char *before, const char *torn, size_t written)
{
    static char text[256];
    output_t output = {.setting = "test", .head = HEAD, .tail = TAIL, .path = "/tmp/comm-output-XXXXXX"};

    output.fd = mkstemp(output.path);
    unlink(output.path);
    cr_assert_eq(output_open(&output), COMM_OK);
    cr_assert_eq(output_append(&output, before, strlen(before)), COMM_OK);
    cr_assert_eq(pwrite(output.fd, torn, written, (off_t)(strlen(HEAD) + strlen(before))), (ssize_t)written);
    cr_assert_eq(output_append(&output, LAST, strlen(LAST)), COMM_OK);
    memset(text, 0, sizeof text);
    cr_assert_gt(pread(output.fd, text, sizeof text - 1, 0), 0);
    output_close(&output, false);
    return text;
}

Test(output, the_next_writer_drops_what_a_killed_one_left_unfinished)
{
    static const char torn[] = ",\n" TORN TAIL;

    for (size_t written = strlen(",\n"); written < sizeof torn; written++) {
        const char *text = after_a_kill(FIRST, torn, written);

        cr_expect(strcmp(text, HEAD FIRST ",\n" LAST TAIL) == 0 ||
                      strcmp(text, HEAD FIRST ",\n{\"b\":[\n {\"c\":1},\n {\"c\":2}]},\n" LAST TAIL) == 0 ||
                      strcmp(text, HEAD FIRST ",\n" TORN ",\n" LAST TAIL) == 0,
                  "after %zu bytes: %s", written, text);
    }
    cr_expect_str_eq(after_a_kill("", TORN, 20), HEAD LAST TAIL);
}
