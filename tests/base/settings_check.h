/* What the tests of settings share. */
#ifndef TESTS_BASE_SETTINGS_CHECK_H
#define TESTS_BASE_SETTINGS_CHECK_H

#include <comm/status.h>

#include "base/settings.h"

/* Takes every COMM_ variable out of the environment, and captures standard error. */
void isolate(void);
/* What has been written to standard error since the last call. */
const char *warnings(void);
/* The setting's value as text, valid until the next call. */
const char *value_of(const settings_t *settings, const char *name);
void expect_words(const char *text, const char *words);

#endif
