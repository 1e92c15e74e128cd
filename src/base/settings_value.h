/* The kinds of value that a setting may have: how each is read and written. */
#ifndef BASE_SETTINGS_VALUE_H
#define BASE_SETTINGS_VALUE_H

#include "base/settings.h"
#include "base/text.h"

typedef enum {
    VALUE_SIZE,      /* size_t */
    VALUE_TIME,      /* nanos_t */
    VALUE_CHOICE,    /* an enum */
    VALUE_LANES,     /* lane_choices_t */
    VALUE_PATH,      /* char[SETTING_TEXT_MAX] */
    VALUE_ALGORITHMS /* likewise */
} value_kind_t;

typedef struct {
    const char *name;
    size_t offset; /* of its field in settings_t */
    value_kind_t kind;
    const char *fallback, *help;
    const char *const *choices; /* for VALUE_CHOICE: the enum's names in order, then NULL */
} setting_t;

/* A failure leaves `field` alone, and puts the cause in the thread's error line. */
comm_status_t value_parse(const setting_t *setting, text_t text, void *field);
/* Appends to `text`, which has SETTING_TEXT_MAX bytes. Returns the number of a size or a time, and otherwise 0. */
uint64_t value_format(const setting_t *setting, const void *field, char *text);
/* What the setting takes, in words; `text` has SETTING_TEXT_MAX bytes. */
void value_allowed(const setting_t *setting, char *text);

#endif
