/* The kinds of value that a setting may have: how each is read and written. */
#ifndef BASE_SETTINGS_VALUE_H
#define BASE_SETTINGS_VALUE_H

#include "base/settings.h"
#include "base/text.h"

typedef struct setting setting_t;

typedef struct {
    /* A failure leaves `field` alone, and puts the cause in the thread's error line. */
    comm_status_t (*parse)(const setting_t *setting, text_t text, void *field);
    /* Appends to `text`, which has SETTING_TEXT_MAX bytes. */
    void (*format)(const setting_t *setting, const void *field, char *text);
    const char *allowed; /* NULL where the setting's choices say it */
} value_kind_t;

struct setting {
    const char *name;
    size_t offset, size; /* of its field in settings_t */
    const value_kind_t *kind;
    const char *fallback, *help;
    const char *const *choices; /* for value_choice: the enum's names in order, then NULL */
};

extern const value_kind_t value_size;       /* size_t */
extern const value_kind_t value_time;       /* nanos_t */
extern const value_kind_t value_choice;     /* an enum */
extern const value_kind_t value_lanes;      /* lane_choices_t */
extern const value_kind_t value_path;       /* char[SETTING_TEXT_MAX] */
extern const value_kind_t value_algorithms; /* likewise */

/* What the setting takes, in words; `text` has SETTING_TEXT_MAX bytes. */
void value_allowed(const setting_t *setting, char *text);

#endif
