/* What the fuzz targets share: the entry point, and the input as a supply of values. */
#ifndef FUZZ_INPUT_H
#define FUZZ_INPUT_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/util.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define REQUIRE(condition) ((condition) ? (void)0 : input_fail(__FILE__, __LINE__, #condition))

typedef struct {
    const uint8_t *data;
    size_t size;
} input_t;

static inline _Noreturn void input_fail(const char *file, int line, const char *text)
{
    printf("%s:%d: failed: %s\n", file, line, text);
    fflush(stdout);
    abort();
}

/* Zeros follow the end. */
static inline void input_read(input_t *input, void *to, size_t length)
{
    const size_t taken = MIN(length, input->size);

    memset(to, 0, length);
    memcpy(to, input->data, taken);
    input->data += taken;
    input->size -= taken;
}

static inline uint8_t input_byte(input_t *input)
{
    uint8_t byte;

    input_read(input, &byte, 1);
    return byte;
}

/* A change to something well-formed gets further than bytes from nowhere. */
typedef struct {
    uint8_t offset, how, value;
} edit_t;

static inline void edit_apply(edit_t edit, void *bytes, size_t length)
{
    if (!length)
        return;
    uint8_t *at = (uint8_t *)bytes + edit.offset % length;
    const size_t left = length - edit.offset % length;

    if (edit.how % 4 == 0)
        *at ^= edit.value;
    else
        memset(at, edit.value, MIN(left, edit.how % 4 == 1 ? 1U : edit.how % 4 == 2 ? 4U : 8U));
}

/* Applies the rest of the input. */
static inline void input_edit(input_t *input, void *bytes, size_t length)
{
    for (edit_t edit; input->size >= sizeof edit;) {
        input_read(input, &edit, sizeof edit);
        edit_apply(edit, bytes, length);
    }
}

/* In a block of just that length, so that the sanitizer sees a read past it. Zeros fill it up. */
static inline void *exact_copy(const void *bytes, size_t length, size_t new_length)
{
    void *copy = calloc(1, new_length); /* NOLINT(clang-analyzer-optin.portability.UnixAPI) */

    REQUIRE(copy != NULL);
    return length ? memcpy(copy, bytes, MIN(length, new_length)) : copy;
}

#endif
